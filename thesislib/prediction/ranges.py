"""What the training rows were like, so that a row unlike them can be marked."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

# The limits are set so that they would mark about this share of the training rows, if new.
_FALSE_ALARM_RATE = 0.01
# A number may pass its column's training range by a margin, which is this many times that range.
_MIN_MARGIN = 0.5
_MAX_MARGIN = 5.0
# A row may always lack the values of columns that have this share of the importance.
_MIN_UNKNOWN_SHARE = 0.25


def _margin(numbers: pd.DataFrame) -> float:
    """How far the training rows lie outside the range of all others, each in its worst column."""
    excess = np.zeros(len(numbers))
    for _, column in numbers.reset_index(drop=True).items():
        for values in (column.dropna(), -column.dropna()):
            top = values.nlargest(2)
            if len(top) == 2 and (others_range := top.iloc[1] - values.min()) > 0:
                row = top.index[0]
                excess[row] = max(excess[row], (top.iloc[0] - top.iloc[1]) / others_range)
    margin = np.quantile(excess, 1 - _FALSE_ALARM_RATE, method="lower")
    return float(np.clip(margin, _MIN_MARGIN, _MAX_MARGIN))


@dataclass(frozen=True)
class TrainingRanges:
    """A saved model holds one, so the fields are a stored format. They are plain, to suit any pandas.

    A row is *unusual* if it has a number outside ``low`` to ``high``. It is also if its values are
    missing or new in columns with over ``max_unknown_share`` of the ``importance``.
    """

    low: dict[str, float]
    high: dict[str, float]
    categories: dict[str, list[str]]
    importance: dict[str, float]
    max_unknown_share: float

    @classmethod
    def learn(cls, X: pd.DataFrame, importance: pd.Series, unbounded: Collection[str]) -> Self:
        """The ``unbounded`` columns, such as dates, are expected to leave their range."""
        numbers = X.select_dtypes("number").drop(columns=list(unbounded))
        least, most = numbers.min(), numbers.max()
        slack = _margin(numbers) * (most - least)
        # In a column that was never negative, a code such as -1 or -999 may be near the range.
        low = (least - slack).mask((least >= 0) & (least < slack), 0.0)

        words = X.select_dtypes(exclude="number")
        is_unknown = X.isna()
        for name, column in words.items():
            # A value that occurs once is new to all the other rows.
            is_unknown[name] |= ~column.duplicated(keep=False)
        importance = importance[X.columns] / (importance.sum() or 1.0)
        usual_share = np.quantile(is_unknown @ importance, 1 - _FALSE_ALARM_RATE, method="lower")
        return cls(
            low=low.dropna().to_dict(),
            high=(most + slack).dropna().to_dict(),
            categories={name: column.dropna().unique().tolist() for name, column in words.items()},
            importance=importance.to_dict(),
            max_unknown_share=max(float(usual_share), _MIN_UNKNOWN_SHARE),
        )

    def faults(self, X: pd.DataFrame) -> pd.DataFrame:
        """Booleans like X: the cells that make their rows unusual."""
        is_unknown = X.isna()
        for name, known in self.categories.items():
            is_unknown[name] = ~X[name].isin(known)
        unknown_share = (is_unknown.to_numpy() @ [*self.importance.values()]).round(9)
        lacks_too_much = unknown_share > round(self.max_unknown_share, 9)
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
            # Mostly from the middle, where the training rows are.
            share = rng.beta(6, 6, n_rows)
            rows[name] = (1 - share) * self.low[name] + share * self.high[name]
        for name, known in self.categories.items():
            rows[name] = pd.Series(
                rng.choice(known, n_rows) if known else np.nan, rows.index, object
            )
        return rows
