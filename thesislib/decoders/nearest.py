"""Finding the stored code words that are nearest to each query, by brute force.

A *code word*, or *word*, is a row of numbers here. The *stored* ones are those that are searched.

scikit-learn's ``NearestNeighbors`` is hardly faster on large tables, and its overhead nearly
doubles the time of a small prediction.
"""

import math

import numpy as np

from thesislib._internal.arrays import batches, cache_blocks

# The squared length of a padding row: never the nearest, but finite in single precision.
_FAR = 1e30


def nearest_words(
    queries: np.ndarray, stored: np.ndarray, n_neighbors: int, dtype: type = float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each query's nearest rows of ``stored``, nearest first, and their Euclidean distances.

    The rows are chosen by matrix products in ``dtype``. Those are rough near zero, so the distances
    are then computed from differences. ``n_neighbors`` must not exceed the number of stored rows.
    """
    neighbors = _unsorted_neighbors(queries, stored, n_neighbors, dtype)
    distances = np.empty(neighbors.shape)
    for rows in cache_blocks(len(queries), n_neighbors * stored.shape[1]):
        differences = stored[neighbors[rows]] - queries[rows, None]
        distances[rows] = np.sqrt(np.einsum("ijk,ijk->ij", differences, differences))
    order = np.argsort(distances, kind="stable")
    neighbors = np.take_along_axis(neighbors, order, axis=1)
    return neighbors, np.take_along_axis(distances, order, axis=1)


def _smallest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the positions of the ``count`` smallest values in each row, in any order."""
    return np.argpartition(values, count - 1)[:, :count]


def _unsorted_neighbors(
    queries: np.ndarray, stored: np.ndarray, n_neighbors: int, dtype: type
) -> np.ndarray:
    """Return the positions of each query's k nearest stored rows, in any order.

    The stored rows are dealt into groups. The k nearest must lie in the k groups with the least minimum
    distance, so only those groups' members are *candidates*. Taking minima is far quicker than
    selecting among all rows.
    """
    if dtype is not float:
        # Far from the origin, single precision would lose the differences.
        centre = stored.mean(axis=0)
        stored = stored - centre
        queries = queries - centre
    n_stored, n_columns = stored.shape
    # This size makes the groups about as many as the candidates, which is the least work in all.
    group_size = int(np.sqrt(n_stored / n_neighbors))
    n_groups = math.ceil(n_stored / group_size)

    # A stored word s becomes (s, |s|²), and a query q becomes (-2q, 1). Their product is the
    # squared distance less |q|², which is the same for every s. Padding fills up the groups.
    table: np.ndarray = np.empty((group_size * n_groups, n_columns + 1), dtype)
    words = table[:n_stored, :-1]
    words[:] = stored
    table[:n_stored, -1] = np.einsum("ij,ij->i", words, words)
    table[n_stored:, :-1] = 0
    table[n_stored:, -1] = _FAR
    extended: np.ndarray = np.column_stack([-2 * queries, np.ones(len(queries))]).astype(dtype)

    neighbors = np.empty((len(queries), n_neighbors), dtype=np.intp)
    # A batch of products takes the same memory in either precision.
    cells_per_row = len(table) * table.itemsize // np.float32().itemsize
    for rows in batches(len(queries), cells_per_row):
        products = extended[rows] @ table.T
        # Row i of the table is in group i % n_groups.
        minima = products.reshape(-1, group_size, n_groups).min(axis=1)
        groups = _smallest(minima, n_neighbors)
        members = groups[:, :, None] + n_groups * np.arange(group_size)
        candidates = members.reshape(len(products), -1)
        best = _smallest(np.take_along_axis(products, candidates, axis=1), n_neighbors)
        neighbors[rows] = np.take_along_axis(candidates, best, axis=1)
    return neighbors
