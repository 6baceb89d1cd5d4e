"""Coverage, on samples so small that one rank more or less is plain to see."""

from itertools import product

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier

from tests.support.conformal import mode
from thesislib import ConformalECOCClassifier, ConformalKNNClassifier

MODES = ("split", "cross", "transductive")
AGGREGATES = ("mean", "poisson", "vovk")


def sample(n_rows, rng):
    y = rng.integers(3, size=n_rows)
    return rng.normal(size=(n_rows, 2)) + 1.5 * np.c_[y == 1, y == 2], y


def true_p_values(model, n_trials, n_rows, n_queries=10):
    rng = np.random.default_rng(0)
    p_by_trial = []
    while len(p_by_trial) < n_trials:
        X, y = sample(n_rows + n_queries, rng)
        if len(set(y[:n_rows])) == 3:
            model.set_params(random_state=len(p_by_trial)).fit(X[:n_rows], y[:n_rows])
            p_by_trial.append(model.predict_p(X[n_rows:])[np.arange(n_queries), y[n_rows:]])
    return np.concatenate(p_by_trial)


MACHINES = [
    *(ConformalECOCClassifier(aggregate=a, method=m) for a, m in product(AGGREGATES, MODES)),
    *(ConformalKNNClassifier(method=method) for method in MODES),
]


@pytest.mark.parametrize("model", MACHINES, ids=repr)
def test_error_matches_the_significance(model):
    # With 11 reference rows, p is a multiple of 1/12. A wrong +1 moves each error by 1/12.
    model.set_params(**{"calibration_size": 0.5} if model.method == "split" else {"cv": 3})
    p = true_p_values(model, 120, 22 if model.method == "split" else 11)
    assert p.min() == 1 / 12
    if model.method == "cross":
        # It averages the ranks of several models, so extreme p-values are rarer than uniform.
        assert np.mean(p <= 0.17) <= 2 / 12
    else:
        assert np.mean(p <= 0.17) == pytest.approx(2 / 12, abs=0.045)
    assert np.mean(p <= 0.51) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(("aggregate", "method"), list(product(AGGREGATES, MODES)))
def test_ties_count_towards_p(aggregate, method):
    X = np.repeat(np.eye(3), 12, axis=0)
    y = np.repeat(range(3), 12)
    # Every probability is 0 or 1, so all right answers tie.
    model = ConformalECOCClassifier(
        DecisionTreeClassifier(), aggregate=aggregate, **mode(method), random_state=0
    )
    p = model.fit(X, y).predict_p(np.eye(3))
    np.testing.assert_array_equal(np.diag(p), 1)
    assert p[~np.eye(3, dtype=bool)].max() <= 0.4


def test_smoothing_makes_tied_p_values_uniform():
    blind = DummyClassifier(strategy="uniform")
    p = true_p_values(ConformalECOCClassifier(blind, smoothing=True), 2, 40, 2000)
    np.testing.assert_allclose(np.quantile(p, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.025)


@pytest.mark.parametrize("method", MODES)
def test_class_conditional_sets_cover_a_rare_class(method):
    rng = np.random.default_rng(0)
    y = rng.choice(3, 3000, p=[0.46, 0.46, 0.08])
    X = rng.normal(size=(3000, 2)) + np.c_[2 * (y == 1), y == 2]
    rare = X[2000:][y[2000:] == 2]
    covered = [
        ConformalECOCClassifier(**mode(method), class_conditional=by_class, random_state=0)
        .fit(X[:2000], y[:2000])
        .predict_set(rare, 0.1)[:, 2]
        .mean()
        for by_class in (False, True)
    ]
    assert covered[0] < 0.6 and covered[1] > 0.8


@pytest.mark.parametrize("method", MODES)
def test_pooled_sets_cover_the_rare_classes_together_and_stay_small(method):
    rng = np.random.default_rng(0)
    y = rng.choice(12, 4000, p=[0.42, 0.42, *[0.016] * 10])
    X = rng.normal(size=(4000, 12)) + 3 * np.eye(12)[y]

    def sets(class_conditional):
        model = ConformalKNNClassifier(
            **mode(method), class_conditional=class_conditional, random_state=0
        )
        return model.fit(X[:500], y[:500]).predict_p(X[500:]) > 0.1

    pooled = sets(class_conditional="pooled")
    by_class = sets(class_conditional=True)
    is_covered = pooled[np.arange(3500), y[500:]]
    assert min(is_covered[rows].mean() for rows in (y[500:] == 0, y[500:] == 1, y[500:] > 1)) > 0.82
    assert pooled.sum() < by_class.sum() / 2
