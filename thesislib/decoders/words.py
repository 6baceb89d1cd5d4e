"""Tables of code words, with a row for each sample: their duplicates and their principal axes.

A sample's *code word*, or *word*, holds the *output* of each column of a code, from -1 to +1.
"""

from typing import NamedTuple

import numpy as np

from thesislib._internal.arrays import cache_blocks

# Outputs that round to the same multiple of 1 / this count as equal.
_STEPS_PER_UNIT = 1e9
# A direction whose eigenvalue is under this share of the largest is rounding error.
_MIN_RELATIVE_EIGENVALUE = 1e-14


class LabelledWords(NamedTuple):
    """The code words, classes and weights of some rows."""

    words: np.ndarray
    y: np.ndarray
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> "LabelledWords":
        return LabelledWords(self.words[rows], self.y[rows], self.weights[rows])

    def without_zero_weights(self) -> "LabelledWords":
        """Drop the rows that count for nothing. If there are none, no array is copied."""
        return self if self.weights.all() else self.take(self.weights > 0)


def first_duplicate(words: np.ndarray) -> np.ndarray:
    """For each row, return the first row that has the same word to nine decimal places."""
    # Sorting whole words is slow, so each is hashed to 64 bits, by random odd multipliers.
    n_samples, n_columns = words.shape
    multipliers = np.random.default_rng(0).integers(2**63, size=n_columns) | 1
    hashes = np.empty(n_samples, dtype=np.int64)
    for rows in cache_blocks(n_samples, n_columns):
        hashes[rows] = np.rint(words[rows] * _STEPS_PER_UNIT).astype(np.int64) @ multipliers
    _, first_rows, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    return first_rows[inverse]


def centred_words(words: np.ndarray, mean: np.ndarray, dtype: type) -> np.ndarray:
    """Return ``words - mean`` as ``dtype``, with no copy in double precision, to save memory."""
    return np.subtract(words, mean, out=np.empty(words.shape, dtype), casting="same_kind")


def principal_axes(centred: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues of the weighted scatter matrix in rising order, and its eigenvectors.

    With fewer rows than columns, only the directions that the rows span are returned, so the cost
    follows the smaller of the two.
    """
    n_samples, n_columns = centred.shape
    if n_samples >= n_columns:
        # The one large product is in the table's precision. Weights of at most 1 cannot overflow it.
        roots = np.sqrt(weights / weights.max()).astype(centred.dtype)
        scaled = centred if (roots == 1).all() else roots[:, None] * centred
        eigenvalues, axes = np.linalg.eigh((scaled.T @ scaled).astype(float))
        return np.maximum(eigenvalues, 0) * weights.max(), axes

    # The rows' Gram matrix is the smaller one here, and has the same eigenvalues above 0.
    scaled = np.sqrt(weights)[:, None] * centred
    eigenvalues, row_vectors = np.linalg.eigh(scaled @ scaled.T)
    # The floor keeps the threshold above 0 when the rows are all equal.
    is_spanned = eigenvalues > _MIN_RELATIVE_EIGENVALUE * max(eigenvalues[-1], 1e-200)
    eigenvalues = eigenvalues[is_spanned]
    return eigenvalues, scaled.T @ (row_vectors[:, is_spanned] / np.sqrt(eigenvalues))
