"""Learning how to read each column."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from thesislib.datasets.tables import categories, numbers
from thesislib.datasets.tables.categories import Categories, Flags, is_gap
from thesislib.datasets.tables.dates import DATE, Dates, Durations, learn_dates
from thesislib.datasets.tables.grid import Declared, listing
from thesislib.datasets.tables.numbers import Numbers

Form = Numbers | Dates | Durations | Flags | Categories
# Among numbers these are gaps too, but among words they may be categories.
_NUMERIC_GAP = re.compile(r"none|nil|missing|unknown|-+|[+-]?inf(?:inity)?|#[\w/]+[!?]?", re.I)
_DECLARED: dict[str, Form] = {
    "number": Numbers(has_thousands=False),
    "date": Dates(),
    "duration": Durations(),
    "flag": Flags(),
}
# Up to this share of a long column's cells may be words among its numbers or dates.
_MAX_STRAY_SHARE = 0.05
_FEW_VALUES = 10
_SAMPLE_ROWS = 400
_SAMPLE_COLUMNS = 200


def _is_numeric_gap(cell: str) -> bool:
    return is_gap(cell) or bool(_NUMERIC_GAP.fullmatch(cell))


@dataclass(frozen=True)
class Feature:
    """How one column is read. With ``words_are_gaps``, any cell that does not fit is a gap.

    Otherwise only the usual signs for a gap are, and in format 1 the ``known_gaps``.
    """

    form: Form
    words_are_gaps: bool = False
    known_gaps: frozenset[str] = frozenset()

    def read(self, cells: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Return the values, and the distinct cells that do not fit the form."""
        form, misfits = self.form, list[str]()
        values = form.read_quickly(cells) if isinstance(form, Numbers) else None
        if values is None:
            places, distinct = pd.factorize(cells)
            read = form.read(distinct.tolist())
            if isinstance(form, Categories):
                new = (one for one in read if isinstance(one, str) and one not in form.spellings)
                return read[places], list(new)
            unread = (cell for cell in distinct[np.isnan(read)] if not _is_numeric_gap(cell))
            values, misfits = read[places], [one for one in unread if one not in self.known_gaps]
        values[np.isinf(values)] = np.nan
        return values, misfits


class DecimalMark(NamedTuple):
    """The file's mark, and whether its cells show that."""

    is_comma: bool = False
    is_shown: bool = False


def find_decimal_mark(cells: np.ndarray, separator: str, notes: list[str]) -> DecimalMark:
    """Settle cells such as 1,234 by the other numbers in the file's first rows."""
    columns = (pd.unique(column).tolist() for column in cells[:_SAMPLE_ROWS, :_SAMPLE_COLUMNS].T)
    written = [
        numbers.spell_out(cell) for one in columns if not numbers.are_choices(one) for cell in one
    ]
    points, commas = numbers.count_marks(written)
    if points != commas:
        return DecimalMark(commas > points, is_shown=True)
    doubtful = [one for one in written if one.is_doubtful]
    is_comma = separator == ";" and (not doubtful or "," in doubtful[0].digits)
    if doubtful:
        notes.append(
            f"The file does not show its decimal mark, and “{doubtful[0].digits}” was read as "
            f"{doubtful[0][is_comma]:g}. If that is wrong, save it without thousands separators."
        )
    return DecimalMark(is_comma)


Learnt = tuple[Feature, list[str]]


def _with_strays(form: Numbers | Dates | Durations, counts: Counter[str]) -> Learnt | None:
    """The form, if it reads all but a few words. A column of codes such as A12 and 113 has many."""
    cells = np.array(list(counts), dtype=object)
    strays = cells[np.isnan(form.read(cells.tolist()))].tolist()
    n_values, n_stray_cells = len(cells) - len(strays), sum(counts[cell] for cell in strays)
    share = n_stray_cells / counts.total()
    is_short_list = len(strays) <= _FEW_VALUES < n_values / 2 and share < 0.5
    if strays and not is_short_list and (share > _MAX_STRAY_SHARE or n_values <= _FEW_VALUES):
        return None
    remarks = [f"is read as {form.description}"]
    if strays:
        remarks.append(
            f"has cells that are not, such as {listing(strays[:3])}. They are missing values: "
            f"{n_stray_cells:,}"
        )
    return Feature(form, bool(strays)), remarks


def _as_numbers(counts: Counter[str], mark: DecimalMark) -> Learnt | None:
    found = [one for one in map(numbers.spell_out, counts) if one.is_number]
    form = numbers.learn_numbers(found, mark.is_comma)
    is_short = len(found) <= 2 * _FEW_VALUES
    if (
        (is_short and any(re.fullmatch(r"\d-", cell) for cell in counts))  # school grades
        or (form.has_bounds and sum(not one.bound for one in found) <= _FEW_VALUES)
        or (form.decimal_comma and not mark.is_comma and mark.is_shown and is_short)
        or (numbers.are_choices(list(counts)) and (len(found) < len(counts) or not mark.is_comma))
    ):
        return None
    return _with_strays(form, counts)


def _as_categories(cells: np.ndarray, *remarks: str, as_written: bool = False) -> Learnt:
    form, guesses = categories.learn_categories(cells, as_written)
    return Feature(form), [*remarks, *guesses]


def learn_feature(cells: np.ndarray, declared: Declared | None, mark: DecimalMark) -> Learnt:
    """Return how to read the column, and a remark on each guess."""
    if declared == "text":
        return _as_categories(cells, as_written=True)
    if declared:
        return Feature(_DECLARED[declared]), []
    distinct = pd.unique(cells).tolist()
    if any(map(numbers.LEADING_ZERO.fullmatch, distinct)):
        return _as_categories(cells, "holds codes, since some begin with a zero")
    feature, remarks = _guess_feature(cells, mark)
    if isinstance(feature.form, Numbers) and len(distinct) <= 2 * _FEW_VALUES:
        # Such as 1.1 beside 1.10, None beside 1, or the list 1,2.
        given = [cell for cell in distinct if not is_gap(cell)]
        if pd.Series(feature.form.read(given)).nunique() < len(given) or numbers.are_choices(given):
            remarks.append("is read as numbers, though they may be codes. If so, name it in --keep")
    return feature, remarks


def _guess_feature(cells: np.ndarray, mark: DecimalMark) -> Learnt:
    if numbers.plain_numbers(cells, mark.is_comma) is not None:
        return Feature(Numbers(mark.is_comma, has_thousands=False)), []
    counts = Counter({cell: n for cell, n in Counter(cells).items() if not _is_numeric_gap(cell)})
    dates = [cell for cell in counts if re.match(DATE, cell)]
    if counts and (
        learnt := _with_strays(learn_dates(dates), counts)
        or _as_numbers(counts, mark)
        or _with_strays(Durations(), counts)
    ):
        return learnt
    # "Unknown" beside yes and no is a third answer.
    if counts and categories.are_flags([cell for cell in pd.unique(cells) if not is_gap(cell)]):
        return Feature(Flags()), ["holds yes and no, which are read as 1 and 0"]
    if 2 * len(dates) > len(counts):
        return _as_categories(
            cells,
            "has dates in an unknown spelling, or in no clear order of day and month. Write them "
            "as 2021-03-04",
        )
    if 2 * sum(numbers.spell_out(cell).is_number for cell in counts) > len(counts):
        return _as_categories(
            cells, "is text. It has numbers, but also lists, words or several units"
        )
    return _as_categories(cells)


def is_constant(feature: Feature, values: np.ndarray) -> bool:
    is_missing = pd.isna(values)
    # One word, or else an empty cell, is a tick box.
    is_box = is_missing.any() and isinstance(feature.form, Categories | Flags)
    return len(pd.unique(values[~is_missing])) + is_box < 2
