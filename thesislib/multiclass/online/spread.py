"""A class's *spread*: where its rows lie in z-scores, in enough detail to draw rows like them.

Re-scaling needs this, to see that the rows have outgrown the feature map, and to stand in for rows
that are gone. The rows are grouped in *shells*, by the size of their largest z-score: shell n runs
from 4ⁿ to 4ⁿ⁺¹, and shell 0 also takes all below. A wild row thus has a shell of its own, and leaves
the moments of the other rows alone.
"""

from dataclasses import dataclass, field

import numpy as np

from thesislib.multiclass.online.features import FeatureMap

# A z-score beyond this is *far*: outside the range that the feature map was scaled for.
_FAR_Z_SCORE = 25.0
# Z-scores are clipped here, so that their squares stay finite.
_MAX_Z_SCORE = 1e100
# A shell with a smaller share of the heaviest one's weight has been forgotten, or has decayed.
_MIN_WEIGHT_SHARE = 1e-9

# A shell is a table of weighted sums, with a column for each feature, and these rows.
_WEIGHT = 0  # of 1, and so the same in every column
_OBSERVED = 1  # of 1 where the value is not missing
_FAR = 2  # of 1 where it is far
_TOTAL = 3  # of the z-scores
_SQUARES = 4  # of their squares


@dataclass(frozen=True, eq=False)
class Spread:
    """Each feature's moments, by shell. All are sums, so spreads can be added and scaled."""

    shells: dict[int, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, X: np.ndarray, z_scores: np.ndarray, weights: np.ndarray | float) -> "Spread":
        """The spread of some rows. X tells which of their values are missing."""
        z_scores = np.clip(z_scores, -_MAX_Z_SCORE, _MAX_Z_SCORE)
        magnitudes = np.abs(z_scores)
        # The logarithm to base 4, rounded down.
        shell_of_row = np.log2(magnitudes.max(axis=1, initial=1)).astype(int) // 2
        shells = np.unique(shell_of_row)
        membership = (shell_of_row == shells[:, None]) * weights
        # These must stay in the order of the row numbers above, from _WEIGHT to _SQUARES.
        terms = [
            np.ones_like(z_scores),
            ~np.isnan(X),
            magnitudes > _FAR_Z_SCORE,
            z_scores,
            np.square(z_scores),
        ]
        tables = np.stack([membership @ term for term in terms], axis=1)
        return cls(dict(zip(shells.tolist(), tables, strict=True)))

    def times(self, factor: float) -> "Spread":
        return Spread({shell: factor * table for shell, table in self.shells.items()})

    def plus(self, other: "Spread") -> "Spread":
        """Add the two, and drop the shells that are left with no weight."""
        tables = dict(self.shells)
        for shell, table in other.shells.items():
            tables[shell] = tables.get(shell, 0) + table
        weights = {shell: table[_WEIGHT, 0] for shell, table in tables.items()}
        min_weight = _MIN_WEIGHT_SHARE * max(weights.values(), default=0)
        return Spread({shell: tables[shell] for shell in tables if weights[shell] > min_weight})

    def far_weight(self) -> np.ndarray | int:
        """For each feature, the weight of the rows that lie far out in it."""
        return sum(table[_FAR] for table in self.shells.values())

    def observed_weight(self) -> np.ndarray | int:
        """For each feature, the weight of the rows in which it is not missing."""
        return sum(table[_OBSERVED] for table in self.shells.values())

    def draw(
        self, noise: np.ndarray, feature_map: FeatureMap, rng: np.random.Generator
    ) -> np.ndarray:
        """Turn standard normal noise into rows in the units of X, by a Gaussian for each shell."""
        tables = np.array([self.shells[shell] for shell in sorted(self.shells)])
        weights = tables[:, _WEIGHT]
        # The floor avoids 0 / 0 for a feature that is always missing in a shell.
        observed = np.maximum(tables[:, _OBSERVED], _MIN_WEIGHT_SHARE * weights)
        means = tables[:, _TOTAL] / observed
        variances = np.maximum(tables[:, _SQUARES] / observed - np.square(means), 0)

        # Each shell gets rows in proportion to its weight.
        n_samples = len(noise)
        cumulative_weights = np.cumsum(weights[:, 0])
        midpoints = cumulative_weights[-1] * (np.arange(n_samples) + 0.5) / n_samples
        shell_of_row = np.searchsorted(cumulative_weights, midpoints)
        z_scores = means[shell_of_row] + np.sqrt(variances)[shell_of_row] * noise

        # A feature with an infinite scale has not varied, and stays at its centre.
        scale = np.nan_to_num(feature_map.scale, posinf=0)
        with np.errstate(over="ignore"):
            X = feature_map.centre + z_scores * scale
        # Clip what has overflowed, and let values be missing as often as they were.
        X = np.nan_to_num(X, nan=np.nan)
        observed_shares = observed / weights
        X[rng.random(X.shape) > observed_shares[shell_of_row]] = np.nan
        return X
