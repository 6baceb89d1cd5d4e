"""Reading a column as one quantity: numbers, dates or durations, of whatever type they arrive in.

A *typed* column has a dtype that says what it holds. Any other is read value by value. Text is
parsed as the file reader in ``thesislib.datasets.tables`` parses it.
"""

import datetime
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Number

import numpy as np
import pandas as pd

from thesislib._internal.arrays import evenly_spaced
from thesislib.datasets.tables.categories import is_missing_marker
from thesislib.datasets.tables.dates import Dates, Durations, days_since_1970, learn_dates
from thesislib.datasets.tables.numbers import Numbers, learn_numbers, parse_cell

# What a column holds is decided on at most this many of its distinct values.
_MAX_SAMPLE_VALUES = 1000
# A reader must read more than this share of them.
_MIN_SHARE_READ = 0.5
_DATE_TYPES = (datetime.date, np.datetime64, pd.Period)


class Reader(ABC):
    """Turns cells into floats, with NaN for a cell that is missing or of another kind."""

    # What it reads, in the words of an error message.
    holds: str

    @abstractmethod
    def read_typed(self, column: pd.Series) -> np.ndarray:
        """Read a column whose dtype calls for this reader."""

    @abstractmethod
    def read_values(self, values: Sequence[object]) -> np.ndarray:
        """Read Python objects and text."""


@dataclass(frozen=True)
class NumberReader(Reader):
    """Reads numbers. ``notation`` is how the column writes them, where they are text."""

    holds = "numbers"
    notation: Numbers = field(default_factory=Numbers)

    def read_typed(self, column: pd.Series) -> np.ndarray:
        return column.to_numpy(dtype=float, na_value=np.nan)

    def read_values(self, values: Sequence[object]) -> np.ndarray:
        return np.array([self._read_value(value) for value in values], dtype=float)

    def _read_value(self, value: object) -> float:
        if isinstance(value, str):
            return self.notation.value(parse_cell(value.strip()))
        # NumPy counts a timedelta among the integers.
        if isinstance(value, Number | np.bool_) and not isinstance(value, np.timedelta64):
            return float(value)  # type: ignore[arg-type]
        return np.nan


@dataclass(frozen=True)
class DateReader(Reader):
    """Reads dates as days since 1970. ``notation`` is how the column writes them, if as text."""

    holds = "dates"
    notation: Dates = field(default_factory=Dates)

    def read_typed(self, column: pd.Series) -> np.ndarray:
        if isinstance(column.dtype, pd.PeriodDtype):
            column = column.dt.start_time
        return days_since_1970(column)

    def read_values(self, values: Sequence[object]) -> np.ndarray:
        cells = pd.Series(values, dtype=object)
        is_text = np.array([isinstance(cell, str) for cell in cells], dtype=bool)
        is_date = np.array([isinstance(cell, _DATE_TYPES) for cell in cells], dtype=bool)
        days = np.full(len(cells), np.nan)
        if is_text.any():
            days[is_text] = self.notation.read(cells[is_text].str.strip().tolist())
        # A period counts as its start.
        dates = [getattr(cell, "start_time", cell) for cell in cells[is_date]]
        days[is_date] = days_since_1970(pd.Series(dates, dtype=object))
        return days


@dataclass(frozen=True)
class DurationReader(Reader):
    """Reads durations as seconds. A time of day is the time since midnight."""

    holds = "times or durations"

    def read_typed(self, column: pd.Series) -> np.ndarray:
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
    if isinstance(value, str):
        return Durations().read([value.strip()])[0]
    return np.nan


def is_missing_mark(value: object) -> bool:
    """Whether ``value`` is text that marks a missing value, such as "?" or "n/a"."""
    return isinstance(value, str) and is_missing_marker(value.strip())


def reader_for_dtype(column: pd.Series) -> type[Reader] | None:
    """The reader that the column's dtype calls for, if any."""
    if isinstance(column.dtype, pd.PeriodDtype) or column.dtype.kind == "M":
        return DateReader
    if column.dtype.kind == "m":
        return DurationReader
    if column.dtype.kind in "biuf":
        return NumberReader
    return None


def _number_reader(texts: list[str]) -> NumberReader:
    """Learn how the texts write their numbers, such as with a decimal comma."""
    parsed = [parse_cell(text) for text in texts]
    # A bound such as "<5" is not taken for a number, or it would be confused with 5.
    numbers = [text for text in parsed if text.is_number and not text.bound]
    if not numbers:
        return NumberReader()
    return NumberReader(learn_numbers(numbers, comma_is_usual=False))


def reader_for_values(values: Sequence[object]) -> Reader | None:
    """The first reader that reads most of a column's distinct values. None means categories."""
    spaced = values[evenly_spaced(len(values), _MAX_SAMPLE_VALUES)]
    sample = [value for value in spaced if not is_missing_mark(value)]
    # A shortcut for the usual text column: with no digit, it holds no quantity.
    if all(isinstance(value, str) and not re.search(r"\d", value) for value in sample):
        return None
    texts = [value.strip() for value in sample if isinstance(value, str)]
    for reader in (_number_reader(texts), DateReader(learn_dates(texts)), DurationReader()):
        is_read = ~np.isnan(reader.read_values(sample))
        if is_read.mean() > _MIN_SHARE_READ:
            return reader
    return None
