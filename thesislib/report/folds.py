"""Folds whose held-out rows are as new to a model as the user's next rows will be."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from thesislib._folds import class_balanced_folds

N_FOLDS = 5
# A block or period is this many stretches of neighbouring rows.
_STRETCHES_PER_FOLD = 5
Split = tuple[np.ndarray, np.ndarray]
Kind = Literal["shuffled", "groups", "blocks", "time"]


class Rows(NamedTuple):
    """Three numberings from 0: each row's class, its set of ``copies``, and its *unit*.

    A unit's rows stay in one fold. It is a value of the ``subject`` column, or else a set of copies.
    """

    y: np.ndarray
    copies: np.ndarray
    units: np.ndarray
    subject: str = ""


class Folds(NamedTuple):
    """Training and test rows, by position. ``column`` is the one that they follow, if any.

    ``clusters`` numbers the sets of rows that may be right or wrong together: units or stretches.
    """

    kind: Kind
    splits: list[Split]
    clusters: np.ndarray
    column: str = ""

    @property
    def scope(self) -> str:
        """The new rows for which a score on these folds holds."""
        order = f"in the order of “{self.column}”" if self.column else "in the file's order"
        return {
            "shuffled": "new rows of the same kind, each unrelated to those in the file",
            "groups": f"rows of a new “{self.column}”, which the model has not seen",
            "blocks": f"a new stretch of rows {order}, such as later dates or new subjects",
            "time": f"rows that come later in “{self.column}” than all that the model has seen",
        }[self.kind]


def _splits(fold_of_row: np.ndarray) -> Iterator[Split]:
    for fold in np.unique(fold_of_row):
        yield np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)


def _dealt(y: np.ndarray, units: np.ndarray, seed: int) -> np.ndarray:
    """Deal whole units to the folds at random. A unit counts for the rarest class among its rows."""
    rarest_first = np.argsort(np.bincount(y)[y], kind="stable")
    unit_classes = pd.Series(y[rarest_first]).groupby(units[rarest_first]).first().to_numpy()
    fold_of_unit = np.empty(len(unit_classes), dtype=int)
    dealt = class_balanced_folds(unit_classes, N_FOLDS, np.random.default_rng([seed]))
    for fold, (_, held_out) in enumerate(dealt):
        fold_of_unit[held_out] = fold
    return fold_of_unit[units]


def _without_copies(splits: Iterator[Split], copies: np.ndarray) -> list[Split]:
    """No model is trained on a copy of a row that tests it. A fold that is left empty goes."""
    kept = [(train[~np.isin(copies[train], copies[test])], test) for train, test in splits]
    return [(train, test) for train, test in kept if len(train) and len(test)]


def shuffled_folds(rows: Rows, seed: int) -> Folds:
    splits = _splits(_dealt(rows.y, rows.units, seed))
    kind: Kind = "groups" if rows.subject else "shuffled"
    return Folds(kind, _without_copies(splits, rows.copies), rows.units, rows.subject)


def block_folds(rows: Rows, order: pd.Series) -> Folds:
    """Each fold takes one unbroken stretch of every class, and a unit goes with its first row."""
    by_class = pd.Series(order.to_numpy()).groupby(rows.y)
    ranks = by_class.rank(method="first", na_option="bottom")
    n_stretches = N_FOLDS * _STRETCHES_PER_FOLD
    stretches = n_stretches * (ranks - 0.5) // by_class.transform("size")
    stretches = stretches.groupby(rows.units).transform("first").to_numpy()
    splits = _splits(stretches // _STRETCHES_PER_FOLD)
    return Folds("blocks", _without_copies(splits, rows.copies), stretches, str(order.name or ""))


def time_folds(rows: Rows, times: pd.Series) -> Folds:
    """Cut time into periods of about as many rows. Each is tested after training on all before it."""
    ranks = times.rank(method="min").to_numpy() - 1
    stretches = (N_FOLDS + 1) * _STRETCHES_PER_FOLD * ranks // len(ranks)
    periods = stretches // _STRETCHES_PER_FOLD
    splits = (
        (np.flatnonzero(periods < period), np.flatnonzero(periods == period))
        for period in np.unique(periods)
    )
    return Folds("time", _without_copies(splits, rows.copies), stretches, str(times.name))
