"""The two kernels, and the least-squares system of one kernel matrix.

The package's ``__init__.py`` defines *point*, *ridge* and *slack*. Each kernel is a function of r, the
distance between two points in units of a *bandwidth*:

- "matern" is Matérn's kernel of order 3/2, (1 + r) exp(-r), for the Euclidean distance.
- "manhattan" is Laplace's kernel, exp(-r), for the sum of the absolute differences.

The points may be in single precision, which saves time and memory. The functions here go over to
double precision where the ridge is too small to cover the rounding.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import cho_solve, cholesky, get_lapack_funcs, solve_triangular
from scipy.spatial.distance import cdist, pdist, squareform

from thesislib._internal.arrays import cache_blocks

# Each kernel's bandwidth, as a multiple of the mean distance between training points.
BANDWIDTHS = {"matern": 0.7, "manhattan": 1.0}
# A greater r counts as this. It keeps out subnormal numbers, which are very slow.
MAX_SCALED_DISTANCE = 25
# A row's ridge stays above the rounding of the kernel's entries, in single precision ...
_MIN_SINGLE_RIDGE = 1e-4
# ... and in double precision.
_MIN_DOUBLE_RIDGE = 1e-10
# Below this ridge, a factorisation in single precision may find the system not positive definite.
_MIN_RIDGE_FOR_SINGLE_SOLVE = 1e-3
# A ridge above this outweighs the rounding of distances from a product in single precision.
_MIN_RIDGE_FOR_SINGLE_PRODUCT = 0.006
# With fewer two-valued features than this, a matrix product saves no time.
_MIN_INDICATORS_FOR_PRODUCT = 16


def is_two_valued(points: np.ndarray) -> np.ndarray:
    """Which features take no value but their least and their greatest."""
    is_extreme = (points == points.min(axis=0)) | (points == points.max(axis=0))
    return is_extreme.all(axis=0)


def _summed_differences(
    left: np.ndarray, right: np.ndarray, features: np.ndarray | slice, dtype: DTypeLike
) -> np.ndarray:
    if left is right:
        # Each pair is measured only once.
        return squareform(pdist(left[:, features], "cityblock").astype(dtype, copy=False))
    return cdist(left[:, features], right[:, features], "cityblock").astype(dtype, copy=False)


def _manhattan(left: np.ndarray, right: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """Return the Manhattan distance from each point of ``left`` to each point of ``right``.

    Features with two values in ``right`` go through one matrix product, which is much faster.
    """
    is_indicator = is_two_valued(right)
    if np.count_nonzero(is_indicator) < _MIN_INDICATORS_FOR_PRODUCT:
        return _summed_differences(left, right, slice(None), dtype)
    values = left[:, is_indicator]
    indicators = right[:, is_indicator]
    low = indicators.min(axis=0)
    high = indicators.max(axis=0)
    # A difference is that to the low value, plus a correction where the indicator is high.
    to_low = np.abs(values - low, dtype=dtype)
    corrections = np.abs(values - high, dtype=dtype) - to_low
    result = corrections @ (indicators == high).T.astype(dtype)
    result += to_low.sum(axis=1, keepdims=True)
    if not is_indicator.all():
        result += _summed_differences(left, right, ~is_indicator, dtype)
    # Rounding can leave a distance just below 0.
    return np.abs(result, out=result)


def pairwise_distances(
    kernel: str,
    left: np.ndarray,
    right: np.ndarray,
    *,
    dtype: DTypeLike = float,
    product_dtype: DTypeLike = float,
) -> np.ndarray:
    """Return the kernel's distance from each point of ``left`` to each point of ``right``.

    ``dtype`` is that of the result. Euclidean distances come from a product in ``product_dtype``.
    """
    if kernel == "manhattan":
        return _manhattan(left, right, dtype)
    # One product gives |a|² - 2ab + |b|². Less of it cancels if the points are centred.
    centre = right.mean(axis=0, dtype=float)
    left = left - centre
    right = right - centre
    left_terms = np.column_stack([left, np.square(left).sum(axis=1), np.ones(len(left))])
    right_terms = np.column_stack([-2 * right, np.ones(len(right)), np.square(right).sum(axis=1)])
    squares = np.matmul(left_terms, right_terms.T, dtype=product_dtype).astype(dtype, copy=False)
    np.abs(squares, out=squares)
    return np.sqrt(squares, out=squares)


def training_distances(
    kernel: str, points: np.ndarray, weights: np.ndarray, ridge: float
) -> np.ndarray:
    """Return the distances among the points, as precisely as a system with this ridge needs."""
    covers_rounding = ridge / weights.max() > _MIN_RIDGE_FOR_SINGLE_PRODUCT
    product_dtype = points.dtype if covers_rounding else float
    return pairwise_distances(
        kernel, points, points, dtype=points.dtype, product_dtype=product_dtype
    )


def default_bandwidth(kernel: str, distances: np.ndarray) -> float:
    """Return the kernel's multiple of the mean distance, or 1 if all the points are equal."""
    return BANDWIDTHS[kernel] * float(distances.mean()) or 1.0


def apply_in_place(kernel: str, distances: np.ndarray, bandwidth: float) -> np.ndarray:
    """Overwrite each distance with the kernel's value there, and return the same array."""
    # Block by block, so that each pass finds its numbers in the processor's cache.
    for rows in cache_blocks(*distances.shape):
        block = distances[rows]
        block *= -1 / bandwidth
        np.maximum(block, -MAX_SCALED_DISTANCE, out=block)
        # The block holds -r.
        if kernel == "matern":
            decay = np.exp(block)
            np.subtract(1, block, out=block)
            block *= decay
        else:
            np.exp(block, out=block)
    return distances


def row_ridges(ridge: float, weights: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """Return what each row adds to the kernel matrix's diagonal: the ridge divided by its weight."""
    floor = _MIN_SINGLE_RIDGE if dtype == np.float32 else _MIN_DOUBLE_RIDGE
    return np.maximum(ridge / weights, floor)


class RidgeSolution(NamedTuple):
    """The result of :func:`solve`. The fitted outputs are ``gram @ coef + intercept``."""

    coef: np.ndarray
    intercept: np.ndarray
    # One minus the leverage of each of the ``wanted`` rows.
    slacks: np.ndarray


def _inverse_diagonal(factor: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return the ``wanted`` entries of the diagonal of (LLᵀ)⁻¹, for the Cholesky ``factor`` L.

    Each is the squared length of a column of L⁻¹. The factor may be overwritten.
    """
    if len(wanted) == 0:
        return np.empty(0)
    # Inverting all of L costs as much as solving for a third of its columns.
    if 3 * len(wanted) > len(factor):
        invert_triangle = get_lapack_funcs("trtri", [factor])
        inverse, _ = invert_triangle(factor, lower=True, overwrite_c=True)
        return np.einsum("ij,ij->j", inverse, inverse)[wanted]
    unit_vectors = np.zeros((len(factor), len(wanted)), dtype=factor.dtype, order="F")
    unit_vectors[wanted, np.arange(len(wanted))] = 1
    columns = solve_triangular(factor, unit_vectors, lower=True, check_finite=False)
    return np.einsum("ij,ij->j", columns, columns)


def solve(
    gram: np.ndarray, targets: np.ndarray, ridges: np.ndarray, wanted: np.ndarray
) -> RidgeSolution:
    """Fit all columns of ``targets`` with one Cholesky factorisation, and an unpenalised intercept.

    Let A be the inverse of the kernel matrix ``gram`` plus ``diag(ridges)``, a be the sums of its
    rows, and Â = A - aaᵀ / sum(a). For targets T, the coefficients are ÂT and the intercepts are
    aᵀT / sum(a). The slack of row n is ``ridges[n]`` Â[n, n], and is found for the ``wanted`` rows.

    These come from eliminating the intercept b from ``(gram + diag(ridges)) c + b = T`` and
    ``sum(c) = 0``, where c is the coefficients.
    """
    dtype = gram.dtype if ridges.min() >= _MIN_RIDGE_FOR_SINGLE_SOLVE else float
    system = gram.astype(dtype)
    system[np.diag_indices_from(system)] += ridges
    # The transpose is the same matrix in Fortran's order, which LAPACK factorises without a copy.
    factor = cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)

    right_sides = np.column_stack([targets, np.ones(len(targets))]).astype(dtype)
    solved = cho_solve((factor, True), right_sides, check_finite=False).astype(float)
    coef_without_intercept = solved[:, :-1]
    row_sums = solved[:, -1]

    intercept = coef_without_intercept.sum(axis=0) / row_sums.sum()
    coef = coef_without_intercept - np.outer(row_sums, intercept)
    diagonal = _inverse_diagonal(factor, wanted) - row_sums[wanted] ** 2 / row_sums.sum()
    return RidgeSolution(coef, intercept, slacks=ridges[wanted] * diagonal)
