"""Weighted quantiles of every column at once. A weight of 2 counts as the row given twice.

The quantile q is the least value at which the running sum of the weights reaches that share of their
total. ``q`` is one number above 0, or a list of them that gives the result a row for each.

NumPy's weighted ``nanquantile`` loops over the columns, and its result can change when all the
weights are multiplied by one factor.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

# Keeps rounding from deciding where the weights reach a quantile exactly.
_ALMOST_ONE = 1 - 1e-9


def dense_quantiles(columns: np.ndarray, weights: np.ndarray, q: ArrayLike) -> np.ndarray:
    """Return the quantiles of each column of a dense table, which is given transposed.

    NaN does not count, and a column of nothing else gets 0.
    """
    order = np.argsort(columns, axis=1)
    ordered = np.take_along_axis(columns, order, axis=1)
    running_sums = np.cumsum(weights[order] * ~np.isnan(ordered), axis=1)
    totals = running_sums[:, -1]
    thresholds = np.multiply.outer(q, _ALMOST_ONE * totals)
    positions = np.argmax(running_sums >= thresholds[..., None], axis=-1)
    return np.where(totals > 0, ordered[np.arange(len(ordered)), positions], 0.0)


def magnitude_quantiles(table: sparse.csr_array, weights: np.ndarray, q: ArrayLike) -> np.ndarray:
    """Return the quantiles of each column's absolute values, leaving out zeros and NaN.

    A column with no other values gets 0.
    """
    cells = table.tocoo()
    is_counted = (np.abs(cells.data) > 0) & (weights[cells.row] > 0)
    columns = cells.col[is_counted]
    magnitudes = np.abs(cells.data[is_counted])
    cell_weights = weights[cells.row[is_counted]]

    # One running sum goes through all columns, so each threshold includes the columns before it.
    order = np.lexsort((magnitudes, columns))
    running_sums = np.cumsum(cell_weights[order])
    totals = np.bincount(columns, weights=cell_weights, minlength=table.shape[1])
    weight_before = np.cumsum(totals) - totals
    thresholds = weight_before + np.multiply.outer(q, _ALMOST_ONE * totals)

    filled = np.flatnonzero(totals)
    positions = np.searchsorted(running_sums, thresholds[..., filled])
    quantiles = np.zeros(thresholds.shape)
    quantiles[..., filled] = magnitudes[order].take(positions, mode="clip")
    return quantiles
