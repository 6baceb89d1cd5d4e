"""How a number is printed, and how far it may move when a chapter is run again.

A re-run is checked against the *stored* pages, the notebooks in ``chapters/`` with their outputs.
The text must be equal, and each number must be within the tolerance of its *unit*. Do not widen a
tolerance to make that check pass.
"""

import math
from typing import NamedTuple

import pandas as pd

# A number in a sentence may move by this share of itself.
_MAX_RELATIVE_CHANGE = 0.25
# The percentage points that an accuracy's tolerance allows for rounding, beyond one flipped prediction.
_ROUNDING_ALLOWANCE = 0.15


class Unit(NamedTuple):
    """A kind of number, such as an accuracy or a rank.

    Attributes
    ----------
    decimals : int
        The digits that are printed after the point.
    tolerance : float
        How far a re-run may move the number. It covers the last printed digit, and one prediction
        that another processor flips.
    notable : float
        A table shades a cell that differs from the published value by this much or more.

    Examples
    --------
    >>> from thesisbook import Unit
    >>> Unit(decimals=1, tolerance=0.3).format(-1234.56)
    '−1,234.6'
    """

    decimals: int
    tolerance: float
    notable: float = math.inf

    def _rounded(self, number: float) -> float:
        # Adding zero turns -0.0 into 0.0.
        return round(float(number), self.decimals) + 0.0

    def format(self, number: float | str) -> str:
        """Print a number with a true minus sign. Text stays as it is."""
        if isinstance(number, str):
            return number
        if pd.isna(number):
            return "n/a"
        return f"{self._rounded(number):,.{self.decimals}f}".replace("-", "−")

    def difference(self, first: float, second: float) -> float:
        """Return ``first - second`` as a reader gets it from the two printed, rounded numbers."""
        return self._rounded(self._rounded(first) - self._rounded(second))

    def leeway(self, number: float | str) -> float:
        """The tolerance of a number in a sentence, which must keep its sign and its rough size.

        It may move by a quarter of itself, or by its last digit if that is at most half of it,
        and never by more than the unit's tolerance.
        """
        if isinstance(number, str) or pd.isna(number):
            return 0
        size = abs(self._rounded(number))
        last_digit = 10.0**-self.decimals
        allowed = _MAX_RELATIVE_CHANGE * size
        # A number of at least two last digits can lose one, and still keep half its size.
        if round(size / last_digit) >= 2:
            allowed = max(allowed, last_digit)
        # Rounding to nine decimals removes floating-point error.
        return min(self.tolerance, round(allowed, 9))

    def tolerance_in_table(self, number: float | str) -> float:
        """Return the tolerance of a number in a table.

        That is the unit's own, except for a count, which has no decimals. A count must keep its
        rough size, and so gets the :meth:`leeway` of a number in a sentence.
        """
        return self.tolerance if self.decimals else self.leeway(number)


# A number that no processor can change, such as the size of a data set.
EXACT = Unit(decimals=0, tolerance=0, notable=1)
# An accuracy, or a difference of two.
PERCENT = Unit(decimals=1, tolerance=0.3, notable=2)
# A share between 0 and 1.
RATE = Unit(decimals=2, tolerance=0.02, notable=0.05)
# The p-value of a significance test.
P_VALUE = Unit(decimals=3, tolerance=0.03)
# A mean rank. One flipped prediction can break a tie, and so move it.
RANK = Unit(decimals=2, tolerance=0.3, notable=1)
# A tally of wins, which a broken tie moves too.
COUNT = Unit(decimals=0, tolerance=2)
# An accuracy in chapters 6, 6b and 7. Their smallest test sets have 371 and 405 rows, and one
# flipped prediction can change which value of Bunching.HDA's parameter α is best.
ADAPTATION_ACCURACY = Unit(decimals=1, tolerance=0.6, notable=2)


def percent_of(n_samples: int) -> Unit:
    """The unit of an accuracy that is measured on ``n_samples`` distinct rows."""
    one_prediction = 100 / n_samples
    tolerance = round(one_prediction + _ROUNDING_ALLOWANCE, 1)
    return PERCENT._replace(tolerance=max(PERCENT.tolerance, tolerance))
