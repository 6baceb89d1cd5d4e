"""Weighted decoding, and the two weightings that the thesis takes as baselines (section 4.1).

A weighted decoder trusts some columns of the code more than others, and may do so differently for
each class. It gives each class and column a *merit*, which is any number from 0 up. Scaling each
class's merits to a sum of 1 gives the *weight matrix*. An argument named ``weights`` beside
``words`` and ``y`` is something else: the weights of the training rows.
:class:`~thesislib.decoders.Decoder` defines *word*, *bit* and *column*, and the symbols.
"""

from abc import abstractmethod

import numpy as np

from thesislib._internal.arrays import class_sums
from thesislib._internal.typing import TableLike
from thesislib.decoders.base import positive_bits
from thesislib.decoders.distance import LossDecoder, distances


def normalise_merits(merits: np.ndarray, code: np.ndarray) -> np.ndarray:
    """Return the weight matrix of Eq. 4.2, with no weight where the code is zero.

    A class for which no column has any merit gets equal weights.
    """
    is_active = code != 0
    merits = merits * is_active
    merits = np.where(merits.any(axis=1, keepdims=True), merits, is_active)
    return merits / merits.sum(axis=1, keepdims=True)


class WeightedDecoder(LossDecoder):
    r"""Base of the decoders that learn a weight for each class and column.

    The score of class k is minus the weighted distance of Definition 19. Its weights are the
    *merits* H that a subclass gives, scaled by Eq. 4.2:

    .. math::

        d_W(f, k) = \sum_b W_{kb} L(M_{kb} f_b), \qquad W_{kb} = \frac{H_{kb}}{\sum_c H_{kc}}

    A subclass writes ``_merit(words, y, weights, X)``, which returns H: non-negative numbers in
    the shape of the code. Weights help most where the code is short or poor.

    Parameters
    ----------
    loss : str, default="square"
        The loss L, as for :class:`LossDecoder`. "hamming" gives Definition 18.

    Attributes
    ----------
    weights_ : ndarray of shape (n_classes, n_columns)
        The weight matrix W. Each row sums to 1, and is zero where the code is.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 4.1.

    Examples
    --------
    This decoder trusts a column as far as it is sure about the training rows.

    >>> import numpy as np
    >>> from thesislib.decoders import WeightedDecoder
    >>> class ConfidenceDecoder(WeightedDecoder):
    ...     def _merit(self, words, y, weights, X):
    ...         return np.broadcast_to(weights @ np.abs(words), self.code_.shape)
    >>> words = [[-0.9, -0.1], [0.7, 0.3]]
    >>> ConfidenceDecoder().fit(words, [0, 1], code=[[-1, -1], [1, 1]]).weights_
    array([[0.8, 0.2],
           [0.8, 0.2]])
    """

    @abstractmethod
    def _merit(
        self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: TableLike | None
    ) -> np.ndarray:
        """Return the merit of each column for each class. The arguments are those of ``_fit``."""

    def _fit(
        self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: TableLike | None
    ) -> None:
        self.weights_ = normalise_merits(self._merit(words, y, weights, X), self.code_)

    def _scores(self, words: np.ndarray) -> np.ndarray:
        return -distances(words, self.code_, self.loss, self.weights_)


def _hits_and_misses(
    words: np.ndarray, y: np.ndarray, weights: np.ndarray, code: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Count each class's rows that each column gets right, and wrong. A zero in the code has none."""
    bits = positive_bits(words)
    n_positive = class_sums(bits, y, weights, len(code))
    n_negative = class_sums(~bits, y, weights, len(code))
    hits = n_positive * (code > 0) + n_negative * (code < 0)
    misses = n_negative * (code > 0) + n_positive * (code < 0)
    return hits, misses


class PerformanceDecoder(WeightedDecoder):
    r"""Weight each column by its accuracy on the class (Perf.Weighted in the thesis).

    The merit of column b for class k is the share of the class's training rows :math:`D_k` whose
    bit is right (Eq. 4.1):

    .. math::

        H_{kb} = \frac{1}{|D_k|} \sum_{i \in D_k} [\operatorname{sign}(f_{ib}) = M_{kb}]

    Parameters
    ----------
    loss : str, default="square"
        A column's loss: "square", "linear", "exponential" or "hamming". See :class:`LossDecoder`.
        "linear" gives the loss-weighted (LW) decoding of Escalera, Pujol and Radeva.

    Attributes
    ----------
    weights_ : ndarray of shape (n_classes, n_columns)
        The merits, scaled as in :class:`WeightedDecoder`.

    References
    ----------
    Escalera, Pujol and Radeva (2008), "Loss-weighted decoding for error-correcting output codes",
    VISAPP.

    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 4.1.

    Examples
    --------
    The second column is wrong on half of class 0.

    >>> from thesislib.decoders import PerformanceDecoder
    >>> words = [[-1, -1], [-1, 1], [1, 1], [1, 1]]
    >>> decoder = PerformanceDecoder().fit(words, [0, 0, 1, 1], code=[[-1, -1], [1, 1]])
    >>> decoder.weights_.round(2)
    array([[0.67, 0.33],
           [0.5 , 0.5 ]])
    """

    def _merit(
        self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: TableLike | None
    ) -> np.ndarray:
        hits, _ = _hits_and_misses(words, y, weights, self.code_)
        # Eq. 4.1 divides by the class's size, which Eq. 4.2 cancels.
        return hits


class SeparabilityDecoder(WeightedDecoder):
    r"""Weight each column by how well it parts the class from the rest (Sep.Weighted in the thesis).

    Take every pair of a training row in class k and one outside it. The merit of column b is the
    number of pairs with both bits right, less the number with both wrong (Eq. 4.3):

    .. math::

        H_{kb} = \max\Big(0, \sum_{i \in D_k} \sum_{j \notin D_k}
        C_{ib} C_{jb} - (1 - C_{ib})(1 - C_{jb})\Big)

    Here :math:`C_{ib}` is 1 if the bit of row i is right, and else 0. The rows of a class that the
    column leaves out are in no pair.

    Parameters
    ----------
    loss : str, default="square"
        A column's loss: "square", "linear", "exponential" or "hamming". See :class:`LossDecoder`.

    Attributes
    ----------
    weights_ : ndarray of shape (n_classes, n_columns)
        The merits, scaled as in :class:`WeightedDecoder`.

    References
    ----------
    Smith and Windeatt (2010), "Class-separability weighting and bootstrapping in error correcting
    output code ensembles", MCS.

    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 4.1.

    Examples
    --------
    The second column always gives the same answer. It is right on class 1, but parts nothing.

    >>> from thesislib.decoders import SeparabilityDecoder
    >>> words = [[-1, 1], [-1, 1], [1, 1], [1, 1]]
    >>> SeparabilityDecoder().fit(words, [0, 0, 1, 1], code=[[-1, -1], [1, 1]]).weights_
    array([[1., 0.],
           [1., 0.]])
    """

    def _merit(
        self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: TableLike | None
    ) -> np.ndarray:
        hits, misses = _hits_and_misses(words, y, weights, self.code_)
        both_right = hits * (hits.sum(axis=0) - hits)
        both_wrong = misses * (misses.sum(axis=0) - misses)
        return np.maximum(both_right - both_wrong, 0)


class FixedWeightDecoder(WeightedDecoder):
    """Decode with given weights, such as those that a classifier found while it grew its code.

    Parameters
    ----------
    weights : ndarray of shape (n_classes, n_columns)
        The merits, which are scaled as in :class:`WeightedDecoder`.
    loss : str, default="square"
        A column's loss: "square", "linear", "exponential" or "hamming". See :class:`LossDecoder`.
    """

    def __init__(self, weights: np.ndarray, loss: str = "square") -> None:
        super().__init__(loss)
        self.weights = weights

    def _merit(
        self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: TableLike | None
    ) -> np.ndarray:
        return self.weights
