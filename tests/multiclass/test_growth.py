"""Codes that grow or are learnt from the rows, and codes with zeros."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tests.support.conformal import mode
from thesislib import (
    ConformalECOCClassifier,
    ECOCClassifier,
    ECOCOneClassifier,
    StumpAdaBoost,
    WOLCClassifier,
)
from thesislib.codes import DiscriminantCode, SpectralCode
from thesislib.codes.learnt import _information
from thesislib.datasets import load_uci
from thesislib.decoders._names import DECODERS
from thesislib.learners import ClusteredLayer
from thesislib.learners.base import Columns
from thesislib.multiclass.ecoc_one import column_weights
from thesislib.multiclass.growth import RoundResult, Stopping, grow

TERNARY = ["one-vs-one", "sparse", "discriminant"]


@settings(max_examples=15)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["one-vs-all", "minimal", *TERNARY]),
    st.sampled_from([None, 0.6]),
    st.sampled_from([StumpAdaBoost(3), GaussianNB()]),
)
@pytest.mark.filterwarnings("ignore:At C=")
def test_the_risk_never_rises(seed, code, C, learner):
    X, y = make_blobs(120, centers=4, cluster_std=4, random_state=seed)
    model = WOLCClassifier(learner, code=code, C=C, max_rounds=6, random_state=seed).fit(X, y)
    assert (np.diff(model.risk_history_) <= 1e-8).all()


def test_growth_stops_after_three_failures_and_keeps_the_last_success():
    risks = iter([1.0, 0.999, 0.5, 0.499, 0.498, 0.497, 0.1])
    stubborn_flags = []
    confusion = np.array([[0, 1, 2], [1, 0, 3], [3, 0, 0]])

    def train(code, *, is_stubborn):
        stubborn_flags.append(is_stubborn)
        return Columns, np.zeros((1, code.shape[1]))

    def evaluate(code, words, previous):
        return RoundResult(code, next(risks), confusion)

    one_vs_all = 2 * np.eye(3, dtype=np.int8) - 1
    stopping = Stopping(min_drop=0.01, patience=3, max_rounds=50, target_risk=0)
    stages, last_success = grow(one_vs_all, train, evaluate, stopping)
    assert len(stages) == 6
    assert last_success == 2
    assert stages[last_success].code[:, 3:].T.tolist() == [[-1, 0, 1], [-1, 0, 1]]
    assert stubborn_flags == [False, False, True, True, True, True]


def test_only_a_repeated_pair_gets_a_layer():
    data = load_uci("vehicle")
    model = WOLCClassifier(random_state=0).fit(data.X, data.y)
    added = [column.tobytes() for column in model.code_matrix_.T[4:]]
    layered = [
        isinstance(getattr(part, "estimators", {0: None})[0], ClusteredLayer)
        for part in model.columns_.parts[1:]
    ]
    assert any(layered)
    assert layered == [column in added[:k] for k, column in enumerate(added)]
    stages = list(model.staged_predict(data.X))
    assert (stages[len(added)] == model.predict(data.X)).all()


def test_ecoc_one_weights_by_hand():
    code = np.array([[1, 1], [-1, 0], [-1, -1]])
    words = np.array([[1, 1], [1, 1], [-1, 1], [-1, -1]])
    weights = column_weights(code, words, np.array([0, 1, 2, 2]), np.full(4, 0.25))
    np.testing.assert_allclose(weights, np.log([3, 2]) / 2)


def test_ecoc_one_adds_a_column_for_the_confused_pair():
    data = load_uci("vehicle")
    model = ECOCOneClassifier(random_state=0).fit(data.X, data.y)
    assert {data.class_names[k] for k in np.flatnonzero(model.code_matrix_[:, 4])} == {
        "opel",
        "saab",
    }


def test_quadratic_mutual_information_equals_its_formula():
    rng = np.random.default_rng(0)
    points = rng.random((5, 3))
    shares = rng.dirichlet(np.ones(5))
    side = np.arange(5) < 2
    kernel = points @ points.T
    p = shares[side].sum()
    q = shares[~side].sum()
    left = shares * side / p
    right = shares * ~side / q
    squared_distance = left @ kernel @ left + right @ kernel @ right - 2 * left @ kernel @ right
    formula = 2 * p**2 * q**2 * squared_distance
    assert _information(side[None], kernel, shares)[0] == pytest.approx(formula)


@pytest.mark.parametrize("code", [DiscriminantCode(), SpectralCode()])
@pytest.mark.parametrize("n_classes", [4, 16])
def test_a_learnt_code_first_parts_two_distant_groups(code, n_classes):
    groups = np.arange(n_classes) % 2
    centres = np.c_[20 * groups, 20 * groups + np.arange(n_classes) / 8]
    matrix = code.build(*make_blobs(20 * n_classes, centers=centres, random_state=0))
    assert abs(matrix[:, 0] @ (2 * groups - 1)) == n_classes
    assert len(np.unique(matrix, axis=0)) == n_classes


@pytest.mark.parametrize("code", [*TERNARY, "spectral"])
@pytest.mark.parametrize("decoder", DECODERS)
def test_every_decoder_works_with_every_ternary_code(code, decoder):
    data = load_uci("dermatology")
    model = ECOCClassifier(code=code, decoder=decoder, random_state=0).fit(data.X[::2], data.y[::2])
    assert model.score(data.X[1::2], data.y[1::2]) > 0.85


@pytest.mark.parametrize("code", [*TERNARY, "spectral"])
@pytest.mark.parametrize("method", ["split", "cross"])
def test_mccd_covers_with_ternary_and_learnt_codes(code, method):
    data = load_uci("segment")
    model = ConformalECOCClassifier(code=code, **mode(method), random_state=0)
    sets = model.fit(data.X[::2], data.y[::2]).predict_set(data.X[1::2])
    assert sets[np.arange(len(sets)), data.y[1::2]].mean() == pytest.approx(0.9, abs=0.05)
    assert sets.sum(axis=1).mean() < 1.6


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"code": "spectral", "method": "transductive"}, "learnt from the training rows"),
        ({"code": "sparse", "method": "transductive"}, "without zeros"),
        ({"code": "discriminant", "aggregate": "poisson"}, "without zeros"),
    ],
)
def test_combinations_with_no_meaning_are_refused(settings, cause):
    data = load_uci("iris")
    with pytest.raises(ValueError, match=cause):
        ConformalECOCClassifier(**settings).fit(data.X, data.y)


@pytest.mark.parametrize("ensemble", [WOLCClassifier, ECOCOneClassifier])
def test_a_growing_code_takes_what_users_bring(ensemble, glass):
    X, y = glass
    y = np.r_[6, 7, 7, y[3:]]
    model = ensemble(max_rounds=4, random_state=0)
    plain = model.fit(X, y).predict(X)
    assert (model.fit(sparse.csr_array(X), y).predict(sparse.csr_array(X)) == plain).all()
    names = np.array(list("abcdefgh"))
    assert (model.fit(X, names[y]).predict(X) == names[plain]).all()

    awkward = np.c_[X * 1e150, np.ones(len(X)), X[:, 0]]
    np.testing.assert_allclose(model.fit(awkward, y).predict_proba(awkward).sum(axis=1), 1)

    frame = pd.DataFrame({"size": X[:, 0], "word": names[y // 2]}, np.arange(len(y))[::-1])
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["word"]), remainder="passthrough"
    )
    model.set_params(estimator=make_pipeline(encoder, StumpAdaBoost(5))).fit(frame, y)
    assert np.mean(model.predict(frame) // 2 == y // 2) > 0.95
