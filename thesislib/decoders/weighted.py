"""Weighted decoding, and the two weightings that the thesis takes as baselines (section 4.1)."""

from abc import abstractmethod
from typing import Any

import numpy as np

from thesislib.decoders.base import class_sums, positive_bits
from thesislib.decoders.distance import LossDecoder, distances


def normalise_weights(merit: np.ndarray, code: np.ndarray) -> np.ndarray:
    """Scale each class's weights to sum to one (Eq. 4.2), with none where the code is zero.

    A class that no column does anything for gets equal weights.
    """
    active = code != 0
    merit = merit * active
    merit = np.where(merit.any(axis=1, keepdims=True), merit, active)
    return merit / merit.sum(axis=1, keepdims=True)


class WeightedDecoder(LossDecoder):
    """Base of the decoders that learn a weight for each class and column.

    A subclass writes ``_merit(words, y, weights, X)``, which returns non-negative numbers of the
    code's shape.

    Parameters
    ----------
    loss : str, default="square"
        As for :class:`LossDecoder`. "hamming" gives Definition 18, and the others Definition 19.

    Attributes
    ----------
    weights_ : ndarray of shape (n_classes, n_columns)
        Each row sums to one, and is zero where the code is.
    """

    @abstractmethod
    def _merit(
        self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Any
    ) -> np.ndarray: ...

    def _fit(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Any) -> None:
        self.weights_ = normalise_weights(self._merit(words, y, weights, X), self.code_)

    def _scores(self, words: np.ndarray) -> np.ndarray:
        return -distances(words, self.code_, self.loss, self.weights_)


def _hits_and_misses(
    words: np.ndarray, y: np.ndarray, weights: np.ndarray, code: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each class and column, the weight of the rows that it gets right, and wrong."""
    bits = positive_bits(words)
    up, down = (class_sums(side, y, weights, len(code)) for side in (bits, ~bits))
    return up * (code > 0) + down * (code < 0), down * (code > 0) + up * (code < 0)


class PerformanceDecoder(WeightedDecoder):
    """Perf.Weighted: weight a column by its accuracy on the class (Eqs. 4.1 and 4.2).

    With ``loss="linear"`` this is the loss-weighted decoding of Escalera, Pujol and Radeva.
    Parameters and attributes are those of :class:`WeightedDecoder`.

    References
    ----------
    Escalera, Pujol and Radeva (2008), "Loss-weighted decoding for error-correcting output codes",
    VISAPP.
    """

    def _merit(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Any) -> np.ndarray:
        # Eq. 4.1 divides by the class's size, which Eq. 4.2 cancels.
        return _hits_and_misses(words, y, weights, self.code_)[0]


class SeparabilityDecoder(WeightedDecoder):
    """Sep.Weighted: weight a column by how well it parts the class from the rest (Eq. 4.3).

    Over pairs of a member and a non-member, it counts those with both right minus those with both
    wrong. Parameters and attributes are those of :class:`WeightedDecoder`.

    References
    ----------
    Smith and Windeatt (2010), "Class-separability weighting and bootstrapping in error correcting
    output code ensembles", MCS.
    """

    def _merit(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Any) -> np.ndarray:
        hits, misses = _hits_and_misses(words, y, weights, self.code_)
        both_right = hits * (hits.sum(axis=0) - hits)
        both_wrong = misses * (misses.sum(axis=0) - misses)
        return np.maximum(both_right - both_wrong, 0)


class FixedWeightDecoder(WeightedDecoder):
    """Decode with weights that were found elsewhere."""

    def __init__(self, weights: np.ndarray, loss: str = "square") -> None:
        super().__init__(loss)
        self.weights = weights

    def _merit(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Any) -> np.ndarray:
        return self.weights
