"""The standard codes of sections 2.4 and 4.4.1 of the thesis, and one-vs-one."""

from itertools import combinations
from math import comb

import numpy as np

from thesislib.codes.base import FixedCode


class OneVsAllCode(FixedCode):
    """One column per class, against all the others (Figure 2.2).

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 2.4.
    """

    def _matrix(self, n_classes: int) -> np.ndarray:
        self._check_size(n_classes, n_classes)
        return 2 * np.eye(n_classes, dtype=np.int8) - 1


class OneVsOneCode(FixedCode):
    """One column per pair of classes, with zeros for the rest.

    References
    ----------
    Allwein, Schapire and Singer (2000), "Reducing multiclass to binary: a unifying approach for
    margin classifiers", JMLR.

    Examples
    --------
    >>> from thesislib.codes import OneVsOneCode
    >>> OneVsOneCode().matrix(3).tolist()
    [[-1, -1, 0], [1, 0, -1], [0, 1, 1]]
    """

    def _matrix(self, n_classes: int) -> np.ndarray:
        self._check_size(n_classes, comb(n_classes, 2))
        earlier, later = np.triu_indices(n_classes, 1)
        identity = np.eye(n_classes, dtype=np.int8)
        return identity[:, later] - identity[:, earlier]


class ExhaustiveCode(FixedCode):
    """All :math:`2^{K-1} - 1` splits of the classes (eECOC, Figure 2.4), for up to 16 classes.

    References
    ----------
    Dietterich and Bakiri (1995), "Solving multiclass learning problems via error-correcting output
    codes", JAIR.
    """

    def _matrix(self, n_classes: int) -> np.ndarray:
        n_columns = 2 ** (n_classes - 1) - 1
        self._check_size(n_classes, n_columns)
        return 2 * _bits(np.arange(n_columns) + 2 ** (n_classes - 1), n_classes).T - 1


class MinimalCode(FixedCode):
    """The fewest columns that tell the classes apart, :math:`\\lceil \\log_2 K \\rceil` (mECOC).

    The rows are a Gray code with its first bit flipped, which gives Figure 2.6 for four classes.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 2.4.
    """

    def _matrix(self, n_classes: int) -> np.ndarray:
        n_columns = (n_classes - 1).bit_length()
        rows = np.arange(n_classes)
        return 2 * _bits(rows ^ (rows >> 1) ^ (1 << (n_columns - 1)), n_columns) - 1


class BalancedCode(FixedCode):
    """All splits into two halves (section 4.4.1), for up to 18 classes.

    For an odd number of classes the halves differ in size by one.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 4.4.1.
    """

    def _matrix(self, n_classes: int) -> np.ndarray:
        # For even K a half and its complement are one split, so class 0 stays on one side.
        candidates = range(1 - n_classes % 2, n_classes)
        n_columns = comb(len(candidates), n_classes // 2)
        self._check_size(n_classes, n_columns)
        code = np.ones((n_classes, n_columns), dtype=np.int8)
        for column, half in enumerate(combinations(candidates, n_classes // 2)):
            code[half, column] = -1
        return code


def _bits(numbers: np.ndarray, width: int) -> np.ndarray:
    return (numbers[:, None] >> np.arange(width - 1, -1, -1)) & 1
