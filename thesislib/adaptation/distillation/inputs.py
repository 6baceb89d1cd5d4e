"""Checking the sources and the pairs."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from thesislib._inputs import check_table
from thesislib._unstable import take_rows
from thesislib.adaptation.domains import check_list_of_pairs, source_labels
from thesislib.learners.columns import count_rows


class Source(NamedTuple):
    """A source's labelled rows, and the two views of its pairs. With no pairs, those are None."""

    X: Any
    y: np.ndarray
    target_view: Any
    source_view: Any


def _view(reference: Any, X: Any, name: str) -> Any:
    try:
        return check_table(reference, X, reset=False)
    except ValueError as error:
        raise ValueError(f"{name} must have the columns of its labelled table. {error}") from None


def _check_own_classes(ours: set[Any], theirs: set[Any], position: int) -> None:
    """A class that each side knows under another name would be learnt as two."""
    only_ours, only_theirs = (sorted(one, key=str) for one in (ours - theirs, theirs - ours))
    spellings = {str(label).strip().casefold(): label for label in only_ours}
    for label in only_theirs:
        if (twin := spellings.get(str(label).strip().casefold())) is not None:
            raise ValueError(
                f"Source {position} has the label {label!r}, and the target has {twin!r}. "
                "Spell them alike if they are one class, and less alike if not."
            )
    if only_ours and only_theirs:
        warnings.warn(
            f"Only the target has the classes {only_ours[:10]}, and only source {position} has "
            f"{only_theirs[:10]}. They are easily confused. Give the same class the same name.",
            stacklevel=5,
        )


def _source(owner: Any, classes: np.ndarray, position: int, source: Any, pair: Any) -> Source:
    reference = BaseEstimator()
    X = check_table(reference, source[0], reset=True)
    rows, labels = source_labels(X, source[1], classes, position)
    X, y = take_rows(X, rows), np.array(labels)
    if len(pd.unique(y)) < 2:
        raise ValueError(f"Source {position} has only one class; two or more are needed.")
    _check_own_classes(set(classes.tolist()), set(labels), position)
    if (sizes := [count_rows(view) for view in pair])[0] != sizes[1]:
        raise ValueError(
            f"pairs[{position}] has {sizes[0]:,} rows in the target's view and {sizes[1]:,} in the "
            "source's. Each row of one must show the same item as that row of the other."
        )
    if not sizes[0]:
        return Source(X, y, None, None)
    target_view = _view(owner, pair[0], f"The target's view in pairs[{position}]")
    source_view = _view(reference, pair[1], f"The source's view in pairs[{position}]")
    return Source(X, y, target_view, source_view)


def check_paired_sources(owner: Any, classes: np.ndarray, sources: Any, pairs: Any) -> list[Source]:
    sources = check_list_of_pairs("sources", sources, "(X_source, y_source)")
    pairs = check_list_of_pairs("pairs", pairs, "(X_target_view, X_source_view)")
    if len(sources) != len(pairs):
        raise ValueError(
            f"There are {len(sources)} sources and {len(pairs)} entries in pairs. Each source needs "
            "one: the rows that are seen both in it and in the target."
        )
    return [
        _source(owner, classes, position, *given)
        for position, given in enumerate(zip(sources, pairs, strict=True))
    ]
