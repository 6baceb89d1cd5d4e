"""Finding the header row, and the target column in it."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from statistics import median_low
from typing import NamedTuple

import numpy as np

from thesislib.datasets.tables.limits import TableError

# One array serves tall and wide tables alike; a data frame pays for each column. NumPy's own
# StringDType is smaller, but up to 2.3.1 indexing corrupts its longer cells.
TEXT = np.dtype(object)


class Grid(NamedTuple):
    """All cells of a file as text, and what its format says about them."""

    cells: np.ndarray
    kind: str
    decimal_comma: bool = False
    text_columns: frozenset[int] = frozenset()


def tidy(text: str) -> str:
    """Remove the differences that nobody can see."""
    visible = text.replace("\ufeff", "").replace("\u200b", "")
    return " ".join(unicodedata.normalize("NFC", visible).split())


def _key(name: str) -> str:
    return tidy(name.replace("_", " ").replace("-", " ")).strip("#*:'\" ").casefold()


def find_header(rows: Sequence[Sequence[str]], target: str) -> tuple[int, bool]:
    """Return the position of the header, and whether it names the target.

    A title or a note fills fewer cells than the rows of data do.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = median_low([count for count in filled if count > 1] or [1])
    full = [k for k, count in enumerate(filled) if count >= min(2, usual) and 2 * count > usual]
    named = [k for k in full[:20] if _key(target) in map(_key, rows[k])]
    if named:
        return max(named, key=lambda k: min(filled[k], usual - 1)), True
    return next((k for k in full if filled[k] >= usual - 1), 0), False


def column_names(header: Sequence[str]) -> list[str]:
    """Number the columns that have no name, and those that repeat one."""
    names, seen = [], Counter[str]()
    for position, cell in enumerate(header, 1):
        name = tidy(cell) or f"unnamed {position}"
        while seen[name]:
            name = f"{name} ({position})"
        seen[name] += 1
        names.append(name)
    return names


def find_target(header: Sequence[str], target: str) -> int:
    for same in (tidy, _key):
        matches = [k for k, name in enumerate(header) if same(name) == same(target)]
        if len(matches) > 1:
            places = " and ".join(str(k + 1) for k in matches[:5])
            raise TableError(f"Columns {places} are all called {target!r}. Rename all but one.")
        if matches:
            return matches[0]
    names = {_key(name): tidy(name)[:60] for name in header if tidy(name)}
    nearest = ", ".join(repr(names[key]) for key in get_close_matches(_key(target), names, 5, 0))
    raise TableError(f"Its header has no column {target!r}. The nearest names are {nearest}.")
