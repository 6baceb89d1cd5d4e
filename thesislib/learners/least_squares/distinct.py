"""Merging the equal rows of an encoded table, and deciding what leaving one out means.

The kernel models are tuned by leave-one-out validation, which needs that.

Rows with the same features and class become one *distinct* row, with their summed weight. If they
are copies, leaving it out removes them all: a copy that stayed would reward a model that memorises.
But a *coarse* table has so few possible rows that equal ones are separate observations. There,
leaving a row out removes only a share of its weight.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from thesislib._internal.arrays import to_dense
from thesislib._internal.copies import repeats_are_copies, row_keys
from thesislib._internal.typing import Matrix

# Even in a coarse table, a few equal rows may be copies, as a bootstrap sample makes them. So up to
# this many are left out together.
_MAX_EQUAL_ROWS_LEFT_OUT = 4
# No weight is more than this many times above or below the typical one.
_MAX_WEIGHT_RATIO = 1e9


class DistinctRows(NamedTuple):
    """Distinct training rows, in random order. ``table`` has their features, scaled or not."""

    table: Matrix
    y: np.ndarray
    weights: np.ndarray
    # The share of each row's weight that is removed when the row is left out.
    left_out_shares: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "DistinctRows":
        return DistinctRows._make(field[rows] for field in self)


def _sort_keys(table: Matrix) -> np.ndarray:
    """A random projection, whose order depends on neither the rows' order nor the features' units."""
    direction = np.random.default_rng(0).normal(size=table.shape[1])
    low = to_dense(table.min(axis=0)).ravel()
    high = to_dense(table.max(axis=0)).ravel()
    # Halving comes first, so that the difference cannot overflow.
    half_range = high / 2 - low / 2
    # A constant feature gets no weight. A narrower range than this would overflow the division.
    scales = np.where(half_range > 1e-300, half_range, np.inf)
    return table @ (direction / scales)


def distinct_rows(
    table: Matrix, y: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> tuple[DistinctRows, np.ndarray]:
    """Return the distinct rows, and the position among them of each given row.

    Their weights are rescaled, so that leaving out a typical row removes a weight of 1.
    """
    keys = row_keys(table)
    are_copies = repeats_are_copies(table, keys)
    # Rows are compared by these 64-bit hashes alone. The class joins in, plus 1 since 0 hashes to 0.
    keys += pd.util.hash_array(y.astype(np.int64) + 1)
    _, first, group_of_row, n_repeats = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )

    # Sorting before the shuffle makes the result the same for any order of the given rows.
    order = np.lexsort((y[first], _sort_keys(table)[first]))
    order = order[rng.permutation(len(order))]
    kept = first[order]

    if are_copies:
        left_out_shares = np.ones(len(order))
    else:
        left_out_shares = np.minimum(_MAX_EQUAL_ROWS_LEFT_OUT / n_repeats[order], 1)
    totals = np.bincount(group_of_row, weights=weights)[order]
    typical = np.median(totals * left_out_shares)
    relative_weights = np.clip(totals / typical, 1 / _MAX_WEIGHT_RATIO, _MAX_WEIGHT_RATIO)

    positions = np.argsort(order)[group_of_row]
    return DistinctRows(table[kept], y[kept], relative_weights, left_out_shares), positions
