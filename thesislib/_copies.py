"""Telling copies of a row from rows that are equal by chance."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from thesislib._row_keys import cell_keys, cells_as_numbers, row_keys
from thesislib._unstable import take_rows

# How coarse the columns are is measured on about this many cells ...
_MAX_SAMPLE_CELLS = 2**16
# ... but no fewer rows than this.
_MIN_SAMPLE_ROWS = 200
# Columns that depend on each other make more equal rows than independent ones. We allow this factor.
_DEPENDENCE_ALLOWANCE = 20


def _log_chance_of_equal_rows(X: Any, n_samples: int) -> float:
    """The log of the probability that two rows are equal, if the columns were independent."""
    n_cells = X.nnz if sparse.issparse(X) else np.prod(getattr(X, "shape", n_samples))
    step = max(min(n_cells // _MAX_SAMPLE_CELLS, n_samples // _MIN_SAMPLE_ROWS), 1)
    sample = sparse.coo_array(cells_as_numbers(take_rows(X, np.arange(0, n_samples, step))))
    n_rows, n_columns = sample.shape
    _, first, counts = np.unique(
        cell_keys(sample.data, sample.col), return_index=True, return_counts=True
    )
    columns, shares = sample.col[first], counts / n_rows
    zero_shares = 1 - np.bincount(columns, weights=shares, minlength=n_columns)
    chances = zero_shares**2 + np.bincount(columns, weights=shares**2, minlength=n_columns)
    return float(np.log(chances).sum())


def repeats_are_copies(X: Any, keys: np.ndarray) -> bool:
    """Whether X has equal rows, and far more of them than its columns would give by chance.

    A copy tells a model nothing about new rows. In a coarse table, such as one of three yes-or-no
    columns, new rows repeat the old ones too, so equal rows are separate observations.
    """
    _, sizes = np.unique(keys, return_counts=True)
    n_equal_pairs = np.sum(sizes * (sizes - 1) / 2)
    if n_equal_pairs == 0:
        return False
    observed = n_equal_pairs / math.comb(len(keys), 2)
    return math.log(observed / _DEPENDENCE_ALLOWANCE) > _log_chance_of_equal_rows(X, len(keys))


def copy_groups(X: Any, keys: np.ndarray | None = None) -> np.ndarray:
    """Number the rows from 0 in order of appearance, with one number for all copies of a row."""
    keys = row_keys(X) if keys is None else keys
    if repeats_are_copies(X, keys):
        return pd.factorize(keys)[0]
    return np.arange(len(keys))
