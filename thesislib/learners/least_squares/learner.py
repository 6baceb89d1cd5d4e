"""Kernel least squares as a binary learner, which fits all the columns of a code at once.

A column's *output* aims at -1 or +1. One factor, the *slope*, turns outputs into log-odds. The
package's ``__init__.py`` defines *column*, *metric*, *point* and *ridge*, and
:mod:`thesislib.learners.base` defines *word*.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from thesislib._internal.arrays import take_rows
from thesislib._internal.calibration import fit_temperature
from thesislib._internal.cross_fitting import CrossFitting
from thesislib._internal.parallel import one_thread
from thesislib._internal.parameters import check_choice, check_positive
from thesislib._internal.typing import Table, TableLike
from thesislib._internal.validation import check_table, numeric_table, row_weights
from thesislib.learners.base import BinaryLearner, Columns
from thesislib.learners.columns import fit_columns_on
from thesislib.learners.encoding.table import TableEncoder
from thesislib.learners.least_squares.distinct import distinct_rows
from thesislib.learners.least_squares.features import ZScores
from thesislib.learners.least_squares.kernels import BANDWIDTHS
from thesislib.learners.least_squares.metric import METRICS, Metric, learn_metric, may_overfit
from thesislib.learners.least_squares.migration import migrate
from thesislib.learners.least_squares.regression import RIDGES, KernelRegression, Trainer

# The slope is learnt from this many outputs, summed over the columns ...
_MAX_SLOPE_OUTPUTS = 20_000
# ... but from no fewer rows than this.
_MIN_SLOPE_ROWS = 200


def _learn_slope(trainer: Trainer) -> float:
    """Platt scaling of the leave-one-out outputs, with no offset and one slope for all columns."""
    n_samples = max(_MAX_SLOPE_OUTPUTS // trainer.code.shape[1], _MIN_SLOPE_ROWS)
    sample = trainer.rows.take(slice(n_samples))
    signs = trainer.code[sample.y]
    outputs = trainer.left_out(np.arange(len(signs)), sample.left_out_shares)
    rows, columns = np.nonzero(signs)
    if len(rows) == 0:
        return 1.0
    # Each output becomes a problem of two classes, in which the second is the true one. As in Platt
    # scaling, a pseudo-row for each class keeps the slope finite when every output is right.
    margins = signs[rows, columns] * outputs[rows, columns]
    scores = np.outer(margins, [0, 1])
    y = np.ones(len(margins), dtype=int)
    return fit_temperature(scores, y, sample.weights[rows], n_pseudo_rows=2).factor


def _number_or_none(name: str, value: float | str) -> float | None:
    """Check a parameter that is positive or "auto", and return None for the latter."""
    if value == "auto":
        return None
    check_positive(name, value)
    return float(value)


@dataclass
class KernelColumns(Columns):
    """The fitted columns. A query passes through the first four fields in turn.

    Under ``metric="raw"`` the first three are None, and the features themselves are the points.
    """

    encoder: TableEncoder | None
    scaling: ZScores | None
    metric: Metric | None
    regression: KernelRegression
    ridge: float
    # The factor from outputs to log-odds.
    slope: float
    # Each training row's outputs, from the fit without it.
    left_out: np.ndarray
    metric_may_overfit: bool = False

    def outputs(self, X: Table) -> np.ndarray:
        """Return outputs that aim at -1 and +1, of shape (n_samples, n_columns)."""
        table = X if self.encoder is None else self.encoder.transform(X)
        if self.scaling is None or self.metric is None:
            points = numeric_table(table, "metric='raw'", dense=True)
        else:
            points = self.metric.transform(self.scaling.transform(table))
        return self.regression.outputs(points)

    def log_odds(self, X: Table) -> np.ndarray:
        return self.slope * self.outputs(X)

    def words(self, X: Table) -> np.ndarray:
        # The base class would compile a function for a large table.
        return np.tanh(self.log_odds(X) / 2)

    def training_words(self, X: Table, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.tanh(self.slope * self.left_out[rows] / 2)

    def leverages(self, curvatures: np.ndarray) -> np.ndarray | None:
        """Return zeros, since a training word comes from a fit without its row.

        If the metric may have memorised the rows, the leverages are unknown, and the result is None.
        """
        return None if self.metric_may_overfit else np.zeros(len(curvatures))

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        if self.encoder is not None:
            migrate(self.encoder, self.scaling)


class KernelLeastSquares(BinaryLearner):
    """Kernel ridge regression on the targets -1 and +1, with a learnt metric.

    The output at x is ``b + sum(c[j] * k(x, x[j]))``, for a kernel k and the training rows x[j].
    With K the kernel matrix and t the targets, the coefficients solve ``(K + ridge * I) c + b = t``
    and sum to 0. Distances are measured after the features have been stretched in the directions in
    which a first fit changes most, as in the recursive feature machine.

    Columns of a code that use the same classes share one factorisation, so a code without zeros
    costs little more than one column. A decoder is fitted on *leave-one-out* code words: each
    training row gets the word that it would have had, at the same metric and settings, if it had not
    been trained on. Its copies are left out with it. X may be any table that
    :class:`~thesislib.learners.TableEncoder` reads.

    Parameters
    ----------
    ridge : float or "auto", default="auto"
        What is added to the kernel matrix's diagonal, for a row of median weight. "auto" goes
        through 0.002, 0.03, 0.3 and 3 for as long as the leave-one-out error falls.
    kernel : {"matern", "manhattan"}, default="matern"
        With r the distance in bandwidths, "matern" is (1 + r) exp(-r) for the Euclidean distance.
        "manhattan" is exp(-r) for the summed absolute differences, with ranks added to the z-scores.
    metric : {"full", "diagonal", "z-scores", "raw"}, default="full"
        "diagonal" learns a weight for each feature. "full" also learns to combine features, if the
        kernel is "matern". The last two learn nothing. "raw" takes dense numbers as they are.
    bandwidth : float or "auto", default="auto"
        The unit of distance. "auto" is the mean distance between training rows, times 0.7 for
        "matern".
    inverse_temperature : float or "auto", default="auto"
        The factor from an output to log-odds. "auto" fits it to the leave-one-out outputs. With few
        rows for the features those are optimistic, so ``fit`` checks it by up to five further fits.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels. The second has the target +1.
    ridge_ : float
        The ridge that was used.
    inverse_temperature_ : float
        The factor that was used.
    leave_one_out_ : ndarray of shape (n_samples,)
        Each training row's log-odds, from the fit without it.

    Notes
    -----
    No size of table is refused, but a large one is fitted approximately:

    - Past 2,500 distinct rows, the space is divided into *cells* of about 400 rows. Each is fitted
      with 550 more from across its border, so the time grows in proportion to the rows. The outputs
      can jump a little at a border. "auto" then tries all four ridges, in a few of the cells.
    - Past 1,500 rows, the metric is learnt on a sample of 1,500 to 3,000.
    - Past 512 features, one feature for every four rows, or 128 indicators, "full" acts as
      "diagonal". Under a learnt metric, "manhattan" keeps the 256 most relevant features.
    - Past 256 features that are zero in nine rows of ten, or 1,024 in a small table of indicators,
      the features that are mostly zero are replaced by 128 singular components.

    The metric has seen every sampled row's label. So with many features and few rows, the
    leave-one-out words are too good. :class:`KernelECOCClassifier` guards against that.

    A fitted model holds its training rows, rescaled, and every category. Treat its pickle as you
    treat the data.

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
        ridge: float | str = "auto",
        *,
        kernel: str = "matern",
        metric: str = "full",
        bandwidth: float | str = "auto",
        inverse_temperature: float | str = "auto",
    ) -> None:
        self.ridge = ridge
        self.kernel = kernel
        self.metric = metric
        self.bandwidth = bandwidth
        self.inverse_temperature = inverse_temperature

    def fit_code(
        self, X: Table, y: np.ndarray, code: np.ndarray, sample_weight: np.ndarray | None = None
    ) -> KernelColumns:
        """Train every column of ``code``. See :func:`~thesislib.learners.fit_columns`."""
        weights = row_weights(sample_weight, len(y))
        if weights.all():
            return self._fit_columns(X, y, code, weights)
        # A row of weight 0 takes no part, so its plain outputs are its leave-one-out ones.
        used = np.flatnonzero(weights)
        unused = np.flatnonzero(weights == 0)
        columns = self._fit_columns(take_rows(X, used), y[used], code, weights[used])
        left_out = np.empty((len(y), code.shape[1]))
        left_out[used] = columns.left_out
        left_out[unused] = columns.outputs(take_rows(X, unused))
        columns.left_out = left_out
        return columns

    def _fit_columns(
        self, X: Table, y: np.ndarray, code: np.ndarray, weights: np.ndarray
    ) -> KernelColumns:
        """Train on rows whose weights are all above 0."""
        check_choice("kernel", self.kernel, BANDWIDTHS)
        check_choice("metric", self.metric, (*METRICS, "raw"))
        ridge = _number_or_none("ridge", self.ridge)
        bandwidth = _number_or_none("bandwidth", self.bandwidth)
        slope = _number_or_none("inverse_temperature", self.inverse_temperature)

        if self.metric == "raw":
            encoder = None
            table = numeric_table(X, "metric='raw'", dense=True)
        else:
            encoder = TableEncoder()
            table = encoder.fit_transform(X, y, weights)
        rows, positions = distinct_rows(table, y, weights, np.random.default_rng(0))
        # Equal rows of X were merged into one distinct row. Leaving one of them out removes its own
        # share of the merged weight, or all of that weight if they are left out together.
        shares = weights / np.bincount(positions, weights=weights)[positions]
        shares[rows.left_out_shares[positions] == 1] = 1

        scaling = None
        metric = None
        overfits = False
        with one_thread():
            if self.metric != "raw":
                scaling = ZScores(rows)
                z_scores = scaling.transform(rows.table)
                metric = learn_metric(self.kernel, self.metric, z_scores, rows.y, rows.weights)
                overfits = may_overfit(self.metric, metric, z_scores)
                rows = rows._replace(table=metric.transform(z_scores))
            ridges = RIDGES if ridge is None else [ridge]
            trainer = Trainer(self.kernel, rows, code, ridges, bandwidth=bandwidth)
            left_out = trainer.left_out(positions, shares)
            if slope is None:
                slope = _learn_slope(trainer)
            regression = trainer.finish()
        return KernelColumns(
            encoder, scaling, metric, regression, trainer.ridge, slope, left_out, overfits
        )

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit one binary problem. Only the ratios of the weights matter."""
        X = check_table(self, X, reset=True)
        sides, code, weights = self._binary_problem(X, y, sample_weight)
        columns = self.fit_code(X, sides, code, weights)

        def held_out_logits(train: np.ndarray, test: np.ndarray) -> np.ndarray:
            refitted = fit_columns_on(train, self, X, sides, code, sample_weight=weights)
            assert isinstance(refitted, KernelColumns)
            log_odds = columns.slope * refitted.outputs(take_rows(X, test))
            return np.outer(log_odds, [0, 1])

        if columns.metric_may_overfit and self.inverse_temperature == "auto":
            margins = columns.outputs(X).ravel()
            cross_fitting = CrossFitting(X, sides, row_weights(weights, len(sides)), margins)
            columns.slope *= cross_fitting.calibration_factor(held_out_logits)
        self.columns_ = columns
        self.ridge_ = columns.ridge
        self.inverse_temperature_ = columns.slope
        self.leave_one_out_ = columns.slope * columns.left_out.ravel()
        return self

    def decision_function(self, X: TableLike) -> np.ndarray:
        """Return the log-odds of the second class."""
        check_is_fitted(self)
        X = check_table(self, X, reset=False)
        return self.columns_.log_odds(X).ravel()

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Return probabilities of shape (n_samples, 2)."""
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        has_encoder = self.metric != "raw"
        tags.input_tags.sparse = has_encoder
        tags.input_tags.allow_nan = has_encoder
        return tags
