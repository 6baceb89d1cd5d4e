"""Learning how to measure distance, from the gradients of a fit.

The average gradient outer product (AGOP) of a fitted function is large in the directions that change
its outputs. The features are stretched by a power of it, and the fit is repeated. That is the
recursive feature machine (Beaglehole, Holzmüller, Radhakrishnan and Belkin, 2025).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from thesislib._batches import batches
from thesislib._sharing import shared
from thesislib.learners.encoding.table import class_vectors
from thesislib.learners.least_squares import kernels

METRICS = ("full", "diagonal", "z-scores")
ROWS_PER_FEATURE = 4
_ROUNDS, _GRADIENT_ROWS, _MOST_ROTATED, _MOST_RANKED = 2, 300, 512, 256
_RIDGE, _DIAGONAL_POWER, _FULL_POWER, _SHRINKAGE, _RANK_WEIGHT = 0.03, 0.4, 0.35, 5, 3.4
# A metric that combines features needs this many rows for each, or it overfits.
_ROWS_PER_ROTATED_FEATURE = 25
# Of so many rows, the metric has seen only a half at most.
_ROWS_TOO_MANY_TO_OVERFIT = 6000
# Combining more indicators than this is slow, and the linear part does it as well.
_MAX_ROTATED_INDICATORS = 128


def soften(z: np.ndarray) -> np.ndarray:
    """Leave small z-scores as they are, and keep outliers within ±4."""
    return z / np.sqrt(1 + np.square(z / 4))


def gradients(points: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fit Matérn's kernel. Returns its gradients at the first rows, as (targets, rows, features)."""
    ridges = kernels.row_ridges(_RIDGE, weights, points.dtype)
    precision = kernels.product_precision(_RIDGE, weights, points.dtype)
    apart = kernels.distances("matern", points, points, points.dtype, precision)
    bandwidth = kernels.usual_bandwidth("matern", apart)
    slopes = np.exp(-np.minimum(apart[:_GRADIENT_ROWS] / bandwidth, 25)) / bandwidth**2
    gram = kernels.similarities("matern", apart, bandwidth)
    coef = kernels.solve(gram, targets, ridges, np.arange(0)).coef.astype(points.dtype)
    places = points[:_GRADIENT_ROWS]
    return np.stack(
        [slopes @ (c[:, None] * points) - (slopes @ c)[:, None] * places for c in coef.T]
    )


def _flat_gradients(points: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    found = gradients(points, targets, weights)
    found *= np.sqrt(weights[:_GRADIENT_ROWS, None] / weights.max())
    return found.reshape(-1, points.shape[1])


@shared
def learn_relevance(z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the diagonal of the AGOP, with 1 as its largest entry."""
    points, targets, relevance = soften(z), class_vectors(y), np.ones(z.shape[1])
    for _ in range(_ROUNDS):
        stretch = (relevance**_DIAGONAL_POWER).astype(z.dtype)
        found = _flat_gradients(points * stretch, targets, weights)
        diagonal = np.einsum("ij,ij->j", found, found, dtype=float) * stretch**2
        relevance = diagonal / diagonal.max() if diagonal.max() > 1e-20 else relevance
    return np.maximum(relevance, 1e-12)


def _learn_rotation(
    z: np.ndarray, y: np.ndarray, weights: np.ndarray, stretch: np.ndarray
) -> np.ndarray:
    points, targets, rotation = soften(z), class_vectors(y), np.diag(stretch)
    for _ in range(_ROUNDS):
        found = _flat_gradients(points @ rotation.astype(z.dtype), targets, weights)
        outer = rotation @ (found.T @ found) @ rotation.T
        diagonal = np.diag(outer)
        if diagonal.max() <= 1e-20:
            break
        # The fewer rows there are per feature that counts, the less we trust the off-diagonal.
        trust = 1 / (1 + _SHRINKAGE * diagonal.sum() ** 2 / (diagonal @ diagonal) / len(y))
        eigenvalues, axes = np.linalg.eigh(trust * outer + (1 - trust) * np.diag(diagonal))
        rotation = axes * np.maximum(eigenvalues / eigenvalues[-1], 0) ** _FULL_POWER
    return rotation


@dataclass
class Metric:
    """A map from z-scores to the points between which a kernel measures distance."""

    features: np.ndarray
    # A factor per feature, or a matrix.
    stretch: np.ndarray
    # For each feature, training values and their ranks from 0 to 1.
    ranks: list[tuple[np.ndarray, np.ndarray]]

    def transform(self, z: np.ndarray) -> np.ndarray:
        result = np.empty((len(z), len(self.features)), z.dtype)
        for rows in batches(len(z), z.shape[1]):
            chosen = z[rows][:, self.features]
            points = soften(chosen)
            for place, knots in enumerate(self.ranks):
                points[:, place] += _RANK_WEIGHT * np.interp(chosen[:, place], *knots)
            result[rows] = (
                points @ self.stretch if self.stretch.ndim == 2 else points * self.stretch
            )
        return result


def _ranks(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct, (np.cumsum(counts) - counts / 2) / len(values)


def metric_sample(y: np.ndarray) -> np.ndarray:
    """The first of the shuffled rows, with a few of each rare class put before them."""
    size = int(np.clip(len(y) // 20, 1500, 3000))
    if len(y) <= size:
        return np.arange(len(y))
    order = np.argsort(y, kind="stable")
    rank = (np.arange(len(y)) - np.searchsorted(y[order], y[order]))[np.argsort(order)]
    return np.sort(np.argsort(rank >= size // (4 * (y.max() + 1)), kind="stable")[:size])


def _is_worth_rotating(z: np.ndarray) -> bool:
    n_samples, n_features = z.shape
    if n_features > min(_MOST_ROTATED, n_samples / ROWS_PER_FEATURE):
        return False
    return bool(np.count_nonzero(kernels.is_two_valued(z)) <= _MAX_ROTATED_INDICATORS)


@shared
def learn_metric(kernel: str, kind: str, z: np.ndarray, y: np.ndarray, weights: Any) -> Metric:
    """``kind`` is one of ``METRICS``. The Manhattan kernel keeps the axes, so it is never rotated."""
    sample = metric_sample(y)
    z, y, weights = z[sample], y[sample], weights[sample]
    features = np.arange(z.shape[1])
    relevance = np.ones(len(features)) if kind == "z-scores" else learn_relevance(z, y, weights)
    if kernel == "manhattan":
        if kind != "z-scores":
            features = np.sort(np.argsort(-relevance, kind="stable")[:_MOST_RANKED])
        return Metric(features, np.sqrt(relevance[features]), list(map(_ranks, z.T[features])))
    stretch = relevance**_DIAGONAL_POWER
    if kind == "full" and _is_worth_rotating(z):
        stretch = _learn_rotation(z, y, weights, stretch)
    return Metric(features, stretch, [])


def may_overfit(kind: str, metric: Metric, n_samples: int, n_features: int) -> bool:
    """Whether the metric has so many numbers that it has partly memorised the training rows."""
    if kind == "z-scores":
        return False
    rows_needed = _ROWS_PER_ROTATED_FEATURE if metric.stretch.ndim == 2 else ROWS_PER_FEATURE
    return 2 < n_samples < min(rows_needed * n_features, _ROWS_TOO_MANY_TO_OVERFIT)
