"""An argument that the others leave with no effect is refused."""

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB

from thesislib import (
    ConformalWrapper,
    ECOCClassifier,
    KernelECOCClassifier,
    WOLCClassifier,
)
from thesislib.decoders import BlendedDecoder, FractionalDecoder, OptimizedDecoder


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (WOLCClassifier(C=10, optimize_weights=False), "C"),
        (WOLCClassifier(C=10, margin=0.3), "margin"),
        (ECOCClassifier(decoder=OptimizedDecoder(0.3, C=10)), "margin"),
        (ECOCClassifier(decoder=BlendedDecoder(1, ridge=3)), "ridge"),
        (ECOCClassifier(decoder=BlendedDecoder(0, n_neighbors=3)), "n_neighbors"),
        (ECOCClassifier(decoder=FractionalDecoder(1.0, cv=3)), "cv"),
        (KernelECOCClassifier(parts=["linear"], metric="diagonal"), "metric"),
    ],
)
def test_an_argument_that_can_have_no_effect_is_refused_by_name(iris, model, name):
    with pytest.raises(ValueError, match=f"^{name}=.* can have no effect"):
        model.fit(*iris)


def test_around_a_fitted_model(iris):
    frozen = FrozenEstimator(GaussianNB().fit(*iris))
    with pytest.raises(ValueError, match=r"^calibration_size=0.5 can have no effect"):
        ConformalWrapper(frozen, calibration_size=0.5).fit(*iris)
    with pytest.raises(ValueError, match=r"^groups can have no effect"):
        ConformalWrapper(frozen).fit(*iris, groups=np.arange(150) % 5)
