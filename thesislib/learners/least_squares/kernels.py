"""The two kernels, and the least-squares system of one kernel matrix."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, get_lapack_funcs, solve_triangular
from scipy.spatial.distance import cdist, pdist, squareform

from thesislib._batches import batches

# Each kernel's bandwidth, as a multiple of the mean distance between training rows.
BANDWIDTHS = {"matern": 0.7, "manhattan": 1.0}
# Below this ridge, single precision cannot be trusted to keep the system positive definite.
_LEAST_SINGLE_RIDGE = 1e-3
# A ridge above this outweighs the rounding of a product in single precision.
_LEAST_RIDGE_FOR_SINGLE_PRODUCT = 0.006
# For fewer features with two values, a matrix product saves no time.
_FEW_INDICATORS = 16


def is_two_valued(points: np.ndarray) -> np.ndarray:
    """Which features take no value but their least and their greatest."""
    return ((points == points.min(axis=0)) | (points == points.max(axis=0))).all(axis=0)


def _summed_differences(
    left: np.ndarray, right: np.ndarray, features: Any, dtype: Any
) -> np.ndarray:
    if left is right:
        return squareform(pdist(left[:, features], "cityblock").astype(dtype, copy=False))
    return cdist(left[:, features], right[:, features], "cityblock").astype(dtype, copy=False)


def _manhattan(left: np.ndarray, right: np.ndarray, dtype: Any) -> np.ndarray:
    """Features with two values in ``right`` go through one matrix product, which is much faster."""
    is_indicator = is_two_valued(right)
    if np.count_nonzero(is_indicator) < _FEW_INDICATORS:
        return _summed_differences(left, right, slice(None), dtype)
    values, stored = left[:, is_indicator], right[:, is_indicator]
    low, high = stored.min(axis=0), stored.max(axis=0)
    # A difference is that to the low value, plus a correction where the stored value is high.
    to_low = np.abs(values - low, dtype=dtype)
    corrections = np.abs(values - high, dtype=dtype) - to_low
    result = corrections @ (stored == high).T.astype(dtype)
    result += to_low.sum(axis=1, keepdims=True)
    if not is_indicator.all():
        result += _summed_differences(left, right, ~is_indicator, dtype)
    return np.abs(result, out=result)


def distances(
    kernel: str, left: np.ndarray, right: np.ndarray, dtype: Any = float, precision: Any = float
) -> np.ndarray:
    """``dtype`` is that of the result, and ``precision`` that of the Euclidean product."""
    if kernel == "manhattan":
        return _manhattan(left, right, dtype)
    centre = right.mean(axis=0, dtype=float)
    left, right = left - centre, right - centre
    # One product gives |a|² - 2ab + |b|².
    first, second = ((np.square(part).sum(axis=1), np.ones(len(part))) for part in (left, right))
    sides = np.column_stack([left, *first]), np.column_stack([-2 * right, *second[::-1]]).T
    squares = np.matmul(*sides, dtype=precision).astype(dtype, copy=False)
    return np.sqrt(np.abs(squares, out=squares), out=squares)


def usual_bandwidth(kernel: str, apart: np.ndarray) -> float:
    return BANDWIDTHS[kernel] * float(apart.mean()) or 1.0


def similarities(kernel: str, apart: np.ndarray, bandwidth: float) -> np.ndarray:
    """exp(-r) or, for Matérn's kernel, (1 + r) exp(-r), with r in bandwidths. Overwrites ``apart``."""
    # Block by block, so that each pass finds its numbers in the processor's cache.
    for rows in batches(len(apart), 64 * apart.shape[1]):
        block = apart[rows]
        block *= -1 / bandwidth
        # The floor keeps out subnormal numbers, which are very slow.
        np.maximum(block, -25, out=block)
        if kernel == "matern":
            np.multiply(np.exp(block), np.subtract(1, block, out=block), out=block)
        else:
            np.exp(block, out=block)
    return apart


class Fit(NamedTuple):
    """``slacks`` is one minus the leverage of the rows that it was asked for."""

    coef: np.ndarray
    intercept: np.ndarray
    slacks: np.ndarray


def _inverse_diagonal(factor: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    if 3 * len(wanted) > len(factor):
        inverse = get_lapack_funcs("trtri", [factor])(factor, lower=True, overwrite_c=True)[0]
        return np.einsum("ij,ij->j", inverse, inverse)[wanted]
    units = np.zeros((len(factor), len(wanted)), factor.dtype, order="F")
    units[wanted, np.arange(len(wanted))] = 1
    solved = solve_triangular(factor, units, lower=True, check_finite=False)
    return np.einsum("ij,ij->j", solved, solved)


def row_ridges(ridge: float, weights: np.ndarray, dtype: Any) -> np.ndarray:
    """The ridge over each row's weight, kept above the rounding of the kernel's entries."""
    return np.maximum(ridge / weights, 1e-4 if dtype == np.float32 else 1e-10)


def product_precision(ridge: float, weights: np.ndarray, dtype: Any) -> Any:
    """The precision that the distances need, for a system with this ridge."""
    return dtype if ridge / weights.max() > _LEAST_RIDGE_FOR_SINGLE_PRODUCT else float


def solve(gram: np.ndarray, targets: np.ndarray, ridges: np.ndarray, wanted: np.ndarray) -> Fit:
    """Fit all columns of ``targets`` with one Cholesky factorisation, and a free intercept.

    With A the inverse of ``gram + diag(ridges)`` and a = A1,
    the coefficients are ÂT for Â = A - aaᵀ / sum(a). Row n's slack is ridges[n] Â[n, n].
    """
    system = gram.astype(gram.dtype if ridges.min() >= _LEAST_SINGLE_RIDGE else float)
    system.flat[:: len(system) + 1] += ridges
    factor = cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)
    sides = np.column_stack([targets, np.ones(len(targets))]).astype(factor.dtype)
    solved = cho_solve((factor, True), sides, check_finite=False).astype(float)
    ones = solved[:, -1]
    intercept = solved[:, :-1].sum(axis=0) / ones.sum()
    diagonal = _inverse_diagonal(factor, wanted) if len(wanted) else 0
    slacks = ridges[wanted] * (diagonal - ones[wanted] ** 2 / ones.sum())
    return Fit(solved[:, :-1] - np.outer(ones, intercept), intercept, slacks)
