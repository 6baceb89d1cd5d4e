"""The learner that ``ECOCClassifier`` uses when it is given none."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from thesislib._calibration import leverages
from thesislib._inputs import check_table, row_weights
from thesislib.learners.base import Columns
from thesislib.learners.counts import count_units
from thesislib.learners.encoding.bounds import Table
from thesislib.learners.encoding.table import TableEncoder
from thesislib.learners.logistic import (
    TOLERANCE,
    LinearColumns,
    RidgeLogistic,
    fit_logistic_columns,
    z_score_penalty,
)
from thesislib.learners.scaling import moments, plain_z_scores

# Up to so many rows, summed over the columns, NumPy fits a code in about a tenth of a second ...
_SMALL_ROW_VISITS = 40_000
# ... if there are no more features than this.
_SMALL_WIDTH = 100
# Counts get their full penalty once there are no more rows than this for each.
_ROWS_PER_COUNT = 3


def is_small(X: Table, y: np.ndarray, code: np.ndarray) -> bool:
    """Whether all columns together train on few rows, of few features."""
    row_visits = np.count_nonzero(code, axis=1)[y].sum()
    return bool(row_visits <= _SMALL_ROW_VISITS and X.shape[1] <= _SMALL_WIDTH)


def _least_scales(table: Table, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The more columns of counts there are for the rows, the stronger is their penalty."""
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

    def log_odds(self, X: Any) -> np.ndarray:
        return self.linear.log_odds(self.encoder.transform(X))

    def leverages(self, curvatures: np.ndarray) -> np.ndarray | None:
        # Under target encoding, a row's own label is among its features too.
        if self.encoder.uses_labels_:
            return None
        return leverages(curvatures, np.ones(len(self.ridges)), self.ridges)

    def estimator(self, column: int, learner: Any) -> RidgeLogistic:
        model = self.linear.estimator(column, learner)
        model.encoder_ = self.encoder
        return model


class AutoRidgeLogistic(RidgeLogistic):
    """``RidgeLogistic()`` on the outputs of a :class:`TableEncoder`, so it takes any table.

    Under ``standardize="auto"``, the penalty is on z-scores, but is stronger for a column that is
    mostly zero, so that rare words cannot rule. ``coef_`` has a number for each output of ``encoder_``.

    A small table is solved in NumPy, so that a newcomer does not wait for the compiler.
    """

    # The columns in pickles from 3d2f944 and before have none.
    encoder_: TableEncoder | None = None

    def __init__(self, ridge: float = 1.0, *, standardize: Any = "auto") -> None:
        super().__init__(ridge, standardize=standardize)

    def fit_code(  # type: ignore[override]
        self,
        X: Any,
        y: np.ndarray,
        code: np.ndarray,
        sample_weight: np.ndarray | None = None,
        *,
        n_jobs: int | None = None,
    ) -> EncodedColumns:
        encoder = TableEncoder()
        table = encoder.fit_transform(X, y, sample_weight)
        weights = row_weights(sample_weight, len(y))
        least_scales = np.zeros(table.shape[1])
        if self.standardize == "auto":
            least_scales = _least_scales(table, y, weights)
        compiled = not is_small(table, y, code)
        linear = fit_logistic_columns(
            self,
            table,
            y,
            code,
            sample_weight,
            TOLERANCE,
            n_jobs,
            compiled=compiled,
            least_scales=least_scales,
        )
        if compiled or sparse.issparse(table):
            deviations = moments(table, weights).deviation
        else:
            deviations = plain_z_scores(table, weights)[1].deviation
        varies = np.flatnonzero(deviations)
        ridges = z_score_penalty(self, deviations[varies], least_scales[varies])
        return EncodedColumns(encoder, linear, ridges)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X = check_table(self, X, reset=True)
        columns = self.fit_code(X, *self._binary_problem(X, y, sample_weight))
        self.encoder_ = columns.encoder
        self.coef_ = columns.linear.coef
        self.intercept_ = columns.linear.intercept
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        if self.encoder_ is None:
            return super().decision_function(X)
        table = self.encoder_.transform(check_table(self, X, reset=False))
        return table @ self.coef_[0] + self.intercept_[0]

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Up to 3d2f944, the default ridge was called "auto"."""
        super().__setstate__(state | {"ridge": 1.0} if state["ridge"] == "auto" else state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
