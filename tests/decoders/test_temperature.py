import numpy as np
import pytest
from scipy.special import softmax

from thesislib.decoders.temperature import learn_inverse_temperature


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_the_factor_beats_every_other_on_a_fine_grid(scale):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=60)
    scores = scale * (rng.normal(size=(60, 3)) + 2 * np.eye(3)[y])
    targets = (60 * np.eye(3)[y] + 1) / 63
    factors = np.geomspace(0.1, 10, 4000) / scale
    losses = [-(targets * np.log(softmax(factor * scores, axis=1))).sum() for factor in factors]
    found = learn_inverse_temperature(np.asarray, scores, y)
    assert found == pytest.approx(factors[np.argmin(losses)], rel=1e-3)
