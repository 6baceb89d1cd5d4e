"""Working with the rows of dense arrays, sparse matrices and data frames."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import _safe_indexing

from thesislib._internal.typing import Matrix, Split, Table

# A batch of rows holds this many *cells*, or entries of a table. That is 32 MiB of floats.
BATCH_CELLS = 2**22
# A block that stays in the processor's cache between passes is this many times smaller: 1 MiB.
_BLOCKS_PER_BATCH = 32


def count_rows(X: Table) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def take_rows(X: Table, rows: np.ndarray | slice) -> Table:
    """Take rows by position from an array, sparse matrix, data frame or list."""
    # scikit-learn's function is slow for the commonest case.
    return X[rows] if type(X) is np.ndarray else _safe_indexing(X, rows)


def stack_rows(tables: Sequence[Table]) -> Table:
    """Join tables with the same columns. The first one's names and categorical types are kept."""
    first = tables[0]
    if any(map(sparse.issparse, tables)):
        return sparse.vstack([sparse.csr_array(table) for table in tables], format="csr")
    if isinstance(first, pd.DataFrame):
        frames = [pd.DataFrame(table).set_axis(first.columns, axis=1) for table in tables]
        # pandas drops the type of a column whose categories differ between the tables.
        categorical = dict.fromkeys(first.select_dtypes("category"), "category")
        return pd.concat(frames, ignore_index=True).astype(categorical)
    if isinstance(first, list | tuple):
        # As an array of text, every document would take the room of the longest.
        return [row for table in tables for row in table]
    return np.concatenate(tables)


def to_dense(X: Matrix) -> np.ndarray:
    return X if isinstance(X, np.ndarray) else X.toarray()


def batches(n_samples: int, cells_per_row: int) -> Iterator[slice]:
    """Yield slices of the rows, each with at most ``BATCH_CELLS`` cells, but at least one row."""
    size = max(1, BATCH_CELLS // max(1, cells_per_row))
    for start in range(0, n_samples, size):
        yield slice(start, min(start + size, n_samples))


def cache_blocks(n_samples: int, cells_per_row: int) -> Iterator[slice]:
    """Like :func:`batches`, but small enough to stay in the processor's cache."""
    return batches(n_samples, _BLOCKS_PER_BATCH * cells_per_row)


def evenly_spaced(n_samples: int, at_most: int) -> slice:
    """Return the slice that takes every k-th row, for the least k that gives ``at_most`` rows."""
    step = max(math.ceil(n_samples / at_most), 1)
    return slice(None, None, step)


def class_sums(values: Matrix, y: np.ndarray, weights: np.ndarray, n_classes: int) -> np.ndarray:
    """Add up the weighted rows of ``values`` by class. Sparse values give sparse sums."""
    # Column n has one entry: the weight of row n, in the row of its class.
    column_starts = np.arange(len(y) + 1)
    membership = sparse.csc_array((weights, y, column_starts), shape=(n_classes, len(y)))
    return membership @ values


def class_balanced_folds(
    y: np.ndarray, n_folds: int, rng: np.random.Generator | None = None
) -> Iterator[Split]:
    """Yield training and test rows, by dealing each class's rows to the folds in turn.

    scikit-learn's ``StratifiedKFold`` warns or fails when classes have fewer rows than there are
    folds. With ``rng``, the rows of each class are shuffled first.
    """
    n_samples = len(y)
    order = np.arange(n_samples) if rng is None else rng.permutation(n_samples)
    by_class = order[np.argsort(y[order], kind="stable")]
    fold_of_row = np.empty(n_samples, dtype=int)
    fold_of_row[by_class] = np.arange(n_samples) % n_folds
    for fold in range(min(n_folds, n_samples)):
        yield np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)


def safe_unit(X: Matrix) -> float:
    """Return a divisor that keeps the squares of huge features finite.

    It is a power of two near the largest magnitude, so dividing by it adds no rounding error.
    """
    _, exponent = np.frexp(abs(X).max())
    return float(2.0 ** (exponent - 1))


def euclidean(left: Matrix, right: Matrix) -> np.ndarray:
    """Return the distance from each row of ``left`` to each row of ``right``."""
    if sparse.issparse(left) or sparse.issparse(right):
        return euclidean_distances(left, right)
    # Differences, not matrix products: equal rows are then exactly 0 apart.
    return cdist(left, right)
