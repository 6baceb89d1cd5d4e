"""What the columns of a code become when one more row joins their training rows, on either side.

A transductive conformal predictor needs this for every query. Any learner can be fitted again from
scratch. ``RidgeLogistic`` on a narrow, dense table gets a *warm* refit instead, which starts from the
fit without the row, and reaches the same optimum in a few passes.

``base.py`` defines *column* and *side*. A *problem* is one column with the added row on one side.
"""

from typing import NamedTuple

import numpy as np

from thesislib._internal.arrays import batches, count_rows, stack_rows, take_rows, to_dense
from thesislib._internal.sharing import shared
from thesislib._internal.typing import Classifier, Table
from thesislib._internal.validation import numeric_table
from thesislib.learners.base import Columns
from thesislib.learners.columns import EstimatorColumns, fit_columns
from thesislib.learners.logistic import (
    MAX_FEATURES_FOR_HESSIANS,
    LinearColumns,
    RidgeLogistic,
    allows_single_precision,
    z_score_penalty,
)
from thesislib.learners.newton_refit import minimize_with_row
from thesislib.learners.scaling import moments
from thesislib.learners.sweep import sweep

# The solver's tolerance for a fit from scratch. Such a fit and a warm refit must agree so closely that
# their conformal scores count as tied.
_TIGHT_TOLERANCE = 1e-19
# A row with a z-score this large is fitted from scratch, since its squares could overflow ...
_MAX_Z_SCORE = 1e50
# ... and so is one with a z-score this small, but not 0, since they could vanish.
_MIN_Z_SCORE = 1e-50


class _WarmRefits(NamedTuple):
    """Coefficients by added row and problem, on the z-scores that ``mean`` and ``scale`` give."""

    coef: np.ndarray
    converged: np.ndarray
    mean: np.ndarray
    scale: np.ndarray


def has_warm_refit(estimator: Classifier, X: Table) -> bool:
    """Whether the estimator gets a warm refit on X.

    A subclass of ``RidgeLogistic`` does not, since it may have changed the fit.
    """
    is_narrow = isinstance(X, np.ndarray) and X.shape[-1] <= MAX_FEATURES_FOR_HESSIANS
    return is_narrow and type(estimator) is RidgeLogistic


@shared
def fit_precisely(estimator: Classifier, X: Table, y: np.ndarray, code: np.ndarray) -> Columns:
    """Fit the columns from scratch, as precisely as a warm refit. With no rows, all abstain."""
    if len(y) == 0:
        return EstimatorColumns(estimators={}, constant=np.zeros(code.shape[1]))
    if type(estimator) is RidgeLogistic:
        return estimator.fit_code(X, y, code, tolerance=_TIGHT_TOLERANCE)
    return fit_columns(estimator, X, y, code)


def refitted_log_odds(
    estimator: Classifier,
    X: Table,
    y: np.ndarray,
    code: np.ndarray,
    fitted: Columns,
    added: Table,
    X_new: Table,
) -> np.ndarray:
    """Add each row of ``added`` in turn to (X, y), refit, and return the log-odds of ``X_new``.

    ``fitted`` holds the columns without an added row. The result has shape
    (n_added, 2 * n_columns, n_new): first every column with the row on its negative side, then
    every column with it on its positive side.
    """
    n_classes, n_columns = code.shape
    n_added = count_rows(added)
    log_odds = np.empty((n_added, 2 * n_columns, count_rows(X_new)))
    is_solved = np.zeros((n_added, 2 * n_columns), dtype=bool)
    if has_warm_refit(estimator, X) and isinstance(fitted, LinearColumns):
        refits = _warm_refits(estimator, X, code[y], fitted, added)
        np.matmul(refits.coef, _z_scores(X_new, refits.mean, refits.scale).T, out=log_odds)
        is_solved = refits.converged

    # The rest are fitted from scratch, under two copies of the code. The added row is a class of its
    # own, which is negative in the first copy and positive in the second.
    added_signs = np.repeat(np.array([-1, 1], dtype=np.int8), n_columns)
    doubled_code = np.vstack([np.tile(code, 2), added_signs])
    extended_y = np.append(y, n_classes)
    for row in np.flatnonzero(~is_solved.all(axis=1)):
        unsolved = ~is_solved[row]
        extended_X = stack_rows([X, take_rows(added, slice(row, row + 1))])
        columns = fit_precisely(estimator, extended_X, extended_y, doubled_code[:, unsolved])
        log_odds[row, unsolved] = columns.log_odds(X_new).T
    return log_odds


def _z_scores(X: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return the z-scores of X, with a last column of ones for the intercept."""
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(np.column_stack([(X - mean) / scale, np.ones(len(X))]))


def _penalties(
    learner: RidgeLogistic, added: np.ndarray, n_samples: int, varies: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """Return the penalty on each coefficient, for each added row.

    Both the coefficients and ``added`` are in z-scores, by the old rows' mean and scale.

    An added row changes the variance of each feature. Standardising again would come to the same as
    multiplying the feature's penalty by its new variance.
    """
    penalties = np.zeros_like(added)
    penalties[:, :-1] = z_score_penalty(learner, scale)
    if learner.standardize:
        old_variance = varies.astype(float)
        squares = added[:, :-1] ** 2
        # The usual update of a variance for one more value, where the old mean is 0.
        variance = (old_variance + squares / (n_samples + 1)) * n_samples / (n_samples + 1)
        penalties[:, :-1] *= np.where(variance > 0, variance, 1.0)
    return penalties


@shared
def _warm_refits(
    learner: RidgeLogistic, X: np.ndarray, signs: np.ndarray, fitted: LinearColumns, added: Table
) -> _WarmRefits:
    """Refit on the old rows' z-scores. ``signs`` has each old row's side in each column."""
    n_samples, n_columns = signs.shape
    weights = np.ones(n_samples)
    mean, deviation = moments(X, weights)
    varies = deviation > 0
    mean = np.where(varies, mean, X[0])
    scale = np.where(varies, deviation, 1.0)
    design = _z_scores(X, mean, scale)
    design[:, :-1] *= varies
    design = design.T.copy()
    width = len(design)

    # From here on, ``added`` holds z-scores. A feature that was constant has only been centred.
    added = _z_scores(to_dense(numeric_table(added, needed_by="RidgeLogistic")), mean, scale)
    # A constant feature stays constant if the added row differs from it by no more than rounding.
    # scaling.py allows a deviation of n * eps * |mean|, and one row that differs by d gives d / √n.
    rounding_error = n_samples**1.5 * np.finfo(float).eps * np.abs(mean)
    added[:, :-1] *= varies | (np.abs(added[:, :-1]) > rounding_error)
    sizes = np.abs(added)
    is_in_range = (sizes < _MAX_Z_SCORE) & ((sizes == 0) | (sizes > _MIN_Z_SCORE))
    safe_rows = np.flatnonzero(is_in_range.all(axis=1))
    penalties = _penalties(learner, added[safe_rows], n_samples, varies, scale)

    coef = np.zeros((len(added), 2 * n_columns, width))
    converged = np.zeros((len(added), 2 * n_columns), dtype=bool)
    two_sided = np.flatnonzero((signs > 0).any(axis=0) & (signs < 0).any(axis=0))
    # A column has two problems, each with a Cholesky factor of width² numbers.
    for batch in batches(len(two_sided), 2 * width**2):
        columns = two_sided[batch]
        problems = np.concatenate([columns, columns + n_columns])
        batch_signs = np.ascontiguousarray(signs.T[columns])
        slopes = fitted.coef[columns]
        start = np.column_stack([slopes * scale, fitted.intercept[columns] + slopes @ mean])
        # All added rows share this sweep, in which every column gets an exact Hessian.
        n_hessians = len(columns)
        single_precision = False
        at_start = sweep(
            design,
            batch_signs,
            weights,
            problems=np.arange(n_hessians),
            candidates=start,
            n_hessians=n_hessians,
            single_precision=single_precision,
        )
        for row, penalty in zip(safe_rows, penalties, strict=True):
            single_precision = allows_single_precision(penalty, weights)
            coef[row, problems], converged[row, problems] = minimize_with_row(
                design, batch_signs, start, at_start, added[row], penalty, single_precision
            )
    coef[~converged] = 0
    return _WarmRefits(coef, converged, mean, scale)
