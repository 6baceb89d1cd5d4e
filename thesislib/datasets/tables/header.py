"""Finding the header, and columns in it."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from functools import lru_cache

import numpy as np
import pandas as pd

from thesislib.datasets.tables.categories import is_gap
from thesislib.datasets.tables.grid import Row, count_filled, last_filled, tidy
from thesislib.datasets.tables.limits import TableError

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_MAX_COMPARED_COLUMNS = 200
# The header is among this many first rows that have several cells.
_MAX_CANDIDATES = 50
# A column of numbers or categories has over this many cells for each distinct word.
_CELLS_PER_WORD = 2


@lru_cache(2**16)
def name_key(name: str) -> str:
    return tidy(name.replace("_", " ").replace("-", " ")).strip("#*:'\" ").casefold() or tidy(name)


def count_named(row: Row, wanted: Collection[str]) -> int:
    return len(set(map(name_key, wanted)).intersection(map(name_key, row)) - {""})


def _count_likeness(rows: Sequence[Row]) -> tuple[int, int]:
    """Count the first row's cells that are like those beneath them, and those that stand out.

    A word stands out above numbers, or above a few words that repeat.
    """
    row, n_like, n_unlike = rows[0], 0, 0
    others = [other for other in rows if other != row]
    for k, cell in enumerate(map(str.strip, row[:_MAX_COMPARED_COLUMNS])):
        below = [one[k].strip() for one in others if k < len(one) and not is_gap(one[k].strip())]
        if is_gap(cell) or set(below) == {cell}:  # a survey's tick box repeats its heading
            continue
        if _NUMBER.fullmatch(cell) or cell in below:
            n_like += 1
        else:
            words = [one for one in below if not _NUMBER.fullmatch(one)]
            n_unlike += len(below) > _CELLS_PER_WORD * len(set(words))
    return n_like, n_unlike


def _is_numbering(row: Row) -> bool:
    """Whether the cells could be headings such as 0, 1, 2, or years, or wavelengths."""
    steps = np.diff([float(cell.replace(",", ".")) for cell in row if _NUMBER.fullmatch(cell)])
    is_ordered = (steps > 0).all() or (steps < 0).all()
    return bool(len(steps) and is_ordered and (len(steps) > 5 or (steps == 1).all()))


def is_data(rows: Sequence[Row]) -> bool:
    """Whether the first row is like those beneath it."""
    n_like, n_unlike = _count_likeness(rows)
    return n_like > 0 and n_unlike == 0 and not _is_numbering(rows[0])


def is_subheader(rows: Sequence[Row]) -> bool:
    """Whether the first row goes on with the header, as a survey's questions or a row of units do."""
    n_like, n_unlike = _count_likeness(rows)
    return n_like == 0 and n_unlike > 1 and rows[0] not in rows[1:]


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> tuple[int, int]:
    """Return the position of the header, and how many of the ``wanted`` names it has.

    It is the row with most of the names, and then the fullest: a title fills fewer cells than
    the rows of data do. A row of data ends the search.
    """
    filled = list(map(count_filled, rows))
    usual = int(np.median([count for count in filled if count > 1] or [1]))
    merits: dict[int, tuple[int, int]] = {}
    for position in np.flatnonzero(np.array(filled) >= min(2, usual))[:_MAX_CANDIDATES].tolist():
        if merits and 2 * filled[position] > usual and is_data(rows[position:]):
            break
        merits[position] = count_named(rows[position], wanted), min(filled[position], usual)
    best = max(merits, key=merits.__getitem__)
    return best, merits[best][0]


def join_header(rows: Sequence[Row]) -> list[str]:
    """One heading for each column. Under a heading that spans columns, each has its own name."""
    header = pd.Series(map(tidy, rows[0]), dtype=object)
    for row in rows[1:2]:
        header, below = header.align(pd.Series(map(tidy, row), dtype=object), fill_value="")
        above = header.mask(header == "").ffill().fillna("")
        spans = above.duplicated(keep=False) | (above == "")
        below = below.mask(below.duplicated(keep=False) & (below != ""), above + " " + below)
        header = header.mask(spans & (below != ""), below)
    return header[: last_filled(header.tolist())].tolist()


def column_names(header: Row) -> list[str]:
    """Number the columns that have no name, and those that repeat one."""
    names = dict[str, None]()
    for position, cell in enumerate(header, 1):
        name = tidy(cell) or f"unnamed {position}"
        while name in names:
            name = f"{name} ({position})"
        names[name] = None
    return list(names)


def find_column(header: Row, name: str, has_names: bool) -> int:
    """A name matches in any letter case. A column that has none goes by the one that we gave it."""
    if not has_names:
        if re.fullmatch(r"-?\d+", name) and -len(header) <= int(name) < len(header):
            return int(name) % len(header)
        raise TableError(
            f"With no header, a column goes by its number: 0 to {len(header) - 1}, or -1 for the "
            f"last. There is no column {name!r}."
        )
    for headings, same in ((header, tidy), (header, name_key), (column_names(header), tidy)):
        matches = [k for k, heading in enumerate(headings) if same(heading) == same(name)]
        if len(matches) > 1:
            places = " and ".join(str(k + 1) for k in matches[:5])
            raise TableError(f"Columns {places} are all called {name!r}. Rename all but one.")
        if matches:
            return matches[0]
    names = {name_key(heading): tidy(heading)[:60] for heading in header if tidy(heading)}
    nearest = ", ".join(repr(names[key]) for key in get_close_matches(name_key(name), names, 5, 0))
    raise TableError(f"Its header has no column {name!r}. The nearest names are {nearest}.")
