"""How a number is printed, how far a re-run may move it, and quoting it in prose."""

from typing import Any, NamedTuple

import pandas as pd
from IPython.display import display

GLUE_PREFIX = "application/papermill.record/"


class Unit(NamedTuple):
    """``tolerance`` covers the last printed digit, and a prediction flipped by another machine.

    ``notable`` is the gap to a published value from which a table shades the cell.
    """

    decimals: int
    tolerance: float
    notable: float = float("inf")

    def format(self, number: Any) -> str:
        if isinstance(number, str):
            return number
        if pd.isna(number):
            return "n/a"
        text = f"{round(float(number), self.decimals) + 0.0:,.{self.decimals}f}"
        return text.replace("-", "−")

    def difference(self, first: float, second: float) -> float:
        """What a reader gets by subtracting the two as they are printed."""
        first, second = (round(float(number), self.decimals) for number in (first, second))
        return round(first - second, self.decimals)

    def leeway(self, number: Any) -> float:
        """The tolerance of a number that a sentence leans on: it must keep its sign and its size.

        That is a quarter of it, or else its last digit if that is at most half of it.
        """
        if isinstance(number, str) or pd.isna(number):
            return 0
        size, digit = abs(round(float(number), self.decimals)), 10.0**-self.decimals
        return min(self.tolerance, round(max(size / 4, digit * (size > 1.5 * digit)), 9))

    def tolerance_in_table(self, number: Any) -> float:
        """A count must keep its size, like a number in a sentence."""
        return self.tolerance if self.decimals else self.leeway(number)


EXACT = Unit(0, 0, notable=1)
PERCENT = Unit(1, 0.3, notable=2)
RATE = Unit(2, 0.02, notable=0.05)
P_VALUE = Unit(3, 0.03)
# One flipped prediction can break a tie, and so move a rank or a tally of wins.
RANK = Unit(2, 0.3, notable=1)
COUNT = Unit(0, 2)


def percent_of(n_samples: int) -> Unit:
    """The unit of an accuracy measured on so many distinct rows."""
    return PERCENT._replace(tolerance=max(PERCENT.tolerance, round(100 / n_samples + 0.15, 1)))


def glue(name: str, mime: str, content: str, **metadata: Any) -> None:
    """Keep an output for MyST-NB to paste elsewhere on the page, or on another."""
    scrapbook = {"name": name, "mime_prefix": GLUE_PREFIX}
    display({GLUE_PREFIX + mime: content}, raw=True, metadata={"scrapbook": scrapbook, **metadata})


def quote(unit: Unit, **numbers: Any) -> None:
    """Make each number, or piece of text, available to the prose as ``{glue:text}`name```."""
    for name, number in numbers.items():
        # MyST-NB evaluates the text, and would make a tuple of 1,383 if it had no quotes.
        glue(name, "text/plain", repr(unit.format(number)), tolerance=unit.leeway(number))
