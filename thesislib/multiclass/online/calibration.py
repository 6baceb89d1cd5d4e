"""Calibrating the online model, which has no rows to hold out.

The sums give the mean and covariance of each class's *outputs*, which are the values of the code's
columns. We draw Gaussian outputs like those, and find the *inverse temperature*: the factor on the
scores at which the mean top probability equals the accuracy. ``counts`` is each class's effective
number of rows, which need not be whole.
"""

import numpy as np
from scipy.special import softmax

from thesislib._internal.calibration import solve_for_factor

# The simulated rows, over all classes.
_N_DRAWS = 4000
# The fewest simulated rows of one class.
_MIN_CLASS_DRAWS = 20
# A class's covariance is shrunk towards that of all classes pooled, which counts as this many rows.
_POOLED_ROWS = 2.0
# The class means are estimates too. So a covariance grows by this share, divided by the rows per class.
_MEAN_UNCERTAINTY = 2.0
# Real outputs gather near the code's rows more than Gaussian ones, and so look surer. To allow for
# that, the accuracy loses a share of its lead over guessing. That share is this number, times the
# model's error rate over the error rate of guessing.
_SHAPE_ALLOWANCE = 0.2
# The probabilities are flattened no further than this.
MIN_INVERSE_TEMPERATURE = 0.01


def simulate_outputs(
    means: np.ndarray, scatters: np.ndarray, counts: np.ndarray, pooled_covariance: np.ndarray
) -> np.ndarray:
    """Draw Gaussian outputs for new rows, of shape (n_classes, n_draws, n_outputs).

    A class's scatter is its covariance times its count.
    """
    n_classes, n_outputs = means.shape
    degrees_of_freedom = np.maximum(counts - 1, 0) + _POOLED_ROWS
    covariances = (scatters + _POOLED_ROWS * pooled_covariance) / degrees_of_freedom[:, None, None]
    covariances *= 1 + _MEAN_UNCERTAINTY * n_classes / counts.sum()
    # The symmetric square root does not depend on the signs of the eigenvectors.
    variances, axes = np.linalg.eigh(covariances)
    deviations = np.sqrt(np.maximum(variances, 0))
    roots = (axes * deviations[:, None]) @ axes.transpose(0, 2, 1)
    n_draws = max(_N_DRAWS // n_classes, _MIN_CLASS_DRAWS)
    noise = np.random.default_rng(0).normal(size=(n_classes, n_draws, n_outputs))
    return means[:, None] + noise @ roots


def _expected_shares(counts: np.ndarray) -> np.ndarray:
    """Shrink the classes' shares towards equal ones, as far as sampling explains their differences."""
    mean_count = counts.mean()
    chi_square = np.square(counts - mean_count).sum() / mean_count
    # If the true shares were equal, Pearson's chi-square would on average equal its degrees of freedom.
    degrees_of_freedom = len(counts) - 1
    shrinkage = degrees_of_freedom / max(chi_square, degrees_of_freedom)
    return (counts + shrinkage * (mean_count - counts)) / counts.sum()


def _cautious_accuracy(accuracy: float, baseline: float, n_samples: float) -> float:
    """Shrink an accuracy towards the ``baseline`` of guessing, as far as sampling explains its lead."""
    if accuracy <= baseline:
        return accuracy
    lead = accuracy - baseline
    sampling_variance = accuracy * (1 - accuracy) / n_samples
    shrinkage = sampling_variance / lead**2 + _SHAPE_ALLOWANCE * (1 - accuracy) / (1 - baseline)
    return accuracy - min(shrinkage, 1) * lead


def fit_inverse_temperature(scores: np.ndarray, counts: np.ndarray, max_factor: float) -> float:
    """Fit the factor to simulated scores of shape (n_classes, n_draws, n_classes), by true class.

    The factor needs the bound ``max_factor``, since Gaussian outputs overstate the accuracy where the
    real tails are heavy.
    """
    shares = _expected_shares(counts)
    is_right = scores.argmax(axis=2) == np.arange(len(scores))[:, None]
    accuracy = _cautious_accuracy(
        shares @ is_right.mean(axis=1), baseline=shares.max(), n_samples=counts.sum()
    )

    def overconfidence(factor: float) -> float:
        top_probabilities = softmax(factor * scores, axis=2).max(axis=2)
        return shares @ top_probabilities.mean(axis=1) - accuracy

    return solve_for_factor(overconfidence, MIN_INVERSE_TEMPERATURE, max_factor)
