"""Section 8.2's open problem: instance decoding under a metric that is learnt in the code space.

A row's *word* is the list of its binary classifiers' answers. The *code space* holds all such words.
"""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, clone

from thesislib._internal.typing import TableLike
from thesislib.decoders import Decoder
from thesislib.decoders.base import signed_bits

# Two distances tie if they differ by less than this share of the largest.
_TIE_TOLERANCE = 1e-9


class MetricDecoder(Decoder):
    """Let the nearest training words vote, after a ``transformer`` has been fitted to those words.

    With ``soft=False`` the words are first rounded to bits. With the identity as the transformer, that
    is the thesis's instance decoder.
    """

    def __init__(self, transformer: BaseEstimator, *, soft: bool) -> None:
        self.transformer = transformer
        self.soft = soft

    def _read(self, words: np.ndarray) -> np.ndarray:
        return words if self.soft else signed_bits(words).astype(float)

    def _fit(
        self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: TableLike | None
    ) -> None:
        self.transformer_ = clone(self.transformer).fit(self._read(words), y)
        self.points_ = self.transformer_.transform(self._read(words))
        self.votes_ = weights[:, None] * np.eye(len(self.code_))[y]

    def _scores(self, words: np.ndarray) -> np.ndarray:
        distances = cdist(self.transformer_.transform(self._read(words)), self.points_)
        least = distances.min(axis=1, keepdims=True)
        is_nearest = distances <= least + _TIE_TOLERANCE * distances.max(axis=1, keepdims=True)
        return is_nearest @ self.votes_
