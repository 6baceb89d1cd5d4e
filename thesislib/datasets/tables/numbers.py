"""Numbers as people write them: with either decimal mark, thousands separators, units and bounds."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isnan, nan
from typing import NamedTuple

import numpy as np

_SIGN = r"[A-Z]{0,2}[$€£¥₹₩₽₺]|%|USD|EUR|GBP|CHF|JPY|CNY|INR|kr\.?|Rs\.?|Rp|zł"
# Any other unit follows its number. Before it, a word rather makes a name, such as Room 12.
_WORD = r"(?:°|[^\W\d])[^\d,;()]{0,15}[23]?"
_DRESSED = re.compile(
    r"""(?:'|="?)?(?P<bound>[<>]=?|[≤≥])? ?(?P<bracket>\()?(?P<sign>[+-])? ?"""
    rf"(?P<before>{_SIGN})? ?(?P<inner>[+-])?(?P<digits>[\d.,](?:[\d.,'’ ]*[\d.,])?(?:[eE][+-]?\d+)?)"
    r"(?P<factor>[kKM]\b)?"
    rf""" ?(?:(?P<after>{_SIGN})|(?P<word>{_WORD}))?(?P<minus>-)?(?(bracket)\))"?"""
)
# It marks a code, such as a postcode.
LEADING_ZERO = re.compile(r"0\d+")
_CURRENCIES = {"USD": "$", "EUR": "€", "GBP": "£"}
_FACTORS = {"k": 1e3, "K": 1e3, "M": 1e6}
_BARE = r"(?:(?:[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}|\d+)(?:{point}\d*)?|{point}\d+)"
_WITH_POINT, _WITH_COMMA = (
    re.compile(_BARE.format(group=group, point=point) + r"(?:[eE][+-]?\d+)?")
    for group, point in ((",", r"\."), (r"\.", ","))
)


class Written(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma. NaN where that fails."""

    with_point: float = nan
    with_comma: float = nan
    unit: str = ""
    bound: str = ""
    digits: str = ""

    @property
    def has_word(self) -> bool:
        """Whether its unit is neither a currency nor a percent sign."""
        return bool(self.unit) and not re.fullmatch(_SIGN, self.unit)

    @property
    def is_number(self) -> bool:
        return not (isnan(self.with_point) and isnan(self.with_comma))

    @property
    def is_doubtful(self) -> bool:
        return abs(self.with_point - self.with_comma) > 0


def spell_out(cell: str) -> Written:
    found = _DRESSED.fullmatch(re.sub("[−–]", "-", unicodedata.normalize("NFKC", cell)))
    if not found:
        return Written()
    digits = re.sub(r"(?<=\d)['’ ](?=\d{3}(?!\d))", "", found["digits"])
    sign = -1 if found["bracket"] or "-" in found.group("sign", "inner", "minus") else 1
    point = float(digits.replace(",", "")) if _WITH_POINT.fullmatch(digits) else nan
    swapped = digits.replace(".", "").replace(",", ".")
    comma = float(swapped) if _WITH_COMMA.fullmatch(digits) else nan
    factor = sign * _FACTORS.get(found["factor"], 1)
    unit = (found["word"] or "").lower() or found["before"] or found["after"] or ""
    unit = _CURRENCIES.get(unit, unit)
    return Written(factor * point, factor * comma, unit, found["bound"], digits)


def count_marks(cells: Iterable[Written]) -> tuple[int, int]:
    """How many cells make sense only with a decimal point, and how many only with a comma."""
    numbers = [one for one in cells if one.is_number]
    return sum(isnan(one.with_comma) for one in numbers), sum(
        isnan(one.with_point) for one in numbers
    )


def are_choices(cells: Sequence[str]) -> bool:
    """Whether the cells could be ticked boxes of a survey, such as 1,3 and 2,3,5."""
    several = [cell for cell in cells if "," in cell]
    if not several or not all(re.fullmatch(r"[1-9]\d?(, ?[1-9]\d?)+", cell) for cell in several):
        return False
    if all(re.fullmatch(r"\d+,(5|25|75)", cell) for cell in several):
        return False
    lists = [[int(item) for item in cell.split(",")] for cell in several]
    return all(a < b for items in lists for a, b in pairwise(items)) or max(map(len, lists)) > 2


def plain_numbers(cells: np.ndarray, decimal_comma: bool) -> np.ndarray | None:
    """The quick route, for a column of bare numbers and the commonest gaps."""
    given, numbers = (cells != "") & (cells != "NA") & (cells != "?"), np.full(len(cells), np.nan)
    texts = cells[given].tolist()
    # Python would read the name 1_2 as twelve.
    if any(mark in "".join(texts) for mark in ("_." if decimal_comma else "_")):
        return None
    try:
        numbers[given] = [
            float(text.replace(",", ".") if decimal_comma else text) for text in texts
        ]
    except ValueError:
        return None
    return numbers


@dataclass(frozen=True)
class Numbers:
    """How a column writes its numbers. ``units`` holds "" if some have none.

    With ``moves_bounds``, which format 1 lacks, <5 is 4.5: half a last digit to its side.
    """

    decimal_comma: bool = False
    units: frozenset[str] = frozenset([""])
    has_both_marks: bool = False
    has_thousands: bool = True
    has_bounds: bool = False
    moves_bounds: bool = False

    @property
    def description(self) -> str:
        units = " or ".join(sorted(self.units - {""}))
        mark = "comma" if self.decimal_comma else "point"
        return f"numbers with a decimal {mark}" + (f", in {units}" if units else "")

    def _has_known_unit(self, cell: Written) -> bool:
        # A currency sign may be added, and any unit left off. But 12 may be 12% or 1200%.
        if cell.unit in self.units or cell.has_word or "%" in (cell.unit, *self.units):
            return cell.unit in self.units
        return not cell.unit or self.units == {""}

    def value(self, cell: Written) -> float:
        number, other = cell.with_point, cell.with_comma
        if self.decimal_comma:
            number, other = other, number
        if isnan(number) and self.has_both_marks:
            number = other
        is_unsure = cell.is_doubtful and abs(number) > abs(other) and not self.has_thousands
        if is_unsure or (cell.bound and not self.has_bounds) or not self._has_known_unit(cell):
            return nan
        if cell.bound and self.moves_bounds:
            n_decimals = len(cell.digits.partition("," if self.decimal_comma else ".")[2])
            number += (-0.5 if cell.bound[0] in "<≤" else 0.5) / 10**n_decimals
        return number

    def read(self, cells: Sequence[str]) -> np.ndarray:
        return np.array([self.value(spell_out(cell)) for cell in cells], dtype=float)

    def read_quickly(self, cells: np.ndarray) -> np.ndarray | None:
        return plain_numbers(cells, self.decimal_comma) if self._has_known_unit(Written()) else None


def learn_numbers(cells: Sequence[Written], comma_is_usual: bool) -> Numbers:
    """The column's own cells settle its decimal mark if they can, and otherwise the file's do.

    A unit such as kg counts only if most cells share it. The others are then not read.
    """
    points, commas = count_marks(cells)
    comma = commas > points if points != commas else comma_is_usual
    counts = Counter(one.unit for one in cells)
    cells = [one for one in cells if not one.has_word or counts[one.unit] > len(cells) / 2]
    return Numbers(
        comma,
        frozenset(one.unit for one in cells),
        has_both_marks=bool(points and commas),
        has_thousands=any(("." if comma else ",") in one.digits for one in cells),
        has_bounds=any(one.bound for one in cells),
        moves_bounds=True,
    )
