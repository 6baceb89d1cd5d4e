"""Numbers as people write them: with either decimal mark, thousands separators, units and bounds.

A cell such as 1,234 is *ambiguous*: its value depends on the decimal mark. So each cell is parsed
under both marks, and the column or the file then settles which holds. A *bound* is the sign in a
censored value, such as <5.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isnan, nan
from typing import NamedTuple

import numpy as np

# A currency or a percent sign, which may stand on either side of its number.
_SYMBOL = r"[A-Z]{0,2}[$€£¥₹₩₽₺]|%|USD|EUR|GBP|CHF|JPY|CNY|INR|kr\.?|Rs\.?|Rp|zł"
# Any other unit follows its number. Before it, a word rather makes a name, such as Room 12.
_UNIT_WORD = r"(?:°|[^\W\d])[^\d,;()]{0,15}[23]?"
_EXPONENT = r"(?:[eE][+-]?\d+)?"
_NUMBER_CELL = re.compile(
    r"""(?:'|="?)?"""  # how a spreadsheet marks a number as text
    r"(?P<bound>[<>]=?|[≤≥])? ?"
    r"(?P<bracket>\()?"  # an accountant's minus
    r"(?P<sign>[+-])? ?"
    rf"(?P<symbol_before>{_SYMBOL})? ?"
    r"(?P<inner_sign>[+-])?"
    rf"(?P<digits>[\d.,](?:[\d.,'’ ]*[\d.,])?{_EXPONENT})"
    r"(?P<factor>[kKM]\b)? ?"
    rf"(?:(?P<symbol_after>{_SYMBOL})|(?P<word>{_UNIT_WORD}))?"
    r"(?P<final_sign>-)?"
    r'(?(bracket)\))"?'
)
# An apostrophe or a space that separates thousands.
_THOUSANDS_SPACE = re.compile(r"(?<=\d)['’ ](?=\d{3}(?!\d))")
# A leading zero shows that digits are a name and no quantity, as in a postcode.
LEADING_ZERO = re.compile(r"0\d+")
_CURRENCIES = {"USD": "$", "EUR": "€", "GBP": "£"}
_FACTORS = {"k": 1e3, "K": 1e3, "M": 1e6}  # as in 2k and 1.5M


def _digits_pattern(*, decimal: str, thousands: str) -> re.Pattern[str]:
    # Inner groups may have two digits, as in India.
    whole = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{2,3}})*[{thousands}]\d{{3}}|\d+"
    return re.compile(rf"(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+){_EXPONENT}")


_WITH_POINT = _digits_pattern(decimal=".", thousands=",")
_WITH_COMMA = _digits_pattern(decimal=",", thousands=".")


class ParsedCell(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma. NaN where that fails.

    ``digits`` is the number as it was written, without its sign, unit or bound.
    """

    with_point: float = nan
    with_comma: float = nan
    unit: str = ""
    bound: str = ""
    digits: str = ""

    @property
    def has_word(self) -> bool:
        """Whether it has a unit that is neither a currency nor a percent sign."""
        return bool(self.unit) and not re.fullmatch(_SYMBOL, self.unit)

    @property
    def is_number(self) -> bool:
        return not (isnan(self.with_point) and isnan(self.with_comma))

    @property
    def is_ambiguous(self) -> bool:
        """Whether both marks give a value, and the two differ."""
        return abs(self.with_point - self.with_comma) > 0


def parse_cell(cell: str) -> ParsedCell:
    """Parse a cell as a number, under both decimal marks.

    >>> from thesislib.datasets.tables.numbers import parse_cell
    >>> parse_cell("<1,250 kg")
    ParsedCell(with_point=1250.0, with_comma=1.25, unit='kg', bound='<', digits='1,250')
    """
    text = re.sub("[−–]", "-", unicodedata.normalize("NFKC", cell))
    match = _NUMBER_CELL.fullmatch(text)
    if match is None:
        return ParsedCell()

    factor = _FACTORS.get(match["factor"], 1)
    if match["bracket"] or "-" in match.group("sign", "inner_sign", "final_sign"):
        factor = -factor
    digits = _THOUSANDS_SPACE.sub("", match["digits"])
    with_point = nan
    if _WITH_POINT.fullmatch(digits):
        with_point = factor * float(digits.replace(",", ""))
    with_comma = nan
    if _WITH_COMMA.fullmatch(digits):
        with_comma = factor * float(digits.replace(".", "").replace(",", "."))

    symbol = match["symbol_before"] or match["symbol_after"] or ""
    unit = match["word"].lower() if match["word"] else _CURRENCIES.get(symbol, symbol)
    return ParsedCell(with_point, with_comma, unit, match["bound"], digits)


def count_marks(cells: Iterable[ParsedCell]) -> tuple[int, int]:
    """How many cells make sense only with a decimal point, and how many only with a comma."""
    numbers = [cell for cell in cells if cell.is_number]
    n_points = sum(isnan(cell.with_comma) for cell in numbers)
    n_commas = sum(isnan(cell.with_point) for cell in numbers)
    return n_points, n_commas


def are_choices(cells: Sequence[str]) -> bool:
    """Whether the cells could list the ticked boxes of a survey, such as 1,3 and 2,3,5."""
    lists = [cell for cell in cells if "," in cell]
    if not all(re.fullmatch(r"[1-9]\d?(, ?[1-9]\d?)+", cell) for cell in lists):
        return False
    # Halves and quarters are rather numbers. A column with no comma also ends here.
    if all(re.fullmatch(r"\d+,(5|25|75)", cell) for cell in lists):
        return False
    choices = [list(map(int, cell.split(","))) for cell in lists]
    are_ascending = all(left < right for boxes in choices for left, right in pairwise(boxes))
    # A cell with two commas, and so three choices, cannot be a decimal number.
    return are_ascending or max(map(len, choices)) > 2


def plain_numbers(cells: np.ndarray, *, decimal_comma: bool) -> np.ndarray | None:
    """Read bare numbers and the commonest missing values quickly. Return None if there is any other.

    This is the *fast path*, which avoids :func:`parse_cell`.
    """
    is_given = (cells != "") & (cells != "NA") & (cells != "?")
    texts = cells[is_given].tolist()
    # Python would read the name 1_2 as twelve, and a point between thousands as a decimal one.
    joined = "".join(texts)
    if "_" in joined or (decimal_comma and "." in joined):
        return None
    if decimal_comma:
        texts = [text.replace(",", ".") for text in texts]
    numbers = np.full(len(cells), np.nan)
    try:
        numbers[is_given] = list(map(float, texts))
    except ValueError:
        return None
    return numbers


@dataclass(frozen=True)
class Numbers:
    """How a column writes its numbers. Saved models pickle it, so its fields must stay compatible.

    Attributes
    ----------
    decimal_comma : bool
        Whether the decimal mark is a comma.
    units : frozenset of str
        The units that occur. It holds "" if some numbers have none.
    has_both_marks : bool
        Whether a cell that makes sense only with the other mark is read with that one.
    has_thousands : bool
        Whether thousands separators occur. If not, a cell that would need one is not read.
    has_bounds : bool
        Whether bounds occur. If not, a cell with one is not read.
    moves_bounds : bool
        Whether a bound moves its number by half a unit of the last digit, so that <5 is 4.5. It is
        False in a model saved in file format 1, where <5 is 5.
    """

    decimal_comma: bool = False
    units: frozenset[str] = frozenset([""])
    has_both_marks: bool = False
    has_thousands: bool = True
    has_bounds: bool = False
    moves_bounds: bool = False

    @property
    def description(self) -> str:
        mark = "comma" if self.decimal_comma else "point"
        text = f"numbers with a decimal {mark}"
        if units := sorted(self.units - {""}):
            text += f", in {' or '.join(units)}"
        return text

    def _accepts_unit(self, cell: ParsedCell) -> bool:
        if cell.unit in self.units:
            return True
        # A currency sign may be added, and any unit left off. But 12 may be 12% or 1200%.
        if cell.has_word or cell.unit == "%" or "%" in self.units:
            return False
        return not cell.unit or self.units == {""}

    def value(self, cell: ParsedCell) -> float:
        """The cell's number, or NaN if it is not written as this column's are."""
        number = cell.with_comma if self.decimal_comma else cell.with_point
        with_other_mark = cell.with_point if self.decimal_comma else cell.with_comma
        if isnan(number) and self.has_both_marks:
            number = with_other_mark
        # Of an ambiguous cell's two values, the larger takes its mark for a thousands separator.
        needs_thousands = abs(number) > abs(with_other_mark)
        if needs_thousands and not self.has_thousands:
            return nan
        if (cell.bound and not self.has_bounds) or not self._accepts_unit(cell):
            return nan
        if cell.bound and self.moves_bounds:
            _, _, decimals = cell.digits.partition("," if self.decimal_comma else ".")
            shift = -0.5 if cell.bound.startswith(("<", "≤")) else 0.5
            number += shift / 10 ** len(decimals)
        return number

    def read(self, cells: Sequence[str]) -> np.ndarray:
        return np.array([self.value(parse_cell(cell)) for cell in cells], dtype=float)

    def read_quickly(self, cells: np.ndarray) -> np.ndarray | None:
        """Try the fast path, if this column takes numbers with no unit."""
        if not self._accepts_unit(ParsedCell(unit="")):
            return None
        return plain_numbers(cells, decimal_comma=self.decimal_comma)


def learn_numbers(cells: Sequence[ParsedCell], comma_is_usual: bool) -> Numbers:
    """Learn how a column writes its numbers.

    Its own cells settle the decimal mark if they can, and otherwise ``comma_is_usual`` does. A unit
    such as kg counts only if most cells share it. Cells with any other such unit are not read.
    """
    n_points, n_commas = count_marks(cells)
    decimal_comma = comma_is_usual if n_points == n_commas else n_commas > n_points
    thousands_separator = "." if decimal_comma else ","
    unit_counts = Counter(cell.unit for cell in cells)
    cells = [cell for cell in cells if not cell.has_word or unit_counts[cell.unit] > len(cells) / 2]
    return Numbers(
        decimal_comma=decimal_comma,
        units=frozenset(cell.unit for cell in cells),
        has_both_marks=n_points > 0 and n_commas > 0,
        has_thousands=any(thousands_separator in cell.digits for cell in cells),
        has_bounds=any(cell.bound for cell in cells),
        moves_bounds=True,
    )
