"""Instance-based decoding, in which the training rows with the nearest bits vote.

This is chapter 3 of the thesis. A row's *word* holds the output of each column of the code, and its
*bits* are their signs. The *stored* words are those of the training rows, and a *query* is a word to
be decoded. The bits are packed into *blocks* of 64, so that a Hamming distance takes one XOR and one
bit count for each block.
"""

import numpy as np
from scipy.sparse import csr_array

from thesislib._internal.arrays import batches, cache_blocks
from thesislib._internal.typing import TableLike
from thesislib.decoders.base import Decoder, positive_bits
from thesislib.decoders.words import LabelledWords


def _distinct_packed_words(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct words as rows of blocks, and each given word's position among them."""
    packed = np.packbits(positive_bits(words), axis=1)
    # Fill up the last block, which has 8 bytes.
    n_padding_bytes = -packed.shape[1] % 8
    packed = np.ascontiguousarray(np.pad(packed, ((0, 0), (0, n_padding_bytes))))
    blocks = packed.view(np.uint64)
    # np.unique is fastest with one key to a word: an integer if it fits, and else its raw bytes.
    keys = blocks if blocks.shape[1] == 1 else packed.view(f"V{packed.shape[1]}")
    _, first_rows, inverse = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    return blocks[first_rows], inverse


def _mark_nearest(queries: np.ndarray, stored: np.ndarray) -> csr_array:
    """Return a matrix of queries by stored words, with 1 wherever the Hamming distance is least."""
    n_stored, n_blocks = stored.shape
    stored_by_block = np.ascontiguousarray(stored.T)
    distance_dtype = np.min_scalar_type(64 * n_blocks)
    flat_positions = []
    for rows in cache_blocks(len(queries), n_stored):
        distances = np.zeros((rows.stop - rows.start, n_stored), dtype=distance_dtype)
        for query_block, stored_block in zip(queries[rows].T, stored_by_block, strict=True):
            distances += np.bitwise_count(query_block[:, None] ^ stored_block)
        is_nearest = distances == distances.min(axis=1, keepdims=True)
        flat_positions.append(rows.start * n_stored + np.flatnonzero(is_nearest))
    query_rows, stored_rows = np.divmod(np.concatenate(flat_positions), n_stored)
    ones = np.ones(len(query_rows))
    return csr_array((ones, (query_rows, stored_rows)), shape=(len(queries), n_stored))


class InstanceDecoder(Decoder):
    r"""Let the training rows with the nearest bits vote (IDS in the thesis).

    Other decoders compare a word with the code words that the classes should have. This one
    compares it with those that the training rows do have (Definition 16). A mistake that a column
    makes in training and again on the query then does no harm. So it suits a weak learner that
    gives only labels.

    Let :math:`N(f)` be all the training rows at the least Hamming distance from the word f
    (Definition 15). The score of class k is its share of them:

    .. math:: s(f, k) = \frac{|\{i \in N(f): y_i = k\}|}{|N(f)|}

    Attributes
    ----------
    words_ : uint64 ndarray of shape (n_distinct, n_blocks)
        The distinct rows of the thesis's decoding matrix :math:`M^d`, with 64 bits to a block.
    counts_ : sparse array of shape (n_distinct, n_classes)
        The weight of each class's training rows that have each word.

    Notes
    -----
    A tied vote goes to the first class, where the thesis draws lots. Each distinct word is stored
    once and decoded once, so the cost follows the number of distinct words, not of rows.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 3.2.

    Examples
    --------
    The second column wrongly claims every row of class 2, which ties it with class 1 by Hamming
    distance. The training rows show which class is meant.

    >>> from thesislib.decoders import HammingDecoder, InstanceDecoder
    >>> code = [[1, -1, -1], [-1, 1, -1], [-1, -1, 1]]
    >>> words = [[1, -1, -1], [-1, 1, -1], [-1, 1, 1], [-1, 1, 1]]
    >>> y = [0, 1, 2, 2]
    >>> HammingDecoder().fit(words, y, code).predict([[-0.8, 0.6, 0.4]])
    array([1])
    >>> InstanceDecoder().fit(words, y, code).predict([[-0.8, 0.6, 0.4]])
    array([2])
    """

    def _fit(
        self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: TableLike | None
    ) -> None:
        words, y, weights = LabelledWords(words, y, weights).without_zero_weights()
        self.words_, word_of_row = _distinct_packed_words(words)
        shape = (len(self.words_), len(self.code_))
        self.counts_ = csr_array((weights, (word_of_row, y)), shape=shape)

    def _scores(self, words: np.ndarray) -> np.ndarray:
        queries, query_of_row = _distinct_packed_words(words)
        votes = np.zeros((len(queries), len(self.code_)))
        for rows in batches(len(queries), len(self.words_)):
            nearest = _mark_nearest(queries[rows], self.words_)
            votes[rows] = (nearest @ self.counts_).toarray()
        shares = votes / votes.sum(axis=1, keepdims=True)
        return shares[query_of_row]
