"""The column of labels. They are taken as written, but for stray spaces."""

import warnings

import numpy as np
import pandas as pd

from thesislib.datasets.tables.body import TOTAL
from thesislib.datasets.tables.categories import FEW_ROWS, learn_categories
from thesislib.datasets.tables.limits import TableError, check_limit
from thesislib.datasets.tables.numbers import spell_out

WARNING = "Warning: "
NO_LABEL = ["", "?", "NA"]
_MOST_CODES = 12


def repeat_warnings(notes: list[str]) -> None:
    for note in notes:
        if note.startswith(WARNING):
            warnings.warn(note.removeprefix(WARNING), stacklevel=3)


def _check_not_a_quantity(sizes: pd.Series, name: str, notes: list[str]) -> None:
    """Codes such as 1.1 and 1.2 each have many rows. A measurement has many rare values."""
    written = map(spell_out, sizes.index[:2000])
    numbers = pd.Series(
        np.fmin(one.with_point, one.with_comma) for one in written if not one.has_word
    )
    if len(sizes) <= _MOST_CODES or numbers.count() < 0.95 * len(sizes[:2000]):
        return
    has_fractions = (numbers % 1).any()
    is_crowded = len(sizes) > max(20, sizes.sum() / FEW_ROWS)
    if is_crowded or (has_fractions and (sizes < FEW_ROWS).mean() > 0.25):
        raise TableError(
            f"The target {name!r} is continuous, with {len(sizes):,} different numbers. "
            "Choose a column of classes, or name it in --keep if they are."
        )
    is_numbering = numbers.min() in (0, 1) and numbers.max() <= len(numbers)
    if sizes.max() > 5 * sizes.min() or not (has_fractions or is_numbering):
        notes.append(
            f"{WARNING}The target “{name}” looks like a quantity, from {numbers.min():g} to "
            f"{numbers.max():g}. Each value is a class of its own, and a near miss counts as wrong."
        )


def read_labels(cells: np.ndarray, name: str, as_written: bool, notes: list[str]) -> pd.Series:
    """Return the labels of the rows that can be used, under those rows' positions."""
    given = np.where(cells == "?", "", cells)
    form, remarks = learn_categories(given, as_written, is_missing=NO_LABEL.__contains__)
    notes += [f"The target “{name}” {remark}." for remark in remarks]
    labels = pd.Series(form.read(given.tolist()), dtype=object, name=name)
    labels = labels.mask(labels.str.fullmatch(TOTAL) & ~labels.duplicated(keep=False))
    if labels.isna().any():
        notes.append(
            f"Rows left out for having no label, or being a total: {labels.isna().sum():,}."
        )
    sizes = labels.value_counts()
    if sizes.empty:
        raise TableError(f"It has no rows with a label in {name!r}.")
    if not as_written:
        _check_not_a_quantity(sizes, name, notes)
    if len(sizes) == 1:
        raise TableError(f"The target {name!r} has a single class, {sizes.index[0]!r}.")
    if (sizes > 1).sum() < 2 or (sizes == 1).sum() > sizes.sum() / 2:
        raise TableError(
            f"Too few of the labels in {name!r} repeat: it has {len(sizes):,} different ones in "
            f"{sizes.sum():,} rows. Choose a column of classes."
        )
    check_limit("classes", len(sizes))
    return labels.dropna()
