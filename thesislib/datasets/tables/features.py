"""Learning how to read each column.

A column's *form* is what it holds and how that is written. The forms are tried in this order: dates,
numbers, durations, yes and no, and categories. A *stray* is a word among many numbers or dates, such
as "see note", and is read as a missing value. A *remark* tells the user of a guess. It is the end of
a sentence that begins "The column x".

A *word* is a cell of text that is no number or date. *Codes* are numbers that name categories, such
as postcodes. *Bounds*, such as <5, are defined in :mod:`.numbers`.
"""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from thesislib.datasets.tables import categories, numbers
from thesislib.datasets.tables.categories import Categories, Flags, is_missing_marker
from thesislib.datasets.tables.dates import DATE, Dates, Durations, learn_dates
from thesislib.datasets.tables.grid import DeclaredType, listing
from thesislib.datasets.tables.numbers import Numbers

Form: TypeAlias = Numbers | Dates | Durations | Flags | Categories
# Further markers of a missing value among numbers. Among words they may be categories.
_MISSING_NUMBER = re.compile(r"(?i)none|nil|missing|unknown|-+|[+-]?inf(?:inity)?|#[\w/]+[!?]?")
_DECLARED_FORMS: dict[DeclaredType, Form] = {
    "number": Numbers(has_thousands=False),
    "date": Dates(),
    "duration": Durations(),
    "flag": Flags(),
}
# A column needs more distinct values than this to be read as numbers or dates in spite of strays or
# bounds.
_FEW_VALUES = 10
# Numbers with no more distinct values than this may be codes.
_MAX_CODES = 20
# Up to this share of a column's cells may be strays ...
_MAX_STRAY_SHARE = 0.05
# ... or under half of them, if there are no more different strays than this, and the column has over
# _MAX_CODES other values.
_MAX_STRAY_WORDS = 10
# The file's decimal mark is found from this many of its first rows ...
_SAMPLE_ROWS = 400
# ... and first columns.
_SAMPLE_COLUMNS = 200


def _is_missing_number(cell: str) -> bool:
    return is_missing_marker(cell) or bool(_MISSING_NUMBER.fullmatch(cell))


@dataclass(frozen=True)
class Feature:
    """How one column is read. Saved models pickle it, so its fields must stay compatible."""

    form: Form
    # Whether the column had strays in training. Any word in a new row is then a missing value.
    words_are_gaps: bool = False
    # Further words that mean a missing value. Only a model saved in file format 1 has any.
    known_gaps: frozenset[str] = frozenset()

    def read(self, cells: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Return the values, and the *misfits*: new categories, or cells that the form cannot read."""
        values = self.form.read_quickly(cells) if isinstance(self.form, Numbers) else None
        misfits: list[str] = []
        if values is None:
            # Each distinct cell is read once.
            codes, distinct = pd.factorize(cells)
            distinct_values = self.form.read(distinct.tolist())
            values = distinct_values[codes]
            misfits = self._misfits(distinct, distinct_values)
        if not isinstance(self.form, Categories):
            values[np.isinf(values)] = np.nan
        return values, misfits

    def _misfits(self, cells: np.ndarray, values: np.ndarray) -> list[str]:
        is_read = pd.notna(values)
        if isinstance(self.form, Categories):
            return [value for value in values[is_read] if value not in self.form.spellings]
        unread = [cell for cell in cells[~is_read] if cell not in self.known_gaps]
        return [cell for cell in unread if not _is_missing_number(cell)]


class Guess(NamedTuple):
    """How to read a column, and a remark on each choice that the user should know of."""

    feature: Feature
    remarks: list[str]


class DecimalMark(NamedTuple):
    """The file's decimal mark, and whether its cells show that."""

    is_comma: bool = False
    is_shown: bool = False


def find_decimal_mark(cells: np.ndarray, separator: str, notes: list[str]) -> DecimalMark:
    """Settle cells such as 1,234 by the other numbers in the file's first rows."""
    parsed: list[numbers.ParsedCell] = []
    for column in cells[:_SAMPLE_ROWS, :_SAMPLE_COLUMNS].T:
        distinct = pd.unique(column).tolist()
        if not numbers.are_choices(distinct):
            parsed.extend(map(numbers.parse_cell, distinct))
    n_points, n_commas = numbers.count_marks(parsed)
    if n_points != n_commas:
        return DecimalMark(is_comma=n_commas > n_points, is_shown=True)

    # Where the decimal mark is a comma, spreadsheets separate by semicolons.
    is_comma = separator == ";"
    example = next((cell for cell in parsed if cell.is_ambiguous), None)
    if example is not None:
        is_comma = is_comma and "," in example.digits
        value = example.with_comma if is_comma else example.with_point
        notes.append(
            f"The file does not show its decimal mark, and “{example.digits}” was read as "
            f"{value:g}. If that is wrong, save it without thousands separators."
        )
    return DecimalMark(is_comma)


def _try_form(form: Numbers | Dates | Durations, counts: Counter[str]) -> Guess | None:
    """Return a guess of this form if it reads all but a few strays, and otherwise None.

    ``counts`` says how often each cell occurs. A mixture such as A12 and 113 leaves too many strays.
    """
    cells = np.array(list(counts), dtype=object)
    strays = cells[np.isnan(form.read(cells.tolist()))].tolist()
    remarks = [f"is read as {form.description}"]
    if not strays:
        return Guess(Feature(form), remarks)

    n_values = len(cells) - len(strays)
    n_stray_cells = sum(counts[cell] for cell in strays)
    share = n_stray_cells / counts.total()
    are_rare = share <= _MAX_STRAY_SHARE and n_values > _FEW_VALUES
    are_few_words = len(strays) <= _MAX_STRAY_WORDS and share < 0.5 and n_values > _MAX_CODES
    if not (are_rare or are_few_words):
        return None
    remarks.append(
        f"has cells that are not, such as {listing(strays[:3])}. They are missing values: "
        f"{n_stray_cells:,}"
    )
    return Guess(Feature(form, words_are_gaps=True), remarks)


def _try_numbers(counts: Counter[str], mark: DecimalMark) -> Guess | None:
    """Try the column as numbers, unless it is categories that only look like them."""
    parsed = [cell for cell in map(numbers.parse_cell, counts) if cell.is_number]
    form = numbers.learn_numbers(parsed, comma_is_usual=mark.is_comma)
    may_be_codes = len(parsed) <= _MAX_CODES
    # School grades, such as 2-.
    if may_be_codes and any(re.fullmatch(r"\d-", cell) for cell in counts):
        return None
    # Bands, such as <30 and >30.
    if form.has_bounds and sum(not cell.bound for cell in parsed) <= _FEW_VALUES:
        return None
    # Commas in a file whose decimal mark is plainly a point.
    if may_be_codes and form.decimal_comma and mark.is_shown and not mark.is_comma:
        return None
    # Lists, such as 1,3, unless they all pass for numbers with the file's mark.
    may_be_decimals = mark.is_comma and len(parsed) == len(counts)
    if numbers.are_choices(list(counts)) and not may_be_decimals:
        return None
    return _try_form(form, counts)


def _as_categories(cells: np.ndarray, *reasons: str, as_written: bool = False) -> Guess:
    form, remarks = categories.learn_categories(cells, as_written=as_written)
    return Guess(Feature(form), [*reasons, *remarks])


def _guess_form(cells: np.ndarray, mark: DecimalMark) -> Guess:
    """Try the forms in turn, and return the first that fits the cells."""
    if numbers.plain_numbers(cells, decimal_comma=mark.is_comma) is not None:
        return Guess(Feature(Numbers(decimal_comma=mark.is_comma, has_thousands=False)), [])
    all_counts = Counter(cells)
    counts = Counter({cell: n for cell, n in all_counts.items() if not _is_missing_number(cell)})
    if not counts:
        return _as_categories(cells)

    dates = [cell for cell in counts if re.match(DATE, cell)]
    guess = (
        _try_form(learn_dates(dates), counts)
        or _try_numbers(counts, mark)
        or _try_form(Durations(), counts)
    )
    if guess:
        return guess
    # "Unknown" beside yes and no is a third answer, and no missing value.
    if categories.are_flags([cell for cell in all_counts if not is_missing_marker(cell)]):
        return Guess(Feature(Flags()), ["holds yes and no, which are read as 1 and 0"])

    if len(dates) > len(counts) / 2:
        return _as_categories(
            cells,
            "has dates in an unknown spelling, or in no clear order of day and month. Write them "
            "as 2021-03-04",
        )
    if sum(numbers.parse_cell(cell).is_number for cell in counts) > len(counts) / 2:
        return _as_categories(
            cells, "is text. It has numbers, but also lists, words or several units"
        )
    return _as_categories(cells)


def _may_be_codes(form: Form, distinct: list[str]) -> bool:
    """Whether reading a few values as numbers loses something: 1.1 beside 1.10, None, or a list 1,2."""
    if not isinstance(form, Numbers) or len(distinct) > _MAX_CODES:
        return False
    given = [cell for cell in distinct if not is_missing_marker(cell)]
    n_numbers = pd.Series(form.read(given)).nunique()
    return n_numbers < len(given) or numbers.are_choices(given)


def learn_feature(cells: np.ndarray, declared: DeclaredType | None, mark: DecimalMark) -> Guess:
    """Learn how to read a column. A ``declared`` type is believed, whatever the cells look like."""
    if declared == "text":
        return _as_categories(cells, as_written=True)
    if declared:
        return Guess(Feature(_DECLARED_FORMS[declared]), [])
    distinct = pd.unique(cells).tolist()
    if any(map(numbers.LEADING_ZERO.fullmatch, distinct)):
        return _as_categories(cells, "holds codes, since some begin with a zero")
    guess = _guess_form(cells, mark)
    if _may_be_codes(guess.feature.form, distinct):
        guess.remarks.append(
            "is read as numbers, though they may be codes. If so, name the column in --keep"
        )
    return guess


def is_constant(feature: Feature, values: np.ndarray) -> bool:
    is_missing = pd.isna(values)
    n_distinct = len(pd.unique(values[~is_missing]))
    # One word, or else an empty cell, is a tick box, which has two values.
    if is_missing.any() and isinstance(feature.form, Categories | Flags):
        n_distinct += 1
    return n_distinct < 2
