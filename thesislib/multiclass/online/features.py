"""The feature map: the random features on which the code's columns are linear.

A row becomes z-scores z, by a centre and a scale for each input feature. Each random feature is then
max(0, w · softened(z) + b), for a random direction w and offset b that never change.
:mod:`thesislib.multiclass.online` explains the *sums* of these features, which stand in for the rows.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

# A first batch of one class understates the scales, so softened z-scores grow slowly beyond this.
_KNEE = 3.0
# The gain of the softened z-scores, which sets how far the features bend.
_SLOPE = 2.0
# The standard deviation of the random offsets, which spreads the bends over the rows.
_OFFSET_SPREAD = 0.7
# The share of a feature's values that is left out of its centre, at each end.
_TRIMMED_SHARE = 0.49
# One wild value, such as -9999, must not flatten a feature for good. So in its scale, a deviation
# counts as no more than this multiple ...
_MAX_DEVIATION = 3
# ... of this quantile of the deviations.
_DEVIATION_QUANTILE = 0.9
# A deviation under this share of the centre is the rounding of double precision, and counts as 0.
_ROUNDING = 1e-15
# That share for a map from the release at commit 3d2f944, which was pickled without one.
_STORED_ROUNDING = 1e-7


def softened(z_scores: np.ndarray) -> np.ndarray:
    """Shrink extreme z-scores: this is linear near 0, and logarithmic far out."""
    return _SLOPE * np.arcsinh(z_scores / _KNEE)


def _trimmed_mean(sorted_values: np.ndarray) -> float:
    """Return the mean of the middle values, which is nearly the median.

    The median itself can be one row's value, which would stay in the map after the row is forgotten.
    """
    n_values = len(sorted_values)
    # The 2 keeps at least two values in the middle, if there are two.
    n_trimmed = int(_TRIMMED_SHARE * max(n_values - 2, 0))
    middle = sorted_values[n_trimmed : n_values - n_trimmed]
    # Dividing first avoids overflow. The clip gives a constant feature its exact value.
    return np.clip(np.sum(middle / len(middle)), middle[0], middle[-1])


def _robust_scale(absolute_deviations: np.ndarray) -> float:
    """The root mean square of the deviations, with wild ones clipped. One must be above 0."""
    nonzero = absolute_deviations[absolute_deviations > 0]
    limit = _MAX_DEVIATION * np.quantile(nonzero, _DEVIATION_QUANTILE, method="lower")
    clipped = np.minimum(absolute_deviations, limit)
    # hypot sums the squares without overflow.
    return np.hypot.reduce(clipped) / np.sqrt(len(clipped))


def _collision_rate(X: np.ndarray) -> float:
    """The probability that two rows are equal, if the features are independent.

    ``_internal.copies`` estimates this from a sample, for a yes-or-no answer. Here the value itself
    is used, and a sample overstates it.
    """
    rate = 1.0
    for values in X.T:
        _, counts = np.unique(values, return_counts=True)
        rate *= np.square(counts / len(values)).sum()
        if rate < np.finfo(float).eps:
            return 0.0
    return rate


@dataclass(frozen=True, eq=False, repr=False)
class FeatureMap:
    """Softened z-scores, projected on random directions, with the negative part cut off.

    An input feature that has not varied yet is *open*. It has an infinite scale, and so a z-score of
    0. That is its z-score under any later scale too, so *settling* it, by giving it a finite scale,
    leaves all earlier sums right.
    """

    # For each input feature. It is NaN until a value has been seen.
    centre: np.ndarray
    scale: np.ndarray
    # Of shape (n_features, n_components).
    directions: np.ndarray
    offsets: np.ndarray
    # How often two independent rows are equal. Where it is high, equal rows need not be copies.
    collision_rate: float = 0.0
    # A deviation under this share of the centre counts as 0.
    rounding: float = _ROUNDING

    @classmethod
    def draw(cls, n_features: int, n_components: int, rng: np.random.RandomState) -> Self:
        """Draw the random features, and leave every input feature open."""
        directions = rng.normal(size=(n_features, n_components)) / np.sqrt(n_features)
        offsets = rng.normal(scale=_OFFSET_SPREAD, size=n_components)
        # A row's features then have about the same length for any n_components.
        norm = np.sqrt(n_components)
        centre = np.full(n_features, np.nan)
        scale = np.full(n_features, np.inf)
        return cls(centre, scale, directions / norm, offsets / norm)

    @property
    def n_features(self) -> int:
        return len(self.centre)

    @property
    def n_components(self) -> int:
        return len(self.offsets)

    def __repr__(self) -> str:
        return f"<FeatureMap from {self.n_features} to {self.n_components} features>"

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update({"rounding": _STORED_ROUNDING} | state)

    def _deviations(self, X: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """X less the centre. A missing value counts as the centre."""
        with np.errstate(over="ignore"):
            deviations = np.nan_to_num(X - centre)
        return np.where(np.abs(deviations) > self.rounding * np.abs(centre), deviations, 0)

    def unscaled(self) -> Self:
        """Return a map with these directions and offsets, and with nothing that came from rows."""
        centre = np.full_like(self.centre, np.nan)
        scale = np.full_like(self.scale, np.inf)
        return type(self)(centre, scale, self.directions, self.offsets)

    def fitted(self, X: np.ndarray) -> Self:
        """Return a map with these directions and offsets, centred and scaled afresh by the rows X."""
        scaled = self.unscaled()._with_open_features_scaled(X)  # noqa: SLF001 - of this very class
        return replace(scaled, collision_rate=_collision_rate(X))

    def settled(self, X: np.ndarray) -> Self:
        """Scale the features that are still open by these rows, and keep the others.

        One row can decide such a scale. So the scale is rounded down to a power of two, and does not
        give that row's value away.
        """
        scaled = self._with_open_features_scaled(X)
        rounded = np.exp2(np.floor(np.log2(scaled.scale)))
        return replace(scaled, scale=np.where(np.isinf(self.scale), rounded, self.scale))

    def _with_open_features_scaled(self, X: np.ndarray) -> Self:
        centre = self.centre.copy()
        scale = self.scale.copy()
        for feature in np.flatnonzero(np.isinf(scale)):
            values = X[:, feature]
            values = np.sort(values[~np.isnan(values)])
            if len(values) > 0 and np.isnan(centre[feature]):
                centre[feature] = _trimmed_mean(values)
            absolute_deviations = np.abs(self._deviations(values, centre[feature]))
            if absolute_deviations.any():
                scale[feature] = _robust_scale(absolute_deviations)
        return replace(self, centre=centre, scale=scale)

    def joined(self, other: Self) -> Self | None:
        """Return a map under which the sums of both are right, or None if there is none.

        The two must agree, apart from centres and scales that one of them has left open.
        """
        if not np.array_equal(self.directions, other.directions):
            return None
        both_have_centres = ~np.isnan(self.centre + other.centre)
        both_have_scales = np.isfinite(self.scale + other.scale)
        centres_differ = both_have_centres & (self.centre != other.centre)
        scales_differ = both_have_scales & (self.scale != other.scale)
        if (centres_differ | scales_differ).any():
            return None
        # fmin prefers a number both to NaN and to infinity.
        centre = np.fmin(self.centre, other.centre)
        scale = np.fmin(self.scale, other.scale)
        return replace(self, centre=centre, scale=scale)

    def z_scores(self, X: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.nan_to_num(self._deviations(X, self.centre) / self.scale)

    def expand(self, z_scores: np.ndarray) -> np.ndarray:
        """Turn z-scores into random features. The array is wide, so the last steps work in place."""
        features = softened(z_scores) @ self.directions
        features += self.offsets
        return np.maximum(features, 0, out=features)

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return the random features, of shape (n_samples, n_components)."""
        return self.expand(self.z_scores(X))
