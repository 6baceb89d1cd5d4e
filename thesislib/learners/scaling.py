"""Weighted z-scores that survive huge, tiny and constant features.

Each feature is divided by its *magnitude*, a typical absolute value, before it is squared, so that
no square overflows or vanishes. The magnitude is at least 1e-300, so that a feature of zeros can be
divided too. A feature's *spread* is its standard deviation over its magnitude. It is *constant* if its
deviation is within the rounding error of its mean, ``n_samples * eps * |mean|``, as in scikit-learn's
``StandardScaler``.

The solvers take a *design*: the transposed z-scores, above a row of ones for the intercept. It can
be built in two ways. :func:`compiled_z_scores` makes no temporary copy of the table, which counts
when each of many binary problems has its own rows. :func:`plain_z_scores` needs no compiling.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from thesislib._internal.jit import compiled
from thesislib._internal.typing import Matrix

_EPSILON = np.finfo(float).eps
# The rows that are transposed at a time, so that they stay in the processor's cache.
_BLOCK_ROWS = 64


class Moments(NamedTuple):
    """Mean and standard deviation of each feature. A constant feature's deviation is exactly 0."""

    mean: np.ndarray
    deviation: np.ndarray


def plain_array(X: np.ndarray) -> np.ndarray:
    """Return X as writable floats in C order. numba compiles anew for each other layout."""
    return np.require(X, dtype=float, requirements=["C", "W", "A"])


@compiled
def _transpose(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the transpose of ``X[rows]``, and below it a row of ones."""
    design = np.empty((X.shape[1] + 1, len(rows)))
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        for j in range(X.shape[1]):
            destination = design[j, start:]
            for n in range(len(block)):
                destination[n] = X[block[n], j]
    for n in range(len(rows)):
        design[-1, n] = 1.0
    return design


@compiled
def _standardize(design: np.ndarray, weights: np.ndarray) -> Moments:
    """Turn all rows but the last into z-scores, in place. A constant feature becomes zeros."""
    n_features = len(design) - 1
    means = np.zeros(n_features)
    deviations = np.zeros(n_features)
    shares = weights * (1 / weights.sum())
    for j in range(n_features):
        values = design[j]
        mean = 0.0
        magnitude = 0.0
        for n in range(len(values)):
            mean += shares[n] * values[n]
            magnitude += shares[n] * abs(values[n])

        inverse = 1 / max(magnitude, 1e-300)
        variance = 0.0
        for n in range(len(values)):
            values[n] = (values[n] - mean) * inverse
            variance += shares[n] * values[n] * values[n]

        spread = np.sqrt(variance)
        varies = spread * magnitude > len(values) * _EPSILON * abs(mean)
        means[j] = mean
        deviations[j] = spread * max(magnitude, 1e-300) if varies else 0.0
        inverse = 1 / spread if varies else 0.0
        for n in range(len(values)):
            values[n] *= inverse
    return Moments(means, deviations)


def compiled_z_scores(
    X: np.ndarray, rows: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, Moments]:
    """Return the design of ``X[rows]``, and its moments. X comes from :func:`plain_array`."""
    design = _transpose(X, rows)
    return design, _standardize(design, weights)


def plain_z_scores(X: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, Moments]:
    """Return the design of X, and its moments."""
    n_samples, n_features = X.shape
    shares = weights / weights.sum()
    mean = shares @ X
    magnitude = np.maximum(shares @ np.abs(X), 1e-300)
    centred = (X - mean) / magnitude
    spread = np.sqrt(np.einsum("i,ij,ij->j", shares, centred, centred))
    deviation = spread * magnitude
    varies = deviation > n_samples * _EPSILON * np.abs(mean)
    design = np.ones((n_features + 1, n_samples))
    design[:-1] = (centred / np.where(varies, spread, np.inf)).T
    return design, Moments(mean, deviation * varies)


def _sparse_moments(X: sparse.csr_array, weights: np.ndarray) -> Moments:
    n_samples, n_features = X.shape
    shares = weights / weights.sum()
    cells = X.tocoo(copy=True)
    cells.sum_duplicates()

    def weighted_sums(values: np.ndarray) -> np.ndarray:
        return np.bincount(cells.col, weights=shares[cells.row] * values, minlength=n_features)

    magnitude = np.full(n_features, 1e-300)
    np.maximum.at(magnitude, cells.col, np.abs(cells.data))
    mean = weighted_sums(cells.data)
    variance_of_stored = weighted_sums(((cells.data - mean[cells.col]) / magnitude[cells.col]) ** 2)

    # Rounding must not give a share of zeros to a feature that has none.
    has_zeros = np.bincount(cells.col, minlength=n_features) < n_samples
    share_of_zeros = has_zeros * np.maximum(1 - weighted_sums(np.ones(cells.nnz)), 0)
    deviation = np.sqrt(variance_of_stored + share_of_zeros * (mean / magnitude) ** 2) * magnitude
    deviation[deviation <= n_samples * _EPSILON * np.abs(mean)] = 0
    return Moments(mean, deviation)


def moments(X: Matrix, weights: np.ndarray) -> Moments:
    """Return the moments that ``StandardScaler`` would learn from a dense or sparse table."""
    if sparse.issparse(X):
        return _sparse_moments(X, weights)
    _, dense_moments = compiled_z_scores(plain_array(X), np.arange(len(X)), weights)
    return dense_moments
