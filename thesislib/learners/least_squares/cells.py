"""Dividing many points into cells, so that a kernel fit takes time linear in their number.

A *point* is a row in the space where the kernel measures distance. A *cell* is the region that is
nearest to one centre, and its *members* are the training points in it. Its model is trained on those,
and on points borrowed from across its border, so that the outputs of neighbouring cells nearly agree
there. A query is answered by the model of its cell alone.
"""

from collections.abc import Iterator

import numpy as np

from thesislib._internal.arrays import batches

# A kernel fit costs the cube of its rows. No cell trains on more members than this, and a table of
# no more rows is one cell.
_MAX_ROWS_IN_CELL = 2500
# A larger table is divided into cells of about this many rows.
_MEAN_CELL_ROWS = 400
# Each cell also trains on this many rows of other cells ...
_BORROWED_ROWS = 550
# ... which are taken from this many of the nearest cells.
_NEIGHBOURING_CELLS = 24
# The steps of k-means that follow the first division, into parts of equal size.
_K_MEANS_STEPS = 2
# The direction of greatest variance is estimated from at most this many rows ...
_MAX_SAMPLE_ROWS = 500
# ... by this many steps of the power method.
_POWER_STEPS = 5


def _centre_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Squared distances, less the point's squared length, which is the same for every centre."""
    distances = points @ (-2 * centres.T)
    distances += np.square(centres).sum(axis=1)
    return distances


def nearest_centre(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the number of each point's cell."""
    nearest = np.empty(len(points), dtype=int)
    # An eighth of the usual batch, which is 4 MiB of distances.
    for rows in batches(len(points), 8 * len(centres)):
        nearest[rows] = _centre_distances(points[rows], centres).argmin(axis=1)
    return nearest


def group_by_cell(cell_of_row: np.ndarray, n_cells: int) -> list[np.ndarray]:
    """Return the positions of each cell's rows, in rising order."""
    ends = np.cumsum(np.bincount(cell_of_row, minlength=n_cells))
    return np.split(np.argsort(cell_of_row, kind="stable"), ends[:-1])


def _even_groups(points: np.ndarray, rows: np.ndarray, n_groups: int) -> Iterator[np.ndarray]:
    """Divide ``rows`` into groups of equal size, by repeated cuts across their first principal axis."""
    if n_groups == 1:
        yield rows
        return
    step = len(rows) // _MAX_SAMPLE_ROWS + 1
    sample = points[rows[::step]].astype(float)
    sample -= sample.mean(axis=0)
    farthest = np.square(sample).sum(axis=1).argmax()
    direction = sample[farthest]
    for _ in range(_POWER_STEPS):
        # This multiplies the direction by the sample's scatter matrix, without forming that.
        direction = sample @ direction @ sample
        direction /= np.abs(direction).max() or 1.0

    projections = points[rows] @ direction.astype(points.dtype)
    ordered = rows[np.argsort(projections, kind="stable")]
    n_below = n_groups // 2
    cut = len(rows) * n_below // n_groups
    yield from _even_groups(points, ordered[:cut], n_below)
    yield from _even_groups(points, ordered[cut:], n_groups - n_below)


class Cells:
    """The cells of the training ``points``: their ``centres``, and the rows that are ``members``."""

    def __init__(self, points: np.ndarray) -> None:
        all_rows = np.arange(len(points))
        self.points = points
        self.members = [all_rows]
        self.centres = np.zeros((1, points.shape[1]))
        if len(points) <= _MAX_ROWS_IN_CELL:
            return
        n_cells = round(len(points) / _MEAN_CELL_ROWS)
        self.members = list(_even_groups(points, all_rows, n_cells))
        for _ in range(_K_MEANS_STEPS):
            centres = np.array([points[rows].mean(axis=0, dtype=float) for rows in self.members])
            cell_of_row = nearest_centre(points, centres.astype(points.dtype))
            members = group_by_cell(cell_of_row, len(centres))
            # A cell that has lost all its members is dropped.
            occupied = np.unique(cell_of_row)
            self.centres = centres[occupied]
            self.members = [members[cell] for cell in occupied]

    def __len__(self) -> int:
        return len(self.members)

    def training_rows(self, cell: int) -> np.ndarray:
        """Return the cell's members, and then the rows of other cells that are nearest its border."""
        members = self.members[cell][:_MAX_ROWS_IN_CELL]
        if len(self) == 1:
            return members
        distances = np.square(self.centres - self.centres[cell]).sum(axis=1)
        nearest = np.argsort(distances, kind="stable")[: _NEIGHBOURING_CELLS + 1]
        neighbours = nearest[nearest != cell]

        candidates = np.concatenate([self.members[other] for other in neighbours])
        detours = np.concatenate([self._detours(other, cell) for other in neighbours])
        borrowed = candidates[np.argsort(detours, kind="stable")[:_BORROWED_ROWS]]
        return np.append(members, borrowed)

    def _detours(self, home: int, cell: int) -> np.ndarray:
        """How much farther each member of ``home`` is from the centre of ``cell`` than from its own.

        The distances are squared.
        """
        points = self.points[self.members[home]]
        to_home, to_cell = _centre_distances(points, self.centres[[home, cell]]).T
        return to_cell - to_home
