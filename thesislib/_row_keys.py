"""A hash of each row's contents, and random numbers that depend on it and a seed alone."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from thesislib._batches import batches


def _mix(bits: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(bits.ravel()).reshape(bits.shape)


def cell_keys(values: Any, columns: np.ndarray) -> np.ndarray:
    """A zero adds nothing to a row's key, so sparse and dense rows get the same one."""
    values = np.asarray(values, dtype=float)
    bits = np.where(np.isnan(values), np.nan, values).view(np.uint64)
    return _mix(bits ^ _mix(columns.astype(np.uint64) + np.uint64(1))) * (values != 0)


def cells_as_numbers(X: Any) -> Any:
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


def row_keys(X: Any) -> np.ndarray:
    table = cells_as_numbers(X)
    keys = np.zeros(table.shape[0], dtype=np.uint64)
    if sparse.issparse(table):
        cells = table.tocoo(copy=True)
        cells.sum_duplicates()
        np.add.at(keys, cells.row, cell_keys(cells.data, cells.col))
        return keys
    columns = np.arange(table.shape[1])
    for rows in batches(len(table), 4 * table.shape[1]):
        keys[rows] = cell_keys(table[rows], columns).sum(axis=1)
    return keys


def row_draws(X: Any, seed: int, n_draws: int) -> np.ndarray:
    """Return uniform numbers in (0, 1), of shape (n_draws, n_samples)."""
    salts = np.random.SeedSequence(seed).generate_state(n_draws, np.uint64)
    return ((_mix(_mix(row_keys(X)) ^ salts[:, None]) >> np.uint64(12)) + 0.5) / 2.0**52
