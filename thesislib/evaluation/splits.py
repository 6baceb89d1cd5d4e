"""Dividing a data set into training and test rows."""

import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import BaseCrossValidator, StratifiedGroupKFold, StratifiedKFold

from thesislib._internal.arrays import class_balanced_folds
from thesislib._internal.parameters import check_count
from thesislib._internal.typing import Split


def shuffled_folds(y: np.ndarray, folds: int, *seed: int) -> Iterator[Split]:
    """Stratified folds, shuffled by a generator made from the ``seed`` numbers."""
    check_count("folds", folds, 2)
    return class_balanced_folds(y, folds, np.random.default_rng(seed))


def _splits(
    splitter: BaseCrossValidator, y: np.ndarray, groups: np.ndarray | None = None
) -> list[Split]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        return list(splitter.split(X=y, y=y, groups=groups))


def unshuffled_folds(y: np.ndarray, folds: int) -> list[Split]:
    """Each fold takes one unbroken stretch of every class, in the file's order."""
    return _splits(StratifiedKFold(folds), y)


def group_folds(y: np.ndarray, groups: np.ndarray, folds: int, seed: int | None) -> list[Split]:
    """Return folds that keep each group whole, with the classes as even as that allows.

    With ``seed=None``, nothing is shuffled.
    """
    n_groups = len(np.unique(groups))
    if n_groups < folds:
        raise ValueError(
            f"{folds} folds need as many groups, but there are {n_groups}. Lower folds."
        )
    if seed is not None:
        # The splitter breaks ties by the groups' numbers, so shuffle those.
        groups = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    splits = _splits(StratifiedGroupKFold(folds), y, groups)
    return [(train, test) for train, test in splits if len(test)]
