"""Weighted quantiles of every column at once. A weight of 2 counts as the row given twice.

``q`` is one number, or a list of them that gives the result a row for each.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

# Keeps rounding from deciding where the weights reach a quantile exactly.
_ALMOST_ONE = 1 - 1e-9


def dense_quantiles(columns: np.ndarray, weights: np.ndarray, q: ArrayLike) -> np.ndarray:
    """``columns`` is a transposed table. NaN does not count, and a column of nothing else gets 0."""
    order = np.argsort(columns, axis=1)
    ordered = np.take_along_axis(columns, order, axis=1)
    reached = np.cumsum(weights[order] * ~np.isnan(ordered), axis=1)
    goals = np.multiply.outer(q, _ALMOST_ONE * reached[:, -1])
    positions = np.argmax(reached >= goals[..., None], axis=-1)
    return np.where(reached[:, -1] > 0, ordered[np.arange(len(ordered)), positions], 0.0)


def size_quantiles(table: sparse.csr_array, weights: np.ndarray, q: ArrayLike) -> np.ndarray:
    """The quantiles of the absolute values that are neither zero nor missing, or 0 if none is."""
    cells = table.tocoo()
    counts = (np.abs(cells.data) > 0) & (weights[cells.row] > 0)
    columns, sizes = cells.col[counts], np.abs(cells.data[counts])
    cell_weights = weights[cells.row[counts]]
    order = np.lexsort((sizes, columns))
    totals = np.bincount(columns, weights=cell_weights, minlength=table.shape[1])
    goals = np.cumsum(totals) - totals + np.multiply.outer(q, _ALMOST_ONE * totals)
    filled = np.flatnonzero(totals)
    positions = np.searchsorted(np.cumsum(cell_weights[order]), goals[..., filled])
    result = np.zeros(goals.shape)
    result[..., filled] = sizes[order].take(positions, mode="clip")
    return result
