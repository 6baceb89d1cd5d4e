"""From an encoded table to dense z-scores, of a width that a kernel can afford.

A table of word counts has far too many features for that. So if very many features are *rare*, the
*counts*, which are the features that are mostly zero, are replaced by their leading singular
components, as in latent semantic analysis.
"""

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from thesislib._internal.arrays import batches, to_dense
from thesislib._internal.typing import Matrix
from thesislib.learners.counts import count_units, filled_shares
from thesislib.learners.least_squares.distinct import DistinctRows

# Moments and components are learnt from this many of the shuffled rows.
_MAX_SAMPLE_ROWS = 20_000
# A feature is rare if at most this share of its rows is not zero.
_RARE_SHARE = 0.1
# Up to this many rare features get a z-score each. So do more, if they are all indicators ...
_MAX_RARE_FEATURES = 256
# ... up to this number ...
_MAX_RARE_INDICATORS = 1024
# ... and this many entries, which is 64 MiB in single precision.
_MAX_RARE_ENTRIES = 2**24
# Otherwise the counts are replaced by this many singular components.
_N_COMPONENTS = 128
# A component is dropped if its singular value is under this share of the largest.
_MIN_SINGULAR_SHARE = 1e-6
# A feature is constant up to rounding if it varies by no more than this share of its size.
_CONSTANT_TOLERANCE = 1e-13
# A query's z-scores are clipped here, so that nothing overflows.
_MAX_Z_SCORE = 1e3


def _needs_components(table: Matrix, shares: np.ndarray) -> bool:
    """Whether the rare features are too many to get a z-score each.

    ``shares`` has the share of the rows in which each feature is not zero.
    """
    rare = np.flatnonzero((shares > 0) & (shares <= _RARE_SHARE))
    if len(rare) <= _MAX_RARE_FEATURES:
        return False
    if len(rare) > _MAX_RARE_INDICATORS or len(rare) * table.shape[0] > _MAX_RARE_ENTRIES:
        return True
    # In an indicator, the mean of the entries that are not zero is also the largest.
    sizes = abs(sparse.csr_array(table[:, rare]))
    mean_sizes = sizes.mean(axis=0) / shares[rare]
    max_sizes = sizes.max(axis=0).toarray().ravel()
    return not np.allclose(mean_sizes / max_sizes, 1)


def _count_components(table: Matrix, units: np.ndarray) -> np.ndarray:
    """Return the counts' leading singular axes, of shape (n_features, n_components).

    Each count is divided by its unit, from :func:`~thesislib.learners.counts.count_units`. A feature
    with the unit 0 takes no part.
    """
    factors = 1 / np.where(units > 0, units, np.inf)
    counts = sparse.csr_array(table[:_MAX_SAMPLE_ROWS]) @ sparse.diags_array(factors)
    rank = min(_N_COMPONENTS, *counts.shape)
    # n_iter is the number of power iterations, which trades time for accuracy.
    _, singular_values, axes = randomized_svd(counts, rank, n_iter=3, random_state=0)
    is_kept = singular_values >= _MIN_SINGULAR_SHARE * singular_values[0]
    return factors[:, None] * axes[is_kept].T


class ZScores:
    """The map from an encoded table to z-scores, as learnt from the training rows.

    A constant feature is dropped. One with two values is scaled to put them 2 apart, so that its
    rarer value is no outlier.

    Attributes
    ----------
    components : ndarray of shape (n_features, n_components), or None
        The axes that replace the counts, if there are very many.
    plain : ndarray
        The features that are not replaced. The *dense features* are these, then the components.
    kept : ndarray
        The dense features that are not constant.
    unit, mean, scale : ndarray
        For each of those, the z-score of x is ``(x / unit - mean) / scale``. The unit is the
        largest training value in size, so that no square can overflow or vanish.
    """

    def __init__(self, rows: DistinctRows) -> None:
        table = rows.table
        self.components: np.ndarray | None = None
        self.plain = np.arange(table.shape[1])
        shares = filled_shares(table, np.ones(table.shape[0]))
        if _needs_components(table, shares):
            units = count_units(table, rows.y, rows.weights)
            self.components = _count_components(table, units)
            self.plain = np.flatnonzero((shares > 0) & (units == 0))

        low, high = self._range(table)
        unit = np.maximum(np.abs(low), np.abs(high))
        half_range = high / 2 - low / 2
        # A range near the smallest float counts as constant too, whatever the feature's size.
        self.kept = np.flatnonzero(half_range > np.maximum(_CONSTANT_TOLERANCE * unit, 1e-300))
        self.unit = unit[self.kept]
        # From here on, low and high are those of the kept features, divided by their units.
        low = low[self.kept] / self.unit
        high = high[self.kept] / self.unit

        sample = self._in_units(table[:_MAX_SAMPLE_ROWS])
        self.mean = sample.mean(axis=0)
        deviation = sample.std(axis=0)
        is_binary = ((sample == low) | (sample == high)).all(axis=0)
        # A feature that varies only outside the sample has no deviation to divide by, so it is
        # scaled by its range too.
        self.scale = np.where(is_binary | (deviation < 1e-200), (high - low) / 2, deviation)

    def _dense_features(self, table: Matrix) -> np.ndarray:
        if self.components is None:
            return to_dense(table)
        table = sparse.csr_array(table)
        return np.hstack([table[:, self.plain].toarray(), table @ self.components])

    def _range(self, table: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest value of each dense feature."""
        extremes = []
        for rows in batches(table.shape[0], len(self.plain) + _N_COMPONENTS):
            values = self._dense_features(table[rows])
            extremes += [values.min(axis=0), values.max(axis=0)]
        return np.min(extremes, axis=0), np.max(extremes, axis=0)

    def _in_units(self, table: Matrix) -> np.ndarray:
        return self._dense_features(table)[:, self.kept] / self.unit

    def transform(self, table: Matrix, dtype: DTypeLike = float) -> np.ndarray:
        """Return the z-scores. If every feature is constant, they are one column of zeros."""
        n_kept = len(self.kept)
        result = np.zeros((table.shape[0], max(n_kept, 1)), dtype=dtype)
        for rows in batches(*result.shape):
            with np.errstate(over="ignore"):
                z_scores = (self._in_units(table[rows]) - self.mean) / self.scale
            result[rows, :n_kept] = z_scores.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)
        return result

    def feature_importances(self, relevance: np.ndarray) -> np.ndarray:
        """Share out each z-score's ``relevance`` among the features of the table that it comes from."""
        n_plain = len(self.plain)
        n_components = 0 if self.components is None else self.components.shape[1]
        by_dense_feature = np.zeros(n_plain + n_components)
        by_dense_feature[self.kept] = relevance[: len(self.kept)]
        if self.components is None:
            return by_dense_feature
        loadings = np.square(self.components / np.linalg.norm(self.components, axis=0))
        importances = loadings @ by_dense_feature[n_plain:]
        importances[self.plain] = by_dense_feature[:n_plain]
        return importances
