"""Distillation, from a source with strong features to a target with weak ones and few labels."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from thesislib import BunchingClassifier, DistillationClassifier, HFAClassifier, SHFRClassifier
from thesislib.adaptation.distillation import agreement

FEW = slice(12)  # labelled in the target
SOURCE = slice(12, 212)  # labelled in the source
PAIRS = slice(212, 612)  # seen in both, with no labels
TEST = slice(612, None)  # held out
y = np.arange(1200) % 4
rng = np.random.default_rng(0)
weak = np.hstack([3 * np.eye(4)[y], np.zeros((1200, 12))]) + rng.normal(size=(1200, 16))
strong = 5 * np.eye(4)[y] + rng.normal(size=(1200, 4))
LINEAR = make_pipeline(StandardScaler(), LogisticRegression())


def taught(estimator=LINEAR, X=weak, Z=strong, labels=y, view=None, **options):
    pairs = [(X[PAIRS], Z[PAIRS] if view is None else view)]
    model = DistillationClassifier(estimator, random_state=0, **options)
    return model.fit(X[FEW], labels[FEW], [(Z[SOURCE], labels[SOURCE])], pairs)


def with_missing_values(X):
    return np.where(np.random.default_rng(1).random(X.shape) < 0.02, np.nan, X)


def accuracy(model, X=weak, labels=y):
    return model.score(X[TEST], labels[TEST])


@pytest.mark.parametrize(
    "estimator",
    [
        None,
        LINEAR,
        SVC(),
        GaussianNB(),
        KNeighborsClassifier(3),
        DecisionTreeClassifier(max_depth=5),
    ],
)
def test_any_classifier_gains_and_copes_with_missing_values(estimator):
    X = with_missing_values(weak)
    Z = with_missing_values(strong)
    model = taught(estimator, X, Z)
    assert model.used_sources_.tolist() == [True]
    rows = np.r_[FEW, PAIRS]
    alone = accuracy(clone(model).fit(X[FEW], y[FEW]), X)
    ceiling = accuracy(clone(model).fit(X[rows], y[rows]), X)
    assert accuracy(model, X) > alone + (ceiling - alone) / 3 > alone
    assert hasattr(model, "predict_proba") != isinstance(estimator, SVC)


def test_a_perfect_source_gives_the_fit_on_true_labels():
    rows = np.r_[FEW, PAIRS]
    perfect = np.eye(4)[y]
    model = taught(Z=perfect, source_estimator=KNeighborsClassifier())
    ceiling = clone(LINEAR).fit(weak[rows], y[rows])
    assert_allclose(model.predict_proba(weak[TEST]), ceiling.predict_proba(weak[TEST]))


def test_shuffled_pairs_give_the_target_alone_and_say_so():
    with pytest.warns(UserWarning, match="Source 0 is not used.*target alone"):
        model = taught(view=np.random.default_rng(0).permutation(strong[PAIRS]))
    alone = clone(LINEAR).fit(weak[FEW], y[FEW])
    assert_array_equal(model.predict_proba(weak), alone.predict_proba(weak))
    assert not model.used_sources_[0] and model.p_values_[0] > 0.01 and model.trust_[0] == 0


def opinions(n, share, rng):
    """Calibrated probabilities from two noisy views, of which the second is right in that share."""
    classes = rng.integers(3, size=n)
    others = np.where(rng.random(n) < share, classes, rng.integers(3, size=n))
    odds = (np.exp(2 * (2 * np.eye(3)[k] + rng.normal(size=(n, 3)))) for k in (classes, others))
    return [pd.DataFrame(table / table.sum(axis=1, keepdims=True)) for table in odds]


def test_the_guard_errs_at_its_significance():
    rng = np.random.default_rng(0)
    state = np.random.RandomState(0)
    p = [agreement.agreement_p_value(*opinions(30, 0, rng), 49, state) for _ in range(400)]
    assert 0.06 < np.mean(np.array(p) <= 0.1) < 0.14


@settings(max_examples=10)
@given(share=st.floats(0, 1), seed=st.integers(0, 100))
def test_the_trust_is_the_share_of_true_pairs(share, seed):
    trust = agreement.estimate_trust(*opinions(5000, share, np.random.default_rng(seed)))
    assert trust == pytest.approx(share, abs=0.06)


def test_pooling_by_hand():
    prior = pd.Series({"a": 0.5, "b": 0.5})
    target = pd.DataFrame({"a": [0.8], "b": [0.2]})
    source = pd.DataFrame({"a": [0.1], "b": [0.9]})
    # Trusted, it is 0.8 × 0.1 against 0.2 × 0.9. Half trusted, 0.8 × 0.3 against 0.2 × 0.7.
    for trust, products in ((1, [0.08, 0.18]), (0.5, [0.24, 0.14])):
        tables = [agreement.evidence(target, prior), agreement.evidence(source, prior, trust)]
        pooled = agreement.pooled_opinion(tables, prior).iloc[0]
        assert pooled.tolist() == pytest.approx(np.divide(products, sum(products)))


@pytest.mark.parametrize("lacking", ["target", "source"])
def test_a_class_that_one_side_lacks(lacking):
    labels = np.array(["a", "b", "c", "longer"])[y]
    target_rows = (y[FEW] < 3) | (lacking != "target")
    source_rows = (y[SOURCE] < 3) | (lacking != "source")
    model = DistillationClassifier(LINEAR).fit(
        weak[FEW][target_rows],
        labels[FEW][target_rows].tolist(),
        sources=[(strong[SOURCE][source_rows], labels[SOURCE][source_rows].tolist())],
        pairs=[(weak[PAIRS], strong[PAIRS])],
    )
    assert model.classes_.tolist() == ["a", "b", "c", "longer"]
    recall = pd.Series(model.predict(weak[TEST]) == labels[TEST]).groupby(labels[TEST]).mean()
    assert recall.min() > 0.6


def test_several_sources_pool_and_a_useless_one_is_dropped():
    halves = [strong[:, :2], strong[:, 2:], np.random.default_rng(1).normal(size=(1200, 3))]
    views = [table[PAIRS].copy() for table in halves]
    views[0][:50] = np.nan
    views[1][25:50] = np.nan
    with pytest.warns(UserWarning, match=r"Source 2 is not used.*matched\.$"):
        model = DistillationClassifier(KNeighborsClassifier(3), [LINEAR, GaussianNB(), LINEAR]).fit(
            weak[FEW],
            y[FEW],
            [(table[SOURCE], y[SOURCE]) for table in halves],
            [(weak[PAIRS], view) for view in views],
        )
    assert model.used_sources_.tolist() == [True, True, False]
    assert model.estimator_[-1].n_samples_fit_ == 12 + 400 - 25
    singles = [
        taught(KNeighborsClassifier(3), Z=table, source_estimator=LINEAR) for table in halves[:2]
    ]
    assert accuracy(model) > max(map(accuracy, singles))


def test_frames_sparse_tables_and_a_fitted_source_give_the_same_model():
    expected = taught(LogisticRegression()).predict_proba(weak)
    frames = [
        pd.DataFrame(table, np.arange(1200)[::-1]).add_prefix("x") for table in (weak, strong)
    ]
    for X, Z in (frames, map(sparse.csr_array, (weak, strong))):
        assert_allclose(taught(LogisticRegression(), X, Z).predict_proba(X), expected, atol=1e-3)
    frozen = FrozenEstimator(LogisticRegression().fit(strong[SOURCE], y[SOURCE]))
    assert_allclose(
        taught(LogisticRegression(), source_estimator=frozen).predict_proba(weak), expected
    )


def test_documents_as_the_source_and_text_columns_in_the_target():
    X = pd.DataFrame(weak).add_prefix("x").assign(word=pd.Categorical(np.array(["p", "q"])[y % 2]))
    documents = [f"about word{label}" for label in y]
    reader = make_pipeline(CountVectorizer(), MultinomialNB())
    assert accuracy(taught(None, X, documents, source_estimator=reader), X) > 0.93


def test_a_classifier_that_scores_pairs_of_classes():
    rows = y < 3
    model = taught(SVC(decision_function_shape="ovo"), weak[rows], strong[rows], y[rows])
    assert accuracy(model, weak[rows], y[rows]) > 0.85


def test_a_classifier_that_needs_every_row_is_not_calibrated_on_its_training_rows():
    rows = y < 3
    with pytest.raises(ValueError, match=r"cannot be calibrated.*n_neighbors"):
        taught(KNeighborsClassifier(11), weak[rows], strong[rows], y[rows])


def test_missing_values_in_lists_and_sparse_views():
    incomplete = np.where(np.arange(1200)[:, None] % 2, np.nan, strong)
    expected = taught(LogisticRegression(), Z=strong, view=incomplete[PAIRS]).predict(weak)
    model = taught(LogisticRegression(), view=sparse.csr_array(incomplete[PAIRS]))
    assert_array_equal(model.predict(weak), expected)
    rows = weak.tolist()
    rows[0][9] = None
    rows[300][9] = None
    assert accuracy(taught(X=rows), rows) > 0.85


def test_one_class_under_two_names():
    def fit(names):
        sources = [(strong[SOURCE], np.array(names)[y[SOURCE]])]
        labels = np.array(list("abcd"))[y[FEW]]
        DistillationClassifier(LINEAR).fit(
            weak[FEW], labels, sources, [(weak[PAIRS], strong[PAIRS])]
        )

    with pytest.raises(ValueError, match="label 'D ', and the target has 'd'"):
        fit(["a", "b", "c", "D "])
    with pytest.warns(UserWarning, match=r"\['d'\], and only source 0 has \['four'\]"):
        fit(["a", "b", "c", "four"])


def test_in_cross_validation():
    extra = {"sources": [(strong[SOURCE], y[SOURCE])], "pairs": [(weak[PAIRS], strong[PAIRS])]}
    model = DistillationClassifier(LINEAR)
    scores = cross_validate(model, weak[:24], y[:24], params=extra, cv=2, return_estimator=True)
    assert all(fitted.used_sources_.all() for fitted in scores["estimator"])


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (None, "1 sources and 0 entries in pairs"),
        ((weak, strong), "pairs is a list of pairs"),
        ([(weak[:5], strong[:6])], "5 rows in the target's view and 6"),
        ([(strong, weak)], r"target's view in pairs\[0\] must have the columns"),
        ([(weak, weak)], r"source's view in pairs\[0\] must have the columns"),
    ],
)
def test_bad_pairs(pairs, message):
    with pytest.raises(ValueError, match=message):
        DistillationClassifier(LINEAR).fit(weak[FEW], y[FEW], [(strong, y)], pairs)


@pytest.mark.parametrize("lowest", [-1, -1.0, -2])
def test_minus_one_is_a_class_like_any_other(lowest):
    with warnings.catch_warnings(action="error"):
        model = taught(labels=y + lowest)
    assert model.classes_.tolist() == [lowest + k for k in range(4)]
    assert_array_equal(model.predict(weak[TEST]), taught().predict(weak[TEST]) + lowest)


@pytest.mark.parametrize("model_class", [BunchingClassifier, HFAClassifier, SHFRClassifier])
def test_minus_one_on_one_side_alone_is_kept_and_pointed_out(model_class):
    X = weak[:24]
    Z = strong[:24]
    labels = y[:24] - 1
    with warnings.catch_warnings(action="error"):
        assert model_class().fit(X, labels, [(Z, labels)]).classes_.tolist() == [-1, 0, 1, 2]
    with pytest.warns(UserWarning, match="label -1. It is a class"):
        assert model_class().fit(X, labels, [(Z, y[:24])]).classes_.tolist() == [-1, 0, 1, 2]
