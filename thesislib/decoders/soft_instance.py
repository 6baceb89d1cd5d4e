"""Instance decoding on *soft* code words, whose outputs are not rounded to bits.

The *store* holds the distinct training words, each with the weight of every class's rows that have
it. A *query* is a word to be decoded. :class:`~thesislib.decoders.Decoder` defines *word* and *bit*.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from thesislib._internal.arrays import evenly_spaced
from thesislib._internal.calibration import fit_mixture
from thesislib._internal.parameters import check_count
from thesislib._internal.typing import TableLike
from thesislib.decoders.base import ProbabilityDecoder
from thesislib.decoders.nearest import nearest_words
from thesislib.decoders.words import LabelledWords, centred_words, first_duplicate, principal_axes

# The default limit on the store grows by this for each class.
_WORDS_PER_CLASS = 1000
# That limit is at least this, however few the classes.
_MIN_DEFAULT_WORDS = 6000
# It is at most this, which bounds the cost of a query.
_MAX_DEFAULT_WORDS = 30_000
# A store of up to this many numbers, which is 1 MiB, is never compressed.
_MAX_UNCOMPRESSED_CELLS = 2**17
# At most this many stored words are left out in turn, to learn how good the vote is.
_MAX_VALIDATION_WORDS = 2000
# A store of more words than this is searched in single precision, but only for the left-out votes.
# Those serve to learn a mixture's shares or a temperature, and not to predict.
_MAX_WORDS_FOR_EXACT_SEARCH = 3000
# A word that is stored in single precision moves by less than this.
_STORED_ROUNDING = 1e-5
# A neighbour's closeness is how much nearer it is than the farthest one. This is added to it, so that
# neighbours that are all equally far still have a vote.
_MIN_CLOSENESS = 1e-6


def _thin(rows: np.ndarray, y: np.ndarray, max_rows: int) -> np.ndarray:
    """Keep about ``max_rows`` of the rows, by thinning the largest classes evenly to one size."""
    labels = y[rows]
    sizes = np.sort(np.bincount(labels))
    # If the j smallest classes stay whole, the others share what is left of max_rows equally. Take
    # the j that allows them the largest size.
    n_in_smaller_classes = np.cumsum(sizes) - sizes
    n_other_classes = np.arange(len(sizes), 0, -1)
    max_size = ((max_rows - n_in_smaller_classes) // n_other_classes).max(initial=1)
    kept = []
    for label in np.unique(labels):
        members = rows[labels == label]
        positions = np.linspace(0, len(members) - 1, num=min(max_size, len(members)))
        kept.append(members[positions.astype(int)])
    return np.sort(np.concatenate(kept))


class LeftOutVotes(NamedTuple):
    """Some training words, each with the share of the vote that its class gets when it is left out."""

    words: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    true_class_shares: np.ndarray


class SoftInstanceDecoder(ProbabilityDecoder):
    r"""Let the training rows with the nearest code words vote, without rounding them to bits.

    This is :class:`InstanceDecoder` with Euclidean distances and several neighbours. It suits
    classes that have several modes. Let :math:`d_1 \le \dots \le d_{m+1}` be the distances to the
    nearest stored words, for m neighbours, and :math:`c_{jk}` the weight of the rows of class k
    that have word j. The vote for class k is

    .. math:: v_k \propto \sum_{j=1}^{m} (d_{m+1} - d_j)^2 \, c_{jk}

    A neighbour's vote so fades to nothing at the first word that is left out, and tied distances
    need no rule. The probability is :math:`(1 - \epsilon) v_k + \epsilon / K`, over the K classes
    that have training rows.

    Parameters
    ----------
    n_neighbors : int, default=20
        The number m. Rows that share a word count as one neighbour, with all their votes.
    max_words : int, optional
        The most words to keep, which bounds the cost of a query. By default it is 1,000 per class,
        but from 6,000 to 30,000. The largest classes are thinned, and their votes count for more.
    n_components : int, optional
        If the words take over 1 MiB, and have more columns than this, keep only this many principal
        components of each, in single precision.

    Attributes
    ----------
    words_ : ndarray of shape (n_kept, n_columns) or (n_kept, n_components)
        The stored words.
    counts_ : sparse array of shape (n_kept, n_classes)
        The weights c.
    label_smoothing_ : float
        The share ε, which keeps every probability above 0. It is the one that best predicts each
        stored word from the others.

    References
    ----------
    This decoder is ours. It builds on Ismailoglu (2017), *Decomposition Schemes for Multiclass
    Classification and Domain Adaptation*, section 3.2.

    Examples
    --------
    The one column is too keen on class 1. All these words have the same bit, but not the same size.

    >>> from thesislib.decoders import SoftInstanceDecoder
    >>> words = [[0.1], [0.2], [0.3], [0.7], [0.8], [0.9]]
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> decoder = SoftInstanceDecoder(n_neighbors=2).fit(words, y, code=[[-1], [1]])
    >>> decoder.predict([[0.35], [0.6]])
    array([0, 1])
    """

    # Pickles of the first release lack these attributes.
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

    def _fit(
        self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: TableLike | None
    ) -> None:
        left_out = self.store(words, y, weights, self.code_)
        uniform = self._uniform_probabilities()[left_out.y]
        likelihoods = np.column_stack([left_out.true_class_shares, uniform])
        # The prior counts as one word of average weight, whatever the unit of the weights.
        prior_rows = self.counts_.sum() / len(self.words_)
        _, smoothing = fit_mixture(likelihoods, left_out.weights, np.full(2, prior_rows / 2))
        self.label_smoothing_ = float(smoothing)

    def _scores(self, words: np.ndarray) -> np.ndarray:
        # The extra word sets the distance at which a vote fades to nothing.
        n_wanted = min(self.n_neighbors + 1, len(self.words_))
        neighbors, distances = nearest_words(self._project(words), self.words_, n_wanted)
        votes = self._count_votes(neighbors, distances)
        smoothing = self.label_smoothing_
        return (1 - smoothing) * votes + smoothing * self._uniform_probabilities()

    def store(
        self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, code: np.ndarray
    ) -> LeftOutVotes:
        """Fit the vote with no smoothing, and return how a sample of the words fares in it.

        The arguments are those of ``fit``, already checked. :class:`BlendedDecoder` calls this.
        """
        self.code_ = code
        n_classes = len(code)
        max_words = self.max_words
        if max_words is None:
            max_words = np.clip(
                _WORDS_PER_CLASS * n_classes, _MIN_DEFAULT_WORDS, _MAX_DEFAULT_WORDS
            )
        check_count("n_neighbors", self.n_neighbors)
        check_count("max_words", max_words)

        words, y, weights = LabelledWords(words, y, weights).without_zero_weights()
        duplicate_of = first_duplicate(words)
        stored_rows = np.unique(duplicate_of)
        if len(stored_rows) > max_words:
            stored_rows = _thin(stored_rows, y, max_words)
        self.words_ = words[stored_rows]
        self._compress()

        counts = csr_array((weights, (duplicate_of, y)), shape=(len(y), n_classes))[stored_rows]
        # A class that was thinned gets its whole weight back. The floor is for a class with no rows.
        class_sizes = np.bincount(y, weights=weights, minlength=n_classes)
        scales = class_sizes / np.maximum(counts.sum(axis=0), 1e-100)
        self.counts_ = csr_array(counts * scales)
        return self._leave_one_out(words, stored_rows)

    def estimate_left_out(self, words: np.ndarray, new_words: np.ndarray) -> np.ndarray:
        """Return the vote on some training rows, as if they had not been trained on.

        ``words`` are the words that the rows had in training, which get no vote. ``new_words`` are
        those that they would have had from columns that had not seen them.
        """
        if len(self.words_) == 1:
            return self._scores(new_words)
        queries = self._project(new_words)
        neighbors, distances = self._neighbors_with_a_spare(queries)
        # A row's training word is known by its distance. It goes last, and the last is dropped.
        shifts = np.linalg.norm(queries - self._project(words), axis=1, keepdims=True)
        is_training_word = np.abs(distances - shifts) < _STORED_ROUNDING
        kept = np.argsort(is_training_word, axis=1, kind="stable")[:, :-1]
        return self._count_votes(
            np.take_along_axis(neighbors, kept, axis=1), np.take_along_axis(distances, kept, axis=1)
        )

    def _compress(self) -> None:
        """Replace the words of a large store by their principal components."""
        self._axes = None
        if self.n_components is None:
            return
        check_count("n_components", self.n_components)
        if self.words_.shape[1] > self.n_components and self.words_.size > _MAX_UNCOMPRESSED_CELLS:
            self._centre = self.words_.mean(axis=0)
            centred = centred_words(self.words_, self._centre, np.float32)
            _, axes = principal_axes(centred, np.ones(len(centred)))
            self._axes = axes[:, -self.n_components :].astype(np.float32)
            self.words_ = centred @ self._axes

    def _project(self, words: np.ndarray) -> np.ndarray:
        """Return the words' principal components if the store is compressed, and else the words."""
        return words if self._axes is None else (words - self._centre) @ self._axes

    def _leave_one_out(self, words: np.ndarray, stored_rows: np.ndarray) -> LeftOutVotes:
        """Let the rest of the store vote on each of a sample of its words."""
        if len(stored_rows) == 1:
            return LeftOutVotes(words[:0], np.empty(0, dtype=int), np.empty(0), np.empty(0))
        sample = evenly_spaced(len(stored_rows), _MAX_VALIDATION_WORDS)
        neighbors, distances = self._neighbors_with_a_spare(self.words_[sample].astype(float))
        # A word's nearest neighbour is itself.
        votes = self._count_votes(neighbors[:, 1:], distances[:, 1:])
        # A word that several classes share gives one row for each of them.
        counts = self.counts_[sample].tocoo()
        return LeftOutVotes(
            words=words[stored_rows[sample][counts.row]],
            y=counts.col,
            weights=counts.data,
            true_class_shares=votes[counts.row, counts.col],
        )

    def _neighbors_with_a_spare(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Find one more word than the ``n_neighbors + 1`` of a vote, so that one can be left out."""
        n_stored = len(self.words_)
        dtype = np.float32 if n_stored > _MAX_WORDS_FOR_EXACT_SEARCH else float
        return nearest_words(queries, self.words_, min(self.n_neighbors + 2, n_stored), dtype)

    def _count_votes(self, neighbors: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """Return each class's share of the vote. The farthest of the neighbours sets the radius."""
        n_queries, n_neighbors = neighbors.shape
        radii = distances.max(axis=1, keepdims=True)
        strengths = (radii - distances + _MIN_CLOSENESS) ** 2
        row_starts = np.arange(n_queries + 1) * n_neighbors
        voters = csr_array(
            (strengths.ravel(), neighbors.ravel(), row_starts), shape=(n_queries, len(self.words_))
        )
        votes = (voters @ self.counts_).toarray()
        return votes / votes.sum(axis=1, keepdims=True)

    def _uniform_probabilities(self) -> np.ndarray:
        """Equal probabilities for the classes that have training rows."""
        is_present = self.counts_.sum(axis=0) > 0
        return is_present / is_present.sum()
