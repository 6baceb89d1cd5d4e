"""Codes whose columns are drawn at random.

Each column *splits* the classes into a side of +1 and a side of -1, and 0 leaves a class out. A
column and its negative are the same split. The *row distance* is the fewest columns that put any
two classes on opposite sides. A code's *length* is its number of columns, and K that of the classes.
"""

from itertools import product
from math import ceil, log2

import numpy as np
from sklearn.utils import check_random_state

from thesislib._internal.parameters import check_count
from thesislib._internal.typing import Seed
from thesislib.codes.base import FixedCode
from thesislib.codes.fixed import ExhaustiveCode, MinimalCode
from thesislib.codes.matrix import distinct_splits, row_distance

# After this many draws that fail to tell all classes apart, we start from a code that does.
_MAX_ATTEMPTS = 20
# Allwein, Schapire and Singer's length for a dense code, as a multiple of log₂ K.
_DENSE_COLUMNS_PER_BIT = 10
# Their length for a sparse code, also as a multiple of log₂ K.
_SPARSE_COLUMNS_PER_BIT = 15


class RandomCode(FixedCode):
    r"""Distinct splits, drawn at random from the exhaustive code (rECOC in the thesis).

    The length B is free between that of the minimal code and that of the exhaustive one:
    :math:`\lceil \log_2 K \rceil \le B \le 2^{K-1} - 1`. Whatever the seed, every two classes are
    on opposite sides of some column.

    Parameters
    ----------
    n_columns : int, optional
        The length B. The default is twice the number of classes, which is our choice. If there are
        fewer splits, all are used.
    random_state : int, RandomState or None
        Seeds the draw.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 2.4.2.

    Examples
    --------
    >>> from thesislib.codes import RandomCode
    >>> RandomCode(random_state=0).matrix(10).shape
    (10, 20)

    Four classes have only seven splits.

    >>> RandomCode(n_columns=10).matrix(4).shape
    (4, 7)
    """

    # Each entry of the matrix is drawn evenly from these.
    _entries: tuple[int, ...] = (-1, 1)

    def __init__(self, n_columns: int | None = None, *, random_state: Seed = None) -> None:
        self.n_columns = n_columns
        self.random_state = random_state

    def _matrix(self, n_classes: int) -> np.ndarray:
        n_columns = self._default_length(n_classes) if self.n_columns is None else self.n_columns
        check_count("n_columns", n_columns)
        min_columns = (n_classes - 1).bit_length()
        if n_columns < min_columns:
            raise ValueError(
                f"n_columns={n_columns} is too short: {n_classes} classes need at least "
                f"{min_columns}."
            )
        self._check_size(n_classes, n_columns)
        if self._count_splits(n_classes) <= n_columns:
            return self._all_splits(n_classes)
        return self._draw(n_classes, n_columns, check_random_state(self.random_state))

    def _default_length(self, n_classes: int) -> int:
        return 2 * n_classes

    def _count_splits(self, n_classes: int) -> int:
        return 2 ** (n_classes - 1) - 1

    def _all_splits(self, n_classes: int) -> np.ndarray:
        return ExhaustiveCode().matrix(n_classes)

    def _draw(self, n_classes: int, n_columns: int, rng: np.random.RandomState) -> np.ndarray:
        """Draw a matrix whose row distance is above 0."""
        no_columns = np.empty((n_classes, 0), dtype=np.int8)
        for _ in range(_MAX_ATTEMPTS):
            code = self._extend(no_columns, n_columns, rng)
            if row_distance(code) > 0:
                return code
        # The code is too short to tell all classes apart by luck. Start from one that does.
        shuffled_minimal = rng.permutation(MinimalCode().matrix(n_classes))
        return self._extend(shuffled_minimal, n_columns, rng)

    def _extend(self, code: np.ndarray, n_columns: int, rng: np.random.RandomState) -> np.ndarray:
        """Add random splits that the code lacks, until it has ``n_columns``."""
        entries = np.array(self._entries, dtype=np.int8)
        while code.shape[1] < n_columns:
            new_columns = rng.choice(entries, size=(len(code), n_columns))
            code = distinct_splits(np.hstack([code, new_columns]))
        return code[:, :n_columns]


class DenseCode(RandomCode):
    r"""The best separated of several random codes without zeros.

    Each is drawn as in :class:`RandomCode`, and the one with the largest row distance is kept:

    .. math:: \min_{j \ne k} \sum_b [M_{jb} M_{kb} = -1]

    The length grows only with the logarithm of the number of classes. So the code suits many
    classes, if the learner is strong enough for random splits.

    Parameters
    ----------
    n_columns : int, optional
        The length, which is :math:`\lceil 10 \log_2 K \rceil` by default. If there are fewer splits,
        all are used.
    n_draws : int, default=100
        The number of codes to draw.
    random_state : int, RandomState or None
        Seeds the draws.

    References
    ----------
    Allwein, Schapire and Singer (2000), "Reducing multiclass to binary: a unifying approach for
    margin classifiers", JMLR.

    Examples
    --------
    >>> from thesislib.codes import DenseCode, separation
    >>> code = DenseCode(random_state=0).matrix(16)
    >>> code.shape
    (16, 40)
    >>> separation(code).row_distance
    15
    """

    def __init__(
        self, n_columns: int | None = None, *, n_draws: int = 100, random_state: Seed = None
    ) -> None:
        super().__init__(n_columns, random_state=random_state)
        self.n_draws = n_draws

    def _default_length(self, n_classes: int) -> int:
        return ceil(_DENSE_COLUMNS_PER_BIT * log2(n_classes))

    def _draw(self, n_classes: int, n_columns: int, rng: np.random.RandomState) -> np.ndarray:
        check_count("n_draws", self.n_draws)
        draw_once = super()._draw
        codes = (draw_once(n_classes, n_columns, rng) for _ in range(self.n_draws))
        return max(codes, key=row_distance)


class SparseCode(DenseCode):
    r"""The best separated of several random codes in which about half the entries are zero.

    It is :class:`DenseCode`, with each entry 0 at a probability of 1/2, and -1 or +1 at 1/4 each. A
    column so trains on about half the classes. Only the columns that put two classes on opposite
    sides count towards their distance.

    Parameters
    ----------
    n_columns : int, optional
        The length, which is :math:`\lceil 15 \log_2 K \rceil` by default. If there are fewer splits,
        all are used.
    n_draws : int, default=100
        The number of codes to draw.
    random_state : int, RandomState or None
        Seeds the draws.

    References
    ----------
    Allwein, Schapire and Singer (2000), "Reducing multiclass to binary: a unifying approach for
    margin classifiers", JMLR.

    Examples
    --------
    >>> from thesislib.codes import SparseCode
    >>> code = SparseCode(random_state=0).matrix(16)
    >>> code.shape
    (16, 60)
    >>> print((code == 0).mean().round(1))
    0.5
    """

    # 0 is listed twice, so that it is drawn half of the time.
    _entries = (-1, 0, 0, 1)

    def _default_length(self, n_classes: int) -> int:
        return ceil(_SPARSE_COLUMNS_PER_BIT * log2(n_classes))

    def _count_splits(self, n_classes: int) -> int:
        # Of the 3^K columns, 2^K lack a +1 and 2^K lack a -1. The column of zeros is in both counts.
        # A column and its negative are one split, which halves the total.
        n_two_sided = 3**n_classes - 2 * 2**n_classes + 1
        return n_two_sided // 2

    def _all_splits(self, n_classes: int) -> np.ndarray:
        columns = list(product((1, -1, 0), repeat=n_classes))
        return distinct_splits(np.array(columns, dtype=np.int8).T)
