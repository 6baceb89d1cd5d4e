"""The learner that ``ECOCClassifier`` uses when it is given none."""

from typing import Any

import numpy as np
from scipy import sparse

from thesislib._inputs import numeric_table
from thesislib.learners.logistic import MOST_FEATURES_FOR_HESSIANS, RidgeLogistic

_MOST_FILLED = 0.1
_WIDEST_RANGE = 1000


def automatic_learner(X: Any) -> RidgeLogistic:
    """Return ``RidgeLogistic()``, unless X looks like a table of word counts.

    Such a table is wide and mostly zero, and its entries share one unit. z-scores would give its
    rarest features, which are noise, the same say as the rest. So it keeps its scale, under a ridge
    of a hundredth of a typical row's squared length. The values decide, not the storage format.
    """
    X = numeric_table(X, "RidgeLogistic")
    if X.shape[1] <= MOST_FEATURES_FOR_HESSIANS:
        return RidgeLogistic()
    n_filled = X.count_nonzero() if sparse.issparse(X) else np.count_nonzero(X)
    if not 0 < n_filled <= _MOST_FILLED * X.shape[0] * X.shape[1]:
        return RidgeLogistic()
    sizes = np.abs(sparse.find(X)[2])
    typical = np.median(sizes)
    if not 1e-50 < typical < 1e50 or sizes.max() > _WIDEST_RANGE * typical:
        return RidgeLogistic()
    return RidgeLogistic(float(0.01 * typical**2 * n_filled / X.shape[0]), standardize=False)
