"""Bounding the outliers of each column, and filling its missing values.

A column's *spread* is a robust measure of how far its values lie from its median. Its two *fences*
stand a few spreads to either side. Only the values beyond them are changed.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from thesislib._internal.arrays import evenly_spaced
from thesislib._internal.typing import Matrix
from thesislib.learners.encoding.quantiles import dense_quantiles, magnitude_quantiles

# Medians and spreads are learnt from at most this many rows.
_MAX_SAMPLE_ROWS = 5000
# A column's spread comes from these quantiles of the distances from its median, zeros aside.
_SPREAD_QUANTILES = (0.75, 0.9, 1.0)
# The spread is the second of those quantiles, but at most this many times the first, in case over a
# tenth of the rows are wild.
_MAX_QUANTILE_RATIO = 3.0
# Values within this many spreads of the median stay as they are. For a Gaussian, that is 4.9 σ.
_SPREADS_TO_FENCE = 3.0
# A column that is merely skewed is left as it is. Its spread is multiplied by this, if that puts all
# of its sampled training values inside the fences.
_SKEW_ALLOWANCE = 4.0
# Beyond the fence, values grow with the logarithm, in steps of this many spreads ...
_SPREADS_PER_STEP = 0.5
# ... and ever more slowly, so that they never pass this many steps.
_MAX_STEPS = 10
# A sparse column that is non-zero in at most this share of its rows surely has the median 0.
_MOSTLY_ZERO = 0.49


def _spread(quantiles: np.ndarray) -> np.ndarray:
    """Return each column's spread. ``quantiles`` has a row for each of ``_SPREAD_QUANTILES``."""
    lower, upper, largest = quantiles
    with np.errstate(over="ignore"):
        spread = np.minimum(_MAX_QUANTILE_RATIO * lower, upper)
        widened = _SKEW_ALLOWANCE * spread
        return np.where(largest <= _SPREADS_TO_FENCE * widened, widened, spread)


def _dense_statistics(table: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median and spread."""
    columns = np.ascontiguousarray(table.T)
    median = dense_quantiles(columns, weights, 0.5)
    with np.errstate(over="ignore"):
        distances = np.abs(columns - median[:, None])
    # The quantiles pass over NaN, and so over the values that equal the median.
    distances[distances == 0] = np.nan
    return median, _spread(dense_quantiles(distances, weights, _SPREAD_QUANTILES))


def _sparse_statistics(
    table: sparse.csr_array, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median and spread. A column that is mostly zero has the median 0."""
    median = np.zeros(table.shape[1])
    spread = _spread(magnitude_quantiles(table, weights, _SPREAD_QUANTILES))
    filled_weights = weights @ (table != 0)
    dense = np.flatnonzero(filled_weights > _MOSTLY_ZERO * weights.sum())
    if len(dense):
        median[dense], spread[dense] = _dense_statistics(table[:, dense].toarray(), weights)
    return median, spread


def _missing_counts(table: Matrix) -> np.ndarray:
    if isinstance(table, np.ndarray):
        return np.count_nonzero(np.isnan(table), axis=0)
    return np.bincount(table.indices[np.isnan(table.data)], minlength=table.shape[1])


def _with_stored_zeros(table: sparse.csr_array, columns: np.ndarray) -> sparse.coo_array:
    """A copy that stores every cell of the ``columns``, so that their zeros can be changed too."""
    n_samples = table.shape[0]
    cells = table.tocoo()
    all_rows = np.append(cells.row, np.repeat(np.arange(n_samples), len(columns)))
    all_columns = np.append(cells.col, np.tile(columns, n_samples))
    data = np.append(cells.data, np.zeros(n_samples * len(columns)))
    # The CSR format adds up the cells that are given twice, and keeps the zeros.
    return sparse.csr_array((data, (all_rows, all_columns)), shape=table.shape).tocoo()


@dataclass
class Bounds:
    """Pulls outliers in, keeping their order, so that one wild value cannot flatten the others.

    A missing value gets its column's ``median``. The ``flagged`` columns, which had missing values
    in training, get an indicator of that at the end of the table.
    """

    median: np.ndarray
    # Infinite for a column that is never bounded, because its sampled values were all equal.
    spread: np.ndarray
    flagged: np.ndarray

    @classmethod
    def learn(cls, table: Matrix, weights: np.ndarray) -> Self:
        """Learn from a table of floats, in which NaN is a missing value."""
        if not weights.all():
            used = np.flatnonzero(weights)
            table = table[used]
            weights = weights[used]
        sample = evenly_spaced(table.shape[0], _MAX_SAMPLE_ROWS)
        statistics = _sparse_statistics if sparse.issparse(table) else _dense_statistics
        median, spread = statistics(table[sample], weights[sample])
        n_missing = _missing_counts(table)
        flagged = np.flatnonzero((n_missing > 0) & (n_missing < table.shape[0]))
        return cls(median, np.where(spread > 0, spread, np.inf), flagged)

    def _fences(self) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(over="ignore"):
            reach = _SPREADS_TO_FENCE * self.spread
            return self.median - reach, self.median + reach

    def _replacements(self, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """What becomes of ``values`` that are missing, or beyond a fence of their ``columns``."""
        low, high = self._fences()
        values = np.where(np.isnan(values), self.median[columns], values)
        inside = values.clip(low[columns], high[columns])
        # A filled value does not move. Its spread may be infinite, and 0 times that would be NaN.
        step = _SPREADS_PER_STEP * np.where(values == inside, 1.0, self.spread[columns])
        with np.errstate(over="ignore"):
            excess = (values - inside) / step
        log_excess = np.log1p(np.abs(excess))
        # This is close to log_excess while that is small, and tends to _MAX_STEPS as it grows.
        n_steps = _MAX_STEPS * (1 - _MAX_STEPS / (_MAX_STEPS + log_excess))
        return inside + np.sign(excess) * n_steps * step

    def transform(self, table: Matrix) -> Matrix:
        """Return the table with its outliers pulled in, and its missing values filled and flagged.

        The given table is never written to, but may itself be returned if nothing changes.
        """
        if not isinstance(table, np.ndarray):
            return self._transform_sparse(table)
        low, high = self._fences()
        # NaN fails both comparisons.
        is_inside = (table >= low) & (table <= high)
        if is_inside.all() and not len(self.flagged):
            return table
        rows, columns = np.nonzero(~is_inside)
        result = np.hstack([table, np.isnan(table[:, self.flagged])])
        result[rows, columns] = self._replacements(table[rows, columns], columns)
        return result

    def _transform_sparse(self, table: sparse.csr_array) -> sparse.csr_array:
        low, high = self._fences()
        flags = table[:, self.flagged]
        flags.data = np.isnan(flags.data).astype(float)
        zero_is_outlier = (low > 0) | (high < 0)
        cells = _with_stored_zeros(table, np.flatnonzero(zero_is_outlier))
        values = cells.data
        is_inside = (values >= low[cells.col]) & (values <= high[cells.col])
        values[~is_inside] = self._replacements(values[~is_inside], cells.col[~is_inside])
        result = sparse.hstack([cells.tocsr(), flags], format="csr")
        result.eliminate_zeros()
        return result
