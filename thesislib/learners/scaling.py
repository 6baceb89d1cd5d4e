"""Weighted z-scores that survive huge, tiny and constant features."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from thesislib._compiled import kernel

_EPSILON = np.finfo(float).eps


class Moments(NamedTuple):
    """Mean and standard deviation of each feature. A constant feature's deviation is exactly 0."""

    mean: np.ndarray
    deviation: np.ndarray


@kernel
def _dense_moments(X: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    n_rows, n_features = X.shape
    mean, variance = np.zeros(n_features), np.zeros(n_features)
    unit = np.full(n_features, 1e-300)
    for n in range(n_rows):
        for j in range(n_features):
            mean[j] += shares[n] * X[n, j]
            unit[j] = max(unit[j], abs(X[n, j]))
    inverse = 1 / unit
    for n in range(n_rows):
        for j in range(n_features):
            gap = (X[n, j] - mean[j]) * inverse[j]
            variance[j] += shares[n] * gap * gap
    for j in range(n_features):
        variance[j] = np.sqrt(variance[j]) * unit[j]
    return mean, variance


def _sparse_moments(X: Any, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    X = X.tocoo(copy=True)
    X.sum_duplicates()

    def by_feature(values: np.ndarray) -> np.ndarray:
        return np.bincount(X.col, shares[X.row] * values, X.shape[1])

    unit = np.full(X.shape[1], 1e-300)
    np.maximum.at(unit, X.col, np.abs(X.data))
    mean = by_feature(X.data)
    has_zeros = np.bincount(X.col, minlength=X.shape[1]) < X.shape[0]
    zero_share = has_zeros * np.maximum(1 - by_feature(np.ones(X.nnz)), 0)
    variance = by_feature(((X.data - mean[X.col]) / unit[X.col]) ** 2)
    return mean, np.sqrt(variance + zero_share * (mean / unit) ** 2) * unit


def moments(X: Any, weights: np.ndarray) -> Moments:
    """Return the moments that ``StandardScaler`` would learn, with its test for a constant."""
    shares = weights / weights.sum()
    if sparse.issparse(X):
        mean, deviation = _sparse_moments(X, shares)
    else:
        mean, deviation = _dense_moments(np.require(X, float, ["C", "W"]), shares)
    deviation[deviation <= len(weights) * _EPSILON * np.abs(mean)] = 0
    return Moments(mean, deviation)


@kernel
def design_matrix(
    X: np.ndarray, features: np.ndarray, mean: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """Return ``(X[:, features] - mean) / scale``, followed by a column of ones."""
    design = np.ones((len(X), len(features) + 1))
    for n in range(len(X)):
        for j, feature in enumerate(features):
            design[n, j] = (X[n, feature] - mean[j]) / scale[j]
    return design
