"""Repeated training rows, and tied p-values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_blobs, make_classification
from sklearn.model_selection import KFold

from thesislib import ConformalKNNClassifier

X, y = make_classification(2600, 10, n_informative=4, n_classes=3, flip_y=0.2, random_state=0)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "cross", "cv": 3},
        {"method": "cross", "cv": KFold(3, shuffle=True, random_state=0)},
    ],
    ids=["split", "cross", "a splitter"],
)
def test_sets_cover_new_rows_when_every_row_is_given_twice(options):
    doubled = np.tile(X[:500], (2, 1)), np.tile(y[:500], 2)

    def coverage(**more):
        model = ConformalKNNClassifier(1, random_state=0, **options, **more).fit(*doubled)
        return model.predict_set(X[600:])[np.arange(2000), y[600:]].mean()

    assert coverage() > 0.86
    assert coverage(group_copies=False) < 0.8


def test_transductive_sets_do_too():
    model = ConformalKNNClassifier(1, method="transductive", cv="loo")
    sets = model.fit(np.tile(X[:200], (2, 1)), np.tile(y[:200], 2)).predict_set(X[600:1200])
    assert sets[np.arange(600), y[600:1200]].mean() > 0.85


@pytest.mark.parametrize("method", ["split", "cross", "transductive"])
def test_the_score_breaks_a_tie_of_p_values(method):
    X, y = make_blobs(60, centers=[[0, 0], [10, 0], [20, 0]], random_state=0)
    model = ConformalKNNClassifier(method=method, random_state=0).fit(X, y)
    far = [[20, 30], [10, 30], [0, 30]]
    assert_allclose(model.predict_p(far), model.predict_p(far).min())
    assert model.predict(far).tolist() == [2, 1, 0]
    assert model.predict_proba(far).argmax(axis=1).tolist() == [2, 1, 0]
