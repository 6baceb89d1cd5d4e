"""The arguments ``class_weight`` and ``cost``."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.class_weight import compute_sample_weight

from thesislib import ConformalECOCClassifier, ECOCClassifier, ECOCOneClassifier, WOLCClassifier

ENSEMBLES = [ECOCClassifier, ECOCOneClassifier, WOLCClassifier]
every_ensemble = pytest.mark.parametrize("ensemble", ENSEMBLES)


@pytest.fixture
def overlapping(iris):
    """Two features of Iris, on which the rare class "b" overlaps with "a"."""
    X, y = iris
    return X[:115, :2], np.array(["c", "a", "b"])[y[:115]]


@pytest.mark.parametrize("class_weight", ["balanced", {"b": 6}])
def test_class_weights_are_scikit_learns_row_weights(class_weight, overlapping):
    X, y = overlapping
    plain = ECOCClassifier().fit(X, y, compute_sample_weight(class_weight, y))
    weighted = ECOCClassifier(class_weight=class_weight).fit(X, y)
    assert_allclose(weighted.predict_proba(X), plain.predict_proba(X), atol=1e-6)


def test_class_weights_find_a_rare_class_and_multiply_row_weights(overlapping):
    X, y = overlapping

    def recall(class_weight):
        model = ECOCClassifier(class_weight=class_weight).fit(X[::2], y[::2])
        return np.mean(model.predict(X[y == "b"]) == "b")

    assert recall({"b": 20}) > recall(None) + 0.2
    undone = ECOCClassifier(class_weight={"b": 4}).fit(X, y, np.where(y == "b", 0.25, 1))
    assert_allclose(undone.predict_proba(X), ECOCClassifier().fit(X, y).predict_proba(X))


@every_ensemble
def test_a_cost_gives_the_class_of_least_expected_cost(ensemble, overlapping):
    X, y = overlapping
    cost = np.array([[0, 1, 1], [30, 0, 30], [1, 1, 0]])
    plain = ensemble(random_state=0).fit(X, y)
    model = pickle.loads(pickle.dumps(ensemble(cost=cost, random_state=0).fit(X, y)))
    probabilities = plain.predict_proba(X)
    expected = [[sum(p[i] * cost[i, j] for i in range(3)) for j in range(3)] for p in probabilities]
    assert_array_equal(model.predict_proba(X), probabilities)
    assert_allclose(model.decision_function(X), -np.array(expected), atol=1e-9)
    assert_array_equal(model.predict(X), model.classes_[np.argmin(expected, axis=1)])
    assert (model.predict(X) == "b").sum() > (plain.predict(X) == "b").sum()


@pytest.mark.parametrize("unit", [1e-20, 1, 1e20])
@pytest.mark.parametrize("decoder", ["auto", "hamming"])
def test_equal_costs_change_nothing(overlapping, unit, decoder):
    X, y = overlapping
    plain = ECOCClassifier(decoder=decoder).fit(X, y)
    with_cost = ECOCClassifier(decoder=decoder, cost=unit * (1 - np.eye(3))).fit(X, y)
    assert_array_equal(with_cost.predict(X), plain.predict(X))


def test_a_frame_of_costs_is_read_by_label_even_if_a_class_is_absent(overlapping):
    X, y = overlapping
    cost = pd.DataFrame([[0, 1, 1], [30, 0, 30], [1, 1, 0]], index=list("abc"), columns=list("abc"))
    shuffled = cost.loc[list("cab"), list("bca")]
    for labels in (list("abc"), list("ab")):
        rows = np.isin(y, labels)
        by_frame = ECOCClassifier(cost=shuffled).fit(X[rows], y[rows])
        by_array = ECOCClassifier(cost=cost.loc[labels, labels].to_numpy()).fit(X[rows], y[rows])
        assert_array_equal(by_frame.predict(X), by_array.predict(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"class_weight": {"B": 2}}, "names 'B', which is not among"),
        ({"class_weight": {"b": -1}}, r"class_weight\['b'\] must be"),
        ({"class_weight": [1, 2, 3]}, "'balanced' or a dict"),
        ({"class_weight": "balanced", "estimator": KNeighborsClassifier()}, "or use cost"),
        ({"cost": np.ones((2, 2))}, "y has 3 classes"),
        ({"cost": np.full((3, 3), np.inf)}, "finite"),
        ({"cost": pd.DataFrame(np.eye(3))}, "for the class 'a'"),
    ],
)
def test_bad_weights_and_costs_are_named(overlapping, options, message):
    with pytest.raises(ValueError, match=message):
        ECOCClassifier(**options).fit(*overlapping)


@pytest.mark.parametrize("ensemble", [*ENSEMBLES, ConformalECOCClassifier])
@pytest.mark.parametrize(
    "learner",
    [
        LogisticRegression(class_weight={2: 9}),
        make_pipeline(LogisticRegression(class_weight={1: 9})),
        GridSearchCV(LogisticRegression(), {"class_weight": [None, {0: 1, 1: 1, 2: 9}]}),
    ],
)
def test_a_learners_weights_by_label_are_refused(iris, ensemble, learner):
    with pytest.raises(ValueError, match=r"Classifier\(class_weight=...\)"):
        ensemble(learner).fit(*iris)


def test_a_learner_may_still_weight_the_sides(overlapping):
    X, y = overlapping
    for class_weight, labels in (("balanced", y), ({1: 3}, y), ({1: 3}, 1 * (y == "b"))):
        model = ECOCClassifier(LogisticRegression(class_weight=class_weight)).fit(X, labels)
        assert model.estimators_[0].class_weight == class_weight


def test_a_frame_of_costs_may_have_boolean_labels(overlapping):
    X, labels = overlapping
    y = labels == "b"
    cost = pd.DataFrame([[0, 9], [1, 0]], index=[True, False], columns=[True, False])
    by_frame = ECOCClassifier(cost=cost).fit(X, y)
    by_array = ECOCClassifier(cost=[[0, 1], [9, 0]]).fit(X, y)
    assert_array_equal(by_frame.decision_function(X), by_array.decision_function(X))
