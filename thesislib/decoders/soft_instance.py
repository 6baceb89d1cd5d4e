"""Instance decoding on soft code words."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from thesislib._parameters import check_count
from thesislib.decoders.base import ProbabilityDecoder
from thesislib.decoders.mixture import likeliest_share
from thesislib.decoders.nearest import nearest_words
from thesislib.decoders.words import centred_words, first_duplicate, scatter_axes

_MOST_VALIDATION_WORDS, _MANY_WORDS = 2000, 3000
_SMALL_STORE = 2**17  # numbers, which is 1 MiB
# A word that is stored in single precision moves by less than this.
_STORED_ROUNDING = 1e-5


def _thin(rows: np.ndarray, y: np.ndarray, limit: int) -> np.ndarray:
    """Keep about ``limit`` rows, by thinning the largest classes evenly down to one size."""
    sizes = np.sort(np.bincount(y[rows]))
    cap = ((limit - np.cumsum(sizes) + sizes) // np.arange(len(sizes), 0, -1)).max()
    kept = [
        members[np.linspace(0, len(members) - 1, min(max(cap, 1), len(members))).astype(int)]
        for members in (rows[y[rows] == k] for k in np.unique(y[rows]))
    ]
    return np.sort(np.concatenate(kept))


class LeftOut(NamedTuple):
    """Training words with their classes and weights, and each one's vote from the other words."""

    words: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    votes: np.ndarray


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
    n_components : int, optional
        If the words take over 1 MiB, keep only this many principal components of each, in single
        precision.

    Attributes
    ----------
    words_ : ndarray of shape (n_kept, n_columns), or (n_kept, n_components)
    counts_ : sparse array of shape (n_kept, n_classes)
    label_smoothing_ : float
        The share of probability that is spread over the training classes, so that none gets 0. It is the
        one that best predicts each stored word from the others.

    References
    ----------
    This decoder is ours. It builds on Ismailoglu (2017), *Decomposition Schemes for Multiclass
    Classification and Domain Adaptation*, chapter 3.
    """

    # As in pickles of the first release.
    n_components: int | None = None
    label_smoothing_ = 0.0
    _axes: np.ndarray | None = None

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        max_words: int | None = None,
        n_components: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.max_words = max_words
        self.n_components = n_components

    def _fit(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Any) -> None:
        left = self.store(words, y, weights, self.code_)
        # The prior counts as one row of average weight, whatever the unit of the weights.
        prior = self.counts_.sum() / len(self.words_)
        self.label_smoothing_ = 1 - likeliest_share(
            left.votes, self._even_shares()[left.y], left.weights, prior
        )

    def store(
        self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, code: np.ndarray
    ) -> LeftOut:
        """Keep the words, for a vote with no smoothing. Returns how a sample of them fares in it."""
        self.code_ = code
        n_classes = len(self.code_)
        limit = (
            min(max(1000 * n_classes, 6000), 30_000) if self.max_words is None else self.max_words
        )
        check_count("n_neighbors", self.n_neighbors)
        check_count("max_words", limit)
        if not weights.all():
            words, y, weights = words[weights > 0], y[weights > 0], weights[weights > 0]
        duplicate_of = first_duplicate(words)
        kept = np.unique(duplicate_of)
        if len(kept) > limit:
            kept = _thin(kept, y, limit)
        counts = csr_array((weights, (duplicate_of, y)), shape=(len(y), n_classes))[kept]
        restored = np.bincount(y, weights, n_classes) / np.maximum(counts.sum(axis=0), 1e-100)
        self.words_, self.counts_ = words[kept], csr_array(counts * restored)
        self._compress()
        return self._leave_out(words, kept)

    def _compress(self) -> None:
        self._axes = None
        if self.n_components is None:
            return
        check_count("n_components", self.n_components)
        if self.words_.shape[1] > self.n_components and self.words_.size > _SMALL_STORE:
            self._centre = self.words_.mean(axis=0)
            centred = centred_words(self.words_, self._centre, np.float32)
            axes = scatter_axes(centred, np.ones(len(centred)))[1][:, -self.n_components :]
            self._axes = axes.astype(np.float32)
            self.words_ = centred @ self._axes

    def _leave_out(self, words: np.ndarray, kept: np.ndarray) -> LeftOut:
        rows = (
            slice(None, None, -(-len(kept) // _MOST_VALIDATION_WORDS))
            if len(kept) > 1
            else slice(0)
        )
        counts = self.counts_[rows].tocoo()
        votes = self.leave_one_out(rows)[counts.row, counts.col] if counts.nnz else counts.data
        return LeftOut(words[kept[rows][counts.row]], counts.col, counts.data, votes)

    def _even_shares(self) -> np.ndarray:
        present = self.counts_.sum(axis=0) > 0
        return present / present.sum()

    def _compressed(self, words: np.ndarray) -> np.ndarray:
        return words if self._axes is None else (words - self._centre) @ self._axes

    def _scores(self, words: np.ndarray) -> np.ndarray:
        smoothing = self.label_smoothing_
        votes = self._vote(self._compressed(words), 0)
        return (1 - smoothing) * votes + smoothing * self._even_shares()

    def estimate_left_out(self, words: np.ndarray, new_words: np.ndarray) -> np.ndarray:
        """The vote on each of ``new_words``, without the stored word of that row of ``words``."""
        if len(self.words_) == 1:
            return self._scores(new_words)
        own, queries = self._compressed(words), self._compressed(new_words)
        wanted = min(self.n_neighbors + 2, len(self.words_))
        near, apart = nearest_words(queries, self.words_, wanted, self._search_dtype())
        # The row's own word is known by its distance. It goes last, and the last is dropped.
        own_distances = np.linalg.norm(queries - own, axis=1, keepdims=True)
        is_own = np.abs(apart - own_distances) < _STORED_ROUNDING
        kept = np.argsort(is_own, axis=1, kind="stable")[:, :-1]
        return self._count_votes(*(np.take_along_axis(one, kept, axis=1) for one in (near, apart)))

    def _search_dtype(self) -> type:
        """Votes that only set a share or a temperature may search a large store roughly."""
        return np.float32 if len(self.words_) > _MANY_WORDS else float

    def leave_one_out(self, rows: slice) -> np.ndarray:
        """Return the shares of the vote for ``words_[rows]``, each from the other words."""
        return self._vote(self.words_[rows].astype(float), 1, self._search_dtype())

    def _vote(self, words: np.ndarray, skipped: int, dtype: type = float) -> np.ndarray:
        wanted = min(self.n_neighbors + 1 + skipped, len(self.words_))
        near, apart = nearest_words(words, self.words_, wanted, dtype)
        return self._count_votes(near[:, skipped:], apart[:, skipped:])

    def _count_votes(self, near: np.ndarray, apart: np.ndarray) -> np.ndarray:
        edge = apart.max(axis=1, keepdims=True)
        strength = (edge - apart + 1e-6) ** 2
        starts = np.arange(len(near) + 1) * near.shape[1]
        chosen = csr_array((strength.ravel(), near.ravel(), starts), (len(near), len(self.words_)))
        votes = (chosen @ self.counts_).toarray()
        return votes / votes.sum(axis=1, keepdims=True)
