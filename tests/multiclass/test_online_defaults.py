"""The online model under its defaults: any order of rows, its ridge, calibration and forgetting."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification

from thesislib import OnlineECOCClassifier
from thesislib.datasets import load_uci
from thesislib.multiclass.online.hashes import RowHashes


@pytest.fixture(autouse=True)
def early_sums(monkeypatch):
    """These tables are small, and should still reach the point where rows become sums."""
    monkeypatch.setattr("thesislib.multiclass.online.memory.ROWS_TO_SCALE", 200)


def quadrants(X):
    return (X[:, 0] > 0) + 2 * (X[:, 1] > 0)


def smooth_sensor(rng):
    X = np.sin(np.arange(3000)[:, None] / [400, 230] + [1.5, 1])
    return X + 1e-4 * rng.normal(size=X.shape), quadrants(X)


def idle_sensor(rng):
    running = rng.normal(size=(1500, 3))
    X = np.vstack([1e-3 * rng.normal(size=(1500, 3)), running + 5])
    return X, np.r_[np.full(1500, 4), quadrants(running)]


def random_walk(rng):
    X = rng.normal(size=(3000, 3)).cumsum(axis=0)
    return X, quadrants(X - np.median(X, axis=0))


def rising_timestamp(rng):
    X = rng.normal(size=(5000, 3))
    return np.c_[X, 1.7e9 + np.arange(5000)], quadrants(X)


def epoch_milliseconds(rng):
    y = np.repeat(range(4), 300)
    return np.c_[1000 * (1.7e9 + 60 * y + rng.uniform(0, 40, 1200)), rng.normal(size=1200)], y


def wild_values(rng):
    X = rng.normal(size=(1200, 3))
    y = quadrants(X)
    X[[1, 801]] = -9999
    return X, y


def split(X, y):
    is_test = np.arange(len(y)) % 4 == 0
    return X[~is_test], y[~is_test], X[is_test], y[is_test]


def streamed(X, y, step):
    model = OnlineECOCClassifier(150)
    for start in range(0, len(y), step):
        model.partial_fit(X[start : start + step], y[start : start + step])
    return model


@pytest.mark.parametrize(
    "make",
    [smooth_sensor, idle_sensor, random_walk, rising_timestamp, epoch_milliseconds, wild_values],
)
def test_a_stream_is_about_as_accurate_as_one_batch(make):
    X, y, X_test, y_test = split(*make(np.random.default_rng(0)))
    in_one_batch = OnlineECOCClassifier(150).fit(X, y).score(X_test, y_test)
    assert in_one_batch > 0.92
    assert streamed(X, y, step=5).score(X_test, y_test) > in_one_batch - 0.04


def test_the_first_rows_give_the_same_model_in_any_order():
    iris = load_uci("iris")
    X = iris.X
    y = iris.y
    order = np.random.default_rng(0).permutation(len(y))
    model = streamed(X[order], y[order], step=1).forget(X[:10], y[:10])
    batch = OnlineECOCClassifier(150).fit(X[10:], y[10:])
    assert_allclose(model.predict_proba(X), batch.predict_proba(X), atol=1e-6)
    assert model.score(X, y) > 0.95


def test_wild_values_leave_the_sums_exact():
    X, y = wild_values(np.random.default_rng(0))
    model = streamed(X, y, step=20)
    batch = OnlineECOCClassifier(feature_map=model.feature_map_).fit(X, y)
    assert_allclose(model.predict_proba(X), batch.predict_proba(X), atol=1e-6)
    assert model.score(X, y) > 0.92


def test_forgetting_after_the_map_was_rescaled():
    X, y, X_test, y_test = split(*rising_timestamp(np.random.default_rng(0)))
    X[:, -1] = np.arange(len(y)) ** 2
    X_test[:, -1] = X[-1, -1]
    model = streamed(X, y, step=50)
    assert model.feature_map_.scale[-1] > 10 * streamed(X[:200], y[:200], 50).feature_map_.scale[-1]
    with pytest.raises(ValueError, match="not learnt"):
        model.forget(X_test[:1], y_test[:1])
    assert model.forget(X[:500], y[:500]).score(X_test, y_test) > 0.88
    # The error of the carried sums leaves with their last row.
    model.forget(X[500:-100], y[500:-100])
    batch = OnlineECOCClassifier(feature_map=model.feature_map_).fit(X[-100:], y[-100:])
    assert_allclose(model.predict_proba(X_test), batch.predict_proba(X_test), atol=1e-6)
    assert model.forget(X[-100:], y[-100:]).classes_.size == 0


def test_rescaling_with_a_class_that_has_faded_away():
    X, y = rising_timestamp(np.random.default_rng(0))
    X[:, -1] = np.arange(len(y)) ** 3
    y[:5] = 4
    model = OnlineECOCClassifier(50, decay=1e-30)
    for rows in np.split(np.arange(3000), 30):
        model.partial_fit(X[rows], y[rows])
    assert model.score(X[3000:3100], y[3000:3100]) > 0.7


def test_one_row_of_each_class_gives_no_certainty():
    X = np.random.default_rng(0).normal(size=(100, 3))
    assert OnlineECOCClassifier(50).fit(X[:2], [0, 1]).predict_proba(X).max(axis=1).mean() < 0.9


@pytest.mark.parametrize("n_samples", [40, 300])
def test_the_ridge_against_generalised_cross_validation_on_the_rows(n_samples):
    X, y = make_classification(n_samples, 20, flip_y=0.2, random_state=0)
    model = OnlineECOCClassifier(100).fit(X, y)
    features = model.feature_map_.transform(X)
    features -= features.mean(axis=0)
    penalties = 0.003 * 10 ** (np.arange(-2, 23) / 4)
    errors = []
    for ridge in penalties:
        hat = features @ np.linalg.solve(features.T @ features + ridge * np.eye(100), features.T)
        hat += 1 / n_samples
        errors.append(np.mean((y - hat @ y) ** 2) / (1 - np.trace(hat) / n_samples) ** 2)
    good = penalties[np.array(errors) <= min(errors) * (1.01 + 2 / n_samples)]
    assert model.ridge_ == pytest.approx(good[0])
    assert model.ridge_ > 0.003
    assert model.score(X, y) > 0.75


def noisy(rng):
    return *make_classification(3000, 20, n_informative=5, flip_y=0.2, random_state=0), 1000


def wide_noise(rng):
    return rng.normal(size=(2200, 100)), rng.integers(3, size=2200), 200


def imbalanced(rng):
    options = {"n_informative": 5, "n_classes": 3, "weights": [0.85, 0.1], "random_state": 0}
    return *make_classification(2500, 20, **options), 500


def parity(rng):
    X = rng.integers(2, size=(600, 3))
    return X, X.sum(axis=1) % 2, 300


def yeast(rng):
    data = load_uci("yeast")
    order = rng.permutation(len(data.y))
    return data.X[order], data.y[order], 700


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize(
    ("make", "floor"),
    [(noisy, 0.77), (wide_noise, 0.3), (imbalanced, 0.85), (parity, 0.99), (yeast, 0.55)],
)
def test_the_top_probability_matches_the_accuracy(make, floor, copies):
    X, y, n_train = make(np.random.default_rng(0))
    train = np.tile(np.arange(n_train), copies)
    model = OnlineECOCClassifier(400).fit(X[train], y[train])
    accuracy = model.score(X[n_train:], y[n_train:])
    assert accuracy > floor
    assert model.predict_proba(X[n_train:]).max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)


@pytest.mark.parametrize("n_samples", [1, 51, 401])
def test_a_forgotten_row_leaves_no_copy(n_samples):
    X = np.random.default_rng(0).normal(size=(n_samples, 3))
    y = quadrants(X)
    model = streamed(X, y, step=1)
    model.predict_proba(X)
    gone = np.unique([0, *np.argsort(X, axis=0)[n_samples // 2]])
    content = pickle.dumps(model.forget(X[gone], y[gone]))
    assert not any(value.tobytes() in content for value in X[gone].ravel())
    if n_samples > 200:
        assert not any(value.tobytes() in content for value in X.ravel())


def test_a_row_that_ends_a_constant_start_leaves_no_copy():
    row = np.array([[0.123, 4.56]])
    model = OnlineECOCClassifier(20).fit(np.zeros((300, 2)), np.zeros(300))
    content = pickle.dumps(model.partial_fit(row, [0]).forget(row, [0]))
    assert not any(value.tobytes() in content for value in row[0])


def test_a_typical_row_of_a_large_class_is_refused_unless_it_was_learnt():
    X = np.random.default_rng(0).integers(1000, size=(2020, 3))
    model = OnlineECOCClassifier(20).fit(X[20:], np.zeros(2000))
    for row in X[:20]:
        with pytest.raises(ValueError, match="not learnt"):
            model.forget([row], [0])
    model.forget(X[20:21].astype(np.float32), [0]).forget(pd.DataFrame(X[21:22]), [0])
    assert model.forget(X[22:23].tolist(), [0]).class_count_.tolist() == [1997]


def test_the_hashes_against_a_counter():
    rng = np.random.default_rng(0)
    hashes = RowHashes()
    expected = Counter()
    for step in range(300):
        keys = rng.integers(100, size=rng.integers(1, 9)).astype(np.uint64)
        assert hashes.count_absent(keys) == len(set(keys) - set(expected))
        if step % 3:
            hashes = hashes.added(keys)
            expected += Counter(keys)
        else:
            hashes, is_removed = hashes.removed(keys)
            assert Counter(keys[~is_removed]) == Counter(keys) - expected
            expected -= Counter(keys)
        assert Counter(hashes.keys()) == expected
    assert len(hashes.runs) < 10


@pytest.mark.filterwarnings("error")
def test_classes_without_rows_keep_their_columns():
    iris = load_uci("iris")
    X = iris.X[50:]
    y = np.array(list("abc"))[iris.y[50:]]
    model = OnlineECOCClassifier(50).partial_fit(X[:1], y[:1], classes=["c", "a", "b"])
    assert model.predict_proba(X[:1]).tolist() == [[0, 1, 0]]
    model.partial_fit(X[1:], y[1:])
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.class_count_.tolist() == [0, 50, 50]
    assert model.code_matrix_.any(axis=1).tolist() == [False, True, True]
    assert np.isfinite(model.decision_function(X)).all()
    expected = OnlineECOCClassifier(50).fit(X, y).predict_proba(X)
    assert_allclose(model.predict_proba(X), np.c_[np.zeros(100), expected], rtol=1e-6)
    assert model.score(X, y) > 0.9
    with pytest.raises(ValueError, match="not learnt"):
        model.forget(X[:1], ["a"])
    assert_array_equal(model.forget(X[:50], y[:50]).classes_, ["a", "b", "c"])
    assert_array_equal(model.remove_class("a").remove_class("b").classes_, ["c"])
    assert_array_equal(model.fit(X, y).classes_, ["b", "c"])


def test_the_order_of_a_short_stream_changes_nothing(monkeypatch):
    monkeypatch.undo()
    X = np.random.default_rng(0).normal(size=(720, 3)).cumsum(axis=0)
    y = quadrants(X - np.median(X, axis=0))
    train = np.arange(720) % 3 > 0
    by_row = streamed(X[train], y[train], step=1)
    at_once = streamed(X[train], y[train], step=720)
    assert by_row.predict_proba(X) == pytest.approx(at_once.predict_proba(X), abs=1e-6)
    assert by_row.score(X[~train], y[~train]) > 0.9
