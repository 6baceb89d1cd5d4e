"""From an encoded table to dense z-scores, of a width that a kernel can afford."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from thesislib._batches import batches
from thesislib.learners.counts import count_units, filled_shares
from thesislib.learners.encoding.bounds import Table
from thesislib.learners.least_squares.encoding import Rows

# Moments and components are learnt from the first of the shuffled rows.
_MAX_SAMPLE_ROWS = 20_000
# A column is rare if at most this share of its rows is not zero.
_RARE_SHARE = 0.1
# So many rare columns always get a z-score each. So do more, if they are all indicators ...
_FEW_RARE_COLUMNS = 256
# ... up to this number ...
_MAX_RARE_INDICATORS = 1024
# ... and this many cells, which is 64 MiB in single precision.
_MAX_RARE_CELLS = 2**24
# Otherwise the columns of counts are replaced by this many singular components.
_N_COMPONENTS = 128
# A query's z-scores are clipped here, so that nothing overflows.
_MAX_Z_SCORE = 1e3


def _needs_components(table: Table, shares: np.ndarray) -> bool:
    rare = np.flatnonzero((shares > 0) & (shares <= _RARE_SHARE))
    if len(rare) <= _FEW_RARE_COLUMNS:
        return False
    if len(rare) > _MAX_RARE_INDICATORS or len(rare) * table.shape[0] > _MAX_RARE_CELLS:
        return True
    sizes = abs(sparse.csr_array(table[:, rare]))
    mean_sizes = sizes.mean(axis=0) / shares[rare]
    return not np.allclose(mean_sizes / np.ravel(sizes.max(axis=0).toarray()), 1)


def _count_components(table: Table, units: np.ndarray) -> np.ndarray:
    """The leading singular axes of the columns that have a unit, as a matrix for all columns."""
    factors = 1 / np.where(units > 0, units, np.inf)
    counts = sparse.csr_array(table[:_MAX_SAMPLE_ROWS]) @ sparse.diags_array(factors)
    rank = min(_N_COMPONENTS, *counts.shape)
    _, sizes, axes = randomized_svd(counts, rank, n_iter=3, random_state=0)
    return factors[:, None] * axes[sizes >= 1e-6 * sizes[0]].T


class ZScores:
    """Constant features are dropped. One with two values becomes ±1, so a rare one is no outlier.

    Very many columns of counts are replaced by their leading singular ``components``. The other
    columns, the ``plain`` ones, come first and are not touched by that.
    """

    def __init__(self, rows: Rows) -> None:
        table = rows.table
        self.components: np.ndarray | None = None
        self.plain = np.arange(table.shape[1])
        shares = filled_shares(table, np.ones(table.shape[0]))
        if _needs_components(table, shares):
            units = count_units(table, rows.y, rows.weights)
            self.components = _count_components(table, units)
            self.plain = np.flatnonzero((shares > 0) & (units == 0))
        ends = [
            self._range(table[part])
            for part in batches(table.shape[0], len(self.plain) + _N_COMPONENTS)
        ]
        low, high = np.min(ends, axis=(0, 1)), np.max(ends, axis=(0, 1))
        # In units of the largest value, no square can overflow or vanish.
        unit = np.maximum(np.abs(low), np.abs(high))
        self.kept = np.flatnonzero(high / 2 - low / 2 > np.maximum(1e-13 * unit, 1e-300))
        self.unit = unit[self.kept]
        low, high = low[self.kept] / self.unit, high[self.kept] / self.unit
        sample = self._dense(table[:_MAX_SAMPLE_ROWS])[:, self.kept] / self.unit
        self.mean = sample.mean(axis=0)
        deviation = sample.std(axis=0)
        is_binary = ((sample == low) | (sample == high)).all(axis=0)
        self.scale = np.where(is_binary | (deviation < 1e-200), (high - low) / 2, deviation)

    def _range(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        dense = self._dense(table)
        return dense.min(axis=0), dense.max(axis=0)

    def _dense(self, table: Table) -> np.ndarray:
        if self.components is None:
            return table if isinstance(table, np.ndarray) else table.toarray()
        table = sparse.csr_array(table)
        return np.hstack([table[:, self.plain].toarray(), table @ self.components])

    def transform(self, table: Table, dtype: type = float) -> np.ndarray:
        # A table with nothing to learn from keeps one column of zeros.
        result: np.ndarray = np.zeros((table.shape[0], max(len(self.kept), 1)), dtype)
        for rows in batches(len(result), result.shape[1]):
            with np.errstate(over="ignore"):
                values = self._dense(table[rows])[:, self.kept] / self.unit
                z = (values - self.mean) / self.scale
            result[rows, : len(self.kept)] = z.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)
        return result

    def by_column(self, values: np.ndarray) -> np.ndarray:
        """Share out a number for each z-score among the columns of the table that it comes from."""
        n_components = 0 if self.components is None else self.components.shape[1]
        found = np.zeros(len(self.plain) + n_components)
        found[self.kept] = values[: len(self.kept)]
        if self.components is None:
            return found
        loadings = np.square(self.components / np.linalg.norm(self.components, axis=0))
        result = loadings @ found[len(self.plain) :]
        result[self.plain] = found[: len(self.plain)]
        return result
