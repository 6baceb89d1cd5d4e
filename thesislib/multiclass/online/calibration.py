"""The temperature at which the top probability is as high as the accuracy, on simulated rows."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

# The simulated rows, over all classes.
_DRAWS = 4000
# The fewest simulated rows of one class.
_MIN_CLASS_DRAWS = 20
# A class's covariance is shrunk towards the pooled one, with the weight of this many rows.
_POOLED_ROWS = 2.0
# The class means are estimates too. That adds this much variance, divided by the rows per class.
_MEAN_UNCERTAINTY = 2.0
# Real outputs gather near the code words more than Gaussian ones, and so look surer. To allow for
# that, the lead over chance is cut by this multiple of the error rate.
_SHAPE_ALLOWANCE = 0.2
# The lowest inverse temperature.
MIN_INVERSE_TEMPERATURE = 0.01


def simulate_outputs(
    means: np.ndarray, scatters: np.ndarray, counts: np.ndarray, pooled: np.ndarray
) -> np.ndarray:
    """Draw Gaussian outputs for new rows, of shape (n_classes, n_draws, n_outputs)."""
    n_classes, n_outputs = means.shape
    degrees_of_freedom = np.maximum(counts - 1, 0) + _POOLED_ROWS
    covariances = (scatters + _POOLED_ROWS * pooled) / degrees_of_freedom[:, None, None]
    covariances *= 1 + _MEAN_UNCERTAINTY * n_classes / counts.sum()
    # The symmetric root does not depend on the signs of the eigenvectors.
    variances, axes = np.linalg.eigh(covariances)
    roots = (axes * np.sqrt(np.maximum(variances, 0))[:, None]) @ axes.transpose(0, 2, 1)
    n_draws = max(_DRAWS // n_classes, _MIN_CLASS_DRAWS)
    noise = np.random.default_rng(0).normal(size=(n_classes, n_draws, n_outputs))
    return means[:, None] + noise @ roots


def _expected_shares(counts: np.ndarray) -> np.ndarray:
    """Shrink the classes' shares towards equal ones, as far as chance explains their difference."""
    even = counts.mean()
    chi_square = np.square(counts - even).sum() / even
    shrinkage = (len(counts) - 1) / max(chi_square, len(counts) - 1)
    return (counts + shrinkage * (even - counts)) / counts.sum()


def _cautious(accuracy: float, chance: float, n_samples: float) -> float:
    """Shrink an estimated accuracy towards chance, as far as sampling explains its lead."""
    if accuracy <= chance:
        return accuracy
    lead = accuracy - chance
    sampling_variance = accuracy * (1 - accuracy) / n_samples
    shrinkage = sampling_variance / lead**2 + _SHAPE_ALLOWANCE * (1 - accuracy) / (1 - chance)
    return accuracy - min(shrinkage, 1) * lead


def inverse_temperature(scores: np.ndarray, counts: np.ndarray, highest: float) -> float:
    """Fit it to scores of shape (n_classes, n_draws, n_classes), by true class.

    It needs the bound ``highest``, since Gaussian outputs overstate the accuracy where real tails
    are heavy.
    """
    shares = _expected_shares(counts)
    is_right = scores.argmax(axis=2) == np.arange(len(scores))[:, None]
    accuracy = _cautious(shares @ is_right.mean(axis=1), shares.max(), counts.sum())

    def overconfidence(factor: float) -> float:
        return shares @ softmax(factor * scores, axis=2).max(axis=2).mean(axis=1) - accuracy

    if overconfidence(highest) <= 0:
        return highest
    if overconfidence(MIN_INVERSE_TEMPERATURE) >= 0:
        return MIN_INVERSE_TEMPERATURE
    return brentq(overconfidence, MIN_INVERSE_TEMPERATURE, highest, xtol=1e-10)
