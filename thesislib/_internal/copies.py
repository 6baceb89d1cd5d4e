"""Hashing rows, and telling copies of a row from rows that are equal by chance.

A row's *key* is a 64-bit hash of its contents. A table is *coarse* if most new rows would equal an
old one, as in a table of three yes-or-no columns. Its equal rows are separate observations. In any
other table they are *copies*, which must not be split between training and test rows: a copy tells
a model nothing about new rows.
"""

import math

import numpy as np
import pandas as pd
from scipy import sparse

from thesislib._internal.arrays import batches, take_rows
from thesislib._internal.typing import Matrix, Table

# How coarse the columns are is measured on about this many cells ...
_MAX_SAMPLE_CELLS = 2**16
# ... but no fewer rows than this.
_MIN_SAMPLE_ROWS = 200
# A table is coarse if a new row would equal one of its rows with at least this probability.
_COARSE_PROBABILITY = 0.5
# Text with more values than this is no plain category. It may be documents, or names of towns.
_MAX_CATEGORIES = 32
# Hashing a cell takes the room of about this many numbers.
_NUMBERS_PER_HASH = 4


def _hash(bits: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(bits.ravel()).reshape(bits.shape)


def _cell_keys(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Hash each value together with the number of its column.

    A zero gets the hash 0, so that sparse and dense rows have the same key.
    """
    values = np.asarray(values, dtype=float)
    # NaN has many bit patterns, and all must hash alike.
    bits = np.where(np.isnan(values), np.nan, values).view(np.uint64)
    column_keys = _hash(columns.astype(np.uint64) + np.uint64(1))
    return _hash(bits ^ column_keys) * (values != 0)


def _as_numbers(X: Table) -> Matrix:
    """Return any table as floats, in which a hash stands for each cell that is no number."""
    if sparse.issparse(X) or (type(X) is np.ndarray and X.dtype == float and X.ndim == 2):
        return X
    if not hasattr(X, "iloc"):
        # As an array of text, every document would take the room of the longest.
        is_documents = isinstance(X, list | tuple) and isinstance(X[0], str)
        X = np.asarray(X, dtype=object if is_documents else None).reshape(len(X), -1)
    frame = pd.DataFrame(X)
    numbers = np.empty(frame.shape)
    for position, (_, column) in enumerate(frame.items()):
        if pd.api.types.is_numeric_dtype(column):
            numbers[:, position] = column.to_numpy(float, na_value=np.nan)
        else:
            texts = np.array([str(cell) for cell in column.tolist()], dtype=object)
            numbers[:, position] = pd.util.hash_array(texts)
    return numbers


def row_keys(X: Table) -> np.ndarray:
    """Return each row's key: the sum of its cells' hashes."""
    numbers = _as_numbers(X)
    n_samples, n_features = numbers.shape
    keys = np.zeros(n_samples, dtype=np.uint64)
    if isinstance(numbers, np.ndarray):
        for rows in batches(n_samples, _NUMBERS_PER_HASH * n_features):
            keys[rows] = _cell_keys(numbers[rows], np.arange(n_features)).sum(axis=1)
    else:
        cells = numbers.tocoo(copy=True)
        cells.sum_duplicates()
        np.add.at(keys, cells.row, _cell_keys(cells.data, cells.col))
    return keys


def row_draws(X: Table, seed: int, n_draws: int) -> np.ndarray:
    """Return uniform numbers in (0, 1), of shape (n_draws, n_samples).

    They depend on each row's contents and the seed alone, and so not on the other rows.
    """
    salts = np.random.SeedSequence(seed).generate_state(n_draws, np.uint64)
    bits = _hash(_hash(row_keys(X)) ^ salts[:, None])
    # A float holds the top 52 of the 64 bits exactly. Adding a half keeps the result off 0 and 1.
    return ((bits >> np.uint64(12)) + 0.5) / 2.0**52


def _has_many_names(column: pd.Series) -> bool:
    """Whether the column has too many values for a category, and most of them are no numbers."""
    values = pd.Series(column.astype(str).unique())
    if len(values) <= _MAX_CATEGORIES:
        return False
    share_of_words = pd.to_numeric(values, errors="coerce").isna().mean()
    return share_of_words > 0.5


def _without_names(X: Table) -> Table:
    """Drop the columns of text with many values, such as the name of a town.

    The other columns may all follow from the town. Counted as independent of them, it would make a
    coarse table look fine-grained.
    """
    if sparse.issparse(X) or np.ndim(X) != 2:
        return X
    frame = pd.DataFrame(X)
    is_kept = [
        dtype.kind != "O" or not _has_many_names(frame.iloc[:, position])
        for position, dtype in enumerate(frame.dtypes)
    ]
    return X if all(is_kept) else frame.loc[:, is_kept]


def _log_probability_of_equal_rows(X: Table, n_samples: int) -> float:
    """The log of the probability that two rows are equal, if the columns were independent."""
    # For a sparse matrix, the size counts only the entries that are explicitly held.
    n_cells = X.size
    step = max(min(n_cells // _MAX_SAMPLE_CELLS, n_samples // _MIN_SAMPLE_ROWS), 1)
    sample = _without_names(take_rows(X, np.arange(0, n_samples, step)))
    cells = sparse.coo_array(_as_numbers(sample))
    n_rows, n_columns = cells.shape

    # The share of the rows that has each value, and the column that the value is in.
    keys = _cell_keys(cells.data, cells.col)
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    shares = counts / n_rows
    columns = cells.col[first]

    share_of_zeros = 1 - np.bincount(columns, weights=shares, minlength=n_columns)
    equal_and_not_zero = np.bincount(columns, weights=shares**2, minlength=n_columns)
    # Two rows agree in a column with the probability sum(share**2), taken over its values.
    return float(np.log(share_of_zeros**2 + equal_and_not_zero).sum())


def is_coarse(X: Table, keys: np.ndarray) -> bool:
    """Whether most new rows would equal one of these rows, which have these ``keys``."""
    n_distinct = len(pd.unique(keys))
    is_documents = len(getattr(X, "shape", ())) < 2
    if is_documents:
        return n_distinct <= _MAX_CATEGORIES
    # A new row has one chance of being equal for each distinct row.
    log_probability = math.log(n_distinct) + _log_probability_of_equal_rows(X, len(keys))
    return log_probability >= math.log(_COARSE_PROBABILITY)


def repeats_are_copies(X: Table, keys: np.ndarray) -> bool:
    """Whether X has equal rows, although it is not coarse."""
    n_distinct = len(pd.unique(keys))
    return 1 < n_distinct < len(keys) and not is_coarse(X, keys)


def copy_groups(X: Table, keys: np.ndarray | None = None) -> np.ndarray:
    """Number the rows from 0 in order of appearance, with one number for all copies of a row."""
    if keys is None:
        keys = row_keys(X)
    if not repeats_are_copies(X, keys):
        return np.arange(len(keys))
    groups, _ = pd.factorize(keys)
    return groups
