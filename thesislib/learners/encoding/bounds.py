"""Bounding the outliers of each column, and filling its missing values."""

import math
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from scipy import sparse

from thesislib.learners.encoding.quantiles import dense_quantiles, size_quantiles

# Medians and spreads are learnt from at most this many rows.
_MAX_SAMPLE_ROWS = 5000
# A column's spread comes from these quantiles of the distances from its median, zeros aside.
_SPREAD_QUANTILES = (0.75, 0.9, 1.0)
# It is the second, but at most this many times the first, in case over a tenth of the rows are wild.
_MAX_QUANTILE_RATIO = 3.0
# Values within this many spreads of the median stay as they are. For a Gaussian, that is 4.9 σ.
_FENCE = 3.0
# A column that is merely skewed is left as it is: if this many times its spread puts all of its
# training values inside the fence, that is its spread.
_SKEW_ALLOWANCE = 4.0
# Beyond the fence, values grow with the logarithm, in steps of this many spreads ...
_STEP = 0.5
# ... and ever more slowly, so that they never pass this many steps.
_MAX_STEPS = 10
# A sparse column with no more than this share of its rows filled surely has the median 0.
_MOSTLY_ZERO = 0.49

Table: TypeAlias = np.ndarray | sparse.csr_array


def _spread(quantiles: np.ndarray) -> np.ndarray:
    lower, upper, largest = quantiles
    with np.errstate(over="ignore"):
        spread = np.minimum(_MAX_QUANTILE_RATIO * lower, upper)
        generous = _SKEW_ALLOWANCE * spread
        return np.where(largest <= _FENCE * generous, generous, spread)


def _dense_statistics(table: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median and spread."""
    columns = np.ascontiguousarray(table.T)
    median = dense_quantiles(columns, weights, 0.5)
    with np.errstate(over="ignore"):
        distances = np.abs(columns - median[:, None])
    distances[distances == 0] = np.nan
    return median, _spread(dense_quantiles(distances, weights, _SPREAD_QUANTILES))


def _sparse_statistics(
    table: sparse.csr_array, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The same as for a dense table. A column that is mostly zero has the median 0."""
    median = np.zeros(table.shape[1])
    spread = _spread(size_quantiles(table, weights, _SPREAD_QUANTILES))
    others = np.flatnonzero(weights @ (table != 0) > _MOSTLY_ZERO * weights.sum())
    if len(others):
        median[others], spread[others] = _dense_statistics(table[:, others].toarray(), weights)
    return median, spread


def _missing_counts(table: Table) -> np.ndarray:
    if isinstance(table, np.ndarray):
        return np.count_nonzero(np.isnan(table), axis=0)
    return np.bincount(table.indices[np.isnan(table.data)], minlength=table.shape[1])


def _with_stored_zeros(table: sparse.csr_array, columns: np.ndarray) -> sparse.coo_array:
    """A copy that stores every cell of those columns, so that their zeros can be changed too."""
    cells = table.tocoo()
    rows = np.append(cells.row, np.repeat(np.arange(table.shape[0]), len(columns)))
    positions = np.append(cells.col, np.tile(columns, table.shape[0]))
    data = np.append(cells.data, np.zeros(table.shape[0] * len(columns)))
    return sparse.csr_array((data, (rows, positions)), shape=table.shape).tocoo()


@dataclass
class Bounds:
    """Pulls outliers in, keeping their order, so that one wild value cannot flatten the others.

    A missing value gets its column's ``median``. The ``flagged`` columns, which had missing values
    in training, get an indicator of that at the end of the table.
    """

    median: np.ndarray
    spread: np.ndarray
    flagged: np.ndarray

    @classmethod
    def learn(cls, table: Table, weights: np.ndarray) -> Self:
        if not weights.all():
            table, weights = table[np.flatnonzero(weights)], weights[weights > 0]
        step = math.ceil(table.shape[0] / _MAX_SAMPLE_ROWS)
        statistics = _sparse_statistics if sparse.issparse(table) else _dense_statistics
        median, spread = statistics(table[::step], weights[::step])
        n_missing = _missing_counts(table)
        flagged = np.flatnonzero((n_missing > 0) & (n_missing < table.shape[0]))
        return cls(median, np.where(spread > 0, spread, np.inf), flagged)

    def _fences(self) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(over="ignore"):
            return self.median - _FENCE * self.spread, self.median + _FENCE * self.spread

    def _mended(self, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """``values`` are missing, or beyond a fence of their ``columns``."""
        low, high = self._fences()
        values = np.where(np.isnan(values), self.median[columns], values)
        inside = values.clip(low[columns], high[columns])
        step = _STEP * np.where(values == inside, 1.0, self.spread[columns])
        with np.errstate(over="ignore"):
            excess = (values - inside) / step
        n_steps = _MAX_STEPS * (1 - _MAX_STEPS / (_MAX_STEPS + np.log1p(np.abs(excess))))
        return inside + np.sign(excess) * n_steps * step

    def transform(self, table: Table) -> Table:
        """Return the table itself if nothing changes, and never write into it."""
        if not isinstance(table, np.ndarray):
            return self._transform_sparse(table)
        low, high = self._fences()
        is_inside = (table >= low) & (table <= high)
        if is_inside.all() and not len(self.flagged):
            return table
        rows, columns = np.nonzero(~is_inside)
        result = np.hstack([table, np.isnan(table[:, self.flagged])])
        result[rows, columns] = self._mended(table[rows, columns], columns)
        return result

    def _transform_sparse(self, table: sparse.csr_array) -> sparse.csr_array:
        low, high = self._fences()
        flags = table[:, self.flagged]
        flags.data = np.isnan(flags.data).astype(float)
        cells = _with_stored_zeros(table, np.flatnonzero((low > 0) | (high < 0)))
        is_inside = (cells.data >= low[cells.col]) & (cells.data <= high[cells.col])
        cells.data[~is_inside] = self._mended(cells.data[~is_inside], cells.col[~is_inside])
        result = sparse.hstack([cells.tocsr(), flags], format="csr")
        result.eliminate_zeros()
        return result
