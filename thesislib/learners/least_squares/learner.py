"""Kernel least squares as a binary learner."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from thesislib._cross_fitting import CrossFitting
from thesislib._inputs import check_table, numeric_table, row_weights
from thesislib._parameters import check_choice, check_positive
from thesislib._threads import one_thread
from thesislib._unstable import take_rows
from thesislib.learners.base import BinaryLearner, Columns
from thesislib.learners.columns import fit_columns_on
from thesislib.learners.encoding.table import TableEncoder
from thesislib.learners.least_squares.encoding import distinct_rows
from thesislib.learners.least_squares.features import ZScores
from thesislib.learners.least_squares.kernels import BANDWIDTHS
from thesislib.learners.least_squares.metric import METRICS, Metric, learn_metric, may_overfit
from thesislib.learners.least_squares.migration import migrate
from thesislib.learners.least_squares.regression import RIDGES, KernelRegression, Trainer

_MOST_MARGINS = 20_000


def _learn_slope(margins: np.ndarray, weights: np.ndarray) -> float:
    """Platt scaling with no offset. One pseudo-row on the wrong side keeps the slope finite."""
    if not len(margins):
        return 1.0

    def log_loss(log_slope: float) -> float:
        slope = np.exp(log_slope)
        return weights @ np.logaddexp(0, -slope * margins) + slope

    return float(np.exp(minimize_scalar(log_loss, bounds=(-3, 4), options={"xatol": 1e-3}).x))


@dataclass
class KernelColumns(Columns):
    """With no ``encoder``, ``scaling`` and ``metric``, the features are the points."""

    encoder: TableEncoder | None
    scaling: ZScores | None
    metric: Metric | None
    regression: KernelRegression
    ridge: float
    slope: float
    left_out: np.ndarray
    metric_may_overfit: bool = False

    def outputs(self, X: Any) -> np.ndarray:
        table = X if self.encoder is None else self.encoder.transform(X)
        if self.scaling is None or self.metric is None:
            return self.regression.outputs(numeric_table(table, "metric='raw'", dense=True))
        return self.regression.outputs(self.metric.transform(self.scaling.transform(table)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.encoder is not None:
            migrate(self.encoder, self.scaling)

    def log_odds(self, X: Any) -> np.ndarray:
        return self.slope * self.outputs(X)

    def leverages(self, curvatures: np.ndarray) -> np.ndarray | None:
        """The training words are those of left-out rows already, but for what the metric has seen."""
        return None if self.metric_may_overfit else np.zeros(len(curvatures))

    def words(self, X: Any) -> np.ndarray:
        return np.tanh(self.log_odds(X) / 2)

    def training_words(self, X: Any, rows: Any = slice(None)) -> np.ndarray:
        return np.tanh(self.slope * self.left_out[rows] / 2)


class KernelLeastSquares(BinaryLearner):
    """Regress the two sides, as -1 and +1, on a kernel with a learnt metric.

    Columns that use the same classes share one factorisation, so a code without zeros costs little
    more than one column. A decoder is fitted on *leave-one-out* code words: each training row gets the
    word that it would have had, at the same metric and settings, if it had not been trained on.
    Its copies are left out with it. X may be any table that :class:`~thesislib.learners.TableEncoder`
    reads. Above 2,500 distinct rows, the table is fitted in cells.

    Parameters
    ----------
    ridge : float or "auto", default="auto"
        What is added to the kernel's diagonal, for a row of median weight. "auto" goes through
        0.002, 0.03, 0.3 and 3 for as long as the leave-one-out error falls.
    kernel : {"matern", "manhattan"}, default="matern"
        With r the distance in bandwidths, "matern" is (1 + r) exp(-r) for the Euclidean distance.
        "manhattan" is exp(-r) for the summed absolute differences, with ranks added to the z-scores.
    metric : {"full", "diagonal", "z-scores", "raw"}, default="full"
        "diagonal" learns a weight for each feature. "full" also learns to combine features, if
        there are at most 512, with four rows for each, and the kernel is "matern". The last two learn
        nothing. "raw" takes dense numbers as they are.
    bandwidth : float or "auto", default="auto"
        "auto" is the mean distance between training rows, times 0.7 for "matern".
    inverse_temperature : float or "auto", default="auto"
        The factor from an output to log-odds. "auto" fits it to the leave-one-out outputs. With few
        rows for the features, the metric flatters those, so ``fit`` checks it by further fits.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    ridge_, inverse_temperature_ : float
    leave_one_out_ : ndarray of shape (n_samples,)
        Each training row's log-odds, from the fit without it.

    References
    ----------
    Beaglehole, Holzmüller, Radhakrishnan and Belkin (2025), "xRFM: accurate, scalable, and
    interpretable feature learning models for tabular data", arXiv:2508.10053.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from thesislib import ECOCClassifier, KernelLeastSquares
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ECOCClassifier(KernelLeastSquares(), code="exhaustive", decoder="instance")
    >>> model.fit(X, y).predict(X[[0, 60, 120]]).tolist()
    [0, 1, 2]
    """

    def __init__(
        self,
        ridge: Any = "auto",
        *,
        kernel: str = "matern",
        metric: str = "full",
        bandwidth: Any = "auto",
        inverse_temperature: Any = "auto",
    ) -> None:
        self.ridge = ridge
        self.kernel = kernel
        self.metric = metric
        self.bandwidth = bandwidth
        self.inverse_temperature = inverse_temperature

    def _given(self, name: str) -> float | None:
        if (value := getattr(self, name)) == "auto":
            return None
        check_positive(name, value)
        return float(value)

    def fit_code(
        self, X: Any, y: np.ndarray, code: np.ndarray, sample_weight: np.ndarray | None = None
    ) -> KernelColumns:
        """Train every column of ``code``. See :func:`~thesislib.learners.fit_columns`."""
        check_choice("kernel", self.kernel, BANDWIDTHS)
        check_choice("metric", self.metric, (*METRICS, "raw"))
        ridge, bandwidth, slope = map(self._given, ("ridge", "bandwidth", "inverse_temperature"))
        weights = row_weights(sample_weight, len(y))
        used, unused = np.flatnonzero(weights), np.flatnonzero(weights == 0)
        training = take_rows(X, used) if len(unused) else X
        if self.metric == "raw":
            encoder = None
            table = numeric_table(training, "metric='raw'", dense=True)
        else:
            encoder = TableEncoder()
            table = encoder.fit_transform(training, y[used], weights[used])
        rows, places = distinct_rows(table, y[used], weights[used], np.random.default_rng(0))
        scaling = metric = None
        overfits = False
        with one_thread():
            if self.metric == "raw":
                points = rows.table
            else:
                scaling = ZScores(rows)
                z = scaling.transform(rows.table)
                metric = learn_metric(self.kernel, self.metric, z, rows.y, rows.weights)
                points = metric.transform(z)
                overfits = may_overfit(self.metric, metric, *z.shape)
            ridges = [ridge] if ridge else RIDGES
            trainer = Trainer(self.kernel, rows._replace(table=points), code, ridges, bandwidth)
            left_out = np.empty((len(y), code.shape[1]))
            shares = weights[used] / np.bincount(places, weights[used])[places]
            # The copies of a row leave with it.
            shares[rows.left_shares[places] == 1] = 1
            left_out[used] = trainer.left_out(places, shares)
            if slope is None:
                sample = np.arange(len(rows.y))[: max(_MOST_MARGINS // code.shape[1], 200)]
                signs = code[rows.y[sample]]
                margins = signs * trainer.left_out(sample, rows.left_shares[sample])
                slope = _learn_slope(margins[signs != 0], rows.weights[sample[signs.nonzero()[0]]])
            regression = trainer.finish()
        columns = KernelColumns(
            encoder, scaling, metric, regression, trainer.ridge, slope, left_out, overfits
        )
        if len(unused):
            left_out[unused] = columns.outputs(take_rows(X, unused))
        return columns

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit one binary problem. Only the ratios of the weights matter."""
        X = check_table(self, X, reset=True)
        sides, code, weights = self._binary_problem(X, y, sample_weight)
        self.columns_ = found = self.fit_code(X, sides, code, weights)

        def refit(train: np.ndarray, test: np.ndarray) -> np.ndarray:
            columns = fit_columns_on(train, self, X, sides, code, sample_weight=weights)
            assert isinstance(columns, KernelColumns)
            return np.outer(found.slope * columns.outputs(take_rows(X, test)), [0, 1])

        if found.metric_may_overfit and self.inverse_temperature == "auto":
            margins = found.outputs(X)[:, 0]
            rows = CrossFitting(X, sides, row_weights(weights, len(sides)), margins)
            found.slope *= rows.calibration_factor(refit)
        self.ridge_, self.inverse_temperature_ = found.ridge, found.slope
        self.leave_one_out_ = found.slope * found.left_out[:, 0]
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the log-odds of the second class."""
        check_is_fitted(self)
        return self.columns_.log_odds(check_table(self, X, reset=False))[:, 0]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities of shape (n_samples, 2)."""
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.sparse = inputs.allow_nan = self.metric != "raw"
        return tags
