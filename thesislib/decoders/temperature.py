"""Temperature scaling: turning class scores into probabilities, with one learnt number."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from thesislib._inputs import row_weights

MOST_ROWS = 500
_LOG_BOUNDS = np.log([1e-3, 1e4])


def temperature_rows(weights: np.ndarray | None, n_samples: int) -> np.ndarray:
    """Choose the bounded sample of training rows on which the temperature is learnt."""
    rows = np.flatnonzero(row_weights(weights, n_samples))
    if len(rows) <= MOST_ROWS:
        return rows
    return np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False)


def learn_inverse_temperature(
    score: Callable[[Any], np.ndarray],
    inputs: Any,
    y: np.ndarray,
    weights: np.ndarray | None = None,
) -> float:
    """Return the factor s for which ``softmax(s * score(inputs))`` best predicts ``y``.

    As in Platt scaling, the labels are smoothed by one pseudo-row per class, so s stays finite
    when every training row is right. It is positive, so the best class never changes.
    """
    rows = temperature_rows(weights, len(y))
    scores, y, weights = score(inputs[rows]), y[rows], row_weights(weights, len(y))[rows]
    gaps = scores - scores.max(axis=1, keepdims=True)
    scale = -np.average(gaps.mean(axis=1), weights=weights)
    if scale <= 0:
        return 1.0
    gaps = gaps / scale
    label_smoothing = gaps.shape[1] / (weights.sum() + gaps.shape[1])
    own, mean = gaps[np.arange(len(y)), y], gaps.mean(axis=1)
    target = weights @ ((1 - label_smoothing) * own + label_smoothing * mean)

    def log_loss(log_factor: float) -> float:
        factor = np.exp(log_factor)
        return weights @ np.log(np.exp(factor * gaps).sum(axis=1)) - factor * target

    # A tighter tolerance would let rounding errors steer the last steps.
    best = minimize_scalar(log_loss, bounds=_LOG_BOUNDS, options={"xatol": 1e-4})
    return float(np.exp(best.x) / scale)
