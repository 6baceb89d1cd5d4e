"""Dates as days since 1970, and times of day and durations as seconds.

A date such as 03/04/2021 is *ambiguous*, since either the day or the month may come first. That order
is settled once for a whole column. Left to itself, pandas would settle it for each cell.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

_SECONDS_PER_DAY = 24 * 60 * 60
# Of a date's day and month, a number above this must be the day.
_N_MONTHS = 12
# pandas would also read "now", "May" and "12". A date has a year, and a month in digits or words.
DATE = (
    r"(?i)\d{4}\W\d\d$"  # 2021-03
    r"|\d{1,4}[-/. 年]+\d\d?[-/. 月]+\d\d?\d?\d?(?![\d.])"  # 2021-03-04 or 4.3.21
    r"|\d{8}T\d\d"  # 20210304T12
    r"|(?=.*(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)).*(?:\d{4}|\d\D+\d\d)"
)
# The two numbers before the year of an ambiguous date.
_DAY_AND_MONTH = re.compile(r"^(?P<first>\d\d?)\W+(?P<second>\d\d?)\W+(?=\d\d)")
# A day and a month in either order, where the month may be a word.
_BEFORE_YEAR = r"^(\d\d?\W*[^\W\d]+\W*|[^\W\d]*\d?\d?\W+\d\d?\W+)"
# What pandas does not read, or reads otherwise than people mean it.
_RESPELLINGS = {
    r"^(\d+)年(\d+)月(\d+)日": r"\1-\2-\3",
    r"(?:GMT|UTC)(?=[+-])": "",  # else GMT+8 is eight hours behind, as in POSIX
    # A year of two digits is from 1969 to 2068. It would otherwise depend on today's date.
    _BEFORE_YEAR + r"(69|[7-9]\d)\b(?!:)": r"\g<1>19\2",
    _BEFORE_YEAR + r"([0-6]\d)\b(?!:)": r"\g<1>20\2",
}
_CLOCK = re.compile(
    r"(?:(?P<days>-?\d+) days?,? \+?)?"
    r"(?P<minus>-)?(?P<hours>\d+):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<am_pm>[AP]M)?",
    flags=re.IGNORECASE,
)


def days_since_1970(dates: pd.Series) -> np.ndarray:
    """Convert dates or their text to floats, with NaN for any other value. No zone means UTC."""
    stamps = pd.to_datetime(dates, format="mixed", utc=True, errors="coerce")
    # In nanoseconds, a date such as 9999-12-31 would overflow.
    microseconds = stamps.to_numpy("datetime64[us]", na_value=np.datetime64("NaT"))
    return (microseconds - np.datetime64(0, "us")) / np.timedelta64(1, "D")


@dataclass(frozen=True)
class Dates:
    """A column of dates. If ``day_first`` is None, no ambiguous date is read."""

    day_first: bool | None = None

    @property
    def description(self) -> str:
        orders = {None: "", True: " with the day first", False: " with the month first"}
        return "dates" + orders[self.day_first]

    def read(self, cells: Sequence[str]) -> np.ndarray:
        texts = pd.Series(cells, dtype=object)
        texts = texts.where(texts.str.match(DATE), "")

        day_and_month = texts.str.extract(_DAY_AND_MONTH)
        month = day_and_month["second" if self.day_first else "first"].astype(float)
        # pandas would swap a day and a month that do not fit, so such a date must not reach it.
        # While the order is unknown, a limit of 0 keeps out every ambiguous date.
        max_month = 0 if self.day_first is None else _N_MONTHS
        texts = texts.mask(month > max_month, "")
        month_first = r"\g<second>/\g<first>/" if self.day_first else r"\g<first>/\g<second>/"
        texts = texts.str.replace(_DAY_AND_MONTH, month_first, regex=True)

        for pattern, spelling in _RESPELLINGS.items():
            texts = texts.str.replace(pattern, spelling, regex=True)
        return days_since_1970(texts)


def learn_dates(cells: Sequence[str], *, may_guess: bool = True) -> Dates:
    """Settle the order of ambiguous dates: a number over 12 is the day.

    If that settles nothing and ``may_guess`` is true, the day is the number that never changes while
    the other takes three or more values, as in monthly data.
    """
    numbers = pd.Series(cells, dtype=object).str.extract(_DAY_AND_MONTH).astype(float)
    day_votes = (numbers > _N_MONTHS).sum()
    n_distinct = numbers.nunique()
    if day_votes["first"] == day_votes["second"] and may_guess and n_distinct.max() > 2:
        day_votes = n_distinct == 1
    if day_votes["first"] == day_votes["second"]:
        return Dates(day_first=None)
    return Dates(day_first=bool(day_votes["first"] > day_votes["second"]))


def _seconds(cell: str) -> float:
    clock = _CLOCK.fullmatch(cell)
    if clock is None:
        return np.nan
    hours = int(clock["hours"])
    if clock["am_pm"]:
        hours %= 12
        if clock["am_pm"].upper() == "PM":
            hours += 12
    seconds = 3600 * hours + 60 * int(clock["minutes"]) + float(clock["seconds"] or 0)
    if clock["minus"]:
        seconds = -seconds
    return _SECONDS_PER_DAY * int(clock["days"] or 0) + seconds


@dataclass(frozen=True)
class Durations:
    """A column of durations, or of times since midnight. 35:23 is hours and minutes."""

    description = "times or durations"

    def read(self, cells: Sequence[str]) -> np.ndarray:
        return np.array(list(map(_seconds, cells)), dtype=float)
