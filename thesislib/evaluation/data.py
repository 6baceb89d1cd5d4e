"""The forms in which data may be given, brought to one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer

from thesislib._inputs import encode_groups, encode_labels, frame_as_pandas, with_categories
from thesislib._sharing import shared
from thesislib._unstable import take_rows
from thesislib.datasets import Dataset, LabelledTable, load_uci
from thesislib.learners import TableEncoder

Rows = tuple[Any, np.ndarray]


def _table_encoder() -> ColumnTransformer:
    """Numbers stay as they are, since a protocol has its own scaling."""
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    return make_column_transformer(
        (imputer, make_column_selector(dtype_include="number")),
        (TableEncoder(), make_column_selector(dtype_exclude="number")),
        sparse_threshold=0,
    )


@shared
def _encode(
    encoder: Any, train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame
) -> tuple[Any, Any]:
    encoder = clone(encoder)
    return encoder.fit_transform(train, y), encoder.transform(test)


@dataclass(frozen=True)
class Problem:
    """``y`` holds each row's position in ``classes``. An ``encoder`` turns ``X`` into numbers."""

    X: Any
    y: np.ndarray
    classes: np.ndarray
    is_test: np.ndarray | None = None
    groups: np.ndarray | None = None
    encoder: Any = None

    @property
    def size(self) -> tuple[int, int, int]:
        """The numbers of rows, features and classes. A document counts as one feature."""
        return len(self.y), (*getattr(self.X, "shape", [0]), 1)[1], len(np.unique(self.y))

    def training_part(self) -> "Problem":
        if self.is_test is None:
            return self
        rows = np.flatnonzero(~self.is_test)
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, X=take_rows(self.X, rows), y=self.y[rows], is_test=None, groups=groups)

    def parts(self, train: np.ndarray, test: np.ndarray) -> tuple[Rows, Rows]:
        """Return new copies of both parts with their labels, encoded by what the training rows hold."""
        X_train, X_test = take_rows(self.X, train), take_rows(self.X, test)
        if self.encoder is not None:
            encoded = _encode(self.encoder, X_train, self.y[train], X_test)
            X_train, X_test = (part.copy() for part in encoded)
        return (X_train, self.classes[self.y[train]]), (X_test, self.classes[self.y[test]])


def _is_pair(data: Any) -> bool:
    tables = isinstance(data, tuple) and len(data) == 2
    return tables and not isinstance(data[0], str | tuple | Mapping | Dataset | LabelledTable)


def _named(datasets: Any) -> Iterator[tuple[str, Any]]:
    single = isinstance(datasets, str | Mapping | Dataset | LabelledTable) or _is_pair(datasets)
    for position, item in enumerate([datasets] if single else datasets, 1):
        if isinstance(item, Mapping):
            yield from item.items()
        else:
            yield item if isinstance(item, str) else f"dataset {position}", item


def _problem(name: str, data: Any, groups: Any) -> Problem:
    data = load_uci(data) if isinstance(data, str) else data
    if not (isinstance(data, Dataset | LabelledTable) or _is_pair(data)):
        raise TypeError(
            f"{name} must be a bundled name, a Dataset, a LabelledTable or a tuple (X, y); got a "
            f"{type(data).__name__}."
        )
    X, labels = data if _is_pair(data) else (data.X, data.y)
    X = with_categories(X) if isinstance(data, LabelledTable) else frame_as_pandas(X)
    own_groups = getattr(data, "groups", None)
    if sparse.issparse(X):
        X = X.tocsr()
    elif isinstance(X, list) and X and not isinstance(X[0], str):
        X = np.asarray(X)
    if groups is True or (isinstance(groups, str) and groups == getattr(own_groups, "name", None)):
        if (groups := own_groups) is None:
            raise ValueError(f"groups=True, but {name} has no groups of its own.")
    elif isinstance(groups, str):
        if groups not in getattr(X, "columns", ()):
            raise ValueError(
                f"{name} has no column {groups!r} to take the groups from. If read_table left it "
                "out as an identifier, pass the groups as an array."
            )
        X, groups = X.drop(columns=groups), X[groups]
    is_test = getattr(data, "is_test", None)
    classes, y = encode_labels(X, labels)
    problem = Problem(
        X,
        y,
        classes,
        is_test=None if is_test is None else np.asarray(is_test, dtype=bool),
        encoder=_table_encoder() if isinstance(data, LabelledTable) else None,
    )
    if groups is None or groups is False:
        return problem
    return replace(problem, groups=encode_groups(groups, len(problem.y), name))


def as_problems(datasets: Any, groups: Any = None) -> dict[str, Problem]:
    """Load and name the ``datasets`` and ``groups`` that :func:`evaluate` was given."""
    named = list(_named(datasets))
    names = [name for name, _ in named]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"Give one or more data sets, each under a name of its own; got {names}.")
    if not isinstance(groups, Mapping):
        if np.ndim(groups) and len(names) > 1:
            raise ValueError("With several data sets, give groups as {name: groups}.")
        groups = dict.fromkeys(names, groups)
    if unknown := [name for name in groups if name not in names]:
        raise ValueError(f"groups names {unknown[0]!r}, which is not among the data sets {names}.")
    return {name: _problem(name, data, groups.get(name)) for name, data in named}
