"""Reading a column as one quantity: numbers, dates or durations, of whatever type they arrive in."""

import datetime
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Number

import numpy as np
import pandas as pd

from thesislib.datasets.tables.categories import is_gap
from thesislib.datasets.tables.dates import Dates, Durations, days_since_1970, learn_dates
from thesislib.datasets.tables.numbers import Numbers, learn_numbers, spell_out

# What a column holds is decided on at most this many of its distinct values.
_MAX_SAMPLE_VALUES = 1000
_DATE_TYPES = (datetime.date, np.datetime64, pd.Period)


class Reader(ABC):
    """Turns cells into floats, with NaN for a cell that is missing or of another kind."""

    holds: str

    @abstractmethod
    def read_typed(self, column: pd.Series) -> np.ndarray | None:
        """Read a column whose dtype is of this kind. Return None for any other dtype."""

    @abstractmethod
    def read_values(self, values: Sequence[object]) -> np.ndarray:
        """Read Python objects and text."""


@dataclass(frozen=True)
class NumberReader(Reader):
    """``notation`` is how the column writes its numbers, where they are text."""

    holds = "numbers"
    notation: Numbers = field(default_factory=Numbers)

    def read_typed(self, column: pd.Series) -> np.ndarray | None:
        if column.dtype.kind not in "biuf":
            return None
        return column.to_numpy(dtype=float, na_value=np.nan)

    def read_values(self, values: Sequence[object]) -> np.ndarray:
        return np.array([self._read_value(value) for value in values], dtype=float)

    def _read_value(self, value: object) -> float:
        if isinstance(value, str):
            return self.notation.value(spell_out(value.strip()))
        # NumPy counts a timedelta among the integers.
        if isinstance(value, Number | np.bool_) and not isinstance(value, np.timedelta64):
            return float(value)  # type: ignore[arg-type]
        return np.nan


@dataclass(frozen=True)
class DateReader(Reader):
    """Days since 1970. ``notation`` is how the column writes its dates, where they are text."""

    holds = "dates"
    notation: Dates = field(default_factory=Dates)

    def read_typed(self, column: pd.Series) -> np.ndarray | None:
        if isinstance(column.dtype, pd.PeriodDtype):
            column = column.dt.start_time
        if column.dtype.kind != "M":
            return None
        return days_since_1970(column)

    def read_values(self, values: Sequence[object]) -> np.ndarray:
        cells = pd.Series(values, dtype=object)
        is_text = np.array([isinstance(cell, str) for cell in cells], dtype=bool)
        is_date = np.array([isinstance(cell, _DATE_TYPES) for cell in cells], dtype=bool)
        days = np.full(len(cells), np.nan)
        if is_text.any():
            days[is_text] = self.notation.read(cells[is_text].str.strip().tolist())
        dates = [getattr(cell, "start_time", cell) for cell in cells[is_date]]
        days[is_date] = days_since_1970(pd.Series(dates, dtype=object))
        return days


@dataclass(frozen=True)
class DurationReader(Reader):
    """Seconds. A time of day is the time since midnight."""

    holds = "times or durations"

    def read_typed(self, column: pd.Series) -> np.ndarray | None:
        if column.dtype.kind != "m":
            return None
        return column.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan)

    def read_values(self, values: Sequence[object]) -> np.ndarray:
        return np.array([_seconds(value) for value in values], dtype=float)


def _seconds(value: object) -> float:
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, np.timedelta64):
        return value / np.timedelta64(1, "s")
    if isinstance(value, datetime.time):
        value = value.replace(tzinfo=None).isoformat()
    return Durations().read([value.strip()])[0] if isinstance(value, str) else np.nan


def is_missing_mark(value: object) -> bool:
    """Whether it is text such as "?" or "n/a"."""
    return isinstance(value, str) and is_gap(value.strip())


def typed_reader(column: pd.Series) -> Reader | None:
    """The reader that the column's dtype calls for, if any."""
    if isinstance(column.dtype, pd.PeriodDtype) or column.dtype.kind == "M":
        return DateReader()
    if column.dtype.kind == "m":
        return DurationReader()
    return NumberReader() if column.dtype.kind in "biuf" else None


def _number_reader(texts: list[str]) -> NumberReader:
    written = [spell_out(text) for text in texts]
    # A bound such as "<5" stays a word, or it would be confused with 5.
    numbers = [one for one in written if one.is_number and not one.bound]
    return NumberReader(learn_numbers(numbers, comma_is_usual=False)) if numbers else NumberReader()


def reader_for_values(values: Sequence[object]) -> Reader | None:
    """The reader that reads most of a column's distinct values. None means categories."""
    step = math.ceil(len(values) / _MAX_SAMPLE_VALUES) or 1
    sample = [value for value in values[::step] if not is_missing_mark(value)]
    # A shortcut for the usual text column: with no digit, it holds no quantity.
    if all(isinstance(value, str) and not re.search(r"\d", value) for value in sample):
        return None
    texts = [value.strip() for value in sample if isinstance(value, str)]
    for reader in (_number_reader(texts), DateReader(learn_dates(texts)), DurationReader()):
        if np.mean(~np.isnan(reader.read_values(sample))) > 0.5:
            return reader
    return None
