"""The tables, codes and settings that the conformal classifiers take or refuse."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tests.support.conformal import mode
from thesislib import ConformalECOCClassifier, ConformalKNNClassifier, RidgeLogistic
from thesislib.codes import Code, OneVsAllCode
from thesislib.conformal import region_metrics

MODES = ("split", "cross", "transductive")
MODELS = [
    machine_class(**mode(method), smoothing=True, random_state=0)
    for machine_class in (ConformalECOCClassifier, ConformalKNNClassifier)
    for method in MODES
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_p_values_depend_on_the_row_alone(model, iris):
    X, y = iris
    X = X + np.random.default_rng(0).normal(0, 0.01, X.shape)
    X[::3, 1] = 0
    queries = X[1::10]
    expected = clone(model).fit(X[::2], y[::2]).predict_p(queries)
    model = clone(model).fit(X[::2], np.array([-5, 0, 40])[y[::2]])
    np.testing.assert_array_equal(model.predict_p(queries[::-1])[::-1], expected)
    np.testing.assert_array_equal(model.predict_p(queries[[4]]), expected[[4]])
    np.testing.assert_array_equal(model.set_params(n_jobs=2).predict_p(queries), expected)
    for convert in (pd.DataFrame, sparse.csr_array):
        model.set_params(n_jobs=None).fit(convert(X[::2]), y[::2])
        np.testing.assert_array_equal(model.predict_p(convert(queries)), expected)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_tiny_classes_and_awkward_features(model):
    # Smoothing, and a query's fold, are drawn from the row's values, and so depend on their unit.
    cv = "loo" if model.method == "transductive" else model.cv
    model = clone(model).set_params(smoothing=False, cv=None if model.method == "split" else cv)
    y = np.array([0] * 20 + [1] * 20 + [2, 3, 3])
    X = np.c_[y + np.random.default_rng(0).normal(0, 0.05, 43), np.ones(43)]
    X = np.c_[X, X]
    p = clone(model).fit(X, y).predict_p(X)
    assert p.shape == (43, 4) and (p > 0).all()
    assert np.mean(p[:40, :2].argmax(axis=1) == y[:40]) > 0.9
    huge = X * 2.0**660
    np.testing.assert_array_equal(clone(model).fit(huge, y).predict_p(huge), p)
    # Two rows cannot rule a class out at any usual significance.
    assert model.fit(X[[0, 20]], [0, 1]).predict_p(X).min() >= 1 / 3


@pytest.mark.parametrize("method", MODES)
def test_a_frame_with_text_under_a_pipeline(method):
    frame = pd.DataFrame({"kind": list("abc") * 20, "size": np.arange(60.0)}, np.arange(60)[::-1])
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["kind"]))
    learner = make_pipeline(encode, RidgeLogistic())
    model = ConformalECOCClassifier(learner, **mode(method, 2), random_state=0)
    assert model.fit(frame, frame["kind"]).predict(frame[:3]).tolist() == list("abc")


def test_a_label_stays_exactly_when_p_exceeds_the_significance(iris):
    X, y = iris
    model = ConformalKNNClassifier(calibration_size=19 / 150, random_state=0).fit(X, y)
    queries = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (500, 4))
    ranks = np.round(20 * model.predict_p(queries))
    sets = model.predict_set(queries, 0.1)
    assert (ranks == 2).any() and (ranks == 3).any()
    np.testing.assert_array_equal(sets, ranks > 2)
    assert not sets.any(axis=1).all()
    with pytest.warns(UserWarning, match="at least 99 calibration rows, and there are 19"):
        assert model.predict_set(queries, 0.01).all()
    with pytest.raises(ValueError, match="significance must be"):
        model.predict_set(queries, 90)


class SpyCode(Code):
    seen = []  # noqa: RUF012

    def build(self, X, y):
        self.seen.append(set(X[:, 0]))
        return OneVsAllCode().build(X, y)


@pytest.mark.parametrize("method", ["split", "cross"])
def test_a_learnt_code_sees_proper_training_rows_only(method):
    X = np.arange(31.0)[:, None]
    y = np.append(np.arange(30) % 3, 3)
    SpyCode.seen.clear()
    model = ConformalECOCClassifier(code=SpyCode(), **mode(method), random_state=0).fit(X, y)
    assert SpyCode.seen == [set(range(31)) - set(rows) for rows in model.folds_.held_out]
    assert model.predict_p(X).shape == (31, 4)


@pytest.mark.parametrize("code", ["one-vs-one", "sparse"])
@pytest.mark.parametrize("method", ["split", "cross"])
def test_the_mean_takes_ternary_codes(iris, code, method):
    model = ConformalECOCClassifier(code=code, method=method, random_state=0).fit(*iris)
    assert model.score(*iris) > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"code": SpyCode(), "method": "transductive"}, "learnt from the training rows"),
        ({"code": "one-vs-one", "method": "transductive"}, "without zeros"),
        ({"code": "one-vs-one", "aggregate": "poisson"}, "without zeros"),
        ({"code": "exhaustive", "aggregate": "vovk"}, "one-vs-all"),
        ({"aggregate": "median"}, "Unknown aggregate"),
        ({"method": "full"}, "Unknown method"),
        ({"method": "cross", "cv": "all"}, "cv must be"),
        ({"method": "cross", "cv": 1}, "at least 2"),
        ({"method": "cross", "cv": ShuffleSplit(3)}, "exactly once"),
        ({"calibration_size": 1}, "calibration_size"),
    ],
)
def test_refusals(glass, options, message):
    with pytest.raises(ValueError, match=message):
        ConformalECOCClassifier(**options).fit(*glass)


def test_a_splitter_gives_the_folds(iris):
    model = ConformalECOCClassifier(method="transductive", cv=KFold(5)).fit(*iris)
    assert model.folds_.held_out[1].tolist() == list(range(30, 60))


def test_a_long_transductive_call_says_so_up_front(glass):
    model = ConformalECOCClassifier(GaussianNB(), method="transductive", cv=3).fit(*glass)
    with pytest.warns(UserWarning, match="124,000 binary fits"):
        model.transducer_.plan(1000)


def test_region_metrics_by_hand():
    sets = np.array([[1, 0, 0], [1, 0, 0], [0, 0, 0], [1, 1, 0], [0, 1, 1]], dtype=bool)
    metrics = region_metrics(sets, list("abcbb"), list("abc"))
    assert metrics == pytest.approx((0.4, 0.2, 0.4, 0.4, 0.5, 0.0, 1.2))
    with pytest.raises(ValueError, match="classes="):
        region_metrics(sets, list("abcbb"))
