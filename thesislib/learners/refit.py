"""What the columns of a code become when one more row joins their training rows, on either side."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from thesislib._batches import batches
from thesislib._inputs import numeric_table
from thesislib._sharing import shared
from thesislib._unstable import take_rows
from thesislib.learners.base import Columns
from thesislib.learners.columns import EstimatorColumns, count_rows, fit_columns
from thesislib.learners.logistic import (
    MOST_FEATURES_FOR_HESSIANS,
    LinearColumns,
    RidgeLogistic,
    allows_single_precision,
    z_score_penalty,
)
from thesislib.learners.newton_refit import minimize_with_row
from thesislib.learners.scaling import moments
from thesislib.learners.sweep import sweep

# Two routes to the same fit must agree well within the tolerance of a tie between scores.
_TIGHT_TOLERANCE = 1e-19


def stack_rows(X: Any, more: Any) -> Any:
    if hasattr(X, "iloc"):
        if not hasattr(more, "iloc"):
            more = pd.DataFrame(more, columns=X.columns)
        return pd.concat([X, more], ignore_index=True)
    if sparse.issparse(X) or sparse.issparse(more):
        return sparse.vstack([sparse.csr_array(X), sparse.csr_array(more)], format="csr")
    return [*X, *more] if isinstance(X, list | tuple) else np.concatenate([X, more])


def has_warm_refit(estimator: Any, X: Any) -> bool:
    narrow = isinstance(X, np.ndarray) and X.shape[-1] <= MOST_FEATURES_FOR_HESSIANS
    return narrow and type(estimator) is RidgeLogistic


@shared
def fit_precisely(estimator: Any, X: Any, y: np.ndarray, code: np.ndarray) -> Columns:
    if not len(y):
        return EstimatorColumns({}, np.zeros(code.shape[1]))
    if type(estimator) is RidgeLogistic:
        return estimator.fit_code(X, y, code, None, _TIGHT_TOLERANCE)
    return fit_columns(estimator, X, y, code)


def refitted_log_odds(
    estimator: Any, X: Any, y: np.ndarray, code: np.ndarray, fitted: Columns, added: Any, X_new: Any
) -> np.ndarray:
    """Add each row of ``added`` in turn to (X, y), refit, and return the log-odds of ``X_new``.

    ``fitted`` holds the columns without an added row. The result has shape
    (n_added, 2 * n_columns, n_new): first every column with the row on its negative side, then
    every column with it on its positive side.
    """
    n_columns = code.shape[1]
    result = np.empty((count_rows(added), 2 * n_columns, count_rows(X_new)))
    solved = np.zeros(result.shape[:2], dtype=bool)
    if has_warm_refit(estimator, X) and isinstance(fitted, LinearColumns):
        coef, solved, mean, scale = _warm_refits(estimator, X, code[y], fitted, added)
        np.matmul(coef, _z_scores(X_new, mean, scale).T, out=result)
    # The added row is a class of its own, with an entry in each copy of the code.
    doubled = np.vstack([np.tile(code, 2), np.repeat(np.array([-1, 1], np.int8), n_columns)])
    for row in np.flatnonzero(~solved.all(axis=1)):
        rows, wanted = stack_rows(X, take_rows(added, slice(row, row + 1))), ~solved[row]
        columns = fit_precisely(estimator, rows, np.append(y, len(code)), doubled[:, wanted])
        result[row, wanted] = columns.log_odds(X_new).T
    return result


def _z_scores(X: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """With a last column of ones, for the intercept."""
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(np.column_stack([(X - mean) / scale, np.ones(len(X))]))


@shared
def _warm_refits(
    learner: RidgeLogistic, X: np.ndarray, signs: np.ndarray, fitted: LinearColumns, added: Any
) -> tuple[np.ndarray, ...]:
    """Return the coefficients, which problems converged, and the z-scores' mean and scale.

    All refits use the old rows' z-scores. An added row changes the scale of each feature, which
    comes to the same as changing its penalty.
    """
    added = numeric_table(added, "RidgeLogistic")
    added = added.toarray() if sparse.issparse(added) else added
    n_samples, weights = len(X), np.ones(len(X))
    mean, deviation = moments(X, weights)
    varies = deviation > 0
    mean, scale = np.where(varies, mean, X[0]), np.where(varies, deviation, 1.0)
    design, rows = _z_scores(X, mean, scale), _z_scores(added, mean, scale)
    design[:, :-1] *= varies
    design = design.T.copy()
    rows[:, :-1] *= varies | (np.abs(rows[:, :-1]) > n_samples**1.5 * 2.0**-52 * np.abs(mean))
    # A row whose squares would overflow, or vanish, takes the plain route.
    near = np.flatnonzero(
        ((np.abs(rows) < 1e50) & ((rows == 0) | (np.abs(rows) > 1e-50))).all(axis=1)
    )
    variance = (varies + rows[near, :-1] ** 2 / (n_samples + 1)) * n_samples / (n_samples + 1)
    penalties = np.zeros_like(rows)
    penalties[near, :-1] = z_score_penalty(learner, scale)
    if learner.standardize:
        penalties[near, :-1] *= np.where(variance > 0, variance, 1.0)

    solved = np.zeros((len(rows), 2 * signs.shape[1]), dtype=bool)
    refitted = np.zeros((*solved.shape, len(design)))
    two_sided = np.flatnonzero((signs > 0).any(axis=0) & (signs < 0).any(axis=0))
    for batch in batches(len(two_sided), 2 * len(design) ** 2):
        columns = two_sided[batch]
        problems = np.concatenate([columns, columns + signs.shape[1]])
        own_signs = np.ascontiguousarray(signs.T[columns])
        slopes = fitted.coef[columns]
        start = np.column_stack([slopes * scale, fitted.intercept[columns] + slopes @ mean])
        at_start = sweep(
            design, own_signs, weights, np.arange(len(columns)), start, len(columns), False
        )
        coef = np.empty((len(problems), len(design)))
        for row in near:
            use_float32 = allows_single_precision(penalties[row], weights)
            solved[row, problems] = minimize_with_row(
                design, own_signs, start, at_start, rows[row], penalties[row], use_float32, coef
            )
            refitted[row, problems] = coef
    refitted[~solved] = 0
    return refitted, solved, mean, scale
