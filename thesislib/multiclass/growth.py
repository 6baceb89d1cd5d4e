"""Growing a code, by adding a column for the two classes that are confused most.

This is the loop of Algorithm 1 in Zhang and Wu (2013), and the comments give its step numbers.
ECOC-ONE, LC-ECOC and WOLC-ECOC all use it. They differ in how they train a new column, and in how
they weight the columns and measure the *risk*, which is the loss that growth should lower.

A *round* adds one column. A pair of classes is *stubborn*, in the paper's word, if it is chosen
although the code has a column for just that pair already. A row's *word* is the vector of the
columns' outputs for it. :mod:`thesislib.multiclass` defines a code and its columns.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from thesislib.learners.base import Columns, JoinedColumns

# Under min_drop=0, a risk that rises by no more than this has stayed level, up to rounding.
_RISK_ROUNDING = 1e-12
# Confusions are compared to this many decimals, so that rounding cannot decide a tie.
_CONFUSION_DECIMALS = 10


class RoundResult(NamedTuple):
    """How good a code is."""

    # The decoding weights, of the code's shape.
    weights: np.ndarray
    risk: float
    # How much the rows of class i are mistaken for class j, at [i, j].
    confusion: np.ndarray


# Pickles of the first release know the class by this name.
Verdict = RoundResult


class Stage(NamedTuple):
    """The whole ensemble, at the start or after a round."""

    code: np.ndarray
    columns: Columns
    result: RoundResult


class Train(Protocol):
    """Trains new columns of the code, and returns them with their outputs on the rows."""

    def __call__(self, code: np.ndarray, *, is_stubborn: bool) -> tuple[Columns, np.ndarray]: ...


# Takes the whole code, its columns' outputs on the rows, and the last round's result, if any.
Evaluate: TypeAlias = Callable[[np.ndarray, np.ndarray, RoundResult | None], RoundResult]


@dataclass(frozen=True)
class Stopping:
    """When growth ends."""

    # A round succeeds if it cuts the risk by this share. At 0, a level risk succeeds too.
    min_drop: float
    # Growth ends after this many failed rounds in a row: the paper's Z.
    patience: int
    max_rounds: int
    # Growth also ends once the risk is this low.
    target_risk: float

    def is_success(self, risk: float, risk_to_beat: float) -> bool:
        if self.min_drop == 0:
            return risk <= risk_to_beat + _RISK_ROUNDING
        return risk <= risk_to_beat - self.min_drop * abs(risk_to_beat)


def _most_confused_pair(confusion: np.ndarray) -> np.ndarray:
    """Return a column of shape (n_classes, 1) that sets the two most confused classes apart."""
    n_classes = len(confusion)
    first, second = np.triu_indices(n_classes, k=1)
    pair_confusions = (confusion + confusion.T)[first, second]
    pair = pair_confusions.round(_CONFUSION_DECIMALS).argmax()
    column = np.zeros((n_classes, 1), dtype=np.int8)
    column[first[pair]] = -1
    column[second[pair]] = 1
    return column


def grow(
    code: np.ndarray, train: Train, evaluate: Evaluate, stopping: Stopping
) -> tuple[list[Stage], int]:
    """Grow ``code``. Return every stage from the start, and the position of the last success."""
    # Initialisation, and step 2 for the starting code.
    columns, words = train(code, is_stubborn=False)
    result = evaluate(code, words, None)
    parts = [columns]
    stages = [Stage(code, columns, result)]
    last_success = 0

    for round_number in range(1, stopping.max_rounds + 1):
        # Step 10: stop once the risk has ceased to fall.
        risk_to_beat = stages[last_success].result.risk
        n_failures = round_number - 1 - last_success
        if n_failures >= stopping.patience or risk_to_beat <= stopping.target_risk:
            break

        # Step 3: choose the pair.
        column = _most_confused_pair(result.confusion)

        # Steps 4 to 8: train its classifier, in a way that may depend on whether it is stubborn.
        is_same_pair = (np.abs(code) == np.abs(column)).all(axis=0)
        new_part, new_words = train(column, is_stubborn=bool(is_same_pair.any()))

        # Step 9: add it to the ensemble. The list is new, since each stage keeps its own.
        code = np.hstack([code, column])
        words = np.hstack([words, new_words])
        parts = [*parts, new_part]

        # Step 2: weight the columns anew, which gives the risk and the next confusions.
        result = evaluate(code, words, result)
        stages.append(Stage(code, JoinedColumns(parts), result))
        if stopping.is_success(result.risk, risk_to_beat):
            last_success = round_number
    return stages, last_success
