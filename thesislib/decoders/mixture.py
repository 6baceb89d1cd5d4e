"""The best mix of two sets of class probabilities."""

import numpy as np
from scipy.optimize import brentq


def likeliest_share(
    first: np.ndarray, second: np.ndarray, weights: np.ndarray, prior_rows: float
) -> float:
    """Return the s for which ``s * first + (1 - s) * second`` gives the rows most likelihood.

    Both hold the probability of each row's true class. So many ``prior_rows`` pull s towards a half.
    """

    def slope(share: float) -> float:
        mixed = share * first + (1 - share) * second + 1e-12
        return weights @ ((first - second) / mixed) + prior_rows / 2 * (1 / share - 1 / (1 - share))

    return brentq(slope, 1e-15, 1 - 1e-15)
