"""The inner splits of a conformal classifier. None is stratified: labels must not steer them."""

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


def calibration_split(n_samples: int, share: float, rng: np.random.Generator) -> Folds:
    check_fraction("calibration_size", share)
    size = int(np.clip(round(share * n_samples), 1, n_samples - 1))
    return Folds([np.sort(rng.permutation(n_samples)[:size])], n_samples, range(1))


def inner_folds(
    cv: Any, X: Any, y: np.ndarray, transductive: bool, rng: np.random.Generator
) -> Folds:
    n_samples = len(y)
    if isinstance(cv, str) and cv == "loo":
        # A query is left out alone too, in a last fold with no other rows.
        alone = [*np.arange(n_samples)[:, None], np.arange(0)]
        return Folds(alone, n_samples, range(n_samples, n_samples + 1))
    if isinstance(cv, Integral):
        check_count("cv", cv, 2)
        n_folds = min(int(cv), n_samples)
        # A query draws its fold on its own. It is like any other row only if they all do.
        fold = rng.integers(n_folds, size=n_samples) if transductive else rng.permutation(n_samples)
        held_out = [np.flatnonzero(fold % n_folds == number) for number in range(n_folds)]
        return Folds(held_out, n_samples, range(n_folds))
    if isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        raise ValueError(f"cv must be a number of folds, a splitter or 'loo'; got {cv!r}.")
    splits = list(check_cv(cv).split(X, y))
    held_out = [np.arange(n_samples)[test] for _, test in splits]
    once = len(splits) > 1 and np.array_equal(
        np.sort(np.concatenate(held_out)), np.arange(n_samples)
    )
    if not once:
        raise ValueError("cv must hold out every row exactly once, as KFold does.")
    return Folds(held_out, n_samples, range(len(held_out)))
