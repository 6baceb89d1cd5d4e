"""The random features on which the columns are linear."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

# A first batch of one class understates the spread, so z-scores grow slowly beyond this.
_KNEE = 3.0
# The gain of the softened z-scores, which sets how far the features bend.
_SLOPE = 2.0
# The standard deviation of the random offsets, which spreads the bends over the rows.
_OFFSET_SPREAD = 0.7
# The share of a feature's values that is left out of its centre, at each end.
_TRIMMED = 0.49
# A smaller share of the centre is the rounding of double precision, and counts as nothing.
_ROUNDING = 1e-15
# The same share in a map that was pickled without one.
_STORED_ROUNDING = 1e-7


def softened(z_scores: np.ndarray) -> np.ndarray:
    return _SLOPE * np.arcsinh(z_scores / _KNEE)


def _trimmed_mean(ordered: np.ndarray) -> float:
    """Unlike a median, it is no single row's value."""
    trimmed = int(_TRIMMED * max(len(ordered) - 2, 0))
    middle = ordered[trimmed : len(ordered) - trimmed]
    # The clip gives a constant feature its exact value.
    return np.clip(np.sum(middle / len(middle)), middle[0], middle[-1])


def _collision_rate(X: np.ndarray) -> float:
    """The probability that two rows are equal, if the features are independent."""
    rate = 1.0
    for values in X.T:
        counts = np.unique(values, return_counts=True)[1]
        rate *= np.square(counts / len(values)).sum()
        if rate < np.finfo(float).eps:
            return 0.0
    return rate


@dataclass(frozen=True, eq=False, repr=False)
class FeatureMap:
    """Softened z-scores, projected on random directions, with the negative part cut off.

    A feature that has not varied yet has an infinite scale, and so a z-score of zero. That is
    its z-score under any later scale too, so settling the scale leaves all earlier sums right.

    ``collision_rate`` is high on a coarse table, where equal rows need not be copies.
    """

    centre: np.ndarray
    scale: np.ndarray
    directions: np.ndarray
    offsets: np.ndarray
    collision_rate: float = 0.0
    rounding: float = _ROUNDING

    @classmethod
    def draw(cls, n_features: int, n_components: int, rng: np.random.RandomState) -> Self:
        directions = rng.normal(size=(n_features, n_components)) / np.sqrt(n_features)
        offsets = rng.normal(scale=_OFFSET_SPREAD, size=n_components)
        unknown = np.full(n_features, np.nan), np.full(n_features, np.inf)
        return cls(*unknown, *(part / np.sqrt(n_components) for part in (directions, offsets)))

    def __repr__(self) -> str:
        return f"<FeatureMap from {len(self.centre)} to {len(self.offsets)} features>"

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"rounding": _STORED_ROUNDING} | state)

    def _deviations(self, X: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """A missing value is at the centre."""
        with np.errstate(over="ignore"):
            deviations = np.nan_to_num(X - centre)
        return np.where(np.abs(deviations) > self.rounding * np.abs(centre), deviations, 0)

    def unscaled(self) -> Self:
        """The same random features, with nothing in them that came from rows."""
        centre = np.full_like(self.centre, np.nan)
        scale = np.full_like(self.scale, np.inf)
        return type(self)(centre, scale, self.directions, self.offsets)

    def fitted(self, X: np.ndarray) -> Self:
        """The same random features, scaled by these rows."""
        scaled = self.unscaled()._scaled(X)  # noqa: SLF001 - of this very class
        return replace(scaled, collision_rate=_collision_rate(X))

    def settled(self, X: np.ndarray) -> Self:
        """Take the centres and scales that are still open from these rows.

        One row can decide such a scale. Rounded down to a power of two, it is no copy of that row.
        """
        scaled = self._scaled(X)
        rounded = np.exp2(np.floor(np.log2(scaled.scale)))
        return replace(scaled, scale=np.where(np.isinf(self.scale), rounded, self.scale))

    def _scaled(self, X: np.ndarray) -> Self:
        centre, scale = self.centre.copy(), self.scale.copy()
        for feature in np.flatnonzero(np.isinf(scale)):
            values = np.sort(X[~np.isnan(X[:, feature]), feature])
            if len(values) and np.isnan(centre[feature]):
                centre[feature] = _trimmed_mean(values)
            if (sizes := np.abs(self._deviations(values, centre[feature]))).any():
                # One wild value, such as -9999, must not flatten the feature for good.
                sizes = np.minimum(sizes, 3 * np.quantile(sizes[sizes > 0], 0.9, method="lower"))
                scale[feature] = np.hypot.reduce(sizes) / np.sqrt(len(values))
        return replace(self, centre=centre, scale=scale)

    def joined(self, other: Self) -> Self | None:
        """The map that gives the rows of either the features that they had, if there is one."""
        if not np.array_equal(self.directions, other.directions):
            return None
        has_centres = ~np.isnan(self.centre + other.centre)
        has_scales = np.isfinite(self.scale + other.scale)
        differs = (self.centre != other.centre) & has_centres
        if (differs | (self.scale != other.scale) & has_scales).any():
            return None
        centre, scale = np.fmin(self.centre, other.centre), np.fmin(self.scale, other.scale)
        return replace(self, centre=centre, scale=scale)

    def z_scores(self, X: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.nan_to_num(self._deviations(X, self.centre) / self.scale)

    def expand(self, z_scores: np.ndarray) -> np.ndarray:
        features = softened(z_scores) @ self.directions
        features += self.offsets
        return np.maximum(features, 0, out=features)

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.expand(self.z_scores(X))
