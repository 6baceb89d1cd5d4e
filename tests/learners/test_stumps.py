import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import cross_val_score

from thesislib import RidgeLogistic, StumpAdaBoost
from thesislib.codes import SparseCode
from thesislib.datasets import load_uci
from thesislib.learners import ClusteredLayer, fit_columns


def literal_adaboost(X, signs, n_rounds, queries):
    """Try every stump in every round, and keep the first of the best."""
    stumps = [(0, -np.inf)]
    for j, values in enumerate(map(np.unique, X.T)):
        stumps += [(j, cut) for cut in (values[1:] + values[:-1]) / 2]
    outputs = np.array([np.where(X[:, j] > cut, 1, -1) for j, cut in stumps])
    weights = np.full(len(X), 1 / len(X))
    total = np.zeros(len(queries))
    norm = 1e-300
    for _ in range(n_rounds):
        edges = outputs @ (weights * signs)
        best = np.flatnonzero(np.abs(edges) > np.abs(edges).max() - 1e-11)[0]
        if abs(edges[best]) < 1e-11:
            break
        error = weights[np.sign(edges[best]) * outputs[best] != signs].sum()
        vote = np.sign(edges[best]) * np.log((1 - error) / max(error, 1e-100)) / 2
        j, cut = stumps[best]
        total += vote * np.where(queries[:, j] > cut, 1, -1)
        norm += abs(vote)
        if error == 0:
            break
        weights *= np.exp(-vote * signs * outputs[best])
        weights /= weights.sum()
    return total / norm


@given(
    st.integers(0, 10**6), st.sampled_from([0, 1, 6]), st.sampled_from([-3, 0, 3]), st.booleans()
)
def test_equals_a_literal_adaboost(seed, decimals, shift, as_sparse):
    rng = np.random.default_rng(seed)
    tables = rng.normal(shift, size=(2, 30, 3)) * (rng.random((2, 30, 3)) < 0.9)
    X, queries = tables.round(decimals)
    X[:, 2] = rng.normal(shift, size=30)
    y = np.r_[0, 1, X[2:, 0] + rng.normal(size=28) > shift]
    queries += 1e-9
    model = StumpAdaBoost(8).fit(sparse.csr_array(X) if as_sparse else X, y)
    expected = literal_adaboost(X, 2 * y - 1, 8, queries)
    np.testing.assert_allclose(model.decision_function(queries), expected, atol=1e-9)


def test_is_as_accurate_as_scikit_learns():
    data = load_uci("vehicle")
    y = data.y == 0
    peer = AdaBoostClassifier(n_estimators=40, random_state=0)
    accuracy = cross_val_score(StumpAdaBoost(), data.X, y).mean()
    assert accuracy > cross_val_score(peer, data.X, y).mean() - 0.015


@pytest.mark.parametrize("output", ["margin", "sign"])
def test_the_shared_sort_gives_what_single_fits_give(output):
    class OneByOne(StumpAdaBoost):
        pass

    data = load_uci("glass")
    code = SparseCode(12, random_state=0).matrix(6)
    weights = np.random.default_rng(0).integers(0, 3, len(data.y)) * 1.0

    def words(learner):
        return fit_columns(learner, data.X, data.y, code, sample_weight=weights).words(data.X)

    fast = words(StumpAdaBoost(output=output))
    plain = words(OneByOne(output=output))
    np.testing.assert_allclose(fast, plain, atol=1e-9)
    assert np.isin(fast, (-1, 0, 1)).all() == (output == "sign")


def test_a_layer_solves_what_one_line_cannot():
    rng = np.random.default_rng(0)
    side = np.repeat([-1, 1], 100)
    height = rng.uniform(-1, 1, 200)
    X = np.c_[np.outer(side, np.ones(4)) + rng.normal(0, 0.05, (200, 4)), height]
    y = side * height > 0
    assert RidgeLogistic().fit(X, y).score(X, y) < 0.7
    assert ClusteredLayer(RidgeLogistic(0.01), random_state=0).fit(X, y).score(X, y) > 0.95


def test_a_pure_cluster_answers_its_class():
    X = [[0], [0.1], [10], [10.1], [10.2]]
    y = ["a", "a", "a", "b", "b"]
    layer = ClusteredLayer(random_state=0).fit(X, y)
    assert layer.decision_function([[-5], [10.3]]).tolist() == [-1, 1]
