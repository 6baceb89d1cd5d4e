"""The loop that ECOC-ONE, LC-ECOC and WOLC-ECOC share: add a column for the most confused pair."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from thesislib.learners.base import Columns, JoinedColumns


class RoundResult(NamedTuple):
    """A code's decoding weights, its risk, and how much each class is mistaken for each other."""

    weights: np.ndarray
    risk: float
    confusion: np.ndarray


Verdict = RoundResult  # the name in pickles of the first release


class Stage(NamedTuple):
    code: np.ndarray
    columns: Columns
    result: RoundResult


@dataclass(frozen=True)
class Stopping:
    """A round succeeds if it cuts the risk by the share ``min_drop``; 0 lets a level risk pass."""

    min_drop: float
    patience: int
    max_rounds: int
    enough: float

    def succeeded(self, risk: float, before: float) -> bool:
        return risk <= before - self.min_drop * abs(before) + 1e-12 * (self.min_drop == 0)


def _pair_column(confusion: np.ndarray) -> np.ndarray:
    first, second = np.triu_indices(len(confusion), 1)
    pair = (confusion + confusion.T)[first, second].round(10).argmax()
    column = np.zeros((len(confusion), 1), dtype=np.int8)
    column[[first[pair], second[pair]], 0] = -1, 1
    return column


def grow(
    code: np.ndarray,
    train: Callable[[np.ndarray, bool], tuple[Columns, np.ndarray]],
    evaluate_round: Callable[[np.ndarray, np.ndarray, RoundResult | None], RoundResult],
    stopping: Stopping,
) -> tuple[list[Stage], int]:
    """Return the start and every round, and the position of the last that succeeded.

    ``train(code, stubborn)`` gives fitted columns and their words. A pair is stubborn if the code
    has its column already. ``evaluate_round(code, words, previous)`` gives the weights and risk.
    """
    columns, words = train(code, False)
    parts, stages, kept = [columns], [Stage(code, columns, evaluate_round(code, words, None))], 0
    for number in range(1, stopping.max_rounds + 1):
        if stages[kept].result.risk <= stopping.enough or number - kept > stopping.patience:
            break
        column = _pair_column(stages[-1].result.confusion)
        stubborn = (np.abs(code) == np.abs(column)).all(axis=0).any()
        columns, new_words = train(column, bool(stubborn))
        code, words, parts = (
            np.hstack([code, column]),
            np.hstack([words, new_words]),
            [*parts, columns],
        )
        stages.append(
            Stage(code, JoinedColumns(parts), evaluate_round(code, words, stages[-1].result))
        )
        if stopping.succeeded(stages[-1].result.risk, stages[kept].result.risk):
            kept = number
    return stages, kept
