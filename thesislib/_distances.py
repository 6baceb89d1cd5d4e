"""Euclidean distances between dense or sparse rows."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import euclidean_distances


def safe_unit(X: Any) -> float:
    """A divisor that keeps the squares of huge features finite. A power of two changes no digit."""
    return float(2.0 ** (np.frexp(abs(X).max())[1] - 1))


def euclidean(left: Any, right: Any) -> np.ndarray:
    if sparse.issparse(left) or sparse.issparse(right):
        return euclidean_distances(left, right)
    # Differences, not matrix products: equal rows are then exactly 0 apart.
    return cdist(left, right)
