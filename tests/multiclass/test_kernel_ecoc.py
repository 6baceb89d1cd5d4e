import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs, make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.support.tables import sparse_table
from thesislib import KernelECOCClassifier
from thesislib.decoders.discriminant import Discriminant
from thesislib.learners.least_squares import cells, regression
from thesislib.multiclass.kernel_ecoc import parts


def fit(X, y, weights=None, **options):
    return KernelECOCClassifier(**options).fit(X, y, weights)


def overlapping(n_samples, n_features=4, n_classes=3, seed=0, spread=5):
    return make_blobs(
        n_samples, n_features, centers=n_classes, cluster_std=spread, random_state=seed
    )


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "colour": rng.choice(["red", "green", "blue"], 400),
            "size": rng.normal(size=400),
            "noise": rng.normal(size=400),
            "name": [f"row {n}" for n in range(400)],
            "grade": pd.Categorical(rng.integers(1, 4, 400)),
        }
    )
    X.loc[::7, "size"] = np.nan
    X.loc[::11, "colour"] = None
    y = np.select([X["size"].isna(), (X["colour"] == "red") ^ (X["size"] > 0)], ["gap", "a"], "b")
    return X, y


def test_text_and_missing_values_are_learnt_from_and_ranked(frame):
    X, y = frame
    model = fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.93
    importances = pd.Series(model.feature_importances_, X.columns)
    assert importances.sum() == pytest.approx(1) and importances["name"] == 0
    assert set(importances.nlargest(2).index) == {"colour", "size"}


def test_a_table_reads_alike_in_every_form(frame):
    X, y = frame
    model = fit(X, y)
    rows = X[1:6]
    expected = model.predict_proba(rows)
    forms = [
        rows.astype(object),
        rows.convert_dtypes(),
        rows.astype({"grade": float}),
        rows.astype({"grade": str, "size": str}),
        pl.DataFrame({name: rows[name].tolist() for name in rows}),
    ]
    for form in forms:
        assert_allclose(model.predict_proba(form), expected)
    untyped = X.drop(columns="grade")
    assert_allclose(
        fit(untyped.to_numpy(), y).predict_proba(untyped.to_numpy()),
        fit(untyped, y).predict_proba(untyped),
    )


def test_new_values_pass_and_text_among_numbers_is_named(frame):
    X, y = frame
    model = fit(X, y)
    assert np.isfinite(model.predict_proba(X[:2].assign(colour="pink", noise=None))).all()
    with pytest.raises(ValueError, match="'size' held numbers"):
        model.predict(X[:2].assign(size="large"))
    with pytest.raises(ValueError, match="infinity"):
        model.predict(X[:2].assign(size=np.inf))


@settings(max_examples=3)
@given(seed=st.integers(0, 1000))
def test_units_row_order_and_storage_change_nothing(seed):
    X, y = overlapping(90, seed=seed)
    expected = fit(X, y).predict_proba(X)
    moved = (X + 50) * [1e-150, 1, 7, 1e150]
    order = np.random.default_rng(seed).permutation(90)
    assert_allclose(fit(moved, y).predict_proba(moved), expected, atol=1e-5)
    assert_array_equal(fit(X[order], y[order]).predict_proba(X), expected)
    assert_allclose(fit(X, y, np.full(90, 1e-3)).predict_proba(X), expected, atol=1e-9)
    assert_allclose(fit(sparse.csc_matrix(X), y).predict_proba(sparse.coo_array(X)), expected)


def test_one_wild_value_does_no_harm(iris):
    X, y = iris
    wild = X[::2].copy()
    wild[3] = 1e9
    assert fit(wild, y[::2]).score(X[1::2], y[1::2]) > 0.92


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.ones((30, 2)), np.arange(30) % 3 // 2),
        (np.full((30, 2), np.nan), np.arange(30) % 3 // 2),
        ([[0], [1]], [0, 1]),
        (np.arange(30)[:, None], np.minimum(np.arange(30), 20)),
        (sparse.eye_array(4, 400), [0, 0, 1, 2]),
        (sparse.csr_array((6, 400)), [0, 0, 0, 0, 1, 1]),
    ],
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_a_degenerate_table_gets_probabilities(X, y):
    model = fit(X, y)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.score(X, y) >= np.bincount(y).max() / len(y)


def test_repeated_rows_get_their_observed_frequencies():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (4000, 1))
    frequencies = np.array([0.05, 0.9, 0.3, 0.7])
    model = fit(X, rng.uniform(size=4000) < frequencies[X[:, 0]])
    assert_allclose(model.predict_proba(np.arange(4)[:, None])[:, 1], frequencies, atol=0.06)


@pytest.mark.parametrize(("n_features", "copies"), [(8, 1), (8, 3), (400, 1)])
def test_it_is_right_as_often_as_it_expects(n_features, copies):
    X, y = make_classification(
        2300, n_features, n_informative=4, n_classes=3, flip_y=0.2, random_state=0
    )
    model = fit(np.tile(X[:300], (copies, 1)), np.tile(y[:300], copies))
    expected = model.predict_proba(X[300:]).max(axis=1).mean()
    assert model.score(X[300:], y[300:]) == pytest.approx(expected, abs=0.07)


@pytest.mark.parametrize(
    ("n_train", "n_features", "n_classes", "spread"),
    [(600, 16, 26, 7), (300, 60, 3, 20), (150, 300, 4, 30)],
)
def test_it_keeps_up_with_multinomial_regression_on_gaussian_classes(
    n_train, n_features, n_classes, spread
):
    X, y = overlapping(n_train + 2000, n_features, n_classes, spread=spread)

    def accuracy(model):
        return model.fit(X[:n_train], y[:n_train]).score(X[n_train:], y[n_train:])

    peer = make_pipeline(StandardScaler(), LogisticRegression())
    assert accuracy(KernelECOCClassifier()) > accuracy(peer) - 0.01


def test_it_keeps_up_on_word_counts_in_any_storage():
    X, y = sparse_table(1300, 2000, 4)
    model = fit(X[:300], y[:300])
    peer = LogisticRegression(C=100).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > peer.score(X[300:], y[300:]) - 0.01
    assert model.feature_importances_.shape == (2000,)
    dense = fit(X[:300].toarray(), y[:300]).predict_proba(X[300:].toarray())
    assert_allclose(dense, model.predict_proba(X[300:]), atol=1e-3)


def test_a_wild_cell_in_an_irrelevant_column_does_not_sway_the_linear_part():
    X, y = make_blobs(600, centers=[[0, 0], [6, 0], [12, 0]], random_state=0)
    wild = np.column_stack([X[300:, 0], np.full(300, 1e6)])
    assert fit(X[:300], y[:300], parts=["linear"]).score(wild, y[300:]) > 0.95


def test_weights_and_costs_favour_a_rare_class():
    X, y = overlapping(1500, seed=1, spread=6)
    rows = np.flatnonzero((y > 0) | (np.arange(1500) % 8 == 0))[:400]
    cost = (1 - np.eye(3)) * [[8], [1], [1]]
    plain = fit(X[rows], y[rows])
    weighted = fit(X[rows], y[rows], class_weight={0: 8})
    costly = fit(X[rows], y[rows], cost=cost)
    recalls = [np.mean(model.predict(X[y == 0]) == 0) for model in (plain, weighted, costly)]
    assert min(recalls[1:]) > recalls[0] + 0.1
    by_row = fit(X[rows], y[rows], np.where(y[rows] == 0, 8, 1))
    assert_array_equal(by_row.predict_proba(X), weighted.predict_proba(X))
    assert_array_equal(costly.predict(X), (plain.predict_proba(X) @ cost).argmin(axis=1))
    assert not fit(X[rows], y[rows], class_weight={1: 0}).predict_proba(X)[:, 1].any()


def test_jobs_change_nothing_and_a_long_fit_shows_progress(monkeypatch, capsys):
    X, y = overlapping(500)
    monkeypatch.setattr(cells, "_MAX_ROWS_IN_CELL", 200)
    monkeypatch.setattr(cells, "_MEAN_CELL_ROWS", 60)
    monkeypatch.setattr(cells, "_BORROWED_ROWS", 60)
    monkeypatch.setattr(regression, "_MIN_CELLS_FOR_JOBS", 2)
    monkeypatch.setattr("thesislib.multiclass.kernel_ecoc.classifier._MIN_ROWS_PER_THREAD", 100)
    expected = fit(X, y).predict_proba(X)
    assert not capsys.readouterr().err
    monkeypatch.setattr("thesislib._internal.progress.SECONDS_BEFORE_BAR", 0)
    model = fit(X, y, n_jobs=2)
    assert "Kernel matern" in capsys.readouterr().err
    assert_allclose(model.predict_proba(X), expected, atol=1e-9)
    assert_allclose(model.predict_proba(X[[7]]), expected[[7]], atol=1e-9)


def test_single_precision_changes_little(monkeypatch):
    X, y = overlapping(500, spread=3)
    expected = fit(X, y).predict_proba(X + 0.5)
    monkeypatch.setattr(parts, "_MAX_ROWS_IN_DOUBLE", 0)
    assert_allclose(fit(X, y).predict_proba(X + 0.5), expected, atol=0.01)


def test_a_useless_kernel_is_not_fitted_to_a_huge_table(monkeypatch):
    X, y = overlapping(3000, 10, 3, spread=1)
    X[:, 0] += 300 * X[:, 1]  # only a line that cancels this sees the first feature
    sizes = set()
    trainer = parts.TrainingSet.trainer

    def recording_trainer(training, *arguments):
        sizes.add(len(training.z_scores))
        return trainer(training, *arguments)

    monkeypatch.setattr(parts, "_MAX_UNTRIED_OUTPUTS", 900)
    monkeypatch.setattr(parts, "_MIN_KERNEL_SHARE", 0.9)
    monkeypatch.setattr(parts.TrainingSet, "trainer", recording_trainer)
    assert fit(X, y).shares_ == {"matern": 0, "manhattan": 0, "linear": 1}
    assert sizes == {300}


@pytest.mark.parametrize("n_features", [4, 40])
def test_the_discriminants_leave_one_out_equals_refits(n_features):
    X, y = overlapping(24, n_features)
    weights = np.random.default_rng(0).uniform(0.5, 2, 24)
    whole = Discriminant(X, y, weights, 3)
    for row, scores in enumerate(whole.left_out(np.arange(24), np.ones(24), 0.3)):
        rest = np.arange(24) != row
        coef, intercept = Discriminant(X[rest], y[rest], weights[rest], 3).linear_scores(0.3)
        expected = X[row] @ coef + intercept
        assert_allclose(scores - scores[0], expected - expected[0], atol=1e-8)


def test_the_discriminant_is_scikit_learns():
    X, y = overlapping(90)
    coef, _ = Discriminant(X / 10, y, np.ones(90), 3).linear_scores(1e-12)
    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(X / 10, y)
    assert_allclose(90 * coef, peer.coef_.T, rtol=1e-6)


@pytest.mark.parametrize("options", [{"parts": []}, {"parts": ["rbf"]}, {"metric": "raw"}])
def test_a_bad_parameter_is_named(iris, options):
    with pytest.raises(ValueError, match=r"Unknown (part|metric)"):
        fit(*iris, **options)
