"""The machines against literal, slow versions of Algorithms 4 to 6."""

from fractions import Fraction
from itertools import product
from math import log, prod

import numpy as np
import pytest
from crepes import ConformalClassifier as Crepes
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import poisson_binom
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from thesislib import ConformalECOCClassifier, ConformalKNNClassifier, RidgeLogistic
from thesislib._internal.copies import row_draws
from thesislib.codes import ExhaustiveCode, OneVsAllCode
from thesislib.conformal.poisson import tail_log_odds
from thesislib.datasets import load_uci
from thesislib.learners import fit_columns
from thesislib.learners.refit import refitted_log_odds

PEER = make_pipeline(
    StandardScaler(), LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-12)
)


def blobs(n_rows, n_classes, seed=0):
    y = np.arange(n_rows) % n_classes
    return np.random.default_rng(seed).normal(size=(n_rows, 2)) + np.c_[y % 2, y // 2] * 2, y


def literal_errors(learner, X, y, bits):
    errors = np.empty((len(y), bits.shape[1]))
    for n, b in product(*map(range, errors.shape)):
        model = clone(learner).fit(np.delete(X, n, 0), np.delete(bits[y, b], n))
        errors[n, b] = abs(bits[y[n], b] - model.predict_proba(X[[n]])[0, 1])
    return errors


@pytest.mark.parametrize(("learner", "peer"), [(None, PEER), (GaussianNB(), GaussianNB())])
def test_leave_one_out_equals_refitting_everything(learner, peer):
    X, y = blobs(12, 4)
    # The second query repeats a training row, so their scores tie.
    queries = np.array([[0.7, 1.1], X[5]])
    expected = {name: np.empty((2, 4)) for name in ("mean", "poisson", "vovk")}
    for (q, query), label in product(enumerate(queries), range(4)):
        rows = np.vstack([X, query])
        labels = np.append(y, label)
        errors = literal_errors(peer, rows, labels, (ExhaustiveCode().matrix(4) > 0).astype(int))
        # The exhaustive code holds the four one-vs-all splits, up to their signs.
        single_columns = (abs(ExhaustiveCode().matrix(4).T @ OneVsAllCode().matrix(4)) == 4).argmax(
            axis=0
        )
        stressed = errors[np.arange(13), single_columns[labels]]
        scores = {
            "mean": errors.mean(axis=1),
            "poisson": np.array([poisson_binom(row).pmf(range(2, 8)).sum() for row in errors]),
            "vovk": 0.5 * stressed + 0.5 * (errors[:, single_columns].sum(axis=1) - stressed) / 3,
        }
        for name, alpha in scores.items():
            odds = alpha / np.maximum(1 - alpha, 1e-300) if name == "poisson" else alpha
            expected[name][q, label] = np.mean(odds >= odds[-1] * (1 - 1e-7))
    for name, p in expected.items():
        machine = ConformalECOCClassifier(learner, aggregate=name, method="transductive", cv="loo")
        np.testing.assert_array_equal(machine.fit(X, y).predict_p(queries), p)


class PlainRidge(RidgeLogistic):
    """A subclass gets no fast path."""


@pytest.mark.parametrize("name", ["glass", "zoo"])
@pytest.mark.parametrize("aggregate", ["mean", "poisson"])
def test_the_fast_path_gives_the_plain_p_values(name, aggregate):
    data = load_uci(name)
    options = {"code": "random", "aggregate": aggregate, "method": "transductive", "cv": 3}
    fast = ConformalECOCClassifier(**options, random_state=0).fit(data.X[3:], data.y[3:])
    plain = ConformalECOCClassifier(PlainRidge(), **options, random_state=0).fit(
        data.X[3:], data.y[3:]
    )
    np.testing.assert_array_equal(fast.predict_p(data.X[:5]), plain.predict_p(data.X[:5]))


@given(st.integers(0, 10**6), st.sampled_from([1e-4, 1.0, 30.0]), st.booleans())
def test_warm_refits_equal_cold_fits(seed, ridge, standardize):
    X, y = blobs(25, 3, seed)
    X = np.c_[X * [1, 1000], np.full(25, 0.1)]
    # An ordinary row, an outlier, and one that makes the constant feature vary.
    added = np.array([[0.5, 500, 0.1], [300, 0, 0.1], [1, 0, 7]])
    code = ExhaustiveCode().matrix(3)
    learner = RidgeLogistic(ridge, standardize=standardize)
    log_odds = refitted_log_odds(learner, X, y, code, fit_columns(learner, X, y, code), added, X)
    for (q, row), side, b in product(enumerate(added), (0, 1), range(3)):
        model = clone(learner).fit(np.vstack([X, row]), np.append(code[y, b] > 0, side))
        np.testing.assert_allclose(
            log_odds[q, 3 * side + b], model.decision_function(X), rtol=1e-5, atol=1e-5
        )


@pytest.mark.parametrize("by_class", [False, True])
def test_split_p_values_equal_crepes(glass, by_class):
    X, y = glass
    model = ConformalECOCClassifier(
        RidgeLogistic(), code="exhaustive", class_conditional=by_class, random_state=1
    )
    model.fit(X[::2], y[::2])
    train = model.folds_.training(0) * 2
    held_out = model.folds_.held_out[0] * 2
    code = ExhaustiveCode().matrix(6)
    positive = expit(fit_columns(RidgeLogistic(), X[train], y[train], code).log_odds(X))
    scores = abs((code > 0) - positive[:, None]).mean(axis=2)
    peer = Crepes().fit(scores[held_out, y[held_out]], bins=y[held_out] if by_class else None)
    for label in np.unique(y[held_out]):
        bins = np.full(107, label) if by_class else None
        expected = peer.predict_p(scores[1::2], bins=bins, smoothing=False)[:, label]
        np.testing.assert_allclose(model.predict_p(X[1::2])[:, label], expected, rtol=1e-12)


def neighbour_ratio(X, y, row, label):
    distances = np.linalg.norm(X - row, axis=1)
    return np.sort(distances[y == label])[:3].sum() / np.sort(distances[y != label])[:3].sum()


@pytest.mark.parametrize("cv", ["loo", 4])
def test_transductive_neighbours_equal_algorithm_4(cv):
    X, y = blobs(45, 3)
    queries = blobs(5, 3, seed=1)[0]
    model = ConformalKNNClassifier(method="transductive", cv=cv, random_state=0).fit(X, y)
    fold = np.empty(46, int)
    for number, rows in enumerate(model.folds_.held_out):
        fold[rows] = number
    query_folds = model.folds_.of_queries(row_draws(queries, model.seed_, 2)[0])
    for query, query_fold, p in zip(queries, query_folds, model.predict_p(queries), strict=True):
        fold[-1] = query_fold
        for label in range(3):
            rows = np.vstack([X, query])
            labels = np.append(y, label)
            alpha = [
                neighbour_ratio(rows[fold != fold[n]], labels[fold != fold[n]], rows[n], labels[n])
                for n in range(46)
            ]
            assert p[label] == np.mean(np.array(alpha) >= alpha[-1])


def test_cross_p_values_pool_the_ranks_of_all_folds():
    X, y = blobs(45, 3)
    model = ConformalKNNClassifier(method="cross", cv=3, random_state=0).fit(X, y)
    n_at_least = np.zeros(3)
    for rows, label in product(model.folds_.held_out, range(3)):
        rest = np.delete(X, rows, 0), np.delete(y, rows)
        query_score = neighbour_ratio(*rest, [1, 1], label)
        n_at_least[label] += sum(neighbour_ratio(*rest, X[n], y[n]) >= query_score for n in rows)
    np.testing.assert_array_equal(model.predict_p([[1, 1]])[0], (n_at_least + 1) / 46)


@given(st.lists(st.integers(-1500, 1500), min_size=3, max_size=7), st.integers(0, 2))
def test_poisson_tails_equal_exact_fractions(exponents, correctable):
    wrong = [1 / (1 + Fraction(2) ** exponent) for exponent in exponents]
    upper = sum(
        prod(p if errs else 1 - p for p, errs in zip(wrong, pattern, strict=True))
        for pattern in product((0, 1), repeat=len(wrong))
        if sum(pattern) > correctable
    )
    odds = upper / (1 - upper)
    margins = np.log(2) * np.array(exponents, dtype=float)[:, None]
    log_odds = tail_log_odds(margins, np.arange(len(wrong))[None], correctable)
    assert log_odds[0, 0] == pytest.approx(log(odds.numerator) - log(odds.denominator), abs=1e-9)


def test_tails_far_below_the_smallest_float_stay_distinct():
    scores = tail_log_odds(np.tile([40.0, 40.001, np.inf], (126, 1)), np.arange(126)[None], 34)[0]
    assert -1000 > scores[0] > scores[1] > scores[2] == -np.inf
