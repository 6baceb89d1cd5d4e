"""Making a classifier as sure as it is right, by one factor that is learnt on held-out rows.

The factor multiplies the *logits*, which are the logarithms of the probabilities up to a constant
for each row. It is positive, so the likeliest class never changes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import softmax

# Probabilities whose confidence is this near the held-out accuracy are left as they are.
TOLERATED_GAP = 0.02
# A probability of 0 counts as this, so that a model which is always sure can be toned down.
LEAST_PROBABILITY = 1e-12
_LOG_FACTOR_BOUNDS = (-12.0, 3.0)


class HeldOut(NamedTuple):
    """The logits that rows got from models which had not seen them, their classes and weights."""

    logits: np.ndarray
    y: np.ndarray
    weights: np.ndarray

    def confidence(self, factor: float = 1.0) -> float:
        """The mean top probability."""
        top = softmax(factor * self.logits, axis=1).max(axis=1)
        return float(np.average(top, weights=self.weights))

    def accuracy(self) -> float:
        """Half a row on each side keeps it from 0 and 1, which no finite factor could match."""
        share = np.average(self.logits.argmax(axis=1) == self.y, weights=self.weights)
        return float((len(self.y) * share + 0.5) / (len(self.y) + 1))

    def standard_error(self) -> float:
        accuracy = self.accuracy()
        return float(np.sqrt(accuracy * (1 - accuracy) / len(self.y)))


def as_logits(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, LEAST_PROBABILITY))


def tempered(probabilities: np.ndarray, factor: float, possible: ArrayLike = True) -> np.ndarray:
    """Multiply the logits by ``factor``. A class that is not ``possible`` keeps a probability of 0."""
    if factor == 1:
        return probabilities
    return softmax(np.where(possible, factor * as_logits(probabilities), -np.inf), axis=1)


def _factor_for_confidence(held_out: HeldOut, confidence: float) -> float:
    """The factor at which the mean top probability is ``confidence``, or as near as it gets."""

    def gap(log_factor: float) -> float:
        return held_out.confidence(np.exp(log_factor)) - confidence

    low, high = _LOG_FACTOR_BOUNDS
    if gap(low) >= 0:
        return float(np.exp(low))
    if gap(high) <= 0:
        return float(np.exp(high))
    return float(np.exp(brentq(gap, low, high, xtol=1e-9)))


def calibration_factor(
    held_out: HeldOut, *, accuracy: float | None = None, tolerance: float = TOLERATED_GAP
) -> float:
    """The factor at which the mean top probability is the accuracy, or 1 if it is near already.

    Give the ``accuracy`` if it is not simply that of these rows.
    """
    accuracy = held_out.accuracy() if accuracy is None else accuracy
    if abs(held_out.confidence() - accuracy) <= max(tolerance, held_out.standard_error() / 2):
        return 1.0
    return _factor_for_confidence(held_out, accuracy)


def cautious_factor(estimate: HeldOut) -> float:
    """For logits that only estimate held-out ones. It closes the gap beyond what may be their error."""
    accuracy = estimate.accuracy()
    gap = estimate.confidence() - accuracy
    error = max(TOLERATED_GAP, estimate.standard_error())
    if abs(gap) <= error:
        return 1.0
    return _factor_for_confidence(estimate, accuracy + np.sign(gap) * error)


def leverages(
    curvatures: np.ndarray, variances: np.ndarray, ridges: np.ndarray | float
) -> np.ndarray:
    """How far a row pulls its own logit in ridge logistic regression, per unit of its residual.

    That is x'H⁻¹x, for the Hessian H of the loss. We take every row for a typical one, and the
    features for uncorrelated, with these ``variances``. ``curvatures`` has the sum of p(1 - p) over
    the rows, for each of several regressions.
    """
    return np.sum(variances / (curvatures[:, None] * variances + 2 * ridges), axis=1)
