"""Training one binary classifier per column of a code (section 2.3.1)."""

from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.parallel import delayed

from thesislib._inputs import refuse_times
from thesislib._parallel import parallel
from thesislib._sharing import shared
from thesislib._unstable import take_rows
from thesislib.learners.base import Columns, trainable_part
from thesislib.learners.pairwise import is_pairwise, kernel_against, on_whole_kernel
from thesislib.learners.weights import fit_weighted


def count_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def training_table(estimator: Any, X: Any, rows: np.ndarray) -> Any:
    """Take training rows. A precomputed kernel loses the other rows' columns too."""
    table = take_rows(X, rows)
    return kernel_against(table, rows) if is_pairwise(estimator) else table


def binary_log_odds(model: Any, X: Any) -> np.ndarray:
    """Map any binary classifier's output to log-odds.

    ``predict_proba`` is used if there is one. Else ``decision_function`` is read as log-odds, and
    a bare ``predict`` as certainty.
    """
    if hasattr(model, "predict_proba"):
        probabilities = np.asarray(model.predict_proba(X), dtype=float)
        with np.errstate(divide="ignore"):
            return np.log(probabilities[:, 1]) - np.log(probabilities[:, 0])
    if hasattr(model, "decision_function"):
        return np.ravel(model.decision_function(X))
    return np.where(np.ravel(model.predict(X)) > 0.5, np.inf, -np.inf)


@dataclass
class EstimatorColumns(Columns):
    """Fitted estimators by column, and the constant log-odds of the columns that have none."""

    estimators: dict[int, Any]
    constant: np.ndarray

    def log_odds(self, X: Any) -> np.ndarray:
        result = np.tile(self.constant, (count_rows(X), 1))
        for column, model in self.estimators.items():
            result[:, column] = binary_log_odds(model, X)
        return result

    def estimator(self, column: int, learner: Any) -> Any:
        if column in self.estimators:
            return self.estimators[column]
        return super().estimator(column, learner)


def has_batch_fit(estimator: Any) -> bool:
    """A subclass may change ``fit``, so only the class that defines the batch fit gets it."""
    return "fit_code" in vars(type(estimator))


def _fit_column(estimator: Any, X: Any, signs: np.ndarray, weights: np.ndarray | None) -> Any:
    rows, model = np.flatnonzero(signs), clone(estimator)
    skips_rows = len(rows) < len(signs)
    table = training_table(estimator, X, rows) if skips_rows else X
    sides = (signs[rows] > 0).astype(int)
    try:
        fit_weighted(model, table, sides, None if weights is None else weights[rows])
    except np.exceptions.DTypePromotionError:
        # Only now is it clear that the learner does not take dates.
        refuse_times(table, type(model).__name__)
        raise
    return on_whole_kernel(model, rows) if skips_rows and is_pairwise(estimator) else model


@shared
def fit_columns(
    estimator: Any,
    X: Any,
    y: np.ndarray,
    code: np.ndarray,
    *,
    sample_weight: np.ndarray | None = None,
    n_jobs: int | None = None,
) -> Columns:
    """Train ``estimator`` on every column of ``code``.

    Use this to train once and then try several decoders. A learner is cloned for each column,
    through joblib, unless its own class defines ``fit_code(X, y, code, sample_weight)``. That hook
    gets the arguments below, leaves the learner unchanged, and returns a :class:`Columns` for the
    whole code. The built-in learners have it. A subclass does not inherit it, since it may have
    changed ``fit``.

    Parameters
    ----------
    estimator : binary classifier
    X : table of n_samples rows
    y : ndarray of shape (n_samples,)
        Each row's class, as a row number of ``code``.
    code : ndarray of shape (n_classes, n_columns), over {-1, 0, +1}
        A column skips the classes that it marks 0.
    sample_weight : ndarray of shape (n_samples,), optional
    n_jobs : int, optional
        Columns trained at once. A ``fit_code`` gets it if it has a parameter of that name.

    Returns
    -------
    columns : Columns

    Examples
    --------
    >>> import numpy as np
    >>> from thesislib import RidgeLogistic
    >>> from thesislib.learners import fit_columns
    >>> code = np.array([[1, 1], [-1, 1], [-1, -1]])
    >>> columns = fit_columns(RidgeLogistic(0.01), [[0], [5], [10]], [0, 1, 2], code)
    >>> np.sign(columns.words([[4]])).tolist()
    [[-1.0, 1.0]]
    """
    y, code = np.asarray(y), np.asarray(code, dtype=np.int8)
    if has_batch_fit(estimator):
        takes_jobs = n_jobs is not None and "n_jobs" in signature(estimator.fit_code).parameters
        jobs = {"n_jobs": n_jobs} if takes_jobs else {}
        return estimator.fit_code(X, y, code, sample_weight, **jobs)
    trainable, constant = trainable_part(code, y, sample_weight)
    models = parallel(n_jobs)(
        delayed(_fit_column)(estimator, X, code[y, column], sample_weight) for column in trainable
    )
    return EstimatorColumns(dict(zip(trainable.tolist(), models, strict=True)), constant)


def fit_columns_on(
    rows: np.ndarray,
    estimator: Any,
    X: Any,
    y: np.ndarray,
    code: np.ndarray,
    *,
    sample_weight: np.ndarray | None = None,
    n_jobs: int | None = None,
) -> Columns:
    """Train on some of the rows. The columns take tables like X, even if that is a kernel."""
    if is_pairwise(estimator):
        # The other rows become a class that every column skips.
        y = np.where(np.isin(np.arange(len(y)), rows), y, len(code))
        code = np.pad(code, ((0, 1), (0, 0)))
    else:
        X, y = take_rows(X, rows), y[rows]
        sample_weight = None if sample_weight is None else sample_weight[rows]
    return fit_columns(estimator, X, y, code, sample_weight=sample_weight, n_jobs=n_jobs)
