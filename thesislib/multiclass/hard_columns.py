"""Noticing that the default's random code is too hard for a learner and a decoder by distance.

Such a decoder expects a class's words to lie near its code word. A weak learner cannot part random
groups of classes, so the words lie elsewhere, where only a decoder that learns will find them.
"""

from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from thesislib._inputs import row_weights
from thesislib._unstable import take_rows
from thesislib.decoders import InstanceDecoder
from thesislib.decoders.base import class_sums, learns_from_rows

MOST_CLASSES_FOR_FALLBACK = 128
_MOST_WORD_CELLS, _MOST_ROWS, _TOLERATED_LAG = 2**26, 5000, 0.02


def decoder_lags(model: Any, X: Any, y: np.ndarray, weights: np.ndarray | None) -> bool:
    """Whether the nearest mean word gets clearly more training rows right than the decoder does."""
    if hasattr(model.decoder_, "predict_proba") or isinstance(model.decoder_, InstanceDecoder):
        return False
    rows = np.flatnonzero(row_weights(weights, len(y)))
    rows = np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]
    words = model.columns_.words(take_rows(X, rows))
    present, places, sizes = np.unique(y[rows], return_inverse=True, return_counts=True)
    means = class_sums(words, places, 1 / sizes[places], len(present))
    by_means = np.mean(pairwise_distances_argmin(words, means) == places)
    by_decoder = np.mean(model.decoder_.decision_function(words).argmax(axis=1) == y[rows])
    return bool(by_means - by_decoder > _TOLERATED_LAG)


def pairs_are_affordable(decoder: Any, n_samples: int, n_classes: int) -> bool:
    cells = learns_from_rows(decoder) * n_samples * n_classes * (n_classes + 1) // 2
    return n_classes <= MOST_CLASSES_FOR_FALLBACK and cells <= _MOST_WORD_CELLS
