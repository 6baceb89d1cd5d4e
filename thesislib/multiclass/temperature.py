"""Turning class scores into probabilities, with one learnt number."""

from collections.abc import Callable
from typing import Any

import numpy as np

from thesislib._inputs import row_weights

MOST_ROWS = 500


def sharpness_rows(weights: np.ndarray | None, n_rows: int) -> np.ndarray:
    rows = np.flatnonzero(row_weights(weights, n_rows))
    if len(rows) <= MOST_ROWS:
        return rows
    return np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False)


def learn_sharpness(
    score: Callable[[Any], np.ndarray],
    inputs: Any,
    y: np.ndarray,
    weights: np.ndarray | None = None,
) -> float:
    """Apply :func:`fit_sharpness` to the scores of a bounded sample of the training rows."""
    rows = sharpness_rows(weights, len(y))
    return fit_sharpness(score(inputs[rows]), y[rows], row_weights(weights, len(y))[rows])


def fit_sharpness(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """Return the factor s for which ``softmax(s * scores)`` best predicts ``y``.

    As in Platt scaling, the targets are softened by one pseudo-row per class, so s stays finite
    when every training row is right. It is positive, so the best class never changes.
    """
    gaps = scores - scores.max(axis=1, keepdims=True)
    spread = -np.average(gaps.mean(axis=1), weights=weights)
    if spread <= 0:
        return 1.0
    gaps = gaps / spread
    doubt = gaps.shape[1] / (weights.sum() + gaps.shape[1])
    target = (1 - doubt) * gaps[np.arange(len(y)), y] + doubt * gaps.mean(axis=1)

    # Newton's method on the derivative of the log-loss, kept inside a shrinking bracket.
    low, high, sharpness = 1e-3, 1e4, 3.0
    for _ in range(60):
        probabilities = np.exp(sharpness * gaps)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        mean = np.einsum("ij,ij->i", probabilities, gaps)
        variance = np.einsum("ij,ij,ij->i", probabilities, gaps, gaps) - mean**2
        slope = weights @ (mean - target)
        low, high = (low, sharpness) if slope > 0 else (sharpness, high)
        step = slope / max(weights @ variance, 1e-100)
        if abs(step) < 1e-9 * sharpness:
            break
        sharpness = sharpness - step if low < sharpness - step < high else np.sqrt(low * high)
    return float(sharpness / spread)
