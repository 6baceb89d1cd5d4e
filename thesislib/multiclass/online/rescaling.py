"""Re-scaling a feature map that the rows have outgrown, and carrying the sums over to it."""

import math
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from scipy.linalg import blas, solve

from thesislib._batches import batches
from thesislib.multiclass.online.features import FeatureMap, softened
from thesislib.multiclass.online.ridge import low_rank_root
from thesislib.multiclass.online.spread import Spread, spread_of
from thesislib.multiclass.online.sums import ClassSums

# A feature is outgrown once this share of the rows lies far out. Scaling ignores up to a tenth.
_FAR_SHARE = 0.15
# Fewer far rows than this may all be wild values.
_MIN_FAR_ROWS = 10
# Another feature is re-scaled at the same time if its scale would grow this much.
_GROWTH = 3.0
# The rows from which the new scales are taken.
_SAMPLE_ROWS = 2000
# The synthetic rows, over all classes, on which the new features are regressed on the old.
_REGRESSION_ROWS = 4000
# The fewest synthetic rows of one class.
_MIN_CLASS_ROWS = 50
# The penalty of that regression, as a share of the old features' mean variance.
_REGRESSION_RIDGE = 1e-4

Transform = Callable[[np.ndarray], np.ndarray]


def rescaled_map(
    feature_map: FeatureMap, sums: Collection[ClassSums], X: np.ndarray
) -> FeatureMap | None:
    """Return a map for the summed rows and X together, or None if the present one will do."""
    spreads = [one.spread.times(one.fade) for one in sums if one.spread is not None]
    if len(spreads) < len(sums):
        return None
    earlier = whole = reduce(Spread.plus, spreads, Spread())
    for rows in batches(len(X), X.shape[1]):
        whole = whole.plus(spread_of(X[rows], feature_map, weight=1.0))
    limit = np.maximum(_FAR_SHARE * whole.observed_weight(), _MIN_FAR_ROWS)
    outgrown = whole.far_weight() > limit
    if not outgrown.any():
        return None

    rng = np.random.default_rng(0)
    weight = sum(one.fade * one.weight for one in sums)
    n_new = math.ceil(_SAMPLE_ROWS * len(X) / (weight + len(X)))
    sample = X[np.resize(rng.permutation(len(X)), n_new)]
    if earlier.shells:
        noise = rng.normal(size=(_SAMPLE_ROWS - n_new, X.shape[1]))
        sample = np.vstack([sample, earlier.draw(noise, feature_map, rng)])
    fresh = feature_map.fitted(sample)
    changes = (outgrown | (fresh.scale / _GROWTH > feature_map.scale)) & np.isfinite(fresh.scale)
    if not changes.any():
        return None
    centre = np.where(changes, fresh.centre, feature_map.centre)
    scale = np.where(changes, fresh.scale, feature_map.scale)
    return replace(fresh, centre=centre, scale=scale)


def _centred(features: np.ndarray) -> np.ndarray:
    return features - features.mean(axis=0)


def _regression(drawn: Collection[np.ndarray], inputs: Transform, outputs: Transform) -> np.ndarray:
    """The slopes of the outputs on the inputs, within the classes."""
    features = np.vstack([_centred(inputs(X)) for X in drawn])
    targets = np.vstack([_centred(outputs(X)) for X in drawn])
    gram = features.T @ features
    penalty = _REGRESSION_RIDGE * gram.diagonal().mean() + np.finfo(float).eps
    gram[np.diag_indices_from(gram)] += penalty
    return solve(gram, features.T @ targets, assume_a="pos")


def _correlated_noise(root: np.ndarray, n_samples: int, rng: np.random.Generator) -> np.ndarray:
    """Standard normal noise with the correlations of ``root @ root.T``."""
    noise = rng.normal(size=(n_samples, root.shape[1])) @ root.T
    return noise / np.maximum(np.linalg.norm(root, axis=1), np.finfo(float).tiny)


def _synthetic_rows(sums: dict[Any, ClassSums], feature_map: FeatureMap) -> dict[Any, np.ndarray]:
    """Draw rows like each class's. The spread lacks their correlations, but the sums have them."""
    rng = np.random.default_rng(0)
    n_samples = max(_REGRESSION_ROWS // len(sums), _MIN_CLASS_ROWS)
    shape = n_samples, len(feature_map.centre)
    spreads = {label: one.spread or Spread() for label, one in sums.items()}
    independent = [one.draw(rng.normal(size=shape), feature_map, rng) for one in spreads.values()]
    to_z_scores = _regression(
        independent, feature_map.transform, lambda X: softened(feature_map.z_scores(X))
    )
    drawn = {}
    for label, one in sums.items():
        noise = _correlated_noise(to_z_scores.T @ low_rank_root(one.scatter()), n_samples, rng)
        drawn[label] = spreads[label].draw(noise, feature_map, rng)
    return drawn


def carried_over(
    sums: dict[Any, ClassSums], old: FeatureMap, new: FeatureMap
) -> dict[Any, ClassSums]:
    """Estimate the sums under the new map, by regressing its features on the old ones."""
    drawn = _synthetic_rows(sums, old)
    slopes = _regression(drawn.values(), old.transform, new.transform)
    carried = {}
    for label, X in drawn.items():
        one = sums[label]
        residuals = new.transform(X) - old.transform(X) @ slopes
        mean = one.total / one.weight @ slopes + residuals.mean(axis=0)
        residuals = _centred(residuals)
        scatter = slopes.T @ blas.dsymm(1.0, one.scatter(), slopes)
        scatter += one.weight / len(X) * (residuals.T @ residuals)
        spread = spread_of(X, new, weight=one.weight / len(X))
        carried[label] = one.with_moments(mean, scatter)._replace(spread=spread, is_carried=True)
    return carried
