"""Columns that are mostly zero, such as word counts and indicators.

A z-score would give the rarest of them, which are mostly noise, the same say as any other feature.
So each is measured against its own small entries, as a word count is against one occurrence.
"""

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from thesislib.learners.encoding.bounds import Table
from thesislib.learners.encoding.quantiles import size_quantiles

# A column is one of counts if less than this share of its rows is not zero.
_MAX_FILLED_SHARE = 0.499
# This quantile of its entries stands for one occurrence.
_SINGLE_QUANTILE = 0.2
# A column is plainly no noise if the classes explain this share of where it is zero ...
_PLAIN_SHARE_EXPLAINED = 0.3
# ... and chance would explain as much with no more than this probability.
_PLAIN_P_VALUE = 1e-12


def filled_shares(table: Table, weights: np.ndarray) -> np.ndarray:
    """The weighted share of the rows in which each column is not zero."""
    if isinstance(table, np.ndarray):
        return np.einsum("i,ij->j", weights, table != 0) / weights.sum()
    return weights @ (table != 0) / weights.sum()


def _is_plainly_useful(counts: sparse.csr_array, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """By Pearson's chi-squared test of the classes against where each column is zero."""
    members = sparse.csr_array((weights, (y, np.arange(len(y)))))
    sizes = members.sum(axis=1)
    filled = (members @ (counts != 0))[np.flatnonzero(sizes)]
    sizes = sizes[sizes > 0]
    shares = filled.sum(axis=0) / sizes.sum()
    between = (1 / sizes) @ filled.power(2) / sizes.sum() - shares**2
    explained = between / (shares * (1 - shares))
    p_values = chdtrc(len(sizes) - 1, explained * sizes.sum())
    return (explained > _PLAIN_SHARE_EXPLAINED) & (p_values < _PLAIN_P_VALUE)


def count_units(table: Table, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The unit of each column of counts. It is 0 for any other, and for one that is plainly useful.

    As in tf-idf, the weight of an occurrence grows with the logarithm of the column's rarity.
    """
    units = np.zeros(table.shape[1])
    if isinstance(table, np.ndarray) and table.all():
        return units
    shares = filled_shares(table, weights)
    chosen = np.flatnonzero((shares > 0) & (shares < _MAX_FILLED_SHARE))
    if len(chosen):
        counts = sparse.csr_array(table[:, chosen])
        inverse_frequencies = (1 - np.log(shares[chosen])) / 2
        units[chosen] = size_quantiles(counts, weights, _SINGLE_QUANTILE) / inverse_frequencies
        units[chosen[_is_plainly_useful(counts, y, weights)]] = 0
    return units
