"""The inner splits of a conformal classifier. None is stratified: labels must not steer them."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from thesislib._parameters import check_count, check_fraction


class Folds:
    """The rows that each inner model holds out, and the folds that a query may join."""

    def __init__(self, held_out: list[np.ndarray], n_samples: int, open_to_queries: range) -> None:
        self.held_out, self.open_to_queries = held_out, open_to_queries
        self.n_rows = n_samples  # the name in released pickles

    def training(self, fold: int) -> np.ndarray:
        return np.delete(np.arange(self.n_rows), self.held_out[fold])

    def of_queries(self, draws: np.ndarray) -> np.ndarray:
        return self.open_to_queries.start + (draws * len(self.open_to_queries)).astype(int)


def _units(groups: np.ndarray | None, copies: np.ndarray) -> tuple[np.ndarray, int]:
    """Number what must stay together: each row's group, or else the row and its copies."""
    if groups is not None and not groups.any():
        raise ValueError("groups has only one group. To hold one out, two or more are needed.")
    units = copies if groups is None else groups
    return units, int(units.max()) + 1


def calibration_split(
    share: float, groups: np.ndarray | None, copies: np.ndarray, rng: np.random.Generator
) -> Folds:
    check_fraction("calibration_size", share)
    unit, n_units = _units(groups, copies)
    size = int(np.clip(round(share * n_units), 1, n_units - 1))
    held_out = np.flatnonzero(np.isin(unit, rng.permutation(n_units)[:size]))
    return Folds([held_out], len(unit), range(1))


def _splitters_folds(cv: Any, X: Any, y: np.ndarray, groups: np.ndarray | None) -> Folds:
    if isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        raise ValueError(f"cv must be a number of folds, a splitter or 'loo'; got {cv!r}.")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")  # refused below
        splits = list(check_cv(cv).split(X, y, *(() if groups is None else (groups,))))
    rows = np.arange(len(y))
    held_out = [rows[test] for _, test in splits]
    if len(splits) < 2 or not np.array_equal(np.sort(np.concatenate(held_out)), rows):
        raise ValueError("cv must hold out every row exactly once, as KFold does.")
    if groups is not None and sum(len(set(groups[one])) for one in held_out) > len(set(groups)):
        raise ValueError(
            "cv puts rows of one group into different folds. With groups, give a number of "
            "folds, or a splitter such as GroupKFold."
        )
    return Folds(held_out, len(y), range(len(held_out)))


def inner_folds(
    cv: Any,
    X: Any,
    y: np.ndarray,
    groups: np.ndarray | None,
    copies: np.ndarray,
    transductive: bool,
    rng: np.random.Generator,
) -> Folds:
    unit, n_units = _units(groups, copies)
    if isinstance(cv, str) and cv == "loo":
        # A query is left out alone too, in a last fold with no other rows.
        alone = np.split(np.argsort(unit, kind="stable"), np.cumsum(np.bincount(unit)))
        return Folds(alone, len(y), range(n_units, n_units + 1))
    if not isinstance(cv, Integral):
        return _splitters_folds(cv, X, y, groups)
    check_count("cv", cv, 2)
    n_folds = min(int(cv), n_units)
    # A query draws its fold on its own. It is like any other row only if they all do. Groups have
    # no such exact guarantee to keep, and a few of them could all draw the same fold.
    drawn = transductive and groups is None
    fold = rng.integers(n_folds, size=n_units) if drawn else rng.permutation(n_units) % n_folds
    held_out = [np.flatnonzero(fold[unit] == number) for number in range(n_folds)]
    return Folds(held_out, len(y), range(n_folds))


def without_copies(
    folds: Folds, fold: int, y: np.ndarray, copies: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A fold's training rows less any copy of a held-out row, and its distinct held-out rows."""
    train, test = folds.training(fold), folds.held_out[fold]
    _, first = np.unique(copies[test] * (y.max() + 1) + y[test], return_index=True)
    return train[~np.isin(copies[train], copies[test])], test[np.sort(first)]
