"""What the training rows were like, so that a new row unlike them can be marked as *unusual*.

A row is unusual in either of two cases:

- A number lies far outside its column's training range, or is negative where none was.
- Its values are *unknown*, that is missing or new, in columns that have much of the *importance*,
  which is the report's measure of how much each feature matters.

Both limits are wider if the training rows themselves often pass them. Each row is checked by itself,
so a drift or a smaller unit that stays inside the ranges goes unnoticed.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thesislib.prediction.metrics import TIE_DECIMALS

# The limits are set so that they would mark about this share of the training rows, if new.
_FALSE_ALARM_RATE = 0.01
# A number may lie outside its column's training range by a *margin*. That is at least this many times
# the width of the range ...
_MIN_MARGIN = 0.5
# ... and at most this many times.
_MAX_MARGIN = 5.0
# A row may always lack the values of columns that have this share of the importance.
_MIN_UNKNOWN_SHARE = 0.25
# Both parameters of the beta distribution that draws made-up numbers from the middle of their range.
_BETA_SHAPE = 6


def _usual_limit(values: np.ndarray | pd.Series) -> float:
    """The limit that all but ``_FALSE_ALARM_RATE`` of the training rows keep to."""
    return float(np.quantile(values, 1 - _FALSE_ALARM_RATE, method="lower"))


def _learn_margin(numbers: pd.DataFrame) -> float:
    """Return the margin, in widths of a column's range.

    Each training row is measured by how far it lies outside the range of all the others, in its worst
    column. The margin is the distance that nearly all rows keep to.
    """
    excess = np.zeros(len(numbers))
    for _, column in numbers.reset_index(drop=True).items():
        column = column.dropna()
        if len(column) < 2:
            continue
        # Only the rows at a column's two ends can be outside the others' range.
        for values in (column, -column):
            largest, second_largest = values.nlargest(2)
            others_range = second_largest - values.min()
            if others_range > 0:
                row = values.idxmax()
                excess[row] = max(excess[row], (largest - second_largest) / others_range)
    return float(np.clip(_usual_limit(excess), _MIN_MARGIN, _MAX_MARGIN))


@dataclass(frozen=True)
class TrainingRanges:
    """The limits past which a new row is unusual.

    A row is unusual if it has a number outside ``low`` to ``high``. It is also if its values are
    unknown in columns with over ``max_unknown_share`` of the ``importance``, which sums to 1.

    Saved models pickle it, so its fields must stay compatible. They are plain, to suit any pandas.
    """

    low: dict[str, float]
    high: dict[str, float]
    categories: dict[str, list[str]]
    importance: dict[str, float]
    max_unknown_share: float

    @classmethod
    def learn(cls, X: pd.DataFrame, importance: pd.Series, unbounded: Collection[str]) -> Self:
        """Learn the limits from the training rows.

        The ``unbounded`` columns, such as dates, are expected to leave their range.
        """
        numbers = X.select_dtypes("number").drop(columns=list(unbounded))
        minima = numbers.min()
        maxima = numbers.max()
        margins = _learn_margin(numbers) * (maxima - minima)
        low = minima - margins
        high = maxima + margins
        # A column that was never negative may not become so. The margin could otherwise admit a code
        # for a missing value, such as -1 or -999.
        low = low.mask((minima >= 0) & (low < 0), 0.0)

        words = X.select_dtypes(exclude="number")
        is_unknown = X.isna()
        for name, column in words.items():
            # A value that occurs once is new to all the other rows.
            is_unknown[name] |= ~column.duplicated(keep=False)
        importance = importance[X.columns] / (importance.sum() or 1.0)
        return cls(
            low=low.dropna().to_dict(),
            high=high.dropna().to_dict(),
            categories={name: column.dropna().unique().tolist() for name, column in words.items()},
            importance=importance.to_dict(),
            max_unknown_share=max(_usual_limit(is_unknown @ importance), _MIN_UNKNOWN_SHARE),
        )

    def unusual_cells(self, X: pd.DataFrame) -> pd.DataFrame:
        """Booleans like X: the cells that make their rows unusual."""
        is_unknown = X.isna()
        for name, known in self.categories.items():
            is_unknown[name] = ~X[name].isin(known)
        unknown_shares = is_unknown.to_numpy() @ list(self.importance.values())
        max_share = round(self.max_unknown_share, TIE_DECIMALS)
        lacks_too_much = unknown_shares.round(TIE_DECIMALS) > max_share
        lacks_too_much |= is_unknown.all(axis=1).to_numpy()

        numbers = X[list(self.low)]
        is_outside = numbers.lt(pd.Series(self.low)) | numbers.gt(pd.Series(self.high))
        is_outside = is_outside.reindex(columns=X.columns, fill_value=False)
        return is_outside | (is_unknown & lacks_too_much[:, None])

    def made_up_rows(self, n_rows: int) -> pd.DataFrame:
        """Rows that belong to nobody, with each cell drawn on its own."""
        rng = np.random.default_rng(0)
        rows = pd.DataFrame(np.nan, index=range(n_rows), columns=list(self.importance))
        for name in self.low:
            shares = rng.beta(_BETA_SHAPE, _BETA_SHAPE, size=n_rows)
            rows[name] = (1 - shares) * self.low[name] + shares * self.high[name]
        for name, known in self.categories.items():
            values = rng.choice(known, size=n_rows) if known else np.nan
            rows[name] = pd.Series(values, index=rows.index, dtype=object)
        return rows
