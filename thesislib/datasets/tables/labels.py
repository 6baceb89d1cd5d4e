"""The column of labels, or *target*.

A target of numbers may be a measurement that was chosen by mistake. It is *continuous* if most of its
values are too rare to be classes, and is then refused. It is a *quantity* if its values could be
classes but look like amounts, such as ages, and then draws a warning.
"""

import warnings

import numpy as np
import pandas as pd

from thesislib.datasets.tables.body import TOTAL
from thesislib.datasets.tables.categories import FEW_ROWS, learn_categories
from thesislib.datasets.tables.limits import TableError, check_limit
from thesislib.datasets.tables.numbers import parse_cell

# A note with this prefix is raised as a warning too, and opens the report.
WARNING = "Warning: "
# The cells that mean no label. Other markers of a missing value, such as "null" or a dash, may well
# name a class.
NO_LABEL = ["", "?", "NA"]
# Up to this many different numbers pass as classes unchecked, as the digits and the months should.
_MAX_UNCHECKED_CLASSES = 12
# Only this many of the commonest labels are checked, which keeps the check quick.
_MAX_CHECKED_LABELS = 2000
# A target is numeric if at least this share of its different labels are numbers. A few may be typos.
_MIN_NUMERIC_SHARE = 0.95
# It is continuous if it has more different values than this, with under FEW_ROWS rows each on average ...
_MAX_SMALL_CLASSES = 20
# ... or if it has fractions, and over this share of its values have under FEW_ROWS rows.
_MAX_RARE_SHARE = 0.25
# Amounts thin out towards their extremes. So a target looks like a quantity if its commonest value has
# over this many times the rows of its rarest.
_MAX_SIZE_RATIO = 5


def repeat_warnings(notes: list[str]) -> None:
    """Raise the notes that are warnings, at the line that called our caller."""
    for note in notes:
        if note.startswith(WARNING):
            warnings.warn(note.removeprefix(WARNING), stacklevel=3)


def _check_not_a_quantity(sizes: pd.Series, name: str, notes: list[str]) -> None:
    """Refuse a target of numbers that is continuous, and warn of one that looks like a quantity.

    ``sizes`` counts each label's rows, the commonest first. Classes with codes such as 1.1 and 1.2
    each have many rows, whereas a measurement has many rare values.
    """
    if len(sizes) <= _MAX_UNCHECKED_CLASSES:
        return
    parsed = list(map(parse_cell, sizes.index[:_MAX_CHECKED_LABELS]))
    # "1,250" has one value under a decimal point and another under a decimal comma. fmin ignores a
    # reading that fails, and otherwise takes the smaller.
    numbers = pd.Series(
        np.fmin(cell.with_point, cell.with_comma) for cell in parsed if not cell.has_word
    )
    if numbers.count() < _MIN_NUMERIC_SHARE * len(parsed):
        return

    has_fractions = (numbers % 1).any()
    has_many_small_classes = len(sizes) > _MAX_SMALL_CLASSES and sizes.mean() < FEW_ROWS
    rare_share = (sizes < FEW_ROWS).mean()
    if has_many_small_classes or (has_fractions and rare_share > _MAX_RARE_SHARE):
        raise TableError(
            f"The target {name!r} is continuous, with {len(sizes):,} different numbers. "
            "Choose a column of classes. If these numbers are classes, name the target in --keep."
        )
    # Classes are often numbered from 0 or 1.
    is_numbering = numbers.min() in (0, 1) and numbers.max() <= len(numbers)
    is_uneven = sizes.max() > _MAX_SIZE_RATIO * sizes.min()
    if is_uneven or not (has_fractions or is_numbering):
        notes.append(
            f"{WARNING}The target “{name}” looks like a quantity, from {numbers.min():g} to "
            f"{numbers.max():g}. Each value is a class of its own, and a near miss counts as wrong."
        )


def _check_class_sizes(sizes: pd.Series, name: str) -> None:
    if len(sizes) == 1:
        raise TableError(f"The target {name!r} has a single class, {sizes.index[0]!r}.")
    n_repeated = (sizes > 1).sum()
    n_rows_alone = (sizes == 1).sum()
    if n_repeated < 2 or n_rows_alone > sizes.sum() / 2:
        raise TableError(
            f"Too few of the labels in {name!r} repeat: it has {len(sizes):,} different ones in "
            f"{sizes.sum():,} rows. Choose a column of classes."
        )
    check_limit("classes", len(sizes))


def read_labels(cells: np.ndarray, name: str, notes: list[str], *, as_written: bool) -> pd.Series:
    """Return the labels of the rows that can be used, under those rows' positions.

    ``as_written`` is for a target that --keep names, or that the file declares to be text. Its
    spellings are then not merged, "NA" is a label, and it is never taken for a measurement.
    """
    # A question mark is no label, even as written.
    cells = np.where(cells == "?", "", cells)
    categories, remarks = learn_categories(
        cells, as_written=as_written, is_missing=lambda word: word in NO_LABEL
    )
    notes += [f"The target “{name}” {remark}." for remark in remarks]
    labels = pd.Series(categories.read(cells.tolist()), dtype=object, name=name)
    is_total = labels.str.fullmatch(TOTAL) & ~labels.duplicated(keep=False)
    labels = labels.mask(is_total)
    if n_unlabelled := labels.isna().sum():
        notes.append(f"Rows left out for having no label, or being a total: {n_unlabelled:,}.")

    sizes = labels.value_counts()
    if sizes.empty:
        raise TableError(f"It has no rows with a label in {name!r}.")
    if not as_written:
        _check_not_a_quantity(sizes, name, notes)
    _check_class_sizes(sizes, name)
    return labels.dropna()
