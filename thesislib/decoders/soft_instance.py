"""Instance decoding on soft code words."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.neighbors import NearestNeighbors

from thesislib._parameters import check_count
from thesislib.decoders.base import ProbabilityDecoder


def _first_duplicate(words: np.ndarray) -> np.ndarray:
    """For each row, the first row that has the same word to nine places."""
    salts = np.random.default_rng(0).integers(2**63, size=words.shape[1])
    keys = np.rint(words * 1e9).astype(np.int64) @ (salts | 1)
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return first[which]


def _thin(rows: np.ndarray, y: np.ndarray, limit: int) -> np.ndarray:
    """Keep about ``limit`` rows, by thinning the largest classes evenly down to one size."""
    sizes = np.sort(np.bincount(y[rows]))
    cap = ((limit - np.cumsum(sizes) + sizes) // np.arange(len(sizes), 0, -1)).max()
    kept = [
        members[np.linspace(0, len(members) - 1, min(max(cap, 1), len(members))).astype(int)]
        for members in (rows[y[rows] == k] for k in np.unique(y[rows]))
    ]
    return np.sort(np.concatenate(kept))


class SoftInstanceDecoder(ProbabilityDecoder):
    """Let the training rows with the nearest soft code words vote.

    It is IDS without the rounding to bits. A neighbour's vote falls with its Euclidean distance,
    as a square, to nothing at the first word that is left out. So tied distances need no rule.

    Parameters
    ----------
    n_neighbors : int, default=20
        Rows that share a word count as one neighbour, with all their votes.
    max_words : int, optional
        The most words to keep, which bounds the cost of a query. By default it is 1,000 per class,
        but from 6,000 to 30,000. The largest classes are thinned, and their votes count for more.

    Attributes
    ----------
    words_ : ndarray of shape (n_kept, n_columns)
    counts_ : sparse array of shape (n_kept, n_classes)

    References
    ----------
    This decoder is ours. It builds on Ismailoglu (2017), *Decomposition Schemes for Multiclass
    Classification and Domain Adaptation*, chapter 3.
    """

    def __init__(self, n_neighbors: int = 20, *, max_words: int | None = None) -> None:
        self.n_neighbors = n_neighbors
        self.max_words = max_words

    def _fit(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Any) -> None:
        n_classes = len(self.code_)
        limit = (
            min(max(1000 * n_classes, 6000), 30_000) if self.max_words is None else self.max_words
        )
        check_count("n_neighbors", self.n_neighbors)
        check_count("max_words", limit)
        if not weights.all():
            words, y, weights = words[weights > 0], y[weights > 0], weights[weights > 0]
        duplicate_of = _first_duplicate(words)
        kept = np.unique(duplicate_of)
        if len(kept) > limit:
            kept = _thin(kept, y, limit)
        counts = csr_array((weights, (duplicate_of, y)), shape=(len(y), n_classes))[kept]
        restored = np.bincount(y, weights, n_classes) / np.maximum(counts.sum(axis=0), 1e-100)
        self.words_, self.counts_ = words[kept], csr_array(counts * restored)
        self._search = NearestNeighbors(algorithm="brute").fit(self.words_)

    def _scores(self, words: np.ndarray) -> np.ndarray:
        return self._vote(words, 0)

    def leave_one_out(self, rows: slice) -> np.ndarray:
        """Return the probabilities of ``words_[rows]``, each from the vote of the other words."""
        return self._vote(self.words_[rows], 1)

    def _vote(self, words: np.ndarray, skipped: int) -> np.ndarray:
        wanted = min(self.n_neighbors + 1 + skipped, len(self.words_))
        near = self._search.kneighbors(words, wanted, return_distance=False)
        # The search's own distances come from a matrix product, and are rough near zero.
        apart = np.column_stack([np.linalg.norm(words - self.words_[n], axis=1) for n in near.T])
        near, apart = near[:, skipped:], apart[:, skipped:]
        edge = apart.max(axis=1, keepdims=True)
        strength = (edge - apart + 1e-6) ** 2
        starts = np.arange(len(words) + 1) * near.shape[1]
        chosen = csr_array((strength.ravel(), near.ravel(), starts), (len(words), len(self.words_)))
        votes = (chosen @ self.counts_).toarray()
        return votes / votes.sum(axis=1, keepdims=True)
