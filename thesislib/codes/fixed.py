"""The standard codes, which follow from the number of classes K with no random draw.

Each column of a code *splits* the classes into a side of +1 and a side of -1, and 0 leaves a class
out. The *row distance* is the fewest columns that put any two classes on opposite sides. The larger
it is, the more wrong columns a decoder can survive. Figures are those of the thesis, Ismailoglu (2017).
"""

from itertools import combinations
from math import comb

import numpy as np

from thesislib.codes.base import FixedCode


def _binary_digits(numbers: np.ndarray, n_digits: int) -> np.ndarray:
    """Write each number as a row of binary digits, highest first, with -1 in place of 0."""
    shifts = np.arange(n_digits)[::-1]
    digits = (numbers[:, None] >> shifts) & 1
    return 2 * digits - 1


class OneVsAllCode(FixedCode):
    """One column for each class, against all the others.

    :math:`M_{kb}` is +1 if k = b, and else -1 (Figure 2.2). The row distance is 2, so no wrong
    column is sure to be corrected. It suits a strong learner, and gives one model per class.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 2.4.1.

    Examples
    --------
    >>> from thesislib.codes import OneVsAllCode
    >>> print(OneVsAllCode().matrix(3))
    [[ 1 -1 -1]
     [-1  1 -1]
     [-1 -1  1]]
    """

    def _matrix(self, n_classes: int) -> np.ndarray:
        self._check_size(n_classes, n_columns=n_classes)
        return 2 * np.eye(n_classes, dtype=np.int8) - 1


class OneVsOneCode(FixedCode):
    """One column for each pair of classes, which leaves the others out.

    There are :math:`K (K - 1) / 2` columns, and the later class of a pair is positive. Each problem
    is small and simple, so the code suits a learner that is weak, or slow on many rows.

    References
    ----------
    Allwein, Schapire and Singer (2000), "Reducing multiclass to binary: a unifying approach for
    margin classifiers", JMLR.

    Examples
    --------
    >>> from thesislib.codes import OneVsOneCode
    >>> print(OneVsOneCode().matrix(3))
    [[-1 -1  0]
     [ 1  0 -1]
     [ 0  1  1]]
    """

    def _matrix(self, n_classes: int) -> np.ndarray:
        self._check_size(n_classes, n_columns=comb(n_classes, 2))
        earlier, later = np.triu_indices(n_classes, k=1)
        identity = np.eye(n_classes, dtype=np.int8)
        return identity[:, later] - identity[:, earlier]


class ExhaustiveCode(FixedCode):
    """Every split of the classes into two sides (eECOC in the thesis), for up to 16 classes.

    There are :math:`2^{K-1} - 1` columns, and any two rows differ in :math:`2^{K-2}` of them. The
    first class is always positive, and the columns count upwards in binary, as in Figure 2.4.

    Notes
    -----
    Training holds every row's code word. For 16 classes that is 0.26 MB a row, several times over.

    References
    ----------
    Dietterich and Bakiri (1995), "Solving multiclass learning problems via error-correcting output
    codes", JAIR.

    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 2.4.2.

    Examples
    --------
    >>> from thesislib.codes import ExhaustiveCode
    >>> print(ExhaustiveCode().matrix(4))
    [[ 1  1  1  1  1  1  1]
     [-1 -1 -1 -1  1  1  1]
     [-1 -1  1  1 -1 -1  1]
     [-1  1 -1  1 -1  1 -1]]
    """

    def _matrix(self, n_classes: int) -> np.ndarray:
        highest_bit = 2 ** (n_classes - 1)
        n_columns = highest_bit - 1
        self._check_size(n_classes, n_columns)
        return _binary_digits(highest_bit + np.arange(n_columns), n_digits=n_classes).T


class MinimalCode(FixedCode):
    r"""The fewest columns that tell the classes apart (mECOC in the thesis).

    There are :math:`\lceil \log_2 K \rceil` columns, and the row distance is 1, so one wrong column
    can change the class. The rows are a Gray code with its first bit flipped, which gives Figure 2.6
    for four classes.

    Notes
    -----
    The thesis says that the columns differ in K / 2 entries. That holds only for some K, such as
    powers of two.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 2.4.2.

    Examples
    --------
    >>> from thesislib.codes import MinimalCode
    >>> print(MinimalCode().matrix(4))
    [[ 1 -1]
     [ 1  1]
     [-1  1]
     [-1 -1]]
    """

    def _matrix(self, n_classes: int) -> np.ndarray:
        n_columns = (n_classes - 1).bit_length()
        classes = np.arange(n_classes)
        gray_code = classes ^ (classes >> 1)
        highest_bit = 2 ** (n_columns - 1)
        return _binary_digits(gray_code ^ highest_bit, n_digits=n_columns)


class BalancedCode(FixedCode):
    r"""Every split of the classes into two halves, for up to 18 classes.

    For even K there are :math:`\binom{K}{K/2} / 2` columns, which is 126 for ten classes. For odd K
    the positive side has one class more, and there are :math:`\binom{K}{(K-1)/2}`. All rows are
    equally far apart, as in the exhaustive code. The thesis wants that for FP.Weighted decoding, so
    that the code does not decide which wrong class is nearest to a sample's outputs.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 4.4.1.

    Examples
    --------
    >>> from thesislib.codes import BalancedCode
    >>> print(BalancedCode().matrix(4))
    [[ 1  1  1]
     [-1 -1  1]
     [-1  1 -1]
     [ 1 -1 -1]]
    """

    def _matrix(self, n_classes: int) -> np.ndarray:
        # For even K a half and its complement are the same split, so class 0 stays positive.
        candidates = range(1, n_classes) if n_classes % 2 == 0 else range(n_classes)
        n_negative = n_classes // 2
        n_columns = comb(len(candidates), n_negative)
        self._check_size(n_classes, n_columns)
        code = np.ones((n_classes, n_columns), dtype=np.int8)
        for column, negative_classes in enumerate(combinations(candidates, n_negative)):
            code[negative_classes, column] = -1
        return code
