"""The labelled tables that an adaptation method learns from, each with its own features."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import column_or_1d

from thesislib._inputs import frame_as_pandas, numeric_table
from thesislib.learners.columns import count_rows
from thesislib.learners.newton_cg import CentredDesign, centred_design
from thesislib.learners.scaling import moments

Table = tuple[Any, np.ndarray]


@dataclass(frozen=True)
class Scaling:
    """The shift and scale of one domain's features."""

    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def learn(cls, X: Any, standardize: bool) -> "Scaling":
        if standardize:
            mean, deviation = moments(X, np.ones(X.shape[0]))
            # An infinite scale silences a feature that was constant in training.
            return cls(mean, np.where(deviation > 0, deviation, np.inf))
        if abs(X).max() > 1e50:
            raise ValueError("Features beyond 1e50 would overflow. Use standardize=True.")
        return cls(np.zeros(X.shape[1]), np.ones(X.shape[1]))

    def apply(self, X: Any) -> CentredDesign:
        return centred_design(X, self.mean, self.scale)


def inner_products(left: CentredDesign, right: CentredDesign) -> np.ndarray:
    """The linear kernel between two centred tables, either of which may be sparse."""
    products = left.table @ right.table.T
    products = products.toarray() if sparse.issparse(products) else products
    products -= (left.table @ right.mean)[:, None] + right.table @ left.mean
    products += left.mean @ right.mean
    return products


def source_table(X: Any, position: int) -> Any:
    return numeric_table(
        X,
        f"Source {position}",
        remedy="A Pipeline transforms the target alone, so encode and impute a source before you "
        "pass it, as in SimpleImputer().fit_transform(X_source).",
    )


def column_labels(X: Any) -> list[Any] | None:
    X = frame_as_pandas(X)
    return list(X.columns) if hasattr(X, "columns") else None


def check_list_of_pairs(name: str, given: Any, form: str) -> Sequence[Any]:
    if given is None:
        return []
    if not isinstance(given, list | tuple) or not all(
        isinstance(pair, list | tuple) and len(pair) == 2 for pair in given
    ):
        raise ValueError(f"{name} is a list of pairs: {name}=[{form}, ...].")
    return given


def source_labels(X: Any, y: Any, classes: np.ndarray, position: int) -> tuple[np.ndarray, list]:
    """Return the rows of a source that have a label, and those labels."""
    labels = pd.Series(column_or_1d(np.asarray(y, dtype=object)), dtype=object)
    if (n_samples := count_rows(X)) != len(labels):
        raise ValueError(f"Source {position} has {n_samples} rows but {len(labels)} labels.")
    if not n_samples:
        raise ValueError(f"Source {position} has no rows.")
    kept = labels.dropna()
    if n_missing := len(labels) - len(kept):
        message = f"Source {position} has {n_missing:,} rows with no label, which are left out."
        warnings.warn(message, stacklevel=4)
    if not kept.isin(classes.tolist()).any():
        raise ValueError(
            f"Source {position} shares no class with the target. Its first label is "
            f"{labels.iloc[0]!r}, and the target's is {classes.tolist()[0]!r}."
        )
    if (-1 in classes.tolist()) != kept.isin([-1]).any():
        warnings.warn(
            f"Only one of the target and source {position} has the label -1. It is a class like any "
            'other. If it means "unlabelled", leave those rows out.',
            stacklevel=4,
        )
    return kept.index.to_numpy(), kept.tolist()


def check_sources(sources: Any, classes: np.ndarray) -> list[Table]:
    """Number each source's labels as the target's are, and leave out rows of other classes."""
    number_of = {label: number for number, label in enumerate(classes.tolist())}
    checked = []
    for position, (X, y) in enumerate(
        check_list_of_pairs("sources", sources, "(X_source, y_source)")
    ):
        X = source_table(X, position)
        rows, labels = source_labels(X, y, classes, position)
        numbers = np.array([number_of.get(label, -1) for label in labels])
        checked.append((X[rows[numbers >= 0]], numbers[numbers >= 0]))
    return checked
