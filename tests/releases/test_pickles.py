"""What a release pickled still opens, and predicts the same."""

import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn.base import clone

STORED = pickle.loads(lzma.decompress(Path(__file__).with_name("73c9e14.pickle.xz").read_bytes()))
CASES = {name: rest for name, *rest in STORED["cases"]}

pytestmark = pytest.mark.skipif(
    sklearn.__version__ != STORED["scikit-learn"],
    reason=f"the pickles were written under scikit-learn {STORED['scikit-learn']}",
)


@pytest.mark.parametrize("name", CASES)
def test_a_released_pickle_predicts_the_same(name):
    content, outputs = CASES[name]
    model = pickle.loads(content)
    for copy in (model, pickle.loads(pickle.dumps(model))):
        for method, expected in outputs.items():
            found = getattr(copy, method)(STORED["queries"])
            np.testing.assert_allclose(found * 1.0, expected * 1.0, rtol=1e-9, atol=1e-9)
    assert type(clone(model)) is type(model)


def test_released_attributes_and_stages_survive():
    model = pickle.loads(CASES["WOLCClassifier(max_rounds=2, random_state=0)"][0])
    assert len(list(model.staged_predict(STORED["queries"]))) == len(model.risk_history_)
    assert model.sharpness_ > 0
