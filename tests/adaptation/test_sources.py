"""What users bring to the adaptation estimators."""

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist
from sklearn.model_selection import cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from thesislib import BunchingClassifier, HFAClassifier, SHFRClassifier

rng = np.random.default_rng(0)
LABELS = np.array(["ant", "bee", "cat"])
y = LABELS[np.arange(30) % 3]


def table_of_width(n_features):
    noise = rng.normal(size=(30, n_features))
    centres = 2 * rng.normal(size=(3, n_features))
    return np.maximum(noise + centres[np.arange(30) % 3], 0)


# The target and a source show the same classes in unrelated features.
X = table_of_width(20)
SOURCE = table_of_width(40)  # wider than it is long
# Two sources, with different numbers of rows and features.
SOURCES = [(SOURCE, y), (SOURCE[:20, :8], y[:20])]


@pytest.fixture(params=[BunchingClassifier, HFAClassifier, SHFRClassifier])
def make(request):
    return request.param


def test_as_many_source_rows_as_target_rows_under_cross_validate(make):
    train = np.arange(12, 30)
    test = np.arange(12)
    sources = [(SOURCE, y)]
    results = cross_validate(
        make(), X, y, cv=[(train, test)], params={"sources": sources}, return_estimator=True
    )
    by_hand = make().fit(X[train], y[train], sources).decision_function(X)
    np.testing.assert_allclose(results["estimator"][0].decision_function(X), by_hand)


def test_a_class_only_in_a_source_is_left_out(make):
    wider = (np.vstack([SOURCE, 9 + SOURCE[:5]]), np.r_[y, ["dog"] * 5])
    with_dogs = make().fit(X, y, [wider])
    without = make().fit(X, y, [(SOURCE, y)])
    assert with_dogs.classes_.tolist() == LABELS.tolist()
    np.testing.assert_allclose(with_dogs.decision_function(X), without.decision_function(X))


@pytest.mark.parametrize("kept", [["ant", "bee"], ["bee"]])
def test_a_class_only_in_the_target_is_still_predicted(make, kept):
    rows = np.isin(y, kept)
    assert make().fit(X, y, [(SOURCE[rows], y[rows])]).score(X, y) > 0.9


def test_several_sources_serve_in_any_order(make):
    forwards = make().fit(X[:15], y[:15], SOURCES)
    backwards = make().fit(X[:15], y[:15], SOURCES[::-1])
    assert forwards.score(X[15:], y[15:]) > 0.9
    np.testing.assert_allclose(
        forwards.decision_function(X), backwards.decision_function(X), atol=0.01
    )


def test_bunching_maps_each_source_onto_the_code_words_of_its_classes():
    model = BunchingClassifier().fit(X, y, SOURCES)
    for number, (table, labels) in enumerate(SOURCES):
        nearest = cdist(model.transform(table, source=number), model.code_words_).argmin(axis=1)
        assert np.mean(model.classes_[nearest] == labels) > 0.8


def test_hfa_with_two_sources_is_one_svm_on_a_kernel_of_three_blocks():
    model = HFAClassifier(C=0.001, capacity=1, standardize=False).fit(X, y, SOURCES)
    tables, labels = zip((X, y), *SOURCES, strict=True)
    kernel = 2 * block_diag(*(table @ table.T for table in tables))
    peer = OneVsRestClassifier(SVC(C=0.001, kernel="precomputed", tol=1e-6))
    expected = peer.fit(kernel, np.concatenate(labels)).decision_function(kernel[:30])
    np.testing.assert_allclose(model.decision_function(X), expected, atol=0.01)


def test_shfr_maps_the_weights_of_both_sources():
    weights = SHFRClassifier().fit(X, y, SOURCES).map_.toarray()
    assert weights.shape == (20, 40 + 8)
    assert weights[:, :40].any() and weights[:, 40:].any()


def test_sparse_tables_give_the_dense_result(make):
    dense = make().fit(X, y, [(SOURCE, y)]).decision_function(X)
    model = make().fit(sparse.csr_array(X), y, [(sparse.csr_matrix(SOURCE), y)])
    np.testing.assert_allclose(model.decision_function(sparse.csr_array(X)), dense, atol=1e-5)
    np.testing.assert_allclose(model.decision_function(X), dense, atol=1e-5)


def test_huge_units_and_constant_features_change_nothing(make):
    odd = np.c_[X * 1e200, np.ones(30)]
    expected = make().fit(X, y, [(SOURCE, y)]).predict_proba(X)
    probabilities = make().fit(odd, y, [(SOURCE * 1e-200, y)]).predict_proba(odd)
    np.testing.assert_allclose(probabilities, expected, atol=1e-3)


def test_a_constant_source_does_no_harm(make):
    model = make().fit(X[:15], y[:15], [(np.ones((30, 2)), y)])
    assert model.score(X[15:], y[15:]) > 0.9


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ((SOURCE, y), "list of pairs"),
        ([(SOURCE, y[:7])], "30 rows but 7 labels"),
        ([(SOURCE, np.arange(30))], "shares no class"),
        ([(SOURCE * np.nan, y)], "Source 0 needs numeric features"),
    ],
)
def test_bad_sources_are_named(make, sources, message):
    with pytest.raises(ValueError, match=message):
        make().fit(X, y, sources)


def test_a_wrong_width_names_both_numbers(make):
    model = make().fit(X, y, [(SOURCE, y)])
    with pytest.raises(ValueError, match=r"40 features.*20"):
        model.predict(SOURCE)
    if make is BunchingClassifier:
        with pytest.raises(ValueError, match="20 features, but source 0 has 40"):
            model.transform(X, source=0)
