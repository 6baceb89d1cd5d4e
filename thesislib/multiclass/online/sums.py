"""All that is kept of a class's rows. Gram matrices are triangles, in LAPACK's packed form."""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import blas, eigh, lapack

from thesislib._batches import batches
from thesislib._row_keys import row_keys
from thesislib.multiclass.online.features import FeatureMap
from thesislib.multiclass.online.hashes import RowHashes
from thesislib.multiclass.online.spread import Spread

# Rounding leaves far less than this share of the sums behind, and a wrong row far more.
_ROUNDING = 1e-9


def unpack(triangle: np.ndarray, size: int) -> np.ndarray:
    """Return a square matrix, with only its upper triangle filled."""
    return lapack.dtfttr(size, triangle)[0]


class ClassSums(NamedTuple):
    """The rows' number, weight, sum and Gram matrix. Each row's weight counts ``fade`` times.

    Every change makes new sums, so that a call which fails leaves the model as it was.
    """

    n_samples: int
    weight: float
    total: np.ndarray
    gram: np.ndarray
    fade: float = 1.0
    # The sum of the squared weights, which gives the effective number of rows under decay.
    square_weight: float = 0.0
    # The weight of the rows that equal an earlier one.
    repeats: float = 0.0
    hashes: RowHashes = RowHashes()
    # None if some rows come from a pickle that has no spread.
    spread: Spread | None = None
    # Whether the sums were carried over from another feature map, and so are approximate.
    is_carried: bool = False

    @classmethod
    def empty(cls, size: int) -> Self:
        return cls(0, 0.0, np.zeros(size), np.zeros(size * (size + 1) // 2), spread=Spread())

    def scatter(self) -> np.ndarray:
        """The Gram matrix about the mean. Only its upper triangle is valid."""
        square = unpack(self.gram, len(self.total))
        return square - np.outer(self.total, self.total / self.weight)

    def covariance_along(self, coef: np.ndarray) -> np.ndarray:
        """The covariance of ``features @ coef``."""
        mean = self.total @ coef / self.weight
        squares = coef.T @ blas.dsymm(1.0, unpack(self.gram, len(coef)), coef)
        return squares / self.weight - np.outer(mean, mean)

    def with_moments(self, mean: np.ndarray, scatter: np.ndarray) -> "ClassSums":
        gram = lapack.dtrttf(scatter + self.weight * np.outer(mean, mean))[0]
        return self._replace(total=self.weight * mean, gram=gram)

    def faded(self, decay: float) -> "ClassSums":
        """Rows that have decayed cannot be forgotten, so their hashes go."""
        return self._replace(fade=decay * self.fade, hashes=RowHashes())

    def _plus(self, X: np.ndarray, weights: np.ndarray, sign: int, by: FeatureMap) -> "ClassSums":
        size = len(self.total)
        total = self.fade * self.total
        spread = self.spread and self.spread.times(self.fade)
        gram, fade = self.gram, self.fade
        for rows in batches(len(X), max(size, X.shape[1])):
            z_scores = by.z_scores(X[rows])
            features = by.expand(z_scores)
            total += sign * (weights[rows] @ features)
            features *= np.sqrt(weights[rows, None])
            gram = lapack.dsfrk(size, len(features), sign, features.T, fade, gram)
            fade = 1.0
            if spread is not None:
                spread = spread.plus(Spread.of(z_scores, ~np.isnan(X[rows]), sign * weights[rows]))
        return self._replace(
            n_samples=self.n_samples + sign * len(X),
            weight=self.fade * self.weight + sign * weights.sum(),
            total=total,
            gram=gram,
            fade=1.0,
            square_weight=self.fade**2 * self.square_weight + sign * np.square(weights).sum(),
            spread=spread,
        )

    def with_rows(
        self, X: np.ndarray, weights: np.ndarray, feature_map: FeatureMap, *, keep_hashes: bool
    ) -> "ClassSums":
        keys = row_keys(X)
        n_repeats = len(keys) - self.hashes.count_absent(keys)
        return self._plus(X, weights, 1, feature_map)._replace(
            repeats=self.fade * self.repeats + n_repeats * weights.mean(),
            hashes=self.hashes.added(keys) if keep_hashes else self.hashes,
        )

    def without_rows(self, X: np.ndarray, feature_map: FeatureMap) -> "ClassSums | None":
        """Return None unless all of these rows were learnt."""
        keys = row_keys(X)
        hashes, unknown = self.hashes.removed(keys)
        if len(unknown) > self.n_samples - len(self.hashes):
            return None
        n_repeats = len(keys) - hashes.count_absent(keys)
        rest = self._plus(X, np.ones(len(X)), -1, feature_map)
        rest = rest._replace(hashes=hashes, repeats=max(self.repeats - n_repeats, 0))
        # Rows that were learnt without a hash have only the sums to vouch for them.
        if len(unknown) and not rest._could_remain_of(self):  # noqa: SLF001 - of this very class
            return None
        if self.is_carried and rest.n_samples:
            return self._repaired(rest)
        return rest

    def _repaired(self, rest: "ClassSums") -> "ClassSums":
        """Exact rows taken from approximate sums can leave negative variances. Clip those."""
        rest = rest._replace(spread=self.spread and self.spread.times(rest.weight / self.weight))
        if rest._could_remain_of(self):  # noqa: SLF001 - of this very class
            return rest
        variances, axes = eigh(rest.scatter(), lower=False, driver="evd")
        scatter = (axes * np.maximum(variances, 0)) @ axes.T
        return rest.with_moments(rest.total / rest.weight, scatter)

    def merged(self, other: Self) -> "ClassSums":
        keys = other.hashes.keys()
        n_shared = len(np.unique(keys)) - self.hashes.count_absent(keys)
        # The larger fade stays a factor, so that long-faded sums do not vanish.
        fade = max(self.fade, other.fade)
        ours = self.fade / fade if fade else 1.0
        theirs = other.fade / fade if fade else 1.0
        spread = None
        if self.spread is not None and other.spread is not None:
            spread = self.spread.times(ours).plus(other.spread.times(theirs))
        return ClassSums(
            n_samples=self.n_samples + other.n_samples,
            weight=ours * self.weight + theirs * other.weight,
            total=ours * self.total + theirs * other.total,
            gram=ours * self.gram + theirs * other.gram,
            fade=fade,
            square_weight=ours**2 * self.square_weight + theirs**2 * other.square_weight,
            repeats=ours * self.repeats + theirs * other.repeats + n_shared,
            hashes=self.hashes.added(keys) if len(keys) else self.hashes,
            spread=spread,
            is_carried=self.is_carried or other.is_carried,
        )

    def _could_remain_of(self, earlier: "ClassSums") -> bool:
        """Whether some rows have these sums. Taking away a row that was never added spoils that."""
        slack = _ROUNDING * (1 + earlier.gram.max())
        if self.n_samples == 0:
            return np.abs(self.gram).max() <= slack
        scatter = self.scatter()
        scatter[np.diag_indices_from(scatter)] += slack
        return lapack.dpotrf(scatter, overwrite_a=True)[1] == 0
