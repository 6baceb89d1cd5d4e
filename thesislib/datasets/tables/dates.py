"""Dates as days since 1970, and times of day and durations as seconds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

_SECONDS_PER_DAY = 86_400
# pandas would also read "now", "May" and "12". A date has a year, and a month in digits or words.
DATE = (
    r"(?i)\d{4}\W\d\d$|\d{1,4}[-/. 年]+\d\d?[-/. 月]+\d\d?\d?\d?(?![\d.])|\d{8}T\d\d"
    r"|(?=.*(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)).*(?:\d{4}|\d\D+\d\d)"
)
_OPEN_ORDER = re.compile(r"^(\d\d?)\W+(\d\d?)\W+(?=\d\d)")
# What pandas does not read, or reads otherwise than people mean it.
_RESPELLINGS = {
    r"^(\d+)年(\d+)月(\d+)日": r"\1-\2-\3",
    r"(?:GMT|UTC)(?=[+-])": "",  # else GMT+8 is eight hours behind, as in POSIX
    # A year of two digits, which would otherwise depend on today's date.
    r"^(\d\d?\W*[^\W\d]+\W*|[^\W\d]*\d?\d?\W+\d\d?\W+)(69|[7-9]\d)\b(?!:)": r"\g<1>19\2",
    r"^(\d\d?\W*[^\W\d]+\W*|[^\W\d]*\d?\d?\W+\d\d?\W+)([0-6]\d)\b(?!:)": r"\g<1>20\2",
}
_CLOCK = re.compile(
    r"(?:(?P<days>-?\d+) days?,? \+?)?"
    r"(?P<minus>-)?(?P<hours>\d+):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[AP]M)?",
    flags=re.IGNORECASE,
)


def days_since_1970(dates: pd.Series) -> np.ndarray:
    stamps = pd.to_datetime(dates, format="mixed", utc=True, errors="coerce")
    # In nanoseconds, a date such as 9999-12-31 would overflow.
    microseconds = stamps.to_numpy("datetime64[us]", na_value=np.datetime64("NaT"))
    return (microseconds - np.datetime64(0, "us")) / np.timedelta64(1, "D")


@dataclass(frozen=True)
class Dates:
    """``day_first`` says what 03/04/2021 means. If it is None, no such date is read."""

    day_first: bool | None = None

    @property
    def description(self) -> str:
        orders = {None: "", True: " with the day first", False: " with the month first"}
        return "dates" + orders[self.day_first]

    def read(self, cells: Sequence[str]) -> np.ndarray:
        texts = pd.Series(cells, dtype=object)
        texts = texts.where(texts.str.match(DATE), "")
        # pandas would swap a day and a month that do not fit, so settle their order here.
        month = texts.str.extract(_OPEN_ORDER)[1 if self.day_first else 0].astype(float)
        texts = texts.mask(month > (0 if self.day_first is None else 12), "")
        texts = texts.str.replace(
            _OPEN_ORDER, r"\2/\1/" if self.day_first else r"\1/\2/", regex=True
        )
        for pattern, spelling in _RESPELLINGS.items():
            texts = texts.str.replace(pattern, spelling, regex=True)
        return days_since_1970(texts)


def learn_dates(cells: Sequence[str], may_guess: bool = True) -> Dates:
    """A number over 12 is the day. So is, by a guess, one that stays while the other changes."""
    numbers = pd.Series(cells, dtype=object).str.extract(_OPEN_ORDER).astype(float)
    first, second = (numbers > 12).sum()
    if first == second and may_guess and numbers.nunique().max() > 2:
        first, second = numbers.nunique() == 1
    return Dates(day_first=None if first == second else bool(first > second))


def _seconds(cell: str) -> float:
    if not (clock := _CLOCK.fullmatch(cell)):
        return np.nan
    hours = int(clock["hours"])
    if clock["half"]:
        hours = hours % 12 + (12 if clock["half"].upper() == "PM" else 0)
    seconds = 3600 * hours + 60 * int(clock["minutes"]) + float(clock["seconds"] or 0)
    return _SECONDS_PER_DAY * int(clock["days"] or 0) + (-seconds if clock["minus"] else seconds)


@dataclass(frozen=True)
class Durations:
    """A time of day is the time since midnight."""

    description = "times or durations"

    def read(self, cells: Sequence[str]) -> np.ndarray:
        return np.array(list(map(_seconds, cells)), dtype=float)
