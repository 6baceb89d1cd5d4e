"""Checking and scaling *domains*: labelled tables, each with its own features.

The *target* is the domain of future queries. The others are *sources*, and messages name them by
their ``position`` in the user's list.
"""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import column_or_1d

from thesislib._internal.arrays import count_rows
from thesislib._internal.typing import Matrix, Table, TableLike
from thesislib._internal.validation import frame_as_pandas, numeric_table
from thesislib.learners.newton_cg import CentredDesign, centred_design
from thesislib.learners.scaling import moments

# A domain's features, and its classes as numbers from 0.
Domain: TypeAlias = tuple[Matrix, np.ndarray]
# The sources as a user gives them.
Sources: TypeAlias = Sequence[tuple[TableLike, ArrayLike]]

# With larger unscaled features, the solvers' products could overflow. An error below quotes this.
_MAX_UNSCALED_VALUE = 1e50
# The warnings of source_labels name the caller of fit, which is this many frames up. Distillation calls
# source_labels too, and must do so from the same depth.
_STACK_LEVEL = 5


@dataclass(frozen=True)
class Scaling:
    """The shift and scale of one domain's features."""

    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def learn(cls, X: Matrix, *, standardize: bool) -> Self:
        """Learn z-scores, or without ``standardize`` the scaling that changes nothing."""
        n_samples, n_features = X.shape
        if standardize:
            mean, deviation = moments(X, np.ones(n_samples))
            # An infinite scale silences a feature that was constant in training.
            return cls(mean, scale=np.where(deviation > 0, deviation, np.inf))
        if abs(X).max() > _MAX_UNSCALED_VALUE:
            raise ValueError("Features beyond 1e50 would overflow. Use standardize=True.")
        return cls(mean=np.zeros(n_features), scale=np.ones(n_features))

    def apply(self, X: Matrix) -> CentredDesign:
        """Shift and scale X. A sparse table stays sparse, since the result keeps its shift apart."""
        return centred_design(X, self.mean, self.scale)


def source_table(X: TableLike, position: int) -> Matrix:
    """Return a source's features as finite floats."""
    return numeric_table(
        X,
        needed_by=f"Source {position}",
        remedy="A Pipeline transforms the target alone, so encode and impute a source before you "
        "pass it, as in SimpleImputer().fit_transform(X_source).",
    )


def column_labels(X: TableLike) -> list[Hashable] | None:
    """Return the column names of a data frame, or None for any other table."""
    frame = frame_as_pandas(X)
    return list(frame.columns) if hasattr(frame, "columns") else None


def check_list_of_pairs(name: str, given: Sequence | None, form: str) -> Sequence:
    """Check that the argument ``name`` is a list of pairs, and return it.

    None counts as an empty list. ``form`` shows one entry, for the error.
    """
    if given is None:
        return []
    if not isinstance(given, list | tuple) or not all(
        isinstance(pair, list | tuple) and len(pair) == 2 for pair in given
    ):
        raise ValueError(f"{name} is a list of pairs: {name}=[{form}, ...].")
    return given


def source_labels(X: Table, y: ArrayLike, classes: np.ndarray, position: int) -> pd.Series:
    """Return a source's labels under their row numbers, less the missing ones.

    ``classes`` are the target's.
    """
    given = pd.Series(column_or_1d(np.asarray(y, dtype=object)), dtype=object)
    n_samples = count_rows(X)
    if n_samples != len(given):
        raise ValueError(f"Source {position} has {n_samples} rows but {len(given)} labels.")
    if not n_samples:
        raise ValueError(f"Source {position} has no rows.")

    labels = given.dropna()
    if n_missing := len(given) - len(labels):
        warnings.warn(
            f"Source {position} has {n_missing:,} rows with no label, which are left out.",
            stacklevel=_STACK_LEVEL,
        )
    target_labels = classes.tolist()
    if not labels.isin(target_labels).any():
        raise ValueError(
            f"Source {position} shares no class with the target. Its first label is "
            f"{given.iloc[0]!r}, and the target's is {target_labels[0]!r}."
        )
    # In scikit-learn's semi-supervised estimators, -1 marks a row with no label.
    if (-1 in target_labels) != labels.isin([-1]).any():
        warnings.warn(
            f"Only one of the target and source {position} has the label -1. It is a class like any "
            'other. If it means "unlabelled", leave those rows out.',
            stacklevel=_STACK_LEVEL,
        )
    return labels


def check_sources(sources: Sources | None, classes: np.ndarray) -> list[Domain]:
    """Number each source's labels as the target's are, and leave out rows of other classes."""
    sources = check_list_of_pairs("sources", sources, form="(X_source, y_source)")
    number_of = {label: number for number, label in enumerate(classes.tolist())}
    domains = []
    for position, (X, y) in enumerate(sources):
        X = source_table(X, position)
        labels = source_labels(X, y, classes, position)
        # -1 marks a label that the target lacks.
        numbers = np.array([number_of.get(label, -1) for label in labels])
        is_shared = numbers >= 0
        rows = labels.index[is_shared].to_numpy()
        domains.append((X[rows], numbers[is_shared]))
    return domains
