"""Words: yes and no, or categories."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from thesislib.datasets.tables.grid import listing, tidy

_GAPS = {"", "?", "na", "n/a", "#n/a", "n.a.", "nan", "null", "<na>", "\\n", "-", "–", "—", "."}
_YES_NO = {
    **dict.fromkeys(["yes", "y", "true", "t", "wahr", "ja", "1", "1.0"], 1.0),
    **dict.fromkeys(["no", "n", "false", "f", "falsch", "nein", "0", "0.0"], 0.0),
}
# A spelling is rare if the common one has this many times its rows ...
_RARE_FACTOR = 20
# ... or if it has fewer rows than this, and the common one over twice as many.
FEW_ROWS = 5


def is_gap(cell: str) -> bool:
    return cell.lower() in _GAPS


def _fits_among(mark: str, words: Collection[str]) -> bool:
    """Whether a sign for a gap is rather a value: - beside +, or NA beside EU and AS."""
    if mark == "-":
        return "+" in words
    others = [word for word in words if not is_gap(word) and word.lower() not in _YES_NO]
    n_codes = sum(word.isalpha() and word.isupper() and 2 <= len(word) <= 5 for word in others)
    has_kin = any(re.fullmatch("[A-Z]{2}|EMEA|APAC|LATAM", word) for word in others)
    return mark == "NA" and has_kin and len(others) <= 2 * n_codes


def _case_key(word: str) -> str:
    """In short codes, such as the genotypes Aa and AA, case counts."""
    return word.casefold() if len(word) > 2 or word.lower() == "no" else word


def _loose_key(word: str) -> str:
    """Also ignores a final stop, and the ".0" that pandas gives whole numbers among gaps."""
    return _case_key(unicodedata.normalize("NFKC", word).removesuffix(".0").rstrip("."))


@dataclass(frozen=True)
class Flags:
    description = "yes and no"

    def read(self, cells: Sequence[str]) -> np.ndarray:
        return np.array([_YES_NO.get(cell.lower(), np.nan) for cell in cells], dtype=float)


def are_flags(words: Collection[str]) -> bool:
    """Y and T in one column are rather letters, and so are t and T."""
    letters = [_YES_NO.get(word.lower()) for word in words if len(word) == 1 and word.isalpha()]
    return all(word.lower() in _YES_NO for word in words) and len(letters) == len(set(letters))


@dataclass(frozen=True)
class Categories:
    """``spellings`` maps each that occurred in training to its category."""

    spellings: Mapping[str, str]

    @cached_property
    def by_key(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for spelling, category in self.spellings.items():
            found[_loose_key(spelling)].add(category)
        return found

    def category(self, cell: str) -> str | None:
        """None for a gap. A new value stays as it is, unless it is a slip for a known one."""
        if (word := tidy(cell)) in self.spellings:
            return self.spellings[word]
        if is_gap(word):
            return None
        twins = self.by_key.get(_loose_key(word), ())
        return next(iter(twins)) if len(twins) == 1 else word

    def read(self, cells: Sequence[str]) -> np.ndarray:
        return np.array([self.category(cell) or np.nan for cell in cells], dtype=object)


def learn_categories(
    cells: np.ndarray, as_written: bool, is_missing: Callable[[str], bool] = is_gap
) -> tuple[Categories, list[str]]:
    """Return the categories, and a remark on each guess. Only a rare slip of case is merged."""
    counts = Counter(map(tidy, cells))
    signs = [word for word in counts if is_gap(word) and word]
    values = [
        word for word in signs if as_written or not is_missing(word) or _fits_among(word, counts)
    ]
    usual, spellings = dict[str, str](), {}
    for word, count in counts.most_common():
        if word in values or not is_gap(word):
            common = usual.setdefault(_case_key(word), word)
            is_rare = count * (2 if count < FEW_ROWS else _RARE_FACTOR) < counts[common]
            spellings[word] = common if is_rare and not as_written else word
    form = Categories(spellings)
    guesses = {
        "has rare spellings that are merged into a common one": spellings.keys()
        - spellings.values(),
        "has values that are spelt nearly alike, and are kept apart": {
            word for twins in form.by_key.values() if len(twins) > 1 for word in twins
        },
        "has signs that are read as missing, unless you name it in --keep": {*signs}
        - {*values, "?"},
        "has signs that are read as values, and not as missing": {*values},
    }
    return form, [f"{guess}: {listing(sorted(words))}" for guess, words in guesses.items() if words]


def spelt_as(labels: pd.Series, classes: Collection[str]) -> pd.Series:
    """Spell the labels as those classes, where they differ as a slip does."""
    return labels.map(Categories({name: name for name in classes}).category)
