"""Kernel least squares for every column of a code, cell by cell, with leave-one-out outputs.

A *column* is a binary problem. It gives each row a *sign*: the target -1 or +1, or 0 to skip the
row. A *cell* is a region of space with a model of its own, and a small table is one cell. A
:class:`Trainer` solves the cells, and leaves a :class:`KernelRegression` that answers queries.

The package's ``__init__.py`` defines *point*, *output* and *ridge*.

A row's *slack* is one minus its leverage. If the share s of its weight is left out, its residual is
divided by ``1 - s + s * slack``, by Sherman and Morrison's formula. So no refit is needed. But slacks
can cost as much as the fit itself, and are found only for the rows that are *wanted*.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.utils.parallel import delayed

from thesislib._internal.arrays import batches
from thesislib._internal.parallel import one_thread, parallel
from thesislib._internal.progress import progress_bar
from thesislib.learners.base import shared_row_sets, trainable_part
from thesislib.learners.least_squares import kernels
from thesislib.learners.least_squares.cells import Cells, group_by_cell, nearest_centre
from thesislib.learners.least_squares.distinct import DistinctRows

# The ridges to choose from, in the order in which they are tried.
RIDGES = (0.002, 0.03, 0.3, 3.0)
# They are tried in one cell out of this many ...
_CELLS_PER_TRIAL = 50
# ... and in no fewer cells than this.
_MIN_TRIAL_CELLS = 2
# A table of one cell with more rows than this has its ridge chosen on a sample ...
_MAX_TRIAL_ROWS = 1200
# ... of about the size that a larger table's cells have.
_SAMPLED_TRIAL_ROWS = 1000
# Fewer cells than this are solved in this process, whatever n_jobs is.
_MIN_CELLS_FOR_JOBS = 40


class Expansion(NamedTuple):
    """The model of one cell: for each column, an intercept plus a weighted sum of kernels."""

    # The cell's training rows, as positions among all the points.
    rows: np.ndarray
    bandwidth: float
    # The columns that have both signs among those rows. The others are constant in the cell.
    columns: np.ndarray
    # Of shape (len(rows), len(columns)).
    coef: np.ndarray
    # One for every column of the code.
    intercept: np.ndarray

    def outputs(self, kernel: str, points: np.ndarray, queries: np.ndarray) -> np.ndarray:
        """Return every column's outputs at the queries. ``points`` are those of the whole table."""
        outputs = np.tile(self.intercept, (len(queries), 1))
        if len(self.rows) == 0:
            return outputs
        cell_points = points[self.rows]
        # A sixteenth of the usual batch, which is 2 MiB of distances.
        for batch in batches(len(queries), 16 * len(cell_points)):
            distances = kernels.pairwise_distances(kernel, queries[batch], cell_points)
            similarities = kernels.apply_in_place(kernel, distances, self.bandwidth)
            outputs[batch, self.columns] += similarities @ self.coef
        return outputs


@dataclass
class KernelRegression:
    """The fitted model: the training points, and the centre and the expansion of each cell."""

    kernel: str
    points: np.ndarray
    centres: np.ndarray
    expansions: list[Expansion]

    def outputs(self, queries: np.ndarray) -> np.ndarray:
        """Return outputs that aim at -1 and +1, of shape (n_queries, n_columns)."""
        n_columns = len(self.expansions[0].intercept)
        outputs = np.empty((len(queries), n_columns))
        members = group_by_cell(nearest_centre(queries, self.centres), len(self.centres))
        for rows, expansion in zip(members, self.expansions, strict=True):
            if len(rows):
                outputs[rows] = expansion.outputs(self.kernel, self.points, queries[rows])
        return outputs


class _SolvedCell(NamedTuple):
    """A cell's model at one ridge, with what it takes to leave out any of the ``wanted`` rows."""

    expansion: Expansion
    # Positions among all the points, in rising order.
    wanted: np.ndarray
    # Both are of shape (len(wanted), len(expansion.columns)).
    residuals: np.ndarray
    slacks: np.ndarray

    def left_out(self, rows: np.ndarray, signs: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Return the outputs of some wanted rows, each without its ``shares`` of its own weight."""
        positions = np.searchsorted(self.wanted, rows)
        shares = shares[:, None]
        # A slack can be 0, or by rounding just below it.
        divisors = np.maximum(1 - shares + shares * self.slacks[positions], 1e-15)
        columns = self.expansion.columns
        outputs = np.tile(self.expansion.intercept, (len(rows), 1))
        outputs[:, columns] = signs[:, columns] - self.residuals[positions] / divisors
        return outputs

    def error(self, code: np.ndarray, wanted_rows: DistinctRows) -> float:
        """The leave-one-out squared error. An output beyond its target is no mistake."""
        signs = code[wanted_rows.y]
        outputs = self.left_out(self.wanted, signs, wanted_rows.left_out_shares)
        shortfalls = np.maximum(np.abs(signs) - signs * outputs, 0)
        return wanted_rows.weights @ np.square(shortfalls).sum(axis=1)


def _solve_columns(
    gram: np.ndarray,
    signs: np.ndarray,
    groups: Iterable[tuple[np.ndarray, np.ndarray]],
    ridges: np.ndarray,
    wanted: np.ndarray,
) -> kernels.RidgeSolution:
    """Fit the columns of ``signs``, with one factorisation for each group that uses the same rows.

    The slacks have a column each. A row that a column skips has the coefficient 0 and the slack 1.
    """
    n_samples, n_columns = signs.shape
    coef = np.zeros(signs.shape)
    intercept = np.empty(n_columns)
    slacks = np.ones((len(wanted), n_columns))
    for rows, columns in groups:
        is_used = np.isin(wanted, rows)
        solution = kernels.solve(
            gram if len(rows) == n_samples else gram[np.ix_(rows, rows)],
            signs[np.ix_(rows, columns)],
            ridges[rows],
            wanted=np.searchsorted(rows, wanted[is_used]),
        )
        coef[np.ix_(rows, columns)] = solution.coef
        intercept[columns] = solution.intercept
        slacks[np.ix_(is_used, columns)] = solution.slacks[:, None]
    return kernels.RidgeSolution(coef, intercept, slacks)


def _solve_cell(
    cell: DistinctRows,
    rows: np.ndarray,
    wanted: np.ndarray,
    *,
    kernel: str,
    bandwidth: float | None,
    code: np.ndarray,
    ridges: Sequence[float],
    stop_early: bool,
) -> list[_SolvedCell]:
    """Solve a cell at each ridge, or with ``stop_early``, until one does worse than the last.

    ``cell`` holds its training rows. ``rows`` are their positions in the whole table, and ``wanted``
    are some of those. It gets no more of the table than that, since it may run in another process.
    """
    columns, constant_log_odds = trainable_part(code, cell.y, None)
    signs = code[np.ix_(cell.y, columns)]
    order = np.argsort(rows)
    wanted_in_cell = order[np.searchsorted(rows, wanted, sorter=order)]
    wanted_signs = signs[wanted_in_cell]
    if len(columns) == 0:
        # Every output is constant, so no row is kept, and the residuals and slacks are empty. The
        # bandwidth of 1 is never used.
        constant = Expansion(rows[:0], 1.0, columns, signs[:0], np.sign(constant_log_odds))
        return [_SolvedCell(constant, wanted, wanted_signs, wanted_signs)] * len(ridges)

    row_sets = shared_row_sets(code[:, columns], np.arange(len(columns)), cell.y, cell.weights)
    groups = [(used, np.array(group)) for used, group in row_sets]
    solved: list[_SolvedCell] = []
    with one_thread():
        distances = kernels.training_distances(kernel, cell.table, cell.weights, min(ridges))
        bandwidth = bandwidth or kernels.default_bandwidth(kernel, distances)
        gram = kernels.apply_in_place(kernel, distances, bandwidth)
        for ridge in ridges:
            row_ridges = kernels.row_ridges(ridge, cell.weights, gram.dtype)
            coef, intercept, slacks = _solve_columns(
                gram, signs, groups, row_ridges, wanted_in_cell
            )
            # By the normal equations, a training row's residual is its ridge times its coefficient.
            residuals = row_ridges[wanted_in_cell, None] * coef[wanted_in_cell]
            if not signs.all():
                # Where a column skips a row, the target counts as 0.
                outputs = gram[wanted_in_cell] @ coef + intercept
                residuals = np.where(wanted_signs == 0, -outputs, residuals)

            all_intercepts = np.sign(constant_log_odds)
            all_intercepts[columns] = intercept
            expansion = Expansion(rows, bandwidth, columns, coef.astype(gram.dtype), all_intercepts)
            solved.append(_SolvedCell(expansion, wanted, residuals, slacks))
            if stop_early and len(solved) > 1:
                wanted_rows = cell.take(wanted_in_cell)
                if solved[-1].error(code, wanted_rows) > solved[-2].error(code, wanted_rows):
                    break
    return solved


class Trainer:
    """Chooses the ridge, and then solves each cell when it is first needed.

    Ask for :meth:`left_out` outputs before :meth:`finish`, or their cells are solved twice.

    Parameters
    ----------
    kernel : {"matern", "manhattan"}
        The kernel function.
    rows : DistinctRows
        The training rows, with their points as the ``table``.
    code : ndarray of shape (n_classes, n_columns)
        Each class's sign in each column.
    ridges : sequence of float
        The candidates, in rising order. The one that is chosen becomes ``ridge``.
    bandwidth : float, optional
        By default, each cell takes one from the mean distance between its points.
    n_jobs : int, optional
        The cells that are solved at once.
    """

    def __init__(
        self,
        kernel: str,
        rows: DistinctRows,
        code: np.ndarray,
        ridges: Sequence[float],
        *,
        bandwidth: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.rows = rows
        self.code = code
        self.bandwidth = bandwidth
        self.n_jobs = n_jobs
        self.cells = Cells(rows.table)
        self.solved: dict[int, _SolvedCell] = {}
        self.ridge = ridges[0] if len(ridges) == 1 else self._choose_ridge(ridges)

    def _solve(
        self, wanted: dict[int, np.ndarray], ridges: Sequence[float]
    ) -> Iterable[list[_SolvedCell]]:
        """Solve the cells that are the keys of ``wanted``, whose values are their wanted rows."""

        def task(cell: int) -> tuple:
            rows = self.cells.training_rows(cell)
            return delayed(_solve_cell)(
                self.rows.take(rows),
                rows,
                wanted=np.intersect1d(wanted[cell], rows),
                kernel=self.kernel,
                bandwidth=self.bandwidth,
                code=self.code,
                ridges=ridges,
                # The errors of several cells are summed, so each must try every ridge.
                stop_early=len(self.cells) == 1,
            )

        n_jobs = self.n_jobs if len(wanted) >= _MIN_CELLS_FOR_JOBS else 1
        results = parallel(n_jobs, return_as="generator")(map(task, wanted))
        return progress_bar(f"Kernel {self.kernel}", results, total=len(wanted), unit="cell")

    def _trial_cells(self) -> list[int]:
        """Choose the few cells in which the ridges are tried.

        The cells with several classes are ranked by their rows outside the commonest class. The chosen
        ones are evenly spaced over the upper half of that ranking.
        """
        n_minority = [
            len(rows) - np.bincount(self.rows.y[rows]).max() for rows in self.cells.members
        ]
        most_mixed_first = np.argsort(n_minority, kind="stable")[::-1]
        n_candidates = max(int(np.count_nonzero(n_minority)) // 2, 1)
        n_trials = max(_MIN_TRIAL_CELLS, len(self.cells) // _CELLS_PER_TRIAL)
        chosen = np.linspace(0, n_candidates - 1, n_trials).astype(int)
        return np.unique(most_mixed_first[chosen]).tolist()

    def _choose_ridge(self, ridges: Sequence[float]) -> float:
        """Return the ridge with the least leave-one-out error, and keep the cells that it solved."""
        if len(self.cells) == 1 and len(self.rows.y) > _MAX_TRIAL_ROWS:
            # The last rows are those that the metric is least likely to have seen.
            sample = self.rows.take(slice(-_SAMPLED_TRIAL_ROWS, None))
            return Trainer(self.kernel, sample, self.code, ridges, bandwidth=self.bandwidth).ridge

        wanted = {cell: self.cells.members[cell] for cell in self._trial_cells()}
        trials = dict(zip(wanted, self._solve(wanted, ridges), strict=True))
        errors = [
            [solved.error(self.code, self.rows.take(solved.wanted)) for solved in by_ridge]
            for by_ridge in trials.values()
        ]
        best = np.sum(errors, axis=0).argmin()
        self.solved = {cell: by_ridge[best] for cell, by_ridge in trials.items()}
        return ridges[best]

    def _ensure_solved(self, wanted: dict[int, np.ndarray]) -> None:
        """Solve those of these cells that are unsolved, or lack the slack of a wanted row."""
        missing = {
            cell: rows
            for cell, rows in wanted.items()
            if cell not in self.solved or not np.isin(rows, self.solved[cell].wanted).all()
        }
        for cell, (solved,) in zip(missing, self._solve(missing, [self.ridge]), strict=True):
            self.solved[cell] = solved

    def left_out(self, rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Return the outputs of training ``rows``, as if each had been left out of the fit.

        ``shares`` has the share of each row's weight that is left out. A row may be named more than
        once.
        """
        cell_of_row = np.empty(len(self.rows.y), dtype=int)
        for cell, members in enumerate(self.cells.members):
            cell_of_row[members] = cell
        groups = group_by_cell(cell_of_row[rows], len(self.cells))
        by_cell = {cell: positions for cell, positions in enumerate(groups) if len(positions)}
        self._ensure_solved({cell: rows[positions] for cell, positions in by_cell.items()})

        points = self.rows.table
        outputs = np.empty((len(rows), self.code.shape[1]))
        for cell, positions in by_cell.items():
            solved = self.solved[cell]
            # A crowded cell trains on only some of its members. The others are left out already.
            is_seen = np.isin(rows[positions], solved.wanted)
            seen = positions[is_seen]
            unseen = positions[~is_seen]
            signs = self.code[self.rows.y[rows[seen]]]
            outputs[seen] = solved.left_out(rows[seen], signs, shares[seen])
            outputs[unseen] = solved.expansion.outputs(self.kernel, points, points[rows[unseen]])
        return outputs

    def finish(self) -> KernelRegression:
        """Solve the remaining cells, and return the model."""
        cells = range(len(self.cells))
        no_rows = np.arange(0)
        self._ensure_solved(dict.fromkeys(cells, no_rows))
        expansions = [self.solved[cell].expansion for cell in cells]
        return KernelRegression(self.kernel, self.rows.table, self.cells.centres, expansions)
