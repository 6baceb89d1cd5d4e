"""Folds whose held-out rows are as new to a model as the user's next rows will be.

There are four kinds:

``shuffled``
    Rows are dealt to the folds at random, by class. The score is for unrelated rows.
``groups``
    The same, but a subject's rows stay in one fold. The score is for new subjects.
``blocks``
    Each fold is an unbroken run of every class's rows. The score is for a new run of rows.
``time``
    The rows are cut into six periods, and each of the last five is tested after training on all
    before it. The score is for later rows.

Under each, no model is trained on a copy of a row that tests it. A *subject* is the person or thing
behind several rows, and :mod:`.dependence` defines *copies*.
"""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from thesislib._internal.arrays import class_balanced_folds
from thesislib._internal.typing import Split

# Each model is trained and tested this many times.
N_FOLDS = 5
# A block or period is cut into this many *stretches* of neighbouring rows. They are the clusters of
# FoldScheme.
_STRETCHES_PER_FOLD = 5


class RowStructure(NamedTuple):
    """Which rows belong together, as three numberings from 0: by class, by ``copies``, and by *unit*.

    A unit's rows stay in one fold. It is a value of the ``subject`` column, or else a set of copies.
    ``subject`` is empty if the table has no such column.
    """

    y: np.ndarray
    copies: np.ndarray
    units: np.ndarray
    subject: str = ""


class FoldScheme(NamedTuple):
    """Training and test rows, by position. ``column`` is the one that they follow, if any.

    ``clusters`` numbers the sets of rows that may be right or wrong together: units or stretches.
    """

    kind: Literal["shuffled", "groups", "blocks", "time"]
    splits: list[Split]
    clusters: np.ndarray
    column: str = ""

    @property
    def scope(self) -> str:
        """The new rows for which a score on these folds holds."""
        order = f"in the order of “{self.column}”" if self.column else "in the file's order"
        scopes = {
            "shuffled": "new rows of the same kind, each unrelated to those in the file",
            "groups": f"rows of a new “{self.column}”, which the model has not seen",
            "blocks": f"a new stretch of rows {order}, such as later dates or new subjects",
            "time": f"rows that come later in “{self.column}” than all that the model has seen",
        }
        return scopes[self.kind]


def _leave_each_out(fold_of_row: np.ndarray) -> Iterator[Split]:
    for fold in np.unique(fold_of_row):
        yield np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)


def _deal_units(y: np.ndarray, units: np.ndarray, seed: int) -> np.ndarray:
    """Deal whole units to the folds at random, and return each row's fold.

    To balance the classes, a unit is taken to be of the rarest class among its rows.
    """
    class_sizes = np.bincount(y)
    rarest_first = np.argsort(class_sizes[y], kind="stable")
    unit_classes = pd.Series(y[rarest_first]).groupby(units[rarest_first]).first().to_numpy()
    splits = class_balanced_folds(unit_classes, N_FOLDS, rng=np.random.default_rng([seed]))
    fold_of_unit = np.empty(len(unit_classes), dtype=int)
    for fold, (_, test_units) in enumerate(splits):
        fold_of_unit[test_units] = fold
    return fold_of_unit[units]


def _without_copies(splits: Iterable[Split], copies: np.ndarray) -> list[Split]:
    """Take the copies of each fold's test rows out of its training rows. Drop a fold with none left."""
    kept = []
    for train, test in splits:
        train = train[~np.isin(copies[train], copies[test])]
        if len(train) > 0:
            kept.append((train, test))
    return kept


def shuffled_folds(structure: RowStructure, seed: int) -> FoldScheme:
    """Folds of the kind "groups" if there is a column of subjects, and otherwise "shuffled"."""
    fold_of_row = _deal_units(structure.y, structure.units, seed)
    return FoldScheme(
        kind="groups" if structure.subject else "shuffled",
        splits=_without_copies(_leave_each_out(fold_of_row), structure.copies),
        clusters=structure.units,
        column=structure.subject,
    )


def block_folds(structure: RowStructure, order: pd.Series) -> FoldScheme:
    """Each fold takes an unbroken run of every class, by ``order``. A unit goes with its first row."""
    by_class = pd.Series(order.to_numpy()).groupby(structure.y)
    ranks = by_class.rank(method="first", na_option="bottom")
    n_stretches = N_FOLDS * _STRETCHES_PER_FOLD
    # Ranks count from 1, so (rank - 0.5) / size is a row's place in its class, between 0 and 1.
    stretches = n_stretches * (ranks - 0.5) // by_class.transform("size")
    stretches = stretches.groupby(structure.units).transform("first").to_numpy()
    fold_of_row = stretches // _STRETCHES_PER_FOLD
    return FoldScheme(
        kind="blocks",
        splits=_without_copies(_leave_each_out(fold_of_row), structure.copies),
        clusters=stretches,
        column=str(order.name or ""),
    )


def time_folds(structure: RowStructure, times: pd.Series) -> FoldScheme:
    """Cut time into periods of about as many rows. Rows of the same time share a period."""
    ranks = times.rank(method="min").to_numpy() - 1
    # The first period only trains, so there is one more than there are folds.
    n_stretches = (N_FOLDS + 1) * _STRETCHES_PER_FOLD
    stretches = n_stretches * ranks // len(ranks)
    periods = stretches // _STRETCHES_PER_FOLD
    splits = [
        (np.flatnonzero(periods < period), np.flatnonzero(periods == period))
        for period in np.unique(periods)
    ]
    return FoldScheme(
        kind="time",
        splits=_without_copies(splits, structure.copies),
        clusters=stretches,
        column=str(times.name),
    )
