"""The inner splits of a conformal classifier.

None is stratified: the guarantee needs rows to be treated alike, whatever their labels. Rows are
dealt out in *units*, which stay on one side of every split. A unit is a group, if the user gives
groups, and else a row with its copies. ``groups`` holds the number of each row's group, from 0.
``copies`` holds such a number too, which a row shares with its copies alone.

:mod:`thesislib.conformal.base` explains queries, calibration rows and the transductive method.
"""

import warnings
from collections.abc import Iterable
from numbers import Integral
from typing import TypeAlias

import numpy as np
from sklearn.model_selection import BaseCrossValidator, check_cv

from thesislib._internal.parameters import check_count, check_fraction
from thesislib._internal.typing import Split, Table

# The cv parameter: a number of folds, "loo", a splitter or its splits.
FoldsLike: TypeAlias = int | str | BaseCrossValidator | Iterable[Split] | None


class Folds:
    """The rows that each inner model holds out, and the folds that a transductive query may join.

    A fold may be empty.
    """

    def __init__(self, held_out: list[np.ndarray], n_samples: int, open_to_queries: range) -> None:
        self.held_out = held_out
        self.open_to_queries = open_to_queries
        self.n_rows = n_samples

    def training(self, fold: int) -> np.ndarray:
        """Return the rows outside ``fold``."""
        return np.delete(np.arange(self.n_rows), self.held_out[fold])

    def of_queries(self, draws: np.ndarray) -> np.ndarray:
        """Return the fold that each query joins, given a uniform draw from (0, 1) for each."""
        return self.open_to_queries.start + (draws * len(self.open_to_queries)).astype(int)


def _units(groups: np.ndarray | None, copies: np.ndarray) -> tuple[np.ndarray, int]:
    """Return each row's unit, and the number of units."""
    if groups is not None and not groups.any():
        raise ValueError("groups has only one group. To hold one out, two or more are needed.")
    units = copies if groups is None else groups
    return units, int(units.max()) + 1


def calibration_split(
    share: float, groups: np.ndarray | None, copies: np.ndarray, rng: np.random.Generator
) -> Folds:
    """Hold out the given ``share`` of the units, as the only fold."""
    check_fraction("calibration_size", share)
    units, n_units = _units(groups, copies)
    n_held_out = int(np.clip(round(share * n_units), 1, n_units - 1))
    held_out_units = rng.permutation(n_units)[:n_held_out]
    held_out = np.flatnonzero(np.isin(units, held_out_units))
    return Folds([held_out], len(units), open_to_queries=range(1))


def _folds_of_splitter(cv: FoldsLike, X: Table, y: np.ndarray, groups: np.ndarray | None) -> Folds:
    if isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        raise ValueError(f"cv must be a number of folds, a splitter or 'loo'; got {cv!r}.")
    # A splitter of the user's own need not take groups.
    arguments = (X, y) if groups is None else (X, y, groups)
    with warnings.catch_warnings():
        # If ignoring the groups splits one of them, we say so below.
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        splits = list(check_cv(cv).split(*arguments))
    rows = np.arange(len(y))
    held_out = [rows[test] for _, test in splits]

    if len(splits) < 2 or not np.array_equal(np.sort(np.concatenate(held_out)), rows):
        raise ValueError("cv must hold out every row exactly once, as KFold does.")
    if groups is not None and sum(len(set(groups[test])) for test in held_out) > len(set(groups)):
        raise ValueError(
            "cv puts rows of one group into different folds. With groups, give a number of "
            "folds, or a splitter such as GroupKFold."
        )
    return Folds(held_out, len(y), open_to_queries=range(len(held_out)))


def inner_folds(
    cv: FoldsLike,
    X: Table,
    y: np.ndarray,
    groups: np.ndarray | None,
    copies: np.ndarray,
    rng: np.random.Generator,
    *,
    transductive: bool,
) -> Folds:
    """Hold out every row once."""
    units, n_units = _units(groups, copies)
    if isinstance(cv, str) and cv == "loo":
        # The last cut leaves one more fold, with no rows. There a query is left out alone too.
        by_unit = np.argsort(units, kind="stable")
        held_out = np.split(by_unit, np.cumsum(np.bincount(units)))
        return Folds(held_out, len(y), open_to_queries=range(n_units, n_units + 1))
    if not isinstance(cv, Integral):
        return _folds_of_splitter(cv, X, y, groups)

    check_count("cv", cv, minimum=2)
    n_folds = min(int(cv), n_units)
    # A query draws its fold independently. It is like any other row only if they all do. Groups have
    # no such exact guarantee to keep, and a few of them could all draw the same fold.
    if transductive and groups is None:
        fold_of_unit = rng.integers(n_folds, size=n_units)
    else:
        fold_of_unit = rng.permutation(n_units) % n_folds
    held_out = [np.flatnonzero(fold_of_unit[units] == fold) for fold in range(n_folds)]
    return Folds(held_out, len(y), open_to_queries=range(n_folds))


def without_copies(folds: Folds, y: np.ndarray, copies: np.ndarray) -> list[Split]:
    """Return the training rows and the calibration rows of each fold that has any.

    Copies with the same label calibrate only once. A copy of a held-out row is never trained on,
    even if a splitter or the groups have put it in another fold.
    """
    # Two rows share this number only if they are copies and have the same class.
    copies_by_class = copies * (y.max() + 1) + y
    splits = []
    for fold, test in enumerate(folds.held_out):
        if not len(test):
            continue
        train = folds.training(fold)
        is_copy = np.isin(copies[train], copies[test])
        _, first = np.unique(copies_by_class[test], return_index=True)
        splits.append((train[~is_copy], test[np.sort(first)]))
    return splits
