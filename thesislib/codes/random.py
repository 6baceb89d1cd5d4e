"""Codes whose columns are drawn at random."""

from itertools import product
from math import ceil, log2
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from thesislib._parameters import check_count
from thesislib.codes.base import FixedCode
from thesislib.codes.fixed import ExhaustiveCode, MinimalCode
from thesislib.codes.matrix import distinct_splits, row_distance

_ATTEMPTS = 20


class RandomCode(FixedCode):
    """Distinct splits drawn from the exhaustive code (rECOC, section 2.4.2).

    Every pair of classes is opposed by some column, whatever the seed.

    Parameters
    ----------
    n_columns : int, optional
        Twice the number of classes by default. If there are fewer splits, all are used.
    random_state : int, RandomState or None

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 2.4.2.
    """

    _entries: tuple[int, ...] = (-1, 1)

    def __init__(self, n_columns: int | None = None, *, random_state: Any = None) -> None:
        self.n_columns = n_columns
        self.random_state = random_state

    def _default_length(self, n_classes: int) -> int:
        return 2 * n_classes

    def _all_splits(self, n_classes: int, n_columns: int) -> np.ndarray | None:
        """Return every split if there are no more than ``n_columns``."""
        if 2 ** (n_classes - 1) - 1 > n_columns:
            return None
        return ExhaustiveCode().matrix(n_classes)

    def _matrix(self, n_classes: int) -> np.ndarray:
        n_columns = self._default_length(n_classes) if self.n_columns is None else self.n_columns
        check_count("n_columns", n_columns)
        shortest = (n_classes - 1).bit_length()
        if n_columns < shortest:
            raise ValueError(
                f"n_columns={n_columns} is too short: {n_classes} classes need at least {shortest}."
            )
        self._check_size(n_classes, n_columns)
        everything = self._all_splits(n_classes, n_columns)
        if everything is not None:
            return everything
        return self._choose(n_classes, n_columns, check_random_state(self.random_state))

    def _choose(self, n_classes: int, n_columns: int, rng: np.random.RandomState) -> np.ndarray:
        for _ in range(_ATTEMPTS):
            code = self._extend(np.empty((n_classes, 0), dtype=np.int8), n_columns, rng)
            if row_distance(code) > 0:
                return code
        # So short a code is rarely valid by luck. Start from one that is.
        return self._extend(rng.permutation(MinimalCode().matrix(n_classes)), n_columns, rng)

    def _extend(self, code: np.ndarray, n_columns: int, rng: np.random.RandomState) -> np.ndarray:
        entries = np.array(self._entries, dtype=np.int8)
        while code.shape[1] < n_columns:
            code = distinct_splits(np.hstack([code, rng.choice(entries, (len(code), n_columns))]))
        return code[:, :n_columns]


class DenseCode(RandomCode):
    """The best separated of several random codes (Allwein, Schapire and Singer, 2000).

    Parameters
    ----------
    n_columns : int, optional
        :math:`\\lceil 10 \\log_2 K \\rceil` by default. If there are fewer splits, all are used.
    n_draws : int, default=100
        Codes drawn. The one with the largest row distance is kept.
    random_state : int, RandomState or None

    References
    ----------
    Allwein, Schapire and Singer (2000), "Reducing multiclass to binary: a unifying approach for
    margin classifiers", JMLR.
    """

    def __init__(
        self, n_columns: int | None = None, *, n_draws: int = 100, random_state: Any = None
    ) -> None:
        super().__init__(n_columns, random_state=random_state)
        self.n_draws = n_draws

    def _default_length(self, n_classes: int) -> int:
        return ceil(10 * log2(n_classes))

    def _choose(self, n_classes: int, n_columns: int, rng: np.random.RandomState) -> np.ndarray:
        check_count("n_draws", self.n_draws)
        draw = super()._choose
        return max((draw(n_classes, n_columns, rng) for _ in range(self.n_draws)), key=row_distance)


class SparseCode(DenseCode):
    """Like :class:`DenseCode`, but half the entries are zero.

    The default length is :math:`\\lceil 15 \\log_2 K \\rceil`. Only the columns that oppose two
    classes count towards their distance.

    References
    ----------
    Allwein, Schapire and Singer (2000), "Reducing multiclass to binary: a unifying approach for
    margin classifiers", JMLR.
    """

    _entries = (-1, 0, 0, 1)

    def _default_length(self, n_classes: int) -> int:
        return ceil(15 * log2(n_classes))

    def _all_splits(self, n_classes: int, n_columns: int) -> np.ndarray | None:
        if (3**n_classes - 2 ** (n_classes + 1) + 1) // 2 > n_columns:
            return None
        columns = list(product((1, -1, 0), repeat=n_classes))
        return distinct_splits(np.array(columns, dtype=np.int8).T)
