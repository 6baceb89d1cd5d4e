"""Finding a table's header among its first rows, and finding columns in that header.

A row is told from the data by its cells. A cell is *like* those beneath it if it is a number, or one
of them. It *stands out* if it is a word above numbers, or above a few words that repeat.

A *word* is a cell that is no number. The *wanted* names are those that the caller expects in the
header, such as that of the labels' column.
"""

import re
from collections.abc import Callable, Collection, Sequence
from difflib import get_close_matches
from functools import lru_cache

import numpy as np
import pandas as pd

from thesislib.datasets.tables.categories import is_missing_marker
from thesislib.datasets.tables.grid import (
    MAX_QUOTED_CHARACTERS,
    Row,
    count_filled,
    filled_width,
    tidy,
)
from thesislib.datasets.tables.limits import TableError

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
# This many rows are read in order to find the header.
PREAMBLE_ROWS = 200
# Of the rows that have several cells, only this many are considered as the header.
_MAX_CANDIDATES = 50
# Rows are compared in at most this many of their first columns.
_MAX_COMPARED_COLUMNS = 200
# A column of numbers or categories has over this many cells for each distinct word.
_CELLS_PER_WORD = 2
# This many numbers in rising or falling order are headings, whatever their steps.
_MIN_ORDERED_HEADINGS = 7
# An error names at most this many columns.
_MAX_NAMED_COLUMNS = 5


@lru_cache(maxsize=2**16)
def name_key(name: str) -> str:
    """Return a key that ignores a name's letter case, its separators and any marks at its ends."""
    words = tidy(name.replace("_", " ").replace("-", " "))
    return words.strip("#*:'\" ").casefold() or tidy(name)


def count_named(row: Row, wanted: Collection[str]) -> int:
    """How many of the ``wanted`` names the row has."""
    shared = set(map(name_key, wanted)).intersection(map(name_key, row))
    return len(shared - {""})


def _compare_first_row(rows: Sequence[Row]) -> tuple[int, int]:
    """Count the first row's cells that are like those beneath them, and those that stand out."""
    first_row = rows[0]
    other_rows = [row for row in rows if row != first_row]
    n_like = 0
    n_standing_out = 0
    for column, cell in enumerate(map(str.strip, first_row[:_MAX_COMPARED_COLUMNS])):
        beneath = [row[column].strip() for row in other_rows if column < len(row)]
        beneath = [value for value in beneath if not is_missing_marker(value)]
        # A survey's tick box repeats its heading.
        if is_missing_marker(cell) or set(beneath) == {cell}:
            continue
        if _NUMBER.fullmatch(cell) or cell in beneath:
            n_like += 1
            continue
        words = {value for value in beneath if not _NUMBER.fullmatch(value)}
        if len(beneath) > _CELLS_PER_WORD * len(words):
            n_standing_out += 1
    return n_like, n_standing_out


def _is_numbering(row: Row) -> bool:
    """Whether the cells could be headings such as 0, 1, 2, or years, or wavelengths."""
    numbers = [float(cell.replace(",", ".")) for cell in row if _NUMBER.fullmatch(cell)]
    if len(numbers) < 2:
        return False
    steps = np.diff(numbers)
    if len(numbers) < _MIN_ORDERED_HEADINGS:
        return bool((steps == 1).all())
    return bool((steps > 0).all() or (steps < 0).all())


def starts_with_data(rows: Sequence[Row]) -> bool:
    """Whether the first row is like those beneath it."""
    n_like, n_standing_out = _compare_first_row(rows)
    return n_like > 0 and n_standing_out == 0 and not _is_numbering(rows[0])


def starts_with_subheader(rows: Sequence[Row]) -> bool:
    """Whether the first row continues a header, as a survey's questions or a row of units do."""
    n_like, n_standing_out = _compare_first_row(rows)
    return n_like == 0 and n_standing_out > 1 and rows[0] not in rows[1:]


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> tuple[int, int]:
    """Return the position of the header, and how many of the ``wanted`` names it has.

    It is the row with most of the names, and then the fullest: a title fills fewer cells than
    the rows of data do. A row of data ends the search.
    """
    n_filled = list(map(count_filled, rows))
    # The number of cells that a typical row fills. Rows of a single cell may be titles.
    usual = int(np.median([count for count in n_filled if count > 1] or [1]))
    candidates = [position for position, count in enumerate(n_filled) if count >= min(2, usual)]
    n_named: dict[int, int] = {}
    for position in candidates[:_MAX_CANDIDATES]:
        is_mostly_filled = n_filled[position] > usual / 2
        if n_named and is_mostly_filled and starts_with_data(rows[position:]):
            break
        n_named[position] = count_named(rows[position], wanted)
    best = max(n_named, key=lambda position: (n_named[position], min(n_filled[position], usual)))
    return best, n_named[best]


def join_header(rows: Sequence[Row]) -> list[str]:
    """Make one heading for each column, from the first two rows of a header.

    Under a heading that spans several columns, each takes the name beneath it, or both names if that
    one repeats.
    """
    header = pd.Series(map(tidy, rows[0]), dtype=object)
    if len(rows) > 1:
        lower = pd.Series(map(tidy, rows[1]), dtype=object)
        header, lower = header.align(lower, fill_value="")
        # A heading spans the empty cells to its right.
        upper = header.mask(header == "").ffill().fillna("")
        needs_name = upper.duplicated(keep=False) | (upper == "")
        has_name = lower != ""
        names = lower.mask(lower.duplicated(keep=False), upper + " " + lower)
        header = header.mask(needs_name & has_name, names)
    headings = header.tolist()
    return headings[: filled_width(headings)]


def column_names(header: Row) -> list[str]:
    """Make the headings unique, by numbering the columns that have none and those that repeat one."""
    names: dict[str, None] = {}  # an ordered set
    for number, heading in enumerate(header, start=1):
        name = tidy(heading) or f"unnamed {number}"
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)


def _find_numbered_column(name: str, n_columns: int) -> int:
    if re.fullmatch(r"-?\d+", name) and -n_columns <= int(name) < n_columns:
        return int(name) % n_columns
    raise TableError(
        f"With no header, a column goes by its number: 0 to {n_columns - 1}, or -1 for the "
        f"last. There is no column {name!r}."
    )


def find_column(header: Row, name: str, *, has_names: bool) -> int:
    """Return a column's position. Without ``has_names``, its ``name`` is that position as text."""
    if not has_names:
        return _find_numbered_column(name, len(header))
    # First as it is spelt, then in any letter case, and then by a name that column_names made up.
    attempts: list[tuple[Row, Callable[[str], str]]] = [
        (header, tidy),
        (header, name_key),
        (column_names(header), tidy),
    ]
    for headings, key in attempts:
        matches = [column for column, heading in enumerate(headings) if key(heading) == key(name)]
        if len(matches) > 1:
            numbers = " and ".join(str(column + 1) for column in matches[:_MAX_NAMED_COLUMNS])
            raise TableError(f"Columns {numbers} are all called {name!r}. Rename all but one.")
        if matches:
            return matches[0]
    by_key = {name_key(heading): tidy(heading) for heading in header if tidy(heading)}
    nearest_keys = get_close_matches(name_key(name), by_key, n=_MAX_NAMED_COLUMNS, cutoff=0)
    nearest = ", ".join(repr(by_key[key][:MAX_QUOTED_CHARACTERS]) for key in nearest_keys)
    raise TableError(f"Its header has no column {name!r}. The nearest names are {nearest}.")
