"""Checking the sources and the pairs that distillation is given.

The *target* is the labelled table whose features future queries have. A *source* is a labelled table
with features of its own. Its *pairs* are items that are seen both in it and in the target. They come
as two *views*: the same items, row for row, in the columns of each.
"""

import warnings
from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from thesislib._internal.arrays import count_rows, take_rows
from thesislib._internal.typing import Table, TableLike
from thesislib._internal.validation import check_table
from thesislib.adaptation.domains import Sources, check_list_of_pairs, source_labels

# The target's view of a source's pairs, and the source's view, as a user gives them.
Views: TypeAlias = tuple[TableLike, TableLike]

# A warning names at most this many classes of the target, and as many of the source.
_MAX_LISTED_CLASSES = 10


class PairedSource(NamedTuple):
    """A source's labelled rows, and the two views of its pairs. With no pairs, those are None."""

    X: Table
    y: np.ndarray
    target_view: Table | None = None
    source_view: Table | None = None


def _check_view(fitted: BaseEstimator, X: TableLike, name: str) -> Table:
    try:
        return check_table(fitted, X, reset=False)
    except ValueError as error:
        raise ValueError(f"{name} must have the columns of its labelled table. {error}") from None


def _spelling(label: Hashable) -> str:
    return str(label).strip().casefold()


def _check_unshared_classes(target: set[Hashable], source: set[Hashable], position: int) -> None:
    """Refuse two labels that differ only in case or outer spaces, and warn of other unshared ones.

    A class that the target and the source know under different names would be learnt as two. That is
    possible only if each has a label that the other lacks.
    """
    only_target = sorted(target - source, key=str)
    only_source = sorted(source - target, key=str)
    by_spelling = {_spelling(label): label for label in only_target}
    for label in only_source:
        similar = by_spelling.get(_spelling(label))
        if similar is not None:
            raise ValueError(
                f"Source {position} has the label {label!r}, and the target has {similar!r}. "
                "Spell them alike if they are one class, and less alike if not."
            )
    if only_target and only_source:
        warnings.warn(
            f"Only the target has the classes {only_target[:_MAX_LISTED_CLASSES]}, and only source "
            f"{position} has {only_source[:_MAX_LISTED_CLASSES]}. They are easily confused. Give the "
            "same class the same name.",
            stacklevel=5,
        )


def _check_source(
    model: BaseEstimator,
    classes: np.ndarray,
    position: int,
    source: tuple[TableLike, ArrayLike],
    views: Views,
) -> PairedSource:
    X, y = source
    # A blank estimator records the source's columns, as the model has recorded the target's.
    source_columns = BaseEstimator()
    X = check_table(source_columns, X, reset=True)
    labels = source_labels(X, y, classes, position)
    X = take_rows(X, labels.index.to_numpy())
    y = np.array(labels.tolist())
    if len(pd.unique(y)) < 2:
        raise ValueError(f"Source {position} has only one class; two or more are needed.")
    _check_unshared_classes(set(classes.tolist()), set(labels), position)

    target_view, source_view = views
    n_pairs = count_rows(target_view)
    if n_pairs != count_rows(source_view):
        raise ValueError(
            f"pairs[{position}] has {n_pairs:,} rows in the target's view and "
            f"{count_rows(source_view):,} in the source's. Each row of one must show the same item "
            "as that row of the other."
        )
    if not n_pairs:
        return PairedSource(X, y)
    target_view = _check_view(model, target_view, f"The target's view in pairs[{position}]")
    source_view = _check_view(
        source_columns, source_view, f"The source's view in pairs[{position}]"
    )
    return PairedSource(X, y, target_view, source_view)


def check_paired_sources(
    model: BaseEstimator,
    classes: np.ndarray,
    sources: Sources | None,
    pairs: Sequence[Views] | None,
) -> list[PairedSource]:
    """Check each source with its pairs, and return them together.

    ``model`` has recorded the target's columns, and ``classes`` are the target's.
    """
    sources = check_list_of_pairs("sources", sources, form="(X_source, y_source)")
    pairs = check_list_of_pairs("pairs", pairs, form="(X_target_view, X_source_view)")
    if len(sources) != len(pairs):
        raise ValueError(
            f"There are {len(sources)} sources and {len(pairs)} entries in pairs. Each source needs "
            "one: the rows that are seen both in it and in the target."
        )
    checked = []
    for position, source in enumerate(sources):
        checked.append(_check_source(model, classes, position, source, pairs[position]))
    return checked
