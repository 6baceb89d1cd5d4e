"""Rows that come in groups, settings that are refused, and many classes."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.model_selection import GroupKFold, KFold, cross_validate

from tests.support.tables import separable_blobs
from thesislib import ConformalECOCClassifier, ConformalKNNClassifier

every_machine = pytest.mark.parametrize(
    "machine_class", [ConformalECOCClassifier, ConformalKNNClassifier]
)
MODES = [
    {"method": "split"},
    *({"method": method, "cv": cv} for method in ("cross", "transductive") for cv in (3, "loo")),
    {"method": "cross", "cv": GroupKFold(3)},
]


def subjects(n_groups, seed, rows=12):
    """A subject's rows lie close together, so knowing the subject makes them easy."""
    rng = np.random.default_rng(seed)
    groups = np.arange(n_groups * rows) // rows
    y = np.arange(n_groups * rows) % 3
    styles = rng.normal(size=(n_groups, 3, 4))
    return np.eye(3, 4)[y] + styles[groups, y] + rng.normal(0, 0.05, (len(y), 4)), y, groups


@every_machine
@pytest.mark.parametrize("mode", MODES, ids=str)
def test_a_group_stays_on_one_side(machine_class, mode):
    X, y, groups = subjects(8, 0)
    model = machine_class(random_state=0, **mode).fit(X, y, groups=[f"s{g}" for g in groups])
    for fold, rows in enumerate(model.folds_.held_out):
        assert not set(groups[rows]) & set(groups[model.folds_.training(fold)])
    assert model.predict_p(X[:2]).shape == (2, 3)


@pytest.mark.parametrize("method", ["split", "cross", "transductive"])
def test_groups_restore_the_coverage_of_new_subjects(method):
    def coverage(grouped):
        hits = []
        for seed in range(8):
            X, y, groups = subjects(80, seed)
            queries, truth, _ = subjects(60, seed + 99, 3)
            model = ConformalKNNClassifier(method=method, random_state=seed)
            sets = model.fit(X, y, groups if grouped else None).predict_set(queries, 0.2)
            hits.append(sets[np.arange(len(truth)), truth].mean())
        return np.mean(hits)

    assert coverage(grouped=True) == pytest.approx(0.8, abs=0.05)
    assert coverage(grouped=False) < 0.5


@every_machine
def test_a_group_for_each_row_is_no_groups(machine_class, iris):
    X, y = iris
    model = machine_class(group_copies=False, random_state=0)
    expected = model.fit(X, y).predict_p(X)
    assert_array_equal(model.fit(X, y, groups=np.arange(150)).predict_p(X), expected)


def test_metadata_routing_brings_the_groups():
    X, y, groups = subjects(12, 0)
    with config_context(enable_metadata_routing=True):
        model = ConformalECOCClassifier(method="cross", cv="loo").set_fit_request(groups=True)
        results = cross_validate(
            model, X, y, cv=GroupKFold(2), params={"groups": groups}, return_estimator=True
        )
    assert [len(fitted.calibrations_) for fitted in results["estimator"]] == [6, 6]


@every_machine
@pytest.mark.parametrize(
    ("options", "groups", "message"),
    [
        ({"cv": GroupKFold(3)}, np.arange(150) % 5, "cannot use the folds in cv"),
        ({"method": "cross", "cv": KFold(3)}, np.arange(150) % 5, "one group into different folds"),
        ({}, np.zeros(150), "only one group"),
        ({}, np.arange(9), "150 rows, but its groups"),
        ({}, [None, *range(149)], "have no group"),
    ],
)
def test_what_would_break_the_groups_is_refused(machine_class, iris, options, groups, message):
    with pytest.raises(ValueError, match=message):
        machine_class(**options).fit(*iris, groups=groups)


@pytest.mark.parametrize(
    "options", [{"cv": 5}, {"own_weight": 0.9}, {"calibration_size": 0.5, "method": "cross"}]
)
def test_a_number_without_effect_is_refused_by_name(iris, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}=.* can have no effect"):
        ConformalECOCClassifier(**options).fit(*iris)


@pytest.mark.parametrize("n_classes", [32, 33, 100])
def test_separable_classes_get_single_labels(n_classes):
    X, y = separable_blobs(n_classes, 30, 4)
    with warnings.catch_warnings(action="error"):
        model = ConformalECOCClassifier(random_state=0).fit(X[300:], y[300:])
    sets = model.predict_set(X[:300], 0.1)
    assert sets.sum(axis=1).mean() < 1.1
    assert sets[np.arange(300), y[:300]].mean() > 0.82


@pytest.mark.parametrize(
    "options",
    [
        {"aggregate": "mean"},
        {"aggregate": "poisson"},
        {"code": "dense"},
        {"method": "transductive"},
    ],
)
def test_a_setting_with_useless_sets_names_a_better_one(options):
    with pytest.warns(UserWarning, match="of the 33 labels.*aggregate='learnt'"):
        ConformalECOCClassifier(random_state=0, **options).fit(*separable_blobs(33, 20, 4))
