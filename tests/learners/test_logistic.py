import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from thesislib import RidgeLogistic, StumpAdaBoost, codes
from thesislib.datasets import load_uci
from thesislib.learners import fit_columns
from thesislib.learners.automatic import AutoRidgeLogistic, is_small


def converged_peer(ridge, standardize=True):
    peer = LogisticRegression(C=1 / (2 * ridge), solver="newton-cholesky", tol=1e-12, max_iter=500)
    return make_pipeline(StandardScaler(with_std=standardize), peer)


def one_against_rest(data):
    X, y = data
    return X.copy(), y == 1


class LoopedRidgeLogistic(RidgeLogistic):
    """A subclass takes the plain path, one column at a time."""


@pytest.mark.parametrize("name", ["glass", "ecoli", "vehicle", "segment", "optdigits"])
@pytest.mark.parametrize("ridge", [0.01, 1, 50])
def test_batched_columns_agree_with_scikit_learn(name, ridge):
    data = load_uci(name)
    X = data.X[:2500]
    y = data.y[:2500]
    code = codes.RandomCode(7, random_state=0).build(X, y)
    words = fit_columns(RidgeLogistic(ridge), X, y, code).words(X)
    expected = fit_columns(converged_peer(ridge), X, y, code).words(X)
    assert abs(words - expected).max() / 2 < 1e-6


@pytest.mark.parametrize("code", [codes.SparseCode(random_state=0), codes.ExhaustiveCode()])
@pytest.mark.parametrize("standardize", [True, False])
def test_the_batch_equals_the_plain_path_with_weights(glass, code, standardize):
    X, y = glass
    weights = np.random.default_rng(0).integers(0, 4, len(y)).astype(float)

    def fit(learner_type):
        learner = learner_type(0.5, standardize=standardize)
        return fit_columns(learner, X, y, code.matrix(6), sample_weight=weights)

    batch = fit(RidgeLogistic)
    loop = fit(LoopedRidgeLogistic)
    assert type(batch) is not type(loop)
    assert_allclose(batch.words(X), loop.words(X), atol=1e-7)


@given(
    seed=st.integers(0, 10_000),
    shape=st.sampled_from([(12, 1), (40, 5), (15, 30), (30, 300)]),
    ridge=st.sampled_from([1e-3, 1.0, 100.0]),
    standardize=st.booleans(),
    layout=st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_array, sparse.coo_matrix]),
)
def test_every_route_agrees_with_scikit_learn(seed, shape, ridge, standardize, layout):
    rng = np.random.default_rng(seed)
    X = rng.normal(1, 2, shape) * (rng.random(shape) < 0.6) * rng.uniform(0.1, 5, shape[1])
    y = np.r_[0, 1, rng.integers(0, 2, shape[0] - 2)]
    model = RidgeLogistic(ridge, standardize=standardize).fit(layout(X), y)
    peer = converged_peer(ridge, standardize).fit(X, y)
    assert_allclose(model.predict_proba(layout(X)), peer.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("name", ["iris", "zoo", "dermatology"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_separable_columns_reach_a_stationary_point(name, layout):
    data = load_uci(name)
    y = data.y == 0
    model = RidgeLogistic(1e-8).fit(layout(data.X), y)
    assert (model.predict(data.X) == y).all()
    scaler = StandardScaler().fit(data.X)
    probabilities = model.predict_proba(data.X)
    pull = scaler.transform(data.X).T @ np.where(y, probabilities[:, 0], -probabilities[:, 1])
    assert_allclose(pull, 2e-8 * model.coef_[0] * scaler.scale_, rtol=1e-4, atol=1e-12)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_units_and_constant_features_change_nothing(glass, layout, factor):
    X, y = one_against_rest(glass)
    odd = layout(np.c_[X * factor, np.full(len(X), 0.1), np.zeros(len(X))])
    expected = RidgeLogistic().fit(X, y).predict_proba(X)
    assert_allclose(RidgeLogistic().fit(odd, y).predict_proba(odd), expected, atol=1e-6)


def test_duplicate_features_without_a_penalty_to_speak_of(glass):
    X, y = one_against_rest(glass)
    doubled = np.c_[X, X]
    expected = RidgeLogistic(1e-12).fit(X, y).predict_proba(X)
    assert_allclose(
        RidgeLogistic(1e-12).fit(doubled, y).predict_proba(doubled), expected, atol=1e-6
    )


def test_a_table_too_large_to_densify():
    rng = np.random.default_rng(0)
    y = np.arange(20_000) % 2
    cells = (
        np.repeat(np.arange(len(y)), 3),
        (2 * rng.integers(0, 500, (len(y), 3)) + y[:, None]).ravel(),
    )
    X = sparse.csr_array((np.ones(3 * len(y)), cells), shape=(len(y), 2_000_000))
    assert RidgeLogistic().fit(X, y).score(X, y) == 1


def test_a_column_whose_side_is_absent_is_constant(iris):
    X, y = iris
    X = X[:100]
    y = y[:100]
    code = np.array([[1, -1, 0], [1, 0, 0], [-1, 1, 1], [0, 0, -1]])
    for learner in (RidgeLogistic(), LogisticRegression()):
        assert fit_columns(learner, X, y, code).words(X[:1]).tolist() == [[1, -1, 0]]


@pytest.mark.parametrize("ridge", [0, -1, np.nan, "1"])
def test_a_bad_ridge_is_refused(ridge):
    with pytest.raises(ValueError, match="ridge must be"):
        RidgeLogistic(ridge).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("unit", [1e-46, 1e38])
def test_the_unit_of_the_weights_does_not_matter(iris, unit):
    X, y = one_against_rest(iris)
    scaled = RidgeLogistic(unit).fit(X, y, np.full(len(y), unit))
    assert_allclose(scaled.coef_, RidgeLogistic().fit(X, y).coef_, rtol=1e-7)


def test_a_nearly_weightless_outlier_overflows_nothing(iris):
    X, y = one_against_rest(iris)
    weights = np.r_[1e-78, np.ones(149)]
    X[0, 0] = 1e39
    dense = RidgeLogistic().fit(X, y, weights)
    matrix_free = RidgeLogistic().fit(sparse.csr_array(X), y, weights)
    assert_allclose(dense.predict_proba(X[1:]), matrix_free.predict_proba(X[1:]), atol=1e-6)


@given(
    st.integers(0, 10**6),
    st.sampled_from([1e-6, 1, 50]),
    st.sampled_from([3, 12, 40]),
    st.booleans(),
)
def test_numpy_and_the_compiled_solver_reach_one_optimum(seed, ridge, width, weighted):
    rng = np.random.default_rng(seed)
    y = np.arange(150) % 4
    code = codes.SparseCode(6, random_state=0).matrix(4)
    X = rng.normal(size=(150, width)) + rng.normal(size=(4, width))[y]
    X *= 10.0 ** rng.integers(-9, 9, width)
    X = np.column_stack([X, X[:, 0], np.full(150, 0.1)])
    weights = rng.integers(0, 4, 150) * 1.0 if weighted else None
    assert is_small(X, y, code)
    plain = fit_columns(AutoRidgeLogistic(ridge), X, y, code, sample_weight=weights).words(X)
    compiled = fit_columns(RidgeLogistic(ridge), X, y, code, sample_weight=weights).words(X)
    assert_allclose(plain, compiled, atol=1e-5)


@pytest.mark.parametrize("learner", [RidgeLogistic(), AutoRidgeLogistic(), StumpAdaBoost(5)])
@pytest.mark.parametrize("code", [codes.BalancedCode(), codes.OneVsOneCode()])
def test_more_threads_give_the_same_columns(learner, code):
    data = load_uci("pendigits")
    threads = set()

    def words(n_jobs):
        return fit_columns(learner, data.X, data.y, code.matrix(10), n_jobs=n_jobs).words(data.X)

    alone = words(None)
    threading.setprofile(lambda *event: threads.add(threading.get_ident()))
    try:
        assert np.array_equal(words(3), alone)
    finally:
        threading.setprofile(None)
    assert len(threads) >= 2


def test_a_separable_problem_with_extreme_weights_converges():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 150))
    y = X @ rng.normal(size=150) > 0
    weights = 10.0 ** rng.uniform(-6, 6, 300)
    assert RidgeLogistic(1e-8).fit(X, y, sample_weight=weights).score(X, y) == 1
