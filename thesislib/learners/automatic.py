"""The learner that ``ECOCClassifier`` uses when it is given none.

It is ridge logistic regression with three additions: an encoder, so that it takes any table; a
stronger penalty on *counts*, the features that are mostly zero; and no compiling for a small table.
``base.py`` defines *code* and *column*, and ``counts.py`` defines a count's *unit*.
"""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from thesislib._internal.calibration import leverages
from thesislib._internal.typing import Classifier, Matrix, Table, TableLike
from thesislib._internal.validation import check_table, row_weights
from thesislib.learners.base import Columns
from thesislib.learners.counts import count_units
from thesislib.learners.encoding.table import TableEncoder
from thesislib.learners.logistic import (
    LinearColumns,
    RidgeLogistic,
    fit_logistic_columns,
    z_score_penalty,
)
from thesislib.learners.scaling import moments, plain_z_scores

# Up to this many rows, summed over the columns, NumPy fits a code in about a tenth of a second ...
_MAX_SMALL_ROWS = 40_000
# ... if there are no more features than this.
_MAX_SMALL_FEATURES = 100
# Counts get their full penalty if the table has at most this many rows for each count feature.
_ROWS_PER_COUNT = 3


def is_small(X: Matrix, y: np.ndarray, code: np.ndarray) -> bool:
    """Whether all columns together train on few rows, of few features."""
    columns_per_class = np.count_nonzero(code, axis=1)
    n_training_rows = columns_per_class[y].sum()
    return bool(n_training_rows <= _MAX_SMALL_ROWS and X.shape[1] <= _MAX_SMALL_FEATURES)


def _min_scales(table: Matrix, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the least scale by which each feature is divided, which is 0 unless it is a count.

    A larger scale means a stronger penalty. It grows with the counts per row, up to the count's unit.
    """
    units = count_units(table, y, weights)
    crowding = _ROWS_PER_COUNT * np.count_nonzero(units) / weights.sum()
    return units * np.sqrt(min(crowding, 1))


@dataclass
class EncodedColumns(Columns):
    """Linear columns on the outputs of an encoder.

    ``ridges`` has the penalty on the z-score of each output that varies.
    """

    encoder: TableEncoder
    linear: LinearColumns
    ridges: np.ndarray

    def log_odds(self, X: Table) -> np.ndarray:
        return self.linear.log_odds(self.encoder.transform(X))

    def leverages(self, curvatures: np.ndarray) -> np.ndarray | None:
        # Under target encoding, a row's own label is among its features too.
        if self.encoder.uses_labels_:
            return None
        variances = np.ones(len(self.ridges))
        return leverages(curvatures, variances, self.ridges)

    def estimator(self, column: int, learner: Classifier) -> RidgeLogistic:
        model = self.linear.estimator(column, learner)
        model.encoder_ = self.encoder
        return model


class AutoRidgeLogistic(RidgeLogistic):
    """:class:`RidgeLogistic` on the outputs of a :class:`TableEncoder`, so it takes any table.

    Parameters
    ----------
    ridge : float, default=1.0
        Strength of the penalty. It must be above 0.
    standardize : bool or "auto", default="auto"
        True and False are as in :class:`RidgeLogistic`. Under "auto" the penalty is on z-scores, but
        is stronger for a feature that is mostly zero, so that rare words cannot dominate.

    Attributes
    ----------
    encoder_ : TableEncoder
        Turns X into numbers. ``coef_`` has an entry for each of its outputs.

    Notes
    -----
    A table of up to 100 features, and 40,000 training rows summed over the columns, is solved in
    NumPy, so that a newcomer does not wait for the compiler. The optimum is the same.
    """

    # A column's model has no encoder in pickles of the release at commit 3d2f944, or earlier ones.
    encoder_: TableEncoder | None = None
    standardize: bool | Literal["auto"]  # type: ignore[assignment]

    def __init__(self, ridge: float = 1.0, *, standardize: bool | Literal["auto"] = "auto") -> None:
        self.ridge = ridge
        self.standardize = standardize

    def fit_code(  # type: ignore[override]
        self,
        X: Table,
        y: np.ndarray,
        code: np.ndarray,
        sample_weight: np.ndarray | None = None,
        *,
        n_jobs: int | None = None,
    ) -> EncodedColumns:
        """Encode X once, and fit every column of ``code`` to the result."""
        encoder = TableEncoder()
        table = encoder.fit_transform(X, y, sample_weight)
        weights = row_weights(sample_weight, len(y))
        min_scales = np.zeros(table.shape[1])
        if self.standardize == "auto":
            min_scales = _min_scales(table, y, weights)
        use_compiled = not is_small(table, y, code)
        linear = fit_logistic_columns(
            self,
            table,
            y,
            code,
            weights,
            n_jobs=n_jobs,
            use_compiled=use_compiled,
            min_scales=min_scales,
        )

        if use_compiled or sparse.issparse(table):
            _, deviations = moments(table, weights)
        else:
            _, (_, deviations) = plain_z_scores(table, weights)
        varying = np.flatnonzero(deviations)
        ridges = z_score_penalty(self, deviations[varying], min_scales[varying])
        return EncodedColumns(encoder, linear, ridges)

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to any table that the encoder reads. A weight of 2 counts as the row given twice."""
        X = check_table(self, X, reset=True)
        sides, code, weights = self._binary_problem(X, y, sample_weight)
        columns = self.fit_code(X, sides, code, weights)
        self.encoder_ = columns.encoder
        self.coef_ = columns.linear.coef
        self.intercept_ = columns.linear.intercept
        return self

    def decision_function(self, X: TableLike) -> np.ndarray:
        """Return the log-odds of ``classes_[1]``, of shape (n_samples,)."""
        check_is_fitted(self)
        if self.encoder_ is None:
            return super().decision_function(X)
        table = self.encoder_.transform(check_table(self, X, reset=False))
        return table @ self.coef_[0] + self.intercept_[0]

    def __setstate__(self, state: dict[str, object]) -> None:
        """Restore a pickle. Up to the release at commit 3d2f944, the default ridge was "auto"."""
        if state["ridge"] == "auto":
            state = state | {"ridge": 1.0}
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
