"""All that is kept of one class's rows, and the arithmetic on it.

The *Gram matrix* is the weighted sum of the outer products of the rows' random features. The
*scatter* is that sum for the features less their mean. A Gram matrix is symmetric, so only one
triangle is stored, in LAPACK's rectangular full packed form. That halves the memory, and is as fast to
update as a square. :mod:`thesislib.multiclass.online` defines the random features and the *spread*.
"""

from typing import NamedTuple, Self, TypeAlias

import numpy as np
from scipy.linalg import blas, eigh, lapack

from thesislib._internal.arrays import batches
from thesislib._internal.copies import row_keys
from thesislib.multiclass.online.features import FeatureMap
from thesislib.multiclass.online.hashes import RowHashes
from thesislib.multiclass.online.spread import Spread

# A class's label, as one of Python's own values.
Label: TypeAlias = str | float

# Rounding leaves far less than this share of the sums behind, and a wrong row far more.
_ROUNDING = 1e-9


def unpack(triangle: np.ndarray, size: int) -> np.ndarray:
    """Turn a packed triangle into a square matrix, with only its upper triangle filled."""
    square, _ = lapack.dtfttr(size, triangle)
    return square


class ClassSums(NamedTuple):
    """The sums over the rows of one class.

    Decay changes only ``fade``, a factor that is yet to be applied to every row's weight. So it costs
    nothing for the classes that a batch lacks, and their means survive however far they fade.

    Every change makes new sums, so that a call which fails leaves the model as it was.
    """

    n_samples: int
    # The sum of the rows' weights.
    weight: float
    # The weighted sum of their random features.
    total: np.ndarray
    # Their Gram matrix, packed.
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
    def empty(cls, n_components: int) -> Self:
        total = np.zeros(n_components)
        gram = np.zeros(n_components * (n_components + 1) // 2)
        return cls(n_samples=0, weight=0.0, total=total, gram=gram, spread=Spread())

    @property
    def faded_weight(self) -> float:
        return self.fade * self.weight

    @property
    def mean(self) -> np.ndarray:
        return self.total / self.weight

    def scatter(self) -> np.ndarray:
        """The Gram matrix about the mean. Only its upper triangle is valid."""
        return unpack(self.gram, len(self.total)) - np.outer(self.total, self.mean)

    def covariance_along(self, coef: np.ndarray) -> np.ndarray:
        """The covariance of ``features @ coef``."""
        mean = self.total @ coef / self.weight
        # dsymm multiplies by a symmetric matrix, of which it reads the upper triangle.
        squares = coef.T @ blas.dsymm(1.0, unpack(self.gram, len(coef)), coef)
        return squares / self.weight - np.outer(mean, mean)

    def with_moments(self, mean: np.ndarray, scatter: np.ndarray) -> "ClassSums":
        """The sums of the same rows, if their features had this mean and scatter."""
        packed_gram, _ = lapack.dtrttf(scatter + self.weight * np.outer(mean, mean))
        return self._replace(total=self.weight * mean, gram=packed_gram)

    def faded(self, decay: float) -> "ClassSums":
        """Multiply all weights by ``decay``. Such rows cannot be forgotten, so their hashes go."""
        return self._replace(fade=decay * self.fade, hashes=RowHashes())

    def _scaled_spread(self, factor: float) -> Spread | None:
        return None if self.spread is None else self.spread.times(factor)

    def _plus(
        self, X: np.ndarray, weights: np.ndarray, feature_map: FeatureMap, *, sign: int
    ) -> "ClassSums":
        """Apply the fade, and then add these rows, or subtract them if ``sign`` is -1."""
        n_components = feature_map.n_components
        total = self.fade * self.total
        spread = self._scaled_spread(self.fade)
        # The Gram matrix is large, so the first batch applies its fade in the same pass.
        gram = self.gram
        gram_fade = self.fade
        for rows in batches(len(X), max(n_components, feature_map.n_features)):
            z_scores = feature_map.z_scores(X[rows])
            features = feature_map.expand(z_scores)
            total += sign * (weights[rows] @ features)
            features *= np.sqrt(weights[rows, None])
            # A new array of gram_fade * gram + sign * features.T @ features.
            gram = lapack.dsfrk(
                n=n_components, k=len(features), alpha=sign, a=features.T, beta=gram_fade, c=gram
            )
            gram_fade = 1.0
            if spread is not None:
                spread = spread.plus(Spread.of(X[rows], z_scores, sign * weights[rows]))
        return self._replace(
            n_samples=self.n_samples + sign * len(X),
            weight=self.faded_weight + sign * weights.sum(),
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
        return self._plus(X, weights, feature_map, sign=1)._replace(
            repeats=self.fade * self.repeats + n_repeats * weights.mean(),
            hashes=self.hashes.added(keys) if keep_hashes else self.hashes,
        )

    def without_rows(self, X: np.ndarray, feature_map: FeatureMap) -> "ClassSums | None":
        """Subtract rows of weight 1. Return None unless all of them were learnt."""
        keys = row_keys(X)
        hashes, is_recognised = self.hashes.removed(keys)
        n_unrecognised = np.count_nonzero(~is_recognised)
        # The rows in a pickle of the release at commit 3d2f944 have no hashes.
        n_without_hashes = self.n_samples - len(self.hashes)
        if n_unrecognised > n_without_hashes:
            return None

        n_repeats = len(keys) - hashes.count_absent(keys)
        rest = self._plus(X, np.ones(len(X)), feature_map, sign=-1)
        rest = rest._replace(hashes=hashes, repeats=max(self.repeats - n_repeats, 0))
        # Without a hash, a row has only the sums to vouch for it.
        if n_unrecognised > 0 and not self._could_leave(rest):
            return None
        if self.is_carried and rest.n_samples > 0:
            return self._repaired(rest)
        return rest

    def _could_leave(self, rest: "ClassSums") -> bool:
        """Whether ``rest`` could be the sums of real rows, up to rounding.

        After a row that was never added is subtracted, they may not be.
        """
        tolerance = _ROUNDING * (1 + self.gram.max())
        if rest.n_samples == 0:
            return np.abs(rest.gram).max() <= tolerance
        # The scatter of real rows has no negative eigenvalue, so its Cholesky factor exists.
        scatter = rest.scatter()
        scatter[np.diag_indices_from(scatter)] += tolerance
        _, error_code = lapack.dpotrf(scatter, overwrite_a=True)
        return error_code == 0

    def _repaired(self, rest: "ClassSums") -> "ClassSums":
        """Return ``rest`` with any negative variances raised to 0.

        Those can arise when exact rows are subtracted from approximate sums.
        """
        rest = rest._replace(spread=self._scaled_spread(rest.weight / self.weight))
        if self._could_leave(rest):
            return rest
        variances, axes = eigh(rest.scatter(), lower=False, driver="evd")
        scatter = (axes * np.maximum(variances, 0)) @ axes.T
        return rest.with_moments(rest.mean, scatter)

    def merged(self, other: Self) -> "ClassSums":
        """The sums over the rows of both, which must have the same feature map."""
        other_keys = other.hashes.keys()
        n_shared = len(np.unique(other_keys)) - self.hashes.count_absent(other_keys)
        # The larger fade stays a factor, so that long-faded sums do not underflow.
        fade = max(self.fade, other.fade)
        factor = self.fade / fade if fade else 1.0
        other_factor = other.fade / fade if fade else 1.0
        spread = None
        if self.spread is not None and other.spread is not None:
            spread = self.spread.times(factor).plus(other.spread.times(other_factor))
        return ClassSums(
            n_samples=self.n_samples + other.n_samples,
            weight=factor * self.weight + other_factor * other.weight,
            total=factor * self.total + other_factor * other.total,
            gram=factor * self.gram + other_factor * other.gram,
            fade=fade,
            square_weight=factor**2 * self.square_weight + other_factor**2 * other.square_weight,
            repeats=factor * self.repeats + other_factor * other.repeats + n_shared,
            hashes=self.hashes.added(other_keys) if len(other_keys) else self.hashes,
            spread=spread,
            is_carried=self.is_carried or other.is_carried,
        )


SumsByClass: TypeAlias = dict[Label, ClassSums]
