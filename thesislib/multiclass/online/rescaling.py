"""Re-scaling a feature map that the rows have outgrown, and carrying the sums over to it.

A feature is *outgrown* when many rows lie far outside the range that it was scaled for, as when an
idle sensor starts to run. A new scale changes every random feature, and the old rows are gone. So we
draw synthetic rows like them from each class's *spread*, the moments of its input features. On those
we regress the new random features on the old, and pass the sums through that regression.

:mod:`thesislib.multiclass.online.sums` defines the sums and their *scatter*.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from scipy.linalg import blas, solve

from thesislib._internal.arrays import batches
from thesislib.multiclass.online.features import FeatureMap, softened
from thesislib.multiclass.online.ridge import low_rank_root
from thesislib.multiclass.online.spread import Spread
from thesislib.multiclass.online.sums import ClassSums, Label, SumsByClass

# A feature is outgrown once more than this share of the rows lie far out. It is above the tenth that
# scaling clips as wild values: see _DEVIATION_QUANTILE in features.py.
_MAX_FAR_SHARE = 0.15
# Up to this many far rows may all be wild values, and never cause a re-scaling.
_MAX_WILD_ROWS = 10
# Another feature is re-scaled at the same time if its scale would grow by more than this factor.
_MIN_GROWTH = 3.0
# The new scales are taken from a sample of this many rows.
_SAMPLE_ROWS = 2000
# The synthetic rows, over all classes, on which the new features are regressed on the old.
_REGRESSION_ROWS = 4000
# The fewest synthetic rows of one class.
_MIN_CLASS_ROWS = 50
# The penalty of that regression, as a share of the old features' mean variance.
_REGRESSION_RIDGE = 1e-4

Transform: TypeAlias = Callable[[np.ndarray], np.ndarray]


def _outgrown_features(earlier: Spread, X: np.ndarray, feature_map: FeatureMap) -> np.ndarray:
    """Mark the features in which too many of the earlier rows and X, together, lie far out."""
    spread = earlier
    for rows in batches(len(X), feature_map.n_features):
        spread = spread.plus(Spread.of(X[rows], feature_map.z_scores(X[rows]), weights=1.0))
    limit = np.maximum(_MAX_FAR_SHARE * spread.observed_weight(), _MAX_WILD_ROWS)
    return spread.far_weight() > limit


def rescaled_map(
    feature_map: FeatureMap, parts: Collection[ClassSums], X: np.ndarray
) -> FeatureMap | None:
    """Return a map for both X and the rows summed in ``parts``, or None if the present one stays."""
    earlier = Spread()
    for sums in parts:
        if sums.spread is None:
            # A model of the release at commit 3d2f944 knows too little of its rows to be re-scaled.
            return None
        earlier = earlier.plus(sums.spread.times(sums.fade))
    is_outgrown = _outgrown_features(earlier, X, feature_map)
    if not is_outgrown.any():
        return None

    # The sample mixes new rows with synthetic earlier ones, in proportion to their weights.
    rng = np.random.default_rng(0)
    earlier_weight = sum(sums.faded_weight for sums in parts)
    n_new = math.ceil(_SAMPLE_ROWS * len(X) / (earlier_weight + len(X)))
    # np.resize repeats the rows if there are too few.
    sample = X[np.resize(rng.permutation(len(X)), n_new)]
    if earlier.shells:
        noise = rng.normal(size=(_SAMPLE_ROWS - n_new, feature_map.n_features))
        sample = np.vstack([sample, earlier.draw(noise, feature_map, rng)])
    refitted = feature_map.fitted(sample)

    has_grown = refitted.scale / _MIN_GROWTH > feature_map.scale
    is_rescaled = (is_outgrown | has_grown) & np.isfinite(refitted.scale)
    if not is_rescaled.any():
        return None
    centre = np.where(is_rescaled, refitted.centre, feature_map.centre)
    scale = np.where(is_rescaled, refitted.scale, feature_map.scale)
    return replace(refitted, centre=centre, scale=scale)


def _centred(features: np.ndarray) -> np.ndarray:
    return features - features.mean(axis=0)


def _regression_slopes(
    class_rows: Collection[np.ndarray], inputs: Transform, outputs: Transform
) -> np.ndarray:
    """Regress ``outputs(X)`` on ``inputs(X)``, with an intercept for each class's rows X."""
    features = np.vstack([_centred(inputs(X)) for X in class_rows])
    targets = np.vstack([_centred(outputs(X)) for X in class_rows])
    gram = features.T @ features
    # eps keeps the matrix invertible even if no feature varies.
    penalty = _REGRESSION_RIDGE * gram.diagonal().mean() + np.finfo(float).eps
    gram[np.diag_indices_from(gram)] += penalty
    return solve(gram, features.T @ targets, assume_a="pos")


def _correlated_noise(root: np.ndarray, n_samples: int, rng: np.random.Generator) -> np.ndarray:
    """Standard normal noise with the correlations of ``root @ root.T``."""
    noise = rng.normal(size=(n_samples, root.shape[1])) @ root.T
    return noise / np.maximum(np.linalg.norm(root, axis=1), np.finfo(float).tiny)


def _synthetic_rows(sums_by_class: SumsByClass, feature_map: FeatureMap) -> dict[Label, np.ndarray]:
    """Draw rows like each class's. The spread lacks their correlations, but the sums have them."""
    rng = np.random.default_rng(0)
    n_samples = max(_REGRESSION_ROWS // len(sums_by_class), _MIN_CLASS_ROWS)
    # No spread is None here, or the map would not have been re-scaled.
    spreads = {label: sums.spread or Spread() for label, sums in sums_by_class.items()}

    # Uncorrelated rows teach a linear map from the random features back to the z-scores.
    shape = (n_samples, feature_map.n_features)
    uncorrelated = [
        spread.draw(rng.normal(size=shape), feature_map, rng) for spread in spreads.values()
    ]
    to_z_scores = _regression_slopes(
        uncorrelated,
        inputs=feature_map.transform,
        outputs=lambda X: softened(feature_map.z_scores(X)),
    )

    # That map turns a class's scatter into the correlations of its z-scores.
    synthetic = {}
    for label, sums in sums_by_class.items():
        root = to_z_scores.T @ low_rank_root(sums.scatter())
        noise = _correlated_noise(root, n_samples, rng)
        synthetic[label] = spreads[label].draw(noise, feature_map, rng)
    return synthetic


def carried_over(sums_by_class: SumsByClass, old: FeatureMap, new: FeatureMap) -> SumsByClass:
    """Estimate the sums under the new map, by regressing its features on the old ones."""
    synthetic = _synthetic_rows(sums_by_class, old)
    slopes = _regression_slopes(synthetic.values(), inputs=old.transform, outputs=new.transform)
    carried = {}
    for label, X in synthetic.items():
        sums = sums_by_class[label]
        row_weight = sums.weight / len(X)
        # The real sums give what the regression explains, and the synthetic rows give the rest.
        residuals = new.transform(X) - old.transform(X) @ slopes
        mean = sums.mean @ slopes + residuals.mean(axis=0)
        residuals = _centred(residuals)
        scatter = slopes.T @ blas.dsymm(1.0, sums.scatter(), slopes)
        scatter += row_weight * (residuals.T @ residuals)
        spread = Spread.of(X, new.z_scores(X), row_weight)
        carried[label] = sums.with_moments(mean, scatter)._replace(spread=spread, is_carried=True)
    return carried
