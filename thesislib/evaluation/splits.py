"""Dividing a data set into training and test rows."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from thesislib._folds import class_balanced_folds
from thesislib._parameters import check_count

Split = tuple[np.ndarray, np.ndarray]


def shuffled_folds(y: np.ndarray, folds: int, *seed: int) -> Iterator[Split]:
    """Stratified folds, shuffled by a generator made from the ``seed`` numbers."""
    check_count("folds", folds, 2)
    return class_balanced_folds(y, folds, np.random.default_rng(seed))


def _splits(splitter: Any, y: np.ndarray, *groups: np.ndarray) -> list[Split]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        return list(splitter.split(y, y, *groups))


def unshuffled_folds(y: np.ndarray, folds: int) -> list[Split]:
    """Each fold takes one unbroken stretch of every class, in the file's order."""
    return _splits(StratifiedKFold(folds), y)


def group_folds(y: np.ndarray, groups: np.ndarray, folds: int, seed: int | None) -> list[Split]:
    """Keep each group in one fold, and the classes as even as that allows. None does not shuffle."""
    n_groups = len(np.unique(groups))
    if n_groups < folds:
        raise ValueError(
            f"{folds} folds need as many groups, but there are {n_groups}. Lower folds."
        )
    if seed is not None:
        # The splitter breaks ties by the groups' numbers, so shuffle those.
        groups = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    return [split for split in _splits(StratifiedGroupKFold(folds), y, groups) if len(split[1])]
