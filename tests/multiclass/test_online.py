"""The online model's updates: learning, forgetting, merging, decay, and the calls it refuses."""

import pickle
import tracemalloc
from functools import reduce

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import Parallel, delayed, parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

from thesislib import OnlineECOCClassifier
from thesislib.datasets import load_uci

X, y = make_blobs(120, 4, centers=6, cluster_std=3, random_state=0)
# Features in very different units, one that starts constant, and one with missing values.
X = X * [1, 1e6, 1e-5, 1] + [0, 0, 0, 2000]
X[y < 2, 0] = 7
X[::11, 1] = np.nan
steps = st.tuples(
    st.sampled_from(["learn", "learn", "learn class", "forget", "remove", "pickle", "merge"]),
    st.integers(0, 10**6),
)


@pytest.fixture(autouse=True)
def early_sums(monkeypatch):
    """These tables are small, and should still reach the point where rows become sums."""
    monkeypatch.setattr("thesislib.multiclass.online.memory.ROWS_TO_SCALE", 200)


def small(**options):
    return OnlineECOCClassifier(n_components=40, **options)


def other_map(n_components):
    return OnlineECOCClassifier(n_components).fit(X[::2], y[::2]).feature_map_


@pytest.mark.filterwarnings("ignore:The features at")
@given(
    steps=st.lists(steps, min_size=3, max_size=12),
    max_columns=st.sampled_from([None, 3]),
    starts_summed=st.booleans(),
)
def test_any_history_equals_a_fit_on_the_rows_that_remain(steps, max_columns, starts_summed):
    model = small(max_columns=max_columns)
    kept = []
    if starts_summed:
        kept = 2 * list(range(len(y)))
        model.fit(X[kept], y[kept])
    for action, seed in [("learn class", 0), *steps, ("learn", 1)]:
        rng = np.random.default_rng(seed)
        rows = rng.choice(len(y), rng.integers(1, 20))
        if action.startswith("learn"):
            rows = np.flatnonzero(y == seed % 6) if action == "learn class" else rows
            model.partial_fit(X[rows], y[rows])
            kept += rows.tolist()
        elif action == "merge" and np.isfinite(model.feature_map_.scale).all():
            model.merge(small(feature_map=model.feature_map_).fit(X[rows], y[rows]))
            kept += rows.tolist()
        elif action == "pickle":
            model = pickle.loads(pickle.dumps(model))
        elif action == "forget" and kept:
            gone, kept = np.split(rng.permutation(kept), [rng.integers(1, len(kept) + 1)])
            model.forget(X[gone], y[gone])
            kept = kept.tolist()
        elif action == "remove" and kept:
            label = y[rng.choice(kept)]
            model.remove_class(label)
            kept = [row for row in kept if y[row] != label]
    batch = small(max_columns=max_columns, feature_map=model.feature_map_).fit(X[kept], y[kept])
    assert_array_equal(model.classes_, batch.classes_)
    assert_array_equal(model.class_count_, np.unique(y[kept], return_counts=True)[1])
    assert_array_equal(model.code_matrix_, batch.code_matrix_)
    assert_allclose(model.predict_proba(X), batch.predict_proba(X), atol=1e-6, rtol=0)
    assert_allclose(model.decision_function(X), batch.decision_function(X), atol=1e-6, rtol=0)


@pytest.mark.parametrize("options", [{}, {"max_columns": 4}, {"decay": 0.6}])
def test_against_ridge_regression_on_the_rows(options):
    model = small(**options)
    ages = np.repeat([2, 1, 0], 40)
    for rows in np.split(np.arange(120), 3):
        model.partial_fit(X[rows], y[rows])
    weights = model.decay**ages
    features = model.feature_map_.transform(X)
    code = model.code_matrix_ - model.code_matrix_.mean(axis=0)
    words = Ridge(model.ridge_).fit(features, code[y], weights).predict(features)
    means = np.array([np.average(words, axis=0, weights=weights * (y == k)) for k in range(6)])
    differences = words[:, None] - means
    distances = np.einsum(
        "nki,ij,nkj->nk", differences, np.linalg.pinv(code.T @ code, 1e-9), differences
    )

    # Without the log priors, the scores are a multiple of the distances, up to a term for each row.
    scores = model.decision_function(X) - np.log(np.bincount(y, weights))
    scores -= scores.mean(axis=1, keepdims=True)
    distances -= distances.mean(axis=1, keepdims=True)
    slope = np.vdot(scores, distances) / np.vdot(distances, distances)
    assert slope < 0
    assert_allclose(scores, slope * distances, atol=1e-6)


def test_letter_with_classes_arriving_one_by_one():
    letter = load_uci("letter")
    model = OnlineECOCClassifier()
    X = letter.X[:16_000]
    y = letter.y[:16_000]
    for label in range(26):
        model.partial_fit(X[y == label], y[y == label])
    assert model.score(letter.X[16_000:], letter.y[16_000:]) >= 0.9


def test_single_rows_of_one_class_and_any_units():
    X, y = make_blobs(300, 3, centers=3, random_state=1)
    order = np.argsort(y[:150], kind="stable")

    def probabilities(table):
        model = small().partial_fit(table[order[:1]], ["c0"])
        assert model.predict(table[:2]).tolist() == ["c0", "c0"]
        assert model.predict_proba(table[:2]).tolist() == [[1], [1]]
        for row in order[1:]:
            model.partial_fit(table[[row]], [f"c{y[row]}"])
        return model.predict_proba(table[150:])

    plain = probabilities(X)
    assert np.mean(plain.argmax(axis=1) == y[150:]) > 0.95
    assert_allclose(plain, probabilities(X * [1e-8, 1, 1e12] + [0, 1e4, 0]), atol=1e-6)


def test_rounding_or_one_wild_row_at_the_start_does_not_spoil_the_scale():
    X, y = make_blobs(600, 6, centers=3, cluster_std=3, random_state=2)
    wild = np.vstack([np.full(6, -9999.0), X[1:30]])
    expected = small().fit(X[:300], y[:300]).score(X[300:], y[300:])
    for first in (np.vstack([X[0].astype(np.float32), X[0]]), wild):
        model = small().fit(first, y[: len(first)]).forget(first, y[: len(first)])
        assert model.partial_fit(X[:300], y[:300]).score(X[300:], y[300:]) > expected - 0.02


def test_the_code_follows_the_classes_up_to_its_bound():
    model = small(max_columns=4)
    shapes = []
    for label in range(6):
        shapes.append(model.partial_fit(X[y == label], y[y == label]).code_matrix_.shape)
    assert shapes[2:] == [(3, 3), (4, 4), (5, 4), (6, 4)]
    assert len(np.unique(model.code_matrix_, axis=0)) == 6
    assert model.remove_class(0).remove_class(5).remove_class(2).code_matrix_.shape == (3, 3)


def test_merged_rows_keep_their_ages_under_decay():
    feature_map = small().fit(X, y).feature_map_

    def learnt(rows):
        """The later batch lacks most classes, whose rows only fade."""
        model = small(decay=0.5, feature_map=feature_map)
        earlier = rows[rows < 80]
        later = rows[(rows >= 80) & (y[rows] < 2)]
        return model.partial_fit(X[earlier], y[earlier]).partial_fit(X[later], y[later])

    rows = np.arange(120)
    merged = learnt(rows[::2]).merge(learnt(rows[1::2]))
    assert_allclose(merged.predict_proba(X), learnt(rows).predict_proba(X), atol=1e-6)


def test_decay_follows_a_drift():
    X, y = make_blobs(1200, 2, centers=[[0, 0], [6, 0]], random_state=0)
    steady = small()
    decaying = small(decay=0.5)
    for model in (steady, decaying):
        for number, rows in enumerate(np.split(np.arange(1200), 12)):
            model.partial_fit(X[rows], y[rows] if number < 8 else 1 - y[rows])
    assert steady.score(X, 1 - y) < 0.2 < 0.95 < decaying.score(X, 1 - y)
    with pytest.raises(ValueError, match="forget needs decay=1"):
        decaying.forget(X[:1], y[:1])
    for _ in range(1100):
        decaying.partial_fit(X[y == 0][:5], [0] * 5)
    assert np.isfinite(decaying.predict_proba(X)).all()


@pytest.mark.parametrize(("decay", "bytes_per_row"), [(1, 8), (0.9, 0)])
def test_memory_grows_only_by_a_hash_for_each_row_that_can_be_forgotten(decay, bytes_per_row):
    model = small(decay=decay).fit(X, y).partial_fit(X, y)
    sizes = []
    first_size = len(pickle.dumps(model))
    tracemalloc.start()
    for _ in range(2):
        for _ in range(50):
            model.partial_fit(X, y)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 10 * X.nbytes + 50 * len(y) * bytes_per_row
    assert len(pickle.dumps(model)) < first_size + 100 * len(y) * bytes_per_row + 2000


@pytest.mark.parametrize("backend", ["loky", "dask"])
def test_parts_fitted_by_workers_merge_into_the_whole(backend):
    from distributed import Client

    whole = small().fit(X, y)
    part = small(feature_map=whole.feature_map_)
    tasks = [delayed(clone(part).fit)(X[y // 2 == k], y[y // 2 == k]) for k in range(3)]
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with Client(processes=False, n_workers=2, **local), parallel_config(backend):
        parts = Parallel(2)(tasks)
    merged = reduce(OnlineECOCClassifier.merge, parts)
    assert_allclose(merged.predict_proba(X), whole.predict_proba(X), atol=1e-6)
    assert parts[1].classes_.tolist() == [2, 3]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.partial_fit(X[:2], [7, 8]), "8 classes, and max_classes is 7"),
        (lambda m: m.set_params(max_columns=2).partial_fit(X, y), "only 4 apart"),
        (lambda m: m.set_params(feature_map=None).fit(X[:9, :2], np.arange(9)), "max_classes"),
        (lambda m: m.fit(X[:2], np.array([1, 2], "datetime64[ns]")), "dates or times"),
        (lambda m: m.partial_fit(X[:1], ["a"]), "Some labels are text"),
        (lambda m: m.partial_fit(X[:1] * np.inf, [0]), "infinity"),
        (lambda m: m.partial_fit(X[:2], [0, None]), "no label"),
        (lambda m: m.forget(X[:1], [9]), "no class 9"),
        (lambda m: m.forget(X[:2], [y[0], (y[1] + 1) % 6]), "not learnt as the class"),
        (lambda m: m.forget(X[[0, 0]], y[[0, 0]]), "forgotten already"),
        (lambda m: m.forget(np.vstack([X, X]), np.r_[y, y]), "forgotten already"),
        (lambda m: m.forget(X[y == 0], y[y == 1]), "not learnt as the class"),
        (lambda m: m.forget(X[1:2] * (1 + 1e-12), y[1:2]), "not learnt as the class"),
        (lambda m: m.partial_fit(X[:2], [0, 1], classes=[0, 2]), r"not in classes: \[1\]"),
        (lambda m: m.partial_fit(X[:1], [0], classes=[0, None]), "classes must hold"),
        (lambda m: m.partial_fit(X[:1], [0], classes=6), "classes must be a list"),
        (lambda m: m.partial_fit(X[:1], [0], classes=range(9)), "max_classes"),
        (lambda m: m.set_params(ridge="gcv").partial_fit(X, y), "Unknown ridge"),
        (lambda m: m.set_params(n_components=9).partial_fit(X, y), "n_components is 9"),
        (lambda m: m.set_params(feature_map=other_map(9)).fit(X, y), "n_components is 40"),
        (lambda m: m.set_params(feature_map=other_map(40)).partial_fit(X, y), "feature_map is not"),
        (lambda m: m.remove_class("0"), "no class '0'"),
        (lambda m: m.merge(small().fit(X[::2], y[::2])), "different feature maps"),
        (lambda m: m.merge(small(random_state=1).fit(X, y)), "different feature maps"),
        (lambda m: m.merge(small().fit(X, y + 6)), "max_classes"),
    ],
)
@pytest.mark.parametrize("is_summed", [False, True])
def test_a_refused_call_changes_nothing(call, message, is_summed):
    model = small(max_classes=7).fit(X, y)
    if is_summed:
        model = small(max_classes=7, feature_map=model.feature_map_).fit(X, y)
    before = pickle.loads(pickle.dumps(model)).predict_proba(X)
    with pytest.raises(ValueError, match=message):
        call(model)
    assert_array_equal(model.predict_proba(X), before)


def test_other_refusals_and_warnings():
    with pytest.raises(NotFittedError, match="Every class has left"):
        small().fit(X, y).forget(X, y).predict(X)
    named = [small().fit(pd.DataFrame(X, columns=list(names)), y) for names in ("abcd", "abdc")]
    with pytest.raises(ValueError, match="other columns"):
        named[0].merge(named[1])
    narrow = small().fit(X[y == 0], y[y == 0]).feature_map_
    with pytest.warns(UserWarning, match=r"features at \[0\] were constant"):
        small(feature_map=narrow).fit(X, y)
