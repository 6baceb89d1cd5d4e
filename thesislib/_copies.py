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
# A table is coarse if a new row would equal one of its rows with at least this probability.
_COARSE_PROBABILITY = 0.5
# Text with more values than this is no plain category. It may be documents, or a key such as a town.
_MANY_VALUES = 32


def _without_keys(X: Any) -> Any:
    """Beside the columns that it fixes, a key would make a coarse table look fine."""
    if sparse.issparse(X) or np.ndim(X) != 2:
        return X
    frame = pd.DataFrame(X)
    is_key = [
        dtype.kind == "O" and _is_key(frame.iloc[:, position])
        for position, dtype in enumerate(frame.dtypes)
    ]
    return frame.loc[:, np.logical_not(is_key)] if any(is_key) else X


def _is_key(column: pd.Series) -> bool:
    values = pd.Series(column.astype(str).unique())
    return len(values) > _MANY_VALUES and pd.to_numeric(values, errors="coerce").isna().mean() > 0.5


def _log_chance_of_equal_rows(X: Any, n_samples: int) -> float:
    """The log of the probability that two rows are equal, if the columns were independent."""
    n_cells = X.nnz if sparse.issparse(X) else np.prod(X.shape)
    step = max(min(n_cells // _MAX_SAMPLE_CELLS, n_samples // _MIN_SAMPLE_ROWS), 1)
    rows = take_rows(X, np.arange(0, n_samples, step))
    sample = sparse.coo_array(cells_as_numbers(_without_keys(rows)))
    n_rows, n_columns = sample.shape
    _, first, counts = np.unique(
        cell_keys(sample.data, sample.col), return_index=True, return_counts=True
    )
    columns, shares = sample.col[first], counts / n_rows
    zero_shares = 1 - np.bincount(columns, weights=shares, minlength=n_columns)
    chances = zero_shares**2 + np.bincount(columns, weights=shares**2, minlength=n_columns)
    return float(np.log(chances).sum())


def is_coarse(X: Any, keys: np.ndarray) -> bool:
    """Whether most new rows would equal an old one, as in a table of three yes-or-no columns."""
    n_distinct = len(pd.unique(keys))
    is_documents = len(getattr(X, "shape", ())) < 2
    if is_documents:
        return n_distinct <= _MANY_VALUES
    log_chance = math.log(n_distinct) + _log_chance_of_equal_rows(X, len(keys))
    return log_chance >= math.log(_COARSE_PROBABILITY)


def repeats_are_copies(X: Any, keys: np.ndarray) -> bool:
    """Whether X has equal rows, although it is not coarse.

    A copy tells a model nothing about new rows. In a coarse table, new rows repeat the old ones
    too, so equal rows are separate observations.
    """
    return 1 < len(pd.unique(keys)) < len(keys) and not is_coarse(X, keys)


def copy_groups(X: Any, keys: np.ndarray | None = None) -> np.ndarray:
    """Number the rows from 0 in order of appearance, with one number for all copies of a row."""
    keys = row_keys(X) if keys is None else keys
    if repeats_are_copies(X, keys):
        return pd.factorize(keys)[0]
    return np.arange(len(keys))
