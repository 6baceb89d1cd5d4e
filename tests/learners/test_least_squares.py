from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge

from thesislib import ECOCClassifier, KernelLeastSquares, WOLCClassifier
from thesislib.codes._names import CODES, build_code
from thesislib.decoders import Decoder
from thesislib.decoders._names import DECODERS
from thesislib.learners import fit_columns
from thesislib.learners.least_squares import cells, kernels, metric

FIXED = {"ridge": 0.05, "metric": "raw", "bandwidth": 2.0, "inverse_temperature": 1.0}


def blobs(n_samples, n_classes=4, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n_samples) % n_classes
    return rng.normal(size=(n_samples, 3)) + 1.5 * rng.normal(size=(n_classes, 3))[y], y


@pytest.mark.parametrize(
    ("kernel", "peer"),
    [
        ("matern", Matern(2 * np.sqrt(3), nu=1.5)),
        ("manhattan", lambda a, b: np.exp(-cdist(a, b, "cityblock") / 2)),
    ],
)
def test_it_is_kernel_ridge_regression_with_a_free_intercept(kernel, peer):
    X, y = blobs(61, 2)
    weights = np.random.default_rng(1).uniform(0.2, 3, 61)
    queries = X[:9] + 0.3
    model = KernelLeastSquares(kernel=kernel, **FIXED).fit(X, y, weights)
    # A huge constant in the kernel leaves the intercept all but unpenalised.
    reference = KernelRidge(0.05, kernel="precomputed")
    reference.fit(peer(X, X) + 1e6, 2 * y - 1, weights / np.median(weights))
    expected = reference.predict(peer(queries, X) + 1e6)
    assert_allclose(model.decision_function(queries), expected, atol=1e-5)


@pytest.mark.parametrize("kernel", kernels.BANDWIDTHS)
@pytest.mark.parametrize("name", ["exhaustive", "one-vs-one", "sparse"])
@settings(max_examples=3)
@given(seed=st.integers(0, 1000))
def test_leave_one_out_words_equal_refits(kernel, name, seed):
    X, y = blobs(25, seed=seed)
    X[-4:] = X[:4]  # one is a copy, and the others differ from their twins in class
    y[-1] = y[3]
    weights = np.ones(25)
    weights[[5, 6, 7]] = [0, 0.3, 4]
    code = build_code(name, X, y, 0)
    learner = KernelLeastSquares(kernel=kernel, **FIXED)
    words = fit_columns(learner, X, y, code, sample_weight=weights).training_words(X)
    for row in range(len(y)):
        rest = np.flatnonzero((X[row] != X).any(axis=1) | (y != y[row]))  # its copy leaves with it
        refit = fit_columns(learner, X[rest], y[rest], code, sample_weight=weights[rest])
        assert_allclose(words[row], refit.words(X[[row]])[0], atol=1e-6)


def test_a_column_of_a_code_is_the_binary_fit_on_its_own_rows():
    X, y = blobs(60)
    code = build_code("sparse", X, y, 0)
    together = fit_columns(KernelLeastSquares(**FIXED), X, y, code).log_odds(X + 0.1)
    for signs, log_odds in zip(code[y].T, together.T, strict=True):
        alone = KernelLeastSquares(**FIXED).fit(X[signs != 0], signs[signs != 0])
        assert_allclose(log_odds, alone.decision_function(X + 0.1), atol=1e-8)


def test_a_code_without_zeros_takes_one_factorisation(monkeypatch):
    cholesky = Mock(wraps=kernels.cholesky)
    monkeypatch.setattr(kernels, "cholesky", cholesky)
    ECOCClassifier(KernelLeastSquares(**FIXED), code="exhaustive").fit(*blobs(60, 6))
    assert cholesky.call_count == 1


def test_any_such_code_is_a_linear_map_of_one_vs_all():
    X, y = blobs(60)
    code = build_code("exhaustive", X, y)
    learner = KernelLeastSquares(0.1, inverse_temperature=1)
    one_vs_all = fit_columns(learner, X, y, 2 * np.eye(4) - 1).log_odds(X + 0.1)
    exhaustive = fit_columns(learner, X, y, code).log_odds(X + 0.1)
    assert_allclose(exhaustive, (one_vs_all + 1) / 2 @ code, atol=1e-8)


def test_the_gradients_are_the_numerical_ones():
    X, y = blobs(40, 2)
    model = KernelLeastSquares(metric._RIDGE, metric="raw", inverse_temperature=1).fit(X, y)
    (gradients,) = metric.fitted_gradients(X, 2.0 * y[:, None] - 1, np.ones(40))
    numerical = [approx_fprime(x, lambda v: model.decision_function([v])[0], 1e-6) for x in X]
    assert_allclose(gradients, numerical, atol=1e-4)


def test_each_metric_finds_what_it_can():
    X = np.random.default_rng(0).normal(size=(900, 12))

    def accuracies(y):
        fits = (KernelLeastSquares(metric=name).fit(X[:400], y[:400]) for name in metric.METRICS)
        return [fit.score(X[400:], y[400:]) for fit in fits]

    _, weighted, plain = accuracies(X[:, 0] * X[:, 1] > 0)
    assert weighted > plain + 0.1
    full, weighted, _ = accuracies(np.abs(X.sum(axis=1)) > 2.3)
    assert full > weighted + 0.05


def test_a_decoder_learns_from_words_with_mistakes():
    class Spy(Decoder):
        def _fit(self, words, y, weights, X):
            self.right_ = np.mean(words.argmax(axis=1) == y)

        def _scores(self, words):
            return words

    X, y = blobs(200)
    y = np.random.default_rng(0).permutation(y)
    model = ECOCClassifier(KernelLeastSquares(1e-4), code="one-vs-all", decoder=Spy()).fit(X, y)
    assert model.score(X, y) > 0.9 and model.decoder_.right_ < 0.4


@pytest.mark.parametrize(
    "model",
    [
        *(ECOCClassifier(code=code, decoder="loss") for code in CODES),
        *(ECOCClassifier(decoder=decoder) for decoder in DECODERS),
        WOLCClassifier(max_rounds=2),
    ],
    ids=repr,
)
def test_it_serves_every_code_and_decoder(model, iris):
    X, y = iris
    model.set_params(estimator=KernelLeastSquares(), random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.9


@pytest.mark.parametrize("max_rows", [100, 15])
def test_cells_keep_the_accuracy_and_leave_one_out_words(monkeypatch, max_rows):
    X, y = blobs(1400)

    def fit():
        model = ECOCClassifier(KernelLeastSquares(), decoder="loss").fit(X[:700], y[:700])
        left_out = model.decoder_.predict(model.columns_.training_words(X[:700])) == y[:700]
        accuracies = [model.score(X[700:], y[700:]), left_out.mean()]
        return accuracies, len(model.columns_.regression.centres)

    expected, n_cells = fit()
    assert n_cells == 1
    monkeypatch.setattr(cells, "_MAX_ROWS_IN_CELL", max_rows)
    monkeypatch.setattr(cells, "_MEAN_CELL_ROWS", 60)
    monkeypatch.setattr(cells, "_BORROWED_ROWS", 150)
    accuracies, n_cells = fit()
    assert n_cells > 1
    assert accuracies == pytest.approx(expected, abs=0.02 if max_rows > 60 else 0.1)


@pytest.mark.parametrize(
    "options", [{"ridge": 0}, {"kernel": "rbf"}, {"metric": None}, {"bandwidth": "wide"}]
)
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        KernelLeastSquares(**options).fit(*blobs(20, 2))
