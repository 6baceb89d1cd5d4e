"""Where a class's rows lie in z-scores, in enough detail to draw rows like them."""

from dataclasses import dataclass, field

import numpy as np

from thesislib.multiclass.online.features import FeatureMap

# A z-score beyond this lies outside the range that the feature map was scaled for.
_FAR = 25.0
# Z-scores are clipped here, so that their squares stay finite.
_LARGEST = 1e100
# A shell with a smaller share of the heaviest one's weight has been forgotten, or has decayed.
_NO_WEIGHT = 1e-9
# The rows of a shell's table of sums.
_WEIGHT, _OBSERVED, _FAR_WEIGHT, _TOTAL, _SQUARES = range(5)


@dataclass(frozen=True, eq=False)
class Spread:
    """Each feature's moments, by shell: the power of four that bounds a row's largest z-score.

    A wild row thus has a shell of its own, and leaves the moments of the other rows alone.
    """

    shells: dict[int, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, z_scores: np.ndarray, observed: np.ndarray, weights: np.ndarray) -> "Spread":
        z_scores = np.clip(z_scores, -_LARGEST, _LARGEST)
        sizes = np.abs(z_scores)
        levels = np.log2(sizes.max(axis=1, initial=1)).astype(int) // 2
        distinct = np.unique(levels)
        members = (levels == distinct[:, None]) * weights
        terms = np.ones_like(sizes), observed, sizes > _FAR, z_scores, np.square(z_scores)
        tables = np.stack([members @ term for term in terms], axis=1)
        return cls(dict(zip(distinct.tolist(), tables, strict=True)))

    def times(self, factor: float) -> "Spread":
        return Spread({level: factor * table for level, table in self.shells.items()})

    def plus(self, other: "Spread") -> "Spread":
        shells = dict(self.shells)
        for level, table in other.shells.items():
            shells[level] = shells.get(level, 0) + table
        least = _NO_WEIGHT * max((one[_WEIGHT, 0] for one in shells.values()), default=0)
        return Spread({level: one for level, one in shells.items() if one[_WEIGHT, 0] > least})

    def far_weight(self) -> np.ndarray | int:
        """For each feature, the weight of the rows that lie far out in it."""
        return sum(table[_FAR_WEIGHT] for table in self.shells.values())

    def observed_weight(self) -> np.ndarray | int:
        return sum(table[_OBSERVED] for table in self.shells.values())

    def draw(
        self, noise: np.ndarray, feature_map: FeatureMap, rng: np.random.Generator
    ) -> np.ndarray:
        """Turn standard normal noise into rows in the units of X, by a Gaussian for each shell."""
        n_samples = len(noise)
        tables = np.array([self.shells[level] for level in sorted(self.shells)])
        observed = np.maximum(tables[:, _OBSERVED], _NO_WEIGHT * tables[:, _WEIGHT])
        means = tables[:, _TOTAL] / observed
        variances = np.maximum(tables[:, _SQUARES] / observed - np.square(means), 0)

        bounds = np.cumsum(tables[:, _WEIGHT, 0])
        shells = np.searchsorted(bounds, bounds[-1] * (np.arange(n_samples) + 0.5) / n_samples)
        z_scores = means[shells] + np.sqrt(variances)[shells] * noise
        with np.errstate(over="ignore"):
            X = feature_map.centre + z_scores * np.nan_to_num(feature_map.scale, posinf=0)
        X = np.nan_to_num(X, nan=np.nan)
        X[rng.random(X.shape) > (observed / tables[:, _WEIGHT])[shells]] = np.nan
        return X


def spread_of(X: np.ndarray, feature_map: FeatureMap, weight: float) -> Spread:
    """The spread of rows that each have this weight."""
    return Spread.of(feature_map.z_scores(X), ~np.isnan(X), np.full(len(X), weight))
