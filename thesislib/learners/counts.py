"""Features that are mostly zero, such as word counts and indicators. All are called *counts* here.

A z-score would give the rarest of them, which are mostly noise, the same say as any other feature.
So each is divided by a *unit* that comes from its own small entries, as a word count is measured
against one occurrence. A cell is *filled* if it is not zero.
"""

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from thesislib._internal.typing import Matrix
from thesislib.learners.encoding.quantiles import magnitude_quantiles

# A feature is a count if less than this share of its rows is filled. At exactly half it is not one,
# whatever the rounding.
_MAX_FILLED_SHARE = 0.499
# This quantile of its entries stands for one occurrence.
_OCCURRENCE_QUANTILE = 0.2
# A count is plainly useful if the classes explain this share of the variance in where it is filled ...
_MIN_SHARE_EXPLAINED = 0.3
# ... and chance would explain as much with no more than this probability.
_MAX_P_VALUE = 1e-12


def filled_shares(table: Matrix, weights: np.ndarray) -> np.ndarray:
    """The weighted share of the rows in which each feature is not zero."""
    if isinstance(table, np.ndarray):
        # Unlike a matrix product, this makes no copy of the table in floats.
        return np.einsum("i,ij->j", weights, table != 0) / weights.sum()
    return weights @ (table != 0) / weights.sum()


def _is_plainly_useful(counts: sparse.csr_array, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Mark the counts that plainly depend on the class.

    The test is Pearson's chi-squared, of the classes against whether each feature is filled.
    """
    membership = sparse.csr_array((weights, (y, np.arange(len(y)))))
    class_sizes = membership.sum(axis=1)
    present = np.flatnonzero(class_sizes)
    filled_by_class = (membership @ (counts != 0))[present]
    class_sizes = class_sizes[present]
    total_weight = class_sizes.sum()

    # The statistic is the total weight times the share of the variance that lies between classes.
    shares = filled_by_class.sum(axis=0) / total_weight
    between_classes = (1 / class_sizes) @ filled_by_class.power(2) / total_weight - shares**2
    explained = between_classes / (shares * (1 - shares))
    p_values = chdtrc(len(present) - 1, explained * total_weight)
    return (explained > _MIN_SHARE_EXPLAINED) & (p_values < _MAX_P_VALUE)


def count_units(table: Matrix, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The unit of each count. It is 0 for any other feature, and for a count that is plainly useful.

    As in tf-idf, the weight of an occurrence grows with the logarithm of the feature's rarity. The unit
    is the size of one occurrence, divided by that weight.
    """
    units = np.zeros(table.shape[1])
    if isinstance(table, np.ndarray) and table.all():
        return units
    shares = filled_shares(table, weights)
    features = np.flatnonzero((shares > 0) & (shares < _MAX_FILLED_SHARE))
    if len(features) == 0:
        return units

    counts = sparse.csr_array(table[:, features])
    occurrences = magnitude_quantiles(counts, weights, _OCCURRENCE_QUANTILE)
    inverse_frequencies = (1 - np.log(shares[features])) / 2
    units[features] = occurrences / inverse_frequencies
    units[features[_is_plainly_useful(counts, y, weights)]] = 0
    return units
