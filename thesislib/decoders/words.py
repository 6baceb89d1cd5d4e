"""Summaries of a table of code words, which the decoders that learn have in common."""

from typing import NamedTuple

import numpy as np


class Rows(NamedTuple):
    """The code words, classes and weights of some rows."""

    words: np.ndarray
    y: np.ndarray
    weights: np.ndarray


def first_duplicate(words: np.ndarray) -> np.ndarray:
    """For each row, the first row that has the same word to nine places."""
    salts = np.random.default_rng(0).integers(2**63, size=words.shape[1])
    keys = np.rint(words * 1e9).astype(np.int64) @ (salts | 1)
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return first[which]


def principal_axes(centred: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues of the weighted scatter matrix in rising order, and its eigenvectors.

    With fewer rows than columns, only the directions that the rows span are returned, so the cost
    follows the smaller of the two.
    """
    if len(centred) >= centred.shape[1]:
        eigenvalues, axes = np.linalg.eigh(centred.T @ (weights[:, None] * centred))
        return np.maximum(eigenvalues, 0), axes
    scaled = np.sqrt(weights)[:, None] * centred
    eigenvalues, mixtures = np.linalg.eigh(scaled @ scaled.T)
    spanned = eigenvalues > 1e-14 * max(eigenvalues[-1], 1e-200)
    return eigenvalues[spanned], scaled.T @ (mixtures[:, spanned] / np.sqrt(eigenvalues[spanned]))
