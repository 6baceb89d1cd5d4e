"""Calibrating a classifier on its own training rows, by fitting it again without some of them.

That is called *cross-fitting*. Folds are held out one at a time, until the accuracy is known well
enough.

*Copies* of a row are defined in :mod:`.copies`, and *logits* and the *factor* in :mod:`.calibration`.
"""

import math
import warnings
from collections.abc import Callable, Iterator

import numpy as np

from thesislib._internal.calibration import CONFIDENCE_TOLERANCE, HeldOut, calibration_factor
from thesislib._internal.copies import copy_groups, row_keys
from thesislib._internal.typing import Table

# The order in which the folds are held out. Rows are dealt from the worst fitted to the best, so the
# middle fold is the most typical, and comes first.
_FOLD_ORDER = (2, 1, 3, 0, 4)
# No more than about this many rows are held out at once.
_MAX_HELD_OUT_ROWS = 1000
# No further fold is fitted once the held-out accuracy has this standard error. A thousand rows reach
# it at any accuracy.
_ENOUGH_PRECISION = 0.016

# Takes training rows and test rows, and returns the test rows' logits from a fit on the former.
Refit = Callable[[np.ndarray, np.ndarray], np.ndarray]


class NoFoldFitsError(ValueError):
    """The learner refuses every fold."""


class CrossFitting:
    """The training rows, in groups of copies that are held out together.

    ``margins`` has a number for each row, which is higher the better the model of all rows fits it.
    The rows of each class are sorted by it, and dealt to the folds in turn. So every fold has easy and
    hard rows, and the folds depend on neither the order of the rows nor the units of the features.
    """

    def __init__(self, X: Table, y: np.ndarray, weights: np.ndarray, margins: np.ndarray) -> None:
        self.y = y
        self.weights = weights
        keys = row_keys(X)
        self.groups = copy_groups(X, keys)
        # The margins are rounded so that the rows' hashes break near ties, and not rounding error.
        order = np.lexsort((keys, margins.round(6), y))
        order = order[weights[order] > 0]
        # The groups, by class and then by the margin of their first row.
        _, first = np.unique(self.groups[order], return_index=True)
        self.ordered_groups = self.groups[order[np.sort(first)]]

    def _rows_of(self, groups: np.ndarray) -> np.ndarray:
        """Mark the rows that are in these groups and have a weight above 0."""
        is_chosen = np.zeros(len(self.y), dtype=bool)
        is_chosen[groups] = True
        return is_chosen[self.groups] & (self.weights > 0)

    def _merge_copies(self, is_chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One row for each group and class, and the weight of all that it stands for."""
        rows = np.flatnonzero(is_chosen)
        # One number for each combination of group and class.
        cases = self.groups[rows] * (self.y.max() + 1) + self.y[rows]
        _, first, case_of_row = np.unique(cases, return_index=True, return_inverse=True)
        return rows[first], np.bincount(case_of_row, weights=self.weights[rows])

    def sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Return an even sample of the distinct rows, and their weights with those of their copies."""
        step = math.ceil(len(self.ordered_groups) / _MAX_HELD_OUT_ROWS)
        return self._merge_copies(self._rows_of(self.ordered_groups[step // 2 :: step]))

    def _folds(self) -> Iterator[np.ndarray]:
        """Yield which rows each fold holds out."""
        # A large table is cut into more folds, of which five evenly spaced ones are used.
        n_folds = max(len(_FOLD_ORDER), len(self.ordered_groups) // _MAX_HELD_OUT_ROWS)
        for fold in _FOLD_ORDER:
            start = fold * n_folds // len(_FOLD_ORDER)
            is_held_out = self._rows_of(self.ordered_groups[start::n_folds])
            # A class that the fit would lack has too few rows to be held out.
            training_sizes = np.bincount(self.y, weights=self.weights * ~is_held_out)
            is_lacking = training_sizes[self.y] == 0
            is_held_out &= ~self._rows_of(self.groups[is_lacking & is_held_out])
            if is_held_out.any():
                yield is_held_out

    def held_out(self, refit: Refit) -> HeldOut | None:
        """Hold out one fold after another, and return the logits that their rows got.

        The result is None if no class has two distinct rows, so that nothing can be held out. A fold
        on which the learner raises a ``ValueError``, as for lack of a rare category, is skipped with
        a warning. If all are, ``NoFoldFitsError`` is raised.
        """
        parts: list[HeldOut] = []
        refusals: list[ValueError] = []
        result = None
        for is_held_out in self._folds():
            train = np.flatnonzero(~is_held_out & (self.weights > 0))
            test, test_weights = self._merge_copies(is_held_out)
            try:
                parts.append(HeldOut(refit(train, test), self.y[test], test_weights))
            except ValueError as error:
                refusals.append(error)
                continue
            result = HeldOut(
                logits=np.concatenate([part.logits for part in parts]),
                y=np.concatenate([part.y for part in parts]),
                weights=np.concatenate([part.weights for part in parts]),
            )
            if result.standard_error() <= _ENOUGH_PRECISION:
                break
        if refusals and result is None:
            raise NoFoldFitsError(
                "The probabilities cannot be calibrated, because every fit on a part of the rows "
                f"failed. Give more rows, or settings that need fewer. The cause: {refusals[0]}"
            ) from refusals[0]
        if refusals:
            warnings.warn(
                f"The probabilities are calibrated on {len(parts)} folds, since {len(refusals)} more "
                f"failed. The cause: {refusals[0]}",
                stacklevel=2,
            )
        return result

    def _single_row_share(self) -> float:
        """The share of the rows that are the only distinct one of their class."""
        rows, weights = self._merge_copies(self.weights > 0)
        is_single = np.bincount(self.y[rows])[self.y[rows]] == 1
        return float(np.average(is_single, weights=weights))

    def calibration_factor(self, refit: Refit, tolerance: float = CONFIDENCE_TOLERANCE) -> float:
        """Return the factor that calibrates the logits of ``refit``.

        It is 1 if nothing can be held out. That is no error, as the predicted classes are still of use.
        """
        try:
            held_out = self.held_out(refit)
        except NoFoldFitsError as error:
            warnings.warn(f"{error} They may be too sure.", stacklevel=2)
            return 1.0
        if held_out is None:
            return 1.0
        # The only row of a class cannot be held out. We count it as wrong, since new rows are about
        # as often of a class that the model has never seen.
        accuracy = held_out.accuracy() * (1 - self._single_row_share())
        return calibration_factor(held_out, accuracy=accuracy, tolerance=tolerance)
