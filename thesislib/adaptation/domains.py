"""The labelled tables that an adaptation method learns from, each with its own features."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import column_or_1d

from thesislib._inputs import frame_as_pandas, numeric_table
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


def check_sources(sources: Any, classes: np.ndarray) -> list[Table]:
    """Number each source's labels as the target's are, and leave out rows of other classes."""
    if sources is None:
        return []
    if not isinstance(sources, list | tuple) or not all(
        isinstance(pair, list | tuple) and len(pair) == 2 for pair in sources
    ):
        raise ValueError("sources is a list of pairs: sources=[(X_source, y_source), ...].")
    number_of = {label: number for number, label in enumerate(classes.tolist())}
    checked = []
    for position, (X, labels) in enumerate(sources):
        X, labels = (
            source_table(X, position),
            column_or_1d(np.asarray(labels, dtype=object)).tolist(),
        )
        if X.shape[0] != len(labels):
            raise ValueError(f"Source {position} has {X.shape[0]} rows but {len(labels)} labels.")
        if n_missing := pd.isna(np.array(labels, dtype=object)).sum():
            message = f"Source {position} has {n_missing:,} rows with no label, which are left out."
            warnings.warn(message, stacklevel=3)
        y = np.array([number_of.get(label, -1) for label in labels])
        rows = np.flatnonzero(y >= 0)
        if not len(rows):
            raise ValueError(
                f"Source {position} shares no class with the target. Its first label is "
                f"{labels[0]!r}, and the target's is {classes.tolist()[0]!r}."
            )
        checked.append((X[rows], y[rows]))
    return checked
