"""Calibrating probabilities: temperature scaling, and the best mixture of several models.

*Logits* are the logarithms of a row's probabilities, up to a constant. Temperature scaling
multiplies them by one positive *factor*, the inverse temperature, so the likeliest class never
changes. The factor is chosen in one of two ways:

- :func:`fit_temperature` gives the labels the highest likelihood. It turns any scores into logits.
- :func:`calibration_factor` makes the *confidence*, the mean top probability, equal the accuracy.
  It corrects a model that has probabilities already.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import softmax

from thesislib._internal.arrays import take_rows
from thesislib._internal.typing import Table
from thesislib._internal.validation import row_weights

# Probabilities whose confidence is this near the held-out accuracy are left as they are.
CONFIDENCE_TOLERANCE = 0.02
# A probability of 0 counts as this, so that a model which is always sure can be toned down.
MIN_PROBABILITY = 1e-12
# The factor is a single number, so a sample of this many rows is enough to learn it.
MAX_TEMPERATURE_ROWS = 500
# The *spread* of scores is how far they trail their row's best, on average. fit_temperature seeks
# a factor that gives them a spread from this, which is next to uniform ...
_MIN_SPREAD = 1e-3
# ... to this, which is next to certain.
_MAX_SPREAD = 1e4
# The range in which calibration_factor and cautious_factor seek the factor.
_CONFIDENCE_BOUNDS = (np.exp(-12), np.exp(3))
# A lower logit counts as this. Its exponential could be a subnormal number, which is very slow.
_MIN_LOGIT = -50
# A cap on Newton's method, which usually finds a mixture in about ten steps.
_MAX_MIXTURE_STEPS = 100


def solve_for_factor(excess: Callable[[float], float], low: float, high: float) -> float:
    """Return the factor at which the rising function ``excess`` is 0, or else the nearer bound."""
    if excess(high) <= 0:
        return float(high)
    if excess(low) >= 0:
        return float(low)
    # The search is over the logarithm, so xtol is the factor's relative precision.
    root = brentq(lambda log: excess(np.exp(log)), np.log(low), np.log(high), xtol=1e-9)
    return float(np.exp(root))


class Temperature(NamedTuple):
    """A factor, and the summed log-loss that it leaves."""

    factor: float
    loss: float


def fit_temperature(
    scores: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    *,
    n_pseudo_rows: float = 1,
    log_priors: np.ndarray | float = 0.0,
    min_spread: float = _MIN_SPREAD,
    max_factor: float = np.inf,
) -> Temperature:
    """Find the factor for which ``softmax(factor * scores + log_priors)`` best predicts ``y``.

    As in Platt scaling, the labels are smoothed, as if ``n_pseudo_rows`` more rows had random
    labels. So the factor stays finite when every row is right.
    """
    n_samples, n_classes = scores.shape
    # Classes come first, since NumPy sums much faster along that axis.
    scores = np.ascontiguousarray(scores.T, dtype=float)
    scores = scores - scores.max(axis=0)
    log_priors = np.broadcast_to(log_priors, n_classes)
    smoothing = n_pseudo_rows / (weights.sum() + n_pseudo_rows)
    true_scores = scores[y, np.arange(n_samples)]
    random_scores = scores.mean(axis=0)
    observed = weights @ ((1 - smoothing) * true_scores + smoothing * random_scores)

    def odds(factor: float) -> np.ndarray:
        return np.exp(np.maximum(factor * scores, _MIN_LOGIT) + log_priors[:, None])

    def slope_of_loss(factor: float) -> float:
        """The score that the probabilities expect, less the score that was observed."""
        unnormalised = odds(factor)
        expected = (unnormalised * scores).sum(axis=0) / unnormalised.sum(axis=0)
        return weights @ expected - observed

    factor = 1.0
    # With no spread, no factor makes a difference.
    spread = -np.average(random_scores, weights=weights)
    if spread > 0:
        low = min(min_spread / spread, max_factor)
        high = min(_MAX_SPREAD / spread, max_factor)
        factor = solve_for_factor(slope_of_loss, low, high)
    # The loss leaves out a term that depends on the priors alone.
    loss = weights @ np.log(odds(factor).sum(axis=0)) - factor * observed
    return Temperature(factor, float(loss))


def temperature_rows(weights: np.ndarray | None, n_samples: int) -> np.ndarray:
    """Choose the sample of training rows on which :func:`learn_inverse_temperature` learns."""
    rows = np.flatnonzero(row_weights(weights, n_samples))
    if len(rows) <= MAX_TEMPERATURE_ROWS:
        return rows
    return np.random.default_rng(0).choice(rows, MAX_TEMPERATURE_ROWS, replace=False)


def learn_inverse_temperature(
    score: Callable[[Table], np.ndarray],
    X: Table,
    y: np.ndarray,
    weights: np.ndarray | None = None,
) -> float:
    """Fit the factor on ``score(X)`` for a sample of the rows, with a pseudo-row for each class."""
    rows = temperature_rows(weights, len(y))
    scores = score(take_rows(X, rows))
    weights = row_weights(weights, len(y))
    return fit_temperature(scores, y[rows], weights[rows], n_pseudo_rows=scores.shape[1]).factor


def as_logits(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, MIN_PROBABILITY))


def tempered(probabilities: np.ndarray, factor: float, possible: ArrayLike = True) -> np.ndarray:
    """Multiply the logits by ``factor``. A class that is not ``possible`` keeps a probability of 0."""
    if factor == 1:
        return probabilities
    logits = np.where(possible, factor * as_logits(probabilities), -np.inf)
    return softmax(logits, axis=1)


class HeldOut(NamedTuple):
    """The logits that rows got from models which had not seen them, their classes and weights."""

    logits: np.ndarray
    y: np.ndarray
    weights: np.ndarray

    def confidence(self, factor: float = 1.0) -> float:
        """The mean top probability, after the logits are multiplied by ``factor``."""
        top = softmax(factor * self.logits, axis=1).max(axis=1)
        return float(np.average(top, weights=self.weights))

    def accuracy(self) -> float:
        """The weighted share of the rows that are right, smoothed.

        Half a right row and half a wrong one are added. That keeps it from 0 and 1, which no finite
        factor could match.
        """
        n_samples = len(self.y)
        share_right = np.average(self.logits.argmax(axis=1) == self.y, weights=self.weights)
        return float((n_samples * share_right + 0.5) / (n_samples + 1))

    def standard_error(self) -> float:
        """The standard error of the accuracy."""
        accuracy = self.accuracy()
        return float(np.sqrt(accuracy * (1 - accuracy) / len(self.y)))

    def factor_for(self, confidence: float) -> float:
        """The factor that gives this confidence, or comes nearest to it."""
        low, high = _CONFIDENCE_BOUNDS
        return solve_for_factor(lambda factor: self.confidence(factor) - confidence, low, high)


def calibration_factor(
    held_out: HeldOut, *, accuracy: float | None = None, tolerance: float = CONFIDENCE_TOLERANCE
) -> float:
    """Return the factor at which the confidence equals the accuracy, or 1 if it is near already.

    Give the ``accuracy`` if it is not simply that of these rows.
    """
    if accuracy is None:
        accuracy = held_out.accuracy()
    overconfidence = held_out.confidence() - accuracy
    # A gap within half a standard error of the accuracy is also left alone, as noise.
    if abs(overconfidence) <= max(tolerance, held_out.standard_error() / 2):
        return 1.0
    return held_out.factor_for(accuracy)


def cautious_factor(estimate: HeldOut) -> float:
    """Like :func:`calibration_factor`, for logits that only estimate held-out ones.

    The accuracy is then uncertain. So the confidence is moved only until it is within a standard
    error of the accuracy, or within ``CONFIDENCE_TOLERANCE`` if that is larger.
    """
    accuracy = estimate.accuracy()
    overconfidence = estimate.confidence() - accuracy
    error = max(CONFIDENCE_TOLERANCE, estimate.standard_error())
    if abs(overconfidence) <= error:
        return 1.0
    return estimate.factor_for(accuracy + np.sign(overconfidence) * error)


def leverages(
    curvatures: np.ndarray, variances: np.ndarray, ridges: np.ndarray | float
) -> np.ndarray:
    """Estimate how far a row pulls its own logit in ridge logistic regression, per unit of residual.

    That is x'H⁻¹x, for the Hessian H of the loss. We take every row for a typical one, and the
    features for uncorrelated, with these ``variances``. ``curvatures`` has the sum of p(1 - p) over
    the rows, for each of several regressions.
    """
    # Under those assumptions H is diagonal. The penalty, ridge * w**2, adds 2 * ridge to it.
    hessian_diagonals = curvatures[:, None] * variances + 2 * ridges
    return np.sum(variances / hessian_diagonals, axis=1)


def fit_mixture(likelihoods: np.ndarray, weights: np.ndarray, prior_rows: ArrayLike) -> np.ndarray:
    """Return the shares in which a mixture of several models gives the rows most likelihood.

    ``likelihoods[n, m]`` is the probability that model m gave to the true class of row n.
    ``prior_rows[m]`` more rows are taken to be explained by model m alone.

    >>> import numpy as np
    >>> from thesislib._internal.calibration import fit_mixture
    >>> fit_mixture(np.eye(2), np.array([60, 10]), prior_rows=[15, 15]).round(6)
    array([0.75, 0.25])
    """
    n_models = likelihoods.shape[1]
    likelihoods = np.vstack([likelihoods + MIN_PROBABILITY, np.eye(n_models)])
    weights = np.append(weights, prior_rows)
    weights = weights / weights.sum()
    # Newton's method on the mean log-likelihood less the sum of the shares. At its maximum that
    # sum is 1, so the only constraint left is that the shares stay positive.
    shares = np.full(n_models, 1 / n_models)
    for _ in range(_MAX_MIXTURE_STEPS):
        responsibilities = likelihoods * shares / (likelihoods @ shares)[:, None]
        gradient = weights @ responsibilities - shares
        hessian = (responsibilities.T * weights) @ responsibilities
        # Each step is relative to its share, and takes at most nine tenths of it away.
        steps = np.linalg.solve(hessian, gradient)
        length = 0.9 / max(0.9, -steps.min())
        shares = shares * (1 + length * steps)
        # Converged: no share has changed by more than this fraction of itself.
        if np.abs(steps).max() < 1e-7:
            break
    return shares / shares.sum()
