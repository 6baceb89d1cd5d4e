"""ConformalWrapper, against crepes and its own promises."""

import numpy as np
import pytest
from crepes import WrapClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from tests.support.conformal import mode
from thesislib import ConformalWrapper, ECOCClassifier
from thesislib.conformal import region_metrics
from thesislib.datasets import load_uci

X, NUMBERS = make_blobs(2400, 3, centers=4, cluster_std=4, random_state=0)
Y = np.array(["ant", "bee", "cow", "dog"])[NUMBERS]


@pytest.mark.parametrize("by_class", [False, True])
@pytest.mark.parametrize("model", [GaussianNB(), RandomForestClassifier(20, random_state=0)])
def test_split_p_values_equal_those_of_crepes(model, by_class):
    wrapper = ConformalWrapper(model, class_conditional=by_class, random_state=0).fit(
        X[:400], Y[:400]
    )
    (rows,) = wrapper.folds_.held_out
    peer = WrapClassifier(model.fit(np.delete(X[:400], rows, 0), np.delete(Y[:400], rows)))
    peer.calibrate(X[rows], Y[rows], class_cond=by_class)
    assert_allclose(wrapper.predict_p(X[400:600]), peer.predict_p(X[400:600], smoothing=False))


def test_a_fitted_model_calibrates_on_every_row_and_keeps_its_classes():
    model = GaussianNB().fit(X[:300], Y[:300])
    rows = 300 + np.flatnonzero(Y[300:500] != "bee")
    wrapper = ConformalWrapper(FrozenEstimator(model)).fit(X[rows], Y[rows])
    scores = 1 - model.predict_proba(X[rows])[np.arange(len(rows)), NUMBERS[rows]]
    n_at_least = (scores >= 1 - model.predict_proba(X[-20:])[..., None]).sum(axis=2)
    assert_allclose(wrapper.predict_p(X[-20:]), (n_at_least + 1) / (len(rows) + 1))
    with pytest.raises(ValueError, match="needs method='split'"):
        ConformalWrapper(FrozenEstimator(model), method="cross").fit(X, Y)
    with pytest.raises(ValueError, match="knows none"):
        ConformalWrapper(FrozenEstimator(model)).fit(X, NUMBERS)


@pytest.mark.parametrize("method", ["split", "cross"])
@pytest.mark.parametrize("model", [GaussianNB(), SVC(), SVC(decision_function_shape="ovo")])
def test_sets_cover_as_promised(model, method):
    wrapper = ConformalWrapper(model, **mode(method), random_state=0).fit(X[:1200], Y[:1200])
    metrics = region_metrics(wrapper.predict_set(X[1200:], 0.2), Y[1200:], wrapper.classes_)
    assert metrics.error == pytest.approx(0.2, abs=0.06)
    assert metrics.size < 0.8 * len(wrapper.classes_) - 0.5  # sets drawn blindly cover with 0.8 K


def test_a_rare_class_is_covered_only_when_asked():
    rows = np.flatnonzero((Y != "ant") | (np.arange(len(Y)) % 8 == 0))
    ants = np.delete(X, rows, axis=0)
    covered = [
        ConformalWrapper(GaussianNB(), method="cross", class_conditional=flag, random_state=0)
        .fit(X[rows], Y[rows])
        .predict_set(ants, 0.2)[:, 0]
        .mean()
        for flag in (False, True)
    ]
    assert covered[0] < 0.5 and covered[1] > 0.7


def test_groups_restore_the_coverage_of_new_speakers():
    data = load_uci("vowel")
    seen = data.groups < np.unique(data.groups)[11]
    wrapper = ConformalWrapper(KNeighborsClassifier(), method="cross", random_state=0)
    errors = [
        region_metrics(
            wrapper.fit(data.X[seen], data.y[seen], groups).predict_set(data.X[~seen]),
            data.y[~seen],
        ).error
        for groups in (None, data.groups[seen])
    ]
    assert errors[0] > 0.3 and errors[1] < 0.15


def test_sets_as_labels_are_the_booleans_in_order_of_p():
    wrapper = ConformalWrapper(GaussianNB(), random_state=0).fit(X, Y)
    p = wrapper.predict_p(X[:200])
    sizes = set()
    for level in (0.02, 0.6):
        for row, labels in zip(p, wrapper.predict_set(X[:200], level, labels=True), strict=True):
            columns = np.searchsorted(wrapper.classes_, np.array(labels, dtype=str))
            assert row[columns].tolist() == sorted(row[row > level], reverse=True)
            sizes.add(len(labels))
    assert sizes >= {0, 1, 2}


def test_the_classifier_sees_the_users_labels_and_keeps_its_decisions():
    model = ECOCClassifier(class_weight={"bee": 3}, cost=(1 - np.eye(4)) * [[9], [1], [1], [1]])
    wrapper = ConformalWrapper(model, random_state=0).fit(X[:200], Y[:200])
    (inner,) = wrapper.estimators_
    assert_array_equal(wrapper.predict(X), inner.predict(X))
    assert_array_equal(wrapper.predict_proba(X), inner.predict_proba(X))


def test_documents_and_precomputed_kernels_reach_the_classifier():
    documents = [f"a {label} and a {other}" for label, other in zip(Y, Y[::-1], strict=True)]
    text = ConformalWrapper(make_pipeline(CountVectorizer(), MultinomialNB()), random_state=0)
    assert text.fit(documents, Y).predict_set(["cow cow"], labels=True) == [["cow"]]
    by_name = ConformalWrapper(SVC(kernel="linear"), random_state=0).fit(X[:99], Y[:99])
    precomputed = ConformalWrapper(SVC(kernel="precomputed"), random_state=0)
    precomputed.fit(X[:99] @ X[:99].T, Y[:99])
    assert_allclose(by_name.predict_p(X[-9:]), precomputed.predict_p(X[-9:] @ X[:99].T))


@pytest.mark.parametrize("seed", range(5))
def test_a_class_that_a_fold_lacks_keeps_its_column(seed):
    y = np.array(["ant", *["bee"] * 29, *["cow"] * 10])
    wrapper = ConformalWrapper(DummyClassifier(), method="cross", cv=4, random_state=seed)
    probabilities = wrapper.fit(X[:40], y).predict_proba(X[:1])[0]
    # Three of the four models see the one ant, among 30 rows.
    assert probabilities[0] == pytest.approx(3 / 4 / 30)
    assert probabilities[1] == pytest.approx(29 / 40)


@pytest.mark.parametrize("n_right, rescaled", [(13, False), (10, True)])
def test_probabilities_are_rescaled_only_for_a_difference_above_its_standard_error(
    n_right, rescaled
):
    # The model says 0.72. Of 20 rows, 13 right are within one standard error of that, and 10 are not.
    model = DummyClassifier().fit(X[:25], ["ant"] * 18 + ["bee"] * 7)
    y = np.repeat(["ant", "bee"], [n_right, 20 - n_right])
    wrapper = ConformalWrapper(FrozenEstimator(model)).fit(X[:20], y)
    expected = 0.5 if rescaled else 0.72
    assert wrapper.predict_proba(X[:1])[0, 0] == pytest.approx(expected, abs=1e-4)


def test_what_cannot_be_wrapped_is_named():
    with pytest.raises(TypeError, match="must be a classifier"):
        ConformalWrapper(LinearRegression()).fit(X, NUMBERS)
    with pytest.raises(ValueError, match="'split', 'cross'"):
        ConformalWrapper(LogisticRegression(), method="transductive").fit(X, Y)
    assert not hasattr(ConformalWrapper(SVC()), "predict_proba")
