"""Instance-based decoding (IDS, Definitions 15 and 16)."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from thesislib._compiled import kernel
from thesislib.decoders.base import Decoder, positive_bits


def _distinct_words(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct hard words, 64 bits to an integer, and which one each row has."""
    packed = np.packbits(positive_bits(words), axis=1)
    packed = np.ascontiguousarray(np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))))
    blocks = packed.view(np.uint64)
    keys = blocks if blocks.shape[1] == 1 else packed.view(f"V{packed.shape[1]}")
    _, first, which = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    return blocks[first], which


@kernel
def _count_ones(bits: np.uint64) -> int:
    """The compiler recognises this loop, and emits the processor's own instruction."""
    count = 0
    while bits:
        bits &= bits - np.uint64(1)
        count += 1
    return count


@kernel
def _nearest_votes(
    queries: np.ndarray,
    stored: np.ndarray,
    starts: np.ndarray,
    classes: np.ndarray,
    counts: np.ndarray,
    votes: np.ndarray,
) -> None:
    apart = np.empty(len(stored), dtype=np.int64)
    for q in range(len(queries)):
        nearest = 64 * stored.shape[1]
        for s in range(len(stored)):
            differences = 0
            for block in range(stored.shape[1]):
                differences += _count_ones(queries[q, block] ^ stored[s, block])
            apart[s] = differences
            nearest = min(nearest, differences)
        for s in range(len(stored)):
            if apart[s] == nearest:
                for entry in range(starts[s], starts[s + 1]):
                    votes[q, classes[entry]] += counts[entry]


class InstanceDecoder(Decoder):
    """IDS: let the training rows with the nearest hard code word vote (Definitions 15 and 16).

    The score of a class is its share of those rows. A tied vote goes to the first class, where
    the thesis draws lots. Each distinct word is stored once, so no table of row pairs is built.

    Attributes
    ----------
    words_ : ndarray of shape (n_distinct, n_blocks)
        The distinct rows of the decoding matrix :math:`M^d`, packed into bits.
    counts_ : sparse array of shape (n_distinct, n_classes)
        The weight of the training rows of each class that have each word.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    chapter 3.
    """

    def _fit(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Any) -> None:
        kept = slice(None) if weights.all() else weights > 0
        self.words_, which = _distinct_words(words[kept])
        shape = (len(self.words_), len(self.code_))
        self.counts_ = csr_array((weights[kept], (which, y[kept])), shape=shape)

    def _scores(self, words: np.ndarray) -> np.ndarray:
        queries, which = _distinct_words(words)
        votes = np.zeros((len(queries), len(self.code_)))
        counts = self.counts_
        _nearest_votes(queries, self.words_, counts.indptr, counts.indices, counts.data, votes)
        return (votes / votes.sum(axis=1, keepdims=True))[which]
