"""Columns of text, which are yes and no or else categories, and the markers of a missing value.

Two spellings are one category only if they differ in letter case, and one of them is rare. Any
others that are nearly alike stay apart, and the user is told.

A *word* is the whole text of a cell. A *code* is a short word in capitals, such as EU. *Remarks* are
defined in :mod:`.features`.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from thesislib.datasets.tables.grid import listing, tidy

_MISSING_MARKERS = {
    "", "?", "na", "n/a", "#n/a", "n.a.", "nan", "null", "<na>", "\\n", "-", "–", "—", ".",
}  # fmt: skip
_YES_NO = {
    **dict.fromkeys(["yes", "y", "true", "t", "wahr", "ja", "1", "1.0"], 1.0),
    **dict.fromkeys(["no", "n", "false", "f", "falsch", "nein", "0", "0.0"], 0.0),
}
# In a column that has one of these codes, NA may be North America or Namibia.
_REGION_CODE = re.compile("[A-Z]{2}|EMEA|APAC|LATAM")
# A longer word in capitals is no code.
_MAX_CODE_LETTERS = 5
# A spelling is rare if the common one has over this many times its rows ...
_RARE_FACTOR = 20
# ... or if it has fewer rows than this, and the common one over twice as many.
FEW_ROWS = 5


def is_missing_marker(cell: str) -> bool:
    """Whether the cell is empty, or a usual marker of a missing value, such as "?" or "n/a"."""
    return cell.lower() in _MISSING_MARKERS


def _is_code(word: str) -> bool:
    return word.isalpha() and word.isupper() and 1 < len(word) <= _MAX_CODE_LETTERS


def _is_value_among(marker: str, words: Collection[str]) -> bool:
    """Whether a marker of a missing value is rather a value: - beside +, or NA beside EU and AS."""
    if marker == "-":
        return "+" in words
    if marker != "NA":
        return False
    others = [word for word in words if not is_missing_marker(word) and word.lower() not in _YES_NO]
    are_mostly_codes = sum(map(_is_code, others)) >= len(others) / 2
    return are_mostly_codes and any(map(_REGION_CODE.fullmatch, others))


def _case_key(word: str) -> str:
    """Return the word without its letter case, unless it has one or two characters.

    In those the case may matter, as in the genotypes Aa and AA. "No" is an exception.
    """
    return word.casefold() if len(word) > 2 or word.lower() == "no" else word


def _loose_key(word: str) -> str:
    """Return what words share if they are spelt nearly alike.

    Beyond :func:`_case_key`, it ignores a final stop, and the ".0" that pandas gives whole numbers
    among missing values.
    """
    word = unicodedata.normalize("NFKC", word)
    return _case_key(word.removesuffix(".0").rstrip("."))


@dataclass(frozen=True)
class Flags:
    """A column of yes and no, or true and false, which are read as 1 and 0."""

    description = "yes and no"

    def read(self, cells: Sequence[str]) -> np.ndarray:
        return np.array([_YES_NO.get(cell.lower(), np.nan) for cell in cells], dtype=float)


def are_flags(words: Collection[str]) -> bool:
    """Whether every word means yes or no, and no two single letters mean the same."""
    if not all(word.lower() in _YES_NO for word in words):
        return False
    # Y and T in one column are rather letters, and so are t and T.
    meanings = [_YES_NO[word.lower()] for word in words if len(word) == 1 and word.isalpha()]
    return len(meanings) == len(set(meanings))


@dataclass(frozen=True)
class Categories:
    """A column of categories. ``spellings`` maps each word of the training file to its category."""

    spellings: Mapping[str, str]

    @cached_property
    def by_key(self) -> dict[str, set[str]]:
        """The categories, in sets of those that are spelt nearly alike."""
        by_key = defaultdict(set)
        for spelling, category in self.spellings.items():
            by_key[_loose_key(spelling)].add(category)
        return by_key

    def category(self, cell: str) -> str | None:
        """Return a cell's category, or None for a missing value.

        A new word is returned as it is, unless it nearly spells exactly one known category.
        """
        word = tidy(cell)
        if word in self.spellings:
            return self.spellings[word]
        if is_missing_marker(word):
            return None
        similar = self.by_key.get(_loose_key(word), ())
        return next(iter(similar)) if len(similar) == 1 else word

    def read(self, cells: Sequence[str]) -> np.ndarray:
        return np.array([self.category(cell) or np.nan for cell in cells], dtype=object)


def _remarks(categories: Categories, markers: set[str]) -> list[str]:
    """A remark on each guess. ``markers`` are the column's words that may mean a missing value."""
    spellings = set(categories.spellings)
    merged = spellings - set(categories.spellings.values())
    similar = {word for words in categories.by_key.values() if len(words) > 1 for word in words}
    missing = markers - spellings - {"?"}
    guesses = {
        "has rare spellings that are merged into a common one": merged,
        "has values that are spelt nearly alike, and are kept apart": similar,
        "has signs that are read as missing, unless you name the column in --keep": missing,
        "has signs that are read as values, and not as missing": markers & spellings,
    }
    return [f"{guess}: {listing(sorted(words))}" for guess, words in guesses.items() if words]


def learn_categories(
    cells: np.ndarray, *, as_written: bool, is_missing: Callable[[str], bool] = is_missing_marker
) -> tuple[Categories, list[str]]:
    """Return the categories, and a remark on each guess.

    With ``as_written``, nothing is merged, and only an empty cell is missing. ``is_missing`` may
    narrow the usual markers of a missing value.
    """
    counts = Counter(map(tidy, cells))
    del counts[""]
    markers = set(filter(is_missing_marker, counts))
    spellings = {}
    commonest_by_key: dict[str, str] = {}
    for word, count in counts.most_common():
        if as_written:
            spellings[word] = word
        elif not (word in markers and is_missing(word)) or _is_value_among(word, counts):
            commonest = commonest_by_key.setdefault(_case_key(word), word)
            # The two ways of being rare, which are described at _RARE_FACTOR and FEW_ROWS.
            factor = 2 if count < FEW_ROWS else _RARE_FACTOR
            is_rare = factor * count < counts[commonest]
            spellings[word] = commonest if is_rare else word
    categories = Categories(spellings)
    return categories, _remarks(categories, markers)


def spelt_as(labels: pd.Series, classes: Collection[str]) -> pd.Series:
    """Give each label the spelling of the one class that it nearly spells, if there is one."""
    return labels.map(Categories({name: name for name in classes}).category)
