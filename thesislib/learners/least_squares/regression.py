"""Kernel least squares for every column of a code, cell by cell, with leave-one-out outputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.utils.parallel import delayed
from tqdm import tqdm

from thesislib._batches import batches
from thesislib._parallel import parallel
from thesislib._progress import quiet_at_first
from thesislib._threads import one_thread
from thesislib.learners.base import shared_row_sets, trainable_part
from thesislib.learners.least_squares import kernels
from thesislib.learners.least_squares.cells import Cells, members, nearest_centre
from thesislib.learners.least_squares.encoding import Rows

RIDGES = (0.002, 0.03, 0.3, 3.0)
_TRIAL_CELLS, _FEWEST_CELLS_FOR_JOBS = 2, 40
# A table of one cell with more rows than this has its ridge chosen on a sample ...
_MAX_TRIAL_ROWS = 1200
# ... of about the size that a larger table's cells have.
_SAMPLED_TRIAL_ROWS = 1000


class Expansion(NamedTuple):
    """One cell's outputs: ``intercept``, plus a sum of kernels in the ``columns`` that vary there."""

    rows: np.ndarray
    bandwidth: float
    columns: np.ndarray
    coef: np.ndarray
    intercept: np.ndarray


class _Solved(NamedTuple):
    """With the residuals and slacks of the ``wanted`` rows, in the expansion's columns."""

    expansion: Expansion
    wanted: np.ndarray
    residuals: np.ndarray
    slacks: np.ndarray

    def left_out(self, signs: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Each wanted row's outputs, had that share of its weight not been there."""
        columns, shares = self.expansion.columns, shares[:, None]
        outputs = np.tile(self.expansion.intercept, (len(signs), 1))
        kept = np.maximum(1 - shares + shares * self.slacks, 1e-15)
        outputs[:, columns] = signs[:, columns] - self.residuals / kept
        return outputs

    def error(self, signs: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> float:
        """The leave-one-out squared error. An output beyond its target is no mistake."""
        shortfall = np.maximum(np.abs(signs) - signs * self.left_out(signs, shares), 0)
        return weights @ np.square(shortfall).sum(axis=1)


@dataclass
class KernelRegression:
    """The fitted outputs, which aim at -1 and +1."""

    kernel: str
    points: np.ndarray
    centres: np.ndarray
    expansions: list[Expansion]

    def _in_cell(self, points: np.ndarray, expansion: Expansion) -> np.ndarray:
        outputs, stored = (
            np.tile(expansion.intercept, (len(points), 1)),
            self.points[expansion.rows],
        )
        for part in batches(len(points), 16 * len(stored)) if len(stored) else ():
            apart = kernels.distances(self.kernel, points[part], stored)
            near = kernels.similarities(self.kernel, apart, expansion.bandwidth)
            outputs[part, expansion.columns] += near @ expansion.coef
        return outputs

    def outputs(self, points: np.ndarray) -> np.ndarray:
        result = np.empty((len(points), len(self.expansions[0].intercept)))
        homes = members(nearest_centre(points, self.centres), len(self.centres))
        for rows, expansion in zip(homes, self.expansions, strict=True):
            if len(rows):
                result[rows] = self._in_cell(points[rows], expansion)
        return result


def _solve_cell(
    kernel: str,
    bandwidth: float | None,
    cell: Rows,
    numbers: np.ndarray,
    code: np.ndarray,
    ridges: Sequence[float],
    wanted: np.ndarray,
    is_only_cell: bool,
) -> list[_Solved]:
    """Solve at each ridge. ``numbers`` are the cell's rows in the whole table, like ``wanted``.

    A table's only cell stops at the first ridge that does worse than the one before.
    """
    points, y, weights, shares = cell
    columns, constant = trainable_part(code, y, None)
    signs, solved = code[np.ix_(y, columns)], []
    sorter = np.argsort(numbers)
    places = sorter[np.searchsorted(numbers, wanted, sorter=sorter)]
    if not len(columns):
        flat = Expansion(numbers[:0], 1.0, columns, signs[:0], np.sign(constant))
        return [_Solved(flat, wanted, signs[places], signs[places])] * len(ridges)
    with one_thread():
        precision = kernels.product_precision(min(ridges), weights, points.dtype)
        apart = kernels.distances(kernel, points, points, points.dtype, precision)
        bandwidth = bandwidth or kernels.usual_bandwidth(kernel, apart)
        gram = kernels.similarities(kernel, apart, bandwidth)
        row_sets = shared_row_sets(code[:, columns], np.arange(len(columns)), y, weights)
        groups = [(rows, np.array(group)) for rows, group in row_sets]
        for ridge in ridges:
            coef, intercept = np.zeros(signs.shape), np.sign(constant)
            slacks = np.ones((len(wanted), len(columns)))
            by_row = kernels.row_ridges(ridge, weights, gram.dtype)
            for rows, group in groups:
                inside = np.isin(places, rows)
                block = gram if len(rows) == len(y) else gram[np.ix_(rows, rows)]
                own = np.searchsorted(rows, places[inside])
                fit = kernels.solve(block, signs[np.ix_(rows, group)], by_row[rows], own)
                coef[np.ix_(rows, group)], intercept[columns[group]] = fit.coef, fit.intercept
                slacks[np.ix_(inside, group)] = fit.slacks[:, None]
            residuals = by_row[places, None] * coef[places]
            if not signs.all():
                # A column that skips a row never saw it, and its target there counts as 0.
                skipped = -(gram[places] @ coef + intercept[columns])
                residuals = np.where(signs[places] == 0, skipped, residuals)
            expansion = Expansion(numbers, bandwidth, columns, coef.astype(gram.dtype), intercept)
            solved.append(_Solved(expansion, wanted, residuals, slacks))
            if is_only_cell and len(solved) > 1:
                judged = code[y[places]], weights[places], shares[places]
                if solved[-1].error(*judged) > solved[-2].error(*judged):
                    break
    return solved


class Trainer:
    """Solves each cell when it is first needed. ``rows.table`` holds the points."""

    def __init__(
        self,
        kernel: str,
        rows: Rows,
        code: np.ndarray,
        ridges: Sequence[float] = RIDGES,
        bandwidth: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel, self.rows, self.code = kernel, rows, code
        self.bandwidth, self.n_jobs = bandwidth, n_jobs
        self.cells, self.solved = Cells(rows.table), dict[int, _Solved]()
        self.ridge = ridges[0] if len(ridges) == 1 else self._choose_ridge(ridges)

    def _solve(
        self, wanted: dict[int, np.ndarray], ridges: Sequence[float]
    ) -> Iterator[list[_Solved]]:
        def task(cell: int) -> tuple:
            numbers = self.cells.training_rows(cell)
            given = self.kernel, self.bandwidth, self.rows.take(numbers), numbers, self.code, ridges
            own = np.intersect1d(wanted[cell], numbers)
            return delayed(_solve_cell)(*given, own, len(self.cells.members) == 1)

        n_jobs = self.n_jobs if len(wanted) >= _FEWEST_CELLS_FOR_JOBS else 1
        found = parallel(n_jobs, "generator")(map(task, wanted))
        return iter(
            tqdm(found, f"Kernel {self.kernel}", len(wanted), unit="cell", **quiet_at_first())
        )

    def _choose_ridge(self, ridges: Sequence[float]) -> float:
        """By the leave-one-out squared error, in a few cells that hold several classes."""
        _, y, weights, shares = self.rows
        homes = self.cells.members
        if len(homes) == 1 and len(y) > _MAX_TRIAL_ROWS:
            # The last rows are those that the metric is least likely to have seen.
            sample = self.rows.take(slice(-_SAMPLED_TRIAL_ROWS, None))
            return Trainer(self.kernel, sample, self.code, ridges, self.bandwidth).ridge
        mixture = [len(own) - np.bincount(y[own]).max() for own in homes]
        order = np.argsort(mixture, kind="stable")[::-1]
        n_trials = max(_TRIAL_CELLS, len(homes) // 50)
        trials = order[: max(np.count_nonzero(mixture) // 2, 1)]
        trials = np.unique(trials[np.linspace(0, len(trials) - 1, n_trials).astype(int)]).tolist()
        found = list(self._solve({cell: homes[cell] for cell in trials}, ridges))

        def error(solved: _Solved) -> float:
            rows = solved.wanted
            return solved.error(self.code[y[rows]], weights[rows], shares[rows])

        best = int(np.argmin(np.sum([list(map(error, cell)) for cell in found], axis=0)))
        self.solved = {cell: own[best] for cell, own in zip(trials, found, strict=True)}
        return ridges[best]

    def _ensure(self, wanted: dict[int, np.ndarray]) -> None:
        # The trial cells have the slacks of all their rows.
        missing = {
            cell: rows
            for cell, rows in wanted.items()
            if cell not in self.solved or not np.isin(rows, self.solved[cell].wanted).all()
        }
        for cell, (solved,) in zip(missing, self._solve(missing, [self.ridge]), strict=True):
            self.solved[cell] = solved

    def left_out(self, rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The outputs at those rows, each without that share of its own weight. Rows may repeat."""
        homes = np.empty(len(self.rows.y), dtype=int)
        for cell, own in enumerate(self.cells.members):
            homes[own] = cell
        asked = dict(enumerate(members(homes[rows], len(self.cells.members))))
        asked = {cell: places for cell, places in asked.items() if len(places)}
        self._ensure({cell: rows[places] for cell, places in asked.items()})
        result = np.empty((len(rows), self.code.shape[1]))
        for cell, places in asked.items():
            expansion, wanted, residuals, slacks = self.solved[cell]
            # A crowded cell trains on only some of its rows. The others are left out already.
            inside = np.isin(rows[places], wanted)
            seen, unseen = places[inside], places[~inside]
            at = np.searchsorted(wanted, rows[seen])
            part = _Solved(expansion, rows[seen], residuals[at], slacks[at])
            result[seen] = part.left_out(self.code[self.rows.y[rows[seen]]], shares[seen])
            if len(unseen):
                alone = KernelRegression(
                    self.kernel, self.rows.table, self.cells.centres[:1], [expansion]
                )
                result[unseen] = alone.outputs(self.rows.table[rows[unseen]])
        return result

    def finish(self) -> KernelRegression:
        cells = range(len(self.cells.members))
        self._ensure(dict.fromkeys(cells, np.arange(0)))
        expansions = [self.solved[cell].expansion for cell in cells]
        return KernelRegression(self.kernel, self.rows.table, self.cells.centres, expansions)
