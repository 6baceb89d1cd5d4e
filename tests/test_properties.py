"""What must hold across all estimators: no cliff at a switch, and no change from a no-op."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import get_tags

import thesislib
from tests.support.tables import separable_blobs, sparse_table
from thesislib import ConformalECOCClassifier, ECOCClassifier
from thesislib._internal.sharing import sharing
from thesislib.codes import DenseCode
from thesislib.codes._names import CODES
from thesislib.decoders import SoftInstanceDecoder, StackedDecoder, soft_instance, word_regression
from thesislib.decoders._names import DECODERS
from thesislib.learners import logistic

every_estimator = pytest.mark.parametrize("name", thesislib.__all__)
seeds, few = st.integers(0, 1000), settings(max_examples=3)
QUICK = {"random_state": 0, "max_rounds": 1, "n_rounds": 10}


def quick(name, **params):
    model = getattr(thesislib, name)(**params)
    return model.set_params(**{k: v for k, v in QUICK.items() if k in model.get_params()})


def labels_for(model, y):
    return y if get_tags(model).classifier_tags.multi_class else y % 2


def held_out_accuracy(model, X, y):
    half = len(y) // 2
    return clone(model).fit(X[:half], y[:half]).score(X[half:], y[half:])


def assert_no_cliff(model, below, above, floor):
    """Without the floor, a model that is at chance on both sides of a switch would pass."""
    before, after = (held_out_accuracy(model, *table) for table in (below, above))
    assert before > floor, model
    assert after > before - 0.06, model


@pytest.mark.parametrize(
    "name",
    [name for name in thesislib.__all__ if get_tags(quick(name)).classifier_tags.multi_class],
)
@settings(max_examples=2)
@given(seed=seeds)
def test_no_cliff_in_accuracy_from_32_classes_to_33(name, seed):
    X, y = separable_blobs(33, 40, 8, seed)
    assert_no_cliff(quick(name), (X[y < 32], y[y < 32]), (X, y), floor=0.8)


@settings(max_examples=2)
@given(seed=seeds)
@sharing()  # the decoders read the same columns
def test_no_decoder_has_a_cliff_from_32_classes_to_33(seed):
    X, y = separable_blobs(33, 20, 5, seed)
    for decoder in DECODERS.keys() - {"optimized"}:
        model = ECOCClassifier(decoder=decoder, random_state=seed)
        assert_no_cliff(model, (X[y < 32], y[y < 32]), (X, y), floor=0.8)


def test_the_pairs_return_only_where_they_are_needed_and_affordable():
    strong = ECOCClassifier(KNeighborsClassifier(1), decoder="loss", random_state=0)
    assert strong.fit(*separable_blobs(33, 5, 5)).code_matrix_.shape[1] < 33 * 16
    with pytest.warns(UserWarning, match="decoder='auto' will be more accurate"):
        ECOCClassifier(decoder="loss", random_state=0).fit(*separable_blobs(129, 5, 5))


@pytest.mark.parametrize(
    ("below", "options"),
    [
        (32, {}),
        (32, {"method": "cross", "cv": 3}),
        (32, {"class_conditional": True, "calibration_size": 0.5}),
        (7, {"aggregate": "poisson"}),
        (7, {"method": "transductive", "cv": 3}),
    ],
)
@few
@given(seed=seeds, n_features=st.sampled_from([6, 16]))
def test_no_cliff_in_set_size_where_the_code_switches(below, options, seed, n_features):
    def size(X, y):
        model = ConformalECOCClassifier(random_state=seed, **options).fit(X[100:], y[100:])
        sets = model.predict_set(X[:100], 0.2)
        assert sets[np.arange(100), y[:100]].mean() > 0.6
        return sets.sum(axis=1).mean()

    X, y = separable_blobs(below + 1, 40, n_features, seed)
    before = size(X[y < below], y[y < below])
    assert before < 1.3
    assert size(X, y) < before + 0.3


@every_estimator
@settings(max_examples=2)
@given(seed=seeds)
def test_no_cliff_in_accuracy_from_256_features_to_257(name, seed):
    X, y = make_blobs(300, 257, centers=3, cluster_std=12, random_state=seed)
    model = quick(name)
    y = labels_for(model, y)
    assert_no_cliff(model, (X[:, :256], y), (X, y), floor=0.8)


@pytest.mark.parametrize(
    ("module", "threshold", "value"),
    [
        (logistic, "MAX_FEATURES_FOR_HESSIANS", 0),
        (logistic, "_MIN_ROWS_FOR_LOOSE_TOLERANCE", 10**6),
        (word_regression, "_LARGE_COST", 0),
        (soft_instance, "_MAX_UNCOMPRESSED_CELLS", 0),
    ],
)
@few
@given(seed=seeds)
def test_the_default_is_as_accurate_on_both_sides_of_a_switch(module, threshold, value, seed):
    X, y = make_blobs(1400, 8, centers=13, cluster_std=4, random_state=seed)
    before = held_out_accuracy(ECOCClassifier(), X, y)
    assert before > 0.7
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, threshold, value)
        assert held_out_accuracy(ECOCClassifier(), X, y) == pytest.approx(before, abs=0.01)


def current_values(model):
    """The parameters, with those of the parts that are given by name or left to the default."""
    values = model.get_params()
    parts = {
        part: names[values[part]]()
        for part, names in {"code": CODES, "decoder": DECODERS}.items()
        if part in values
    }
    if "estimator" in values:
        parts["estimator"] = model.default_learner()
    nested = {f"{part}__{k}": v for part in parts for k, v in parts[part].get_params().items()}
    return values | nested


@every_estimator
@pytest.mark.parametrize("kind", ["dense", "word counts"])
@few
@given(data=st.data())
def test_setting_parameters_to_their_values_changes_nothing(name, kind, data):
    model = quick(name)
    X, y = make_blobs(60, 4, centers=4, random_state=0) if kind == "dense" else word_counts(60)
    if sparse.issparse(X) and not get_tags(model).input_tags.sparse:
        X = X.toarray()
    y, values = labels_for(model, y), current_values(model)
    chosen = data.draw(st.sets(st.sampled_from(sorted(values)), min_size=1))
    expected = clone(model).fit(X, y).predict_proba(X)
    for names in (chosen, values):
        same = clone(model).set_params(**{name: values[name] for name in names})
        assert_array_equal(same.fit(X, y).predict_proba(X), expected)


def word_counts(n_samples):
    rng, y = np.random.default_rng(0), np.arange(n_samples) % 4
    rates = 0.04 + 0.1 * (np.arange(300) % 12 == y[:, None])
    return sparse.csr_array(rng.poisson(rates).astype(float)), y


def test_the_default_learners_ridge_changes_alone():
    X, y = sparse_table(400, 3000, 4)
    searched = ECOCClassifier(decoder="loss").set_params(estimator__ridge=1 + 1e-9).fit(X, y)
    default = ECOCClassifier(decoder="loss").fit(X, y)
    assert_allclose(searched.transform(X), default.transform(X), atol=1e-6)


@pytest.mark.parametrize(
    "name", [name for name in thesislib.__all__ if "code" in quick(name).get_params()]
)
def test_a_named_codes_parameters_can_be_set(name, glass):
    named = quick(name, code="dense").set_params(code__n_columns=9)
    given = quick(name, code=DenseCode(9))
    assert_array_equal(*(model.fit(*glass).predict_proba(glass[0]) for model in (named, given)))
    with pytest.raises(ValueError, match="no parameters of its own"):
        quick(name, code=np.eye(6)).set_params(code__n_columns=9)


def test_the_default_keeps_up_with_multinomial_regression_on_overlapping_classes():
    X, y = make_blobs(9000, 16, centers=26, cluster_std=7, random_state=1)
    model = ECOCClassifier().fit(X[:5000], y[:5000])
    peer = LogisticRegression(max_iter=2000).fit(X[:5000] / 10, y[:5000])
    assert model.score(X[5000:], y[5000:]) > peer.score(X[5000:] / 10, y[5000:]) - 0.01
    assert len(pickle.dumps(model)) < 3 * X[:5000].nbytes


def test_a_code_longer_than_the_table_solves_the_same_problem():
    rng, y = np.random.default_rng(0), np.arange(30) % 3
    words, code = rng.uniform(-1, 1, (40, 100)), rng.choice([-1, 1], (3, 100))
    ours = StackedDecoder(0.5).fit(words[:30], y, code)
    peer = LogisticRegression(tol=1e-10, max_iter=5000).fit(words[:30], y)
    assert_allclose(ours.predict_proba(words), peer.predict_proba(words), atol=1e-5)


def test_no_matrix_is_square_in_the_columns(monkeypatch):
    X, y = make_blobs(96, 8, centers=12, random_state=0)
    sizes, eigh = [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: sizes.append(len(matrix)) or eigh(matrix))
    assert ECOCClassifier(code="exhaustive").fit(X, y).score(X, y) == 1
    assert max(sizes) <= 96


def test_a_compressed_vote_is_the_vote_on_principal_components():
    rng, y = np.random.default_rng(0), np.arange(1500) % 3
    words = np.tanh((rng.normal(size=(1500, 4)) + y[:, None]) @ rng.normal(size=(4, 100)))
    code, reduced = rng.choice([-1, 1], (3, 100)), PCA(6, svd_solver="full").fit(words)
    ours = SoftInstanceDecoder(n_components=6).fit(words, y, code)
    plain = SoftInstanceDecoder().fit(reduced.transform(words), y, code[:, :6])
    queries = 0.9 * words[:50]
    assert_allclose(
        ours.predict_proba(queries), plain.predict_proba(reduced.transform(queries)), atol=1e-4
    )


@pytest.mark.parametrize("decoder", DECODERS)
def test_no_true_class_gets_probability_zero(decoder):
    model = ECOCClassifier(decoder=decoder)
    X, y = make_blobs(600, 2, centers=4, random_state=0)
    y[-20:] = (y[-20:] + 1) % 4
    chances = model.fit(X[:300], y[:300]).predict_proba(X[300:])
    assert chances[np.arange(300), y[300:]].min() > 0
    assert log_loss(y[300:], chances) < 1.5
