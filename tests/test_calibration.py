"""Probabilities that mean what they say: the mean top probability is near the accuracy on new rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import thesislib
from thesislib import (
    ConformalECOCClassifier,
    ConformalWrapper,
    DistillationClassifier,
    ECOCClassifier,
    KernelECOCClassifier,
    KernelLeastSquares,
    RidgeLogistic,
)
from thesislib._internal.calibration import HeldOut, calibration_factor, leverages
from thesislib._internal.copies import copy_groups
from thesislib.multiclass.base import CodedClassifier

# The binary learners of the thesis and the paper are the textbook ones.
CLASSIFIERS = sorted({*thesislib.__all__} - {"RidgeLogistic", "StumpAdaBoost"})
QUICK = {"random_state": 0, "max_rounds": 2, "n_rounds": 10}


def quick(name):
    model = getattr(thesislib, name)()
    return model.set_params(**{k: v for k, v in QUICK.items() if k in model.get_params()})


def noisy(n_classes=3):
    return make_classification(
        2600, 10, n_informative=4, n_classes=n_classes, flip_y=0.2, random_state=0
    )


def confidence_and_accuracy(model, X, y):
    return model.predict_proba(X).max(axis=1).mean(), model.score(X, y)


def assert_calibrated(model, X, y, floor):
    confidence, accuracy = confidence_and_accuracy(model, X, y)
    assert confidence == pytest.approx(accuracy, abs=0.06)
    assert accuracy > floor


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_on_wide_noise(name):
    rng = np.random.default_rng(0)
    X, y = (
        rng.normal(size=(2200, 100)),
        rng.integers(2 if name == "KernelLeastSquares" else 3, size=2200),
    )
    model = quick(name)
    if name.startswith("Conformal"):
        # A split would leave 50 rows to calibrate on, whose accuracy has a standard error of 0.07.
        model.set_params(method="cross", cv=4)
    assert_calibrated(model.fit(X[:200], y[:200]), X[200:], y[200:], floor=0.3)


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("n_copies", [1, 6])
def test_on_noisy_labels_with_or_without_copies(name, n_copies):
    X, y = noisy(2 if name == "KernelLeastSquares" else 3)
    rows = np.append(np.arange(600), np.tile(np.arange(100), n_copies - 1))
    assert_calibrated(quick(name).fit(X[rows], y[rows]), X[600:], y[600:], floor=0.45)


@pytest.mark.parametrize("owner", [ECOCClassifier, ConformalWrapper, ConformalECOCClassifier])
@pytest.mark.parametrize(
    "learner",
    [
        RandomForestClassifier(15),
        DecisionTreeClassifier(),
        KNeighborsClassifier(1),
        GaussianNB(),
        KernelLeastSquares(),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_under_any_learner_with_every_row_twice(owner, learner):
    X, y = noisy(2)
    options = {} if owner is ECOCClassifier else {"calibration_size": 0.5}
    model = owner(learner, random_state=0, **options)
    model.fit(np.tile(X[:600], (2, 1)), np.tile(y[:600], 2))
    assert_calibrated(model, X[600:], y[600:], floor=0.55)


def test_on_two_weak_views():
    rng, y = np.random.default_rng(0), np.arange(3000) % 3
    target, source = (0.9 * np.eye(3, 10)[y] + rng.normal(size=(3000, 10)) for _ in range(2))
    model = DistillationClassifier().fit(
        target[:90], y[:90], [(source[90:600], y[90:600])], [(target[600:1200], source[600:1200])]
    )
    assert model.used_sources_.all()
    assert_calibrated(model, target[1200:], y[1200:], floor=0.5)


@pytest.mark.parametrize("name", ["KernelECOCClassifier", "ConformalWrapper"])
def test_on_a_survey_with_every_row_twice(name):
    rng = np.random.default_rng(0)
    X = rng.integers(1, 6, (2600, 6))
    y = np.digitize(X[:, 0] + X[:, 1] + 2 * rng.normal(size=2600), [5, 7])
    model = quick(name).fit(np.tile(X[:600], (2, 1)), np.tile(y[:600], 2))
    assert_calibrated(model, X[600:], y[600:], floor=0.5)


def test_distillation_with_no_source_under_a_learner_that_is_always_sure():
    X, y = noisy()
    model = DistillationClassifier(DecisionTreeClassifier(), random_state=0).fit(X[:600], y[:600])
    assert_calibrated(model, X[600:], y[600:], floor=0.45)


def test_a_coarse_table_is_calibrated_for_rows_that_repeat():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(2000, 3))
    y = np.where(rng.uniform(size=2000) < 0.9, rng.integers(3, size=(3, 3, 3))[*X.T], 0)
    for model in (
        ECOCClassifier(DecisionTreeClassifier()),
        KernelECOCClassifier(),
        ConformalWrapper(random_state=0),
    ):
        assert_calibrated(model.fit(X[:1000], y[:1000]), X[1000:], y[1000:], floor=0.85)


@pytest.mark.parametrize(
    "container", [np.asarray, sparse.csr_array, lambda X: pd.DataFrame(X).astype(str)]
)
def test_copies_are_told_from_rows_that_are_equal_by_chance(container):
    rng = np.random.default_rng(0)
    fine, coarse = rng.normal(size=(100, 4)), rng.integers(3, size=(300, 4)).astype(float)
    assert_array_equal(copy_groups(container(np.tile(fine, (3, 1)))), np.tile(range(100), 3))
    assert_array_equal(copy_groups(container(coarse)), range(300))


def test_calibration_changes_no_label_and_the_usual_fit_needs_no_second(monkeypatch):
    X, y = noisy()
    plain = ECOCClassifier(DecisionTreeClassifier(), calibrate=False, random_state=0).fit(
        X[:300], y[:300]
    )
    calibrated = ECOCClassifier(DecisionTreeClassifier(), random_state=0).fit(X[:300], y[:300])
    assert_array_equal(calibrated.predict(X), plain.predict(X))
    assert confidence_and_accuracy(plain, X[300:], y[300:])[0] > 0.8
    monkeypatch.delattr(CodedClassifier, "_calibrate")
    assert_calibrated(ECOCClassifier().fit(X[:1000], y[:1000]), X[1000:], y[1000:], floor=0.55)


def test_the_factor_by_hand():
    # Odds of 9 to 1 and 3 rows right in 4, with half a row added to each side, call for 7 to 3.
    held_out = HeldOut(np.log([[9.0, 1.0]] * 4), np.array([0, 0, 0, 1]), np.ones(4))
    assert calibration_factor(held_out) == pytest.approx(np.log(7 / 3) / np.log(9))


def test_the_leverage_predicts_what_refits_show():
    X, y = make_blobs(150, 12, centers=2, cluster_std=25, random_state=0)
    fitted = RidgeLogistic().fit(X, y).decision_function(X)
    left_out = [
        RidgeLogistic().fit(np.delete(X, row, 0), np.delete(y, row)).decision_function(X[[row]])[0]
        for row in range(150)
    ]
    p = expit(fitted)
    (leverage,) = leverages(np.array([p @ (1 - p)]), np.ones(12), 1.0)
    assert np.mean((fitted - left_out) / (y - p)) == pytest.approx(leverage, rel=0.3)


def test_a_fold_that_the_learner_refuses_is_named():
    X, y = noisy(2)
    frame = pd.DataFrame({"x": X[:100, 0], "word": ["rare", *["usual"] * 99]})
    encode = make_column_transformer((OneHotEncoder(), ["word"]), remainder="passthrough")
    with pytest.warns(UserWarning, match="calibrated on 4 folds.*unknown categories"):
        ECOCClassifier(make_pipeline(encode, RidgeLogistic())).fit(frame, y[:100])
    with pytest.warns(UserWarning, match=r"cannot be calibrated.*n_neighbors"):
        ECOCClassifier(KNeighborsClassifier(95)).fit(X[:100], y[:100])
