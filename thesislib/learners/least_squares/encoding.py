"""The distinct rows of an encoded table."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from thesislib._copies import repeats_are_copies
from thesislib._row_keys import row_keys

# Pickles of the release 3d2f944 look for it here.
from thesislib.learners.encoding.table import TableEncoder as TableEncoder

# Even in a coarse table, so few equal rows may come from resampling.
_MAX_EQUAL_ROWS_LEFT_OUT = 4


class Rows(NamedTuple):
    """Distinct training rows. ``left_shares`` is how much of each leaves when it is left out."""

    table: Any
    y: np.ndarray
    weights: np.ndarray
    left_shares: np.ndarray

    def take(self, rows: Any) -> "Rows":
        return Rows(*(part[rows] for part in self))


def _projection(table: Any) -> np.ndarray:
    """A number per row, whose order depends on neither the rows' order nor the features' units."""
    direction = np.random.default_rng(0).normal(size=table.shape[1])
    if sparse.issparse(table):
        low, high = (np.ravel(end(axis=0).toarray()) for end in (table.min, table.max))
    else:
        low, high = table.min(axis=0), table.max(axis=0)
    half_range = high / 2 - low / 2
    return table @ (direction / np.where(half_range > 1e-300, half_range, np.inf))


def distinct_rows(
    table: Any, y: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> tuple[Rows, np.ndarray]:
    """Merge equal rows and shuffle them. Also returns where each given row went.

    For tuning, the copies of a row are left out together, or they would flatter a model that
    memorises. Of the equal rows of a coarse table, only a few are. What leaves together typically
    weighs 1.
    """
    keys = row_keys(table)
    are_copies = repeats_are_copies(table, keys)
    keys += pd.util.hash_array(y.astype(np.int64) + 1)
    _, first, which, repeats = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.lexsort((y[first], _projection(table)[first]))[rng.permutation(len(first))]
    totals = np.bincount(which, weights)[order]
    shares = (
        np.ones(len(order))
        if are_copies
        else np.minimum(_MAX_EQUAL_ROWS_LEFT_OUT / repeats[order], 1)
    )
    relative = np.clip(totals / np.median(totals * shares), 1e-9, 1e9)
    return Rows(table[first[order]], y[first[order]], relative, shares), np.argsort(order)[which]
