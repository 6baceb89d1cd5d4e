"""Folds that work for classes of any size."""

from collections.abc import Iterator

import numpy as np


def class_balanced_folds(
    y: np.ndarray, n_folds: int, rng: np.random.Generator | None = None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield (train, test) rows, by dealing each class's rows to the folds in turn.

    scikit-learn's ``StratifiedKFold`` warns or fails when classes have fewer rows than there are
    folds. With ``rng``, the rows of each class are shuffled first.
    """
    order = np.arange(len(y)) if rng is None else rng.permutation(len(y))
    fold = np.empty(len(y), dtype=int)
    fold[order[np.argsort(y[order], kind="stable")]] = np.arange(len(y)) % n_folds
    for number in range(min(n_folds, len(y))):
        yield np.flatnonzero(fold != number), np.flatnonzero(fold == number)
