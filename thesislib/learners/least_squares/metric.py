"""Learning how to measure distance, from the gradients of a fit.

The average gradient outer product (AGOP) of a fitted function is large in the directions that change
its outputs. The features are stretched by a power of it, and the fit is repeated. That is the
recursive feature machine (Beaglehole, Holzmüller, Radhakrishnan and Belkin, 2025).

The first rounds use only the AGOP's diagonal, which is the *relevance* of each feature. Further
rounds may use all of it, and so combine features. The result is a :class:`Metric`, which maps
z-scores to the *points* that a kernel compares. The rows must come in random order.
"""

from dataclasses import dataclass

import numpy as np

from thesislib._internal.arrays import batches
from thesislib._internal.sharing import shared
from thesislib.learners.encoding.table import class_vectors
from thesislib.learners.least_squares import kernels

METRICS = ("full", "diagonal", "z-scores")

# The metric is learnt from one row in this many ...
_ROWS_PER_SAMPLED_ROW = 20
# ... but no fewer rows than this ...
_MIN_SAMPLE_ROWS = 1500
# ... and no more than this.
_MAX_SAMPLE_ROWS = 3000
# The gradients are taken at this many of them.
_GRADIENT_ROWS = 300
# The ridge of the fits whose gradients are taken.
_RIDGE = 0.03
# The rounds with the AGOP's diagonal, and again with all of it.
_ROUNDS = 2
# The features are stretched by this power of the diagonal ...
_DIAGONAL_POWER = 0.4
# ... or by this power of the whole matrix.
_FULL_POWER = 0.35
# The AGOP's off-diagonal entries are shrunk towards 0. They are halved when there are this many rows
# for each relevant feature, as _learn_full_stretch counts those.
_SHRINKAGE = 5
# An AGOP with no entry above this comes from a flat fit, and teaches nothing.
_FLAT_AGOP = 1e-20
# _soften pulls z-scores in, so that none reaches this size.
_SOFT_LIMIT = 4

# With fewer rows than this for each feature, features are not combined, and their weights overfit.
_MIN_ROWS_PER_FEATURE = 4
# A metric that combines features needs this many rows for each, or it overfits.
_MIN_ROWS_PER_COMBINED_FEATURE = 25
# No more features than this are combined, which bounds the size of the matrix.
_MAX_COMBINED_FEATURES = 512
# Combining more indicators than this is slow, and a linear model does it as well.
_MAX_COMBINED_INDICATORS = 128

# The Manhattan kernel keeps this many features, the most relevant.
_MAX_MANHATTAN_FEATURES = 256
# It adds each value's rank, from 0 to 1, to its z-score with this weight.
_RANK_WEIGHT = 3.4


def _soften(z_scores: np.ndarray) -> np.ndarray:
    """Leave small z-scores nearly as they are, and pull outliers in."""
    return z_scores / np.sqrt(1 + np.square(z_scores / _SOFT_LIMIT))


def fitted_gradients(points: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fit Matérn's kernel, and return the gradients of its outputs at the first points.

    Their shape is (n_targets, n_rows, n_features). For the bandwidth h, the gradient at x is the
    sum over the training points p of ``coef[p] * exp(-r) / h² * (p - x)``.
    """
    distances = kernels.training_distances("matern", points, weights, _RIDGE)
    bandwidth = kernels.default_bandwidth("matern", distances)
    scaled = np.minimum(distances[:_GRADIENT_ROWS] / bandwidth, kernels.MAX_SCALED_DISTANCE)
    slopes = np.exp(-scaled) / bandwidth**2

    gram = kernels.apply_in_place("matern", distances, bandwidth)
    ridges = kernels.row_ridges(_RIDGE, weights, points.dtype)
    solution = kernels.solve(gram, targets, ridges, wanted=np.arange(0))
    gradients = [
        slopes @ (coef[:, None] * points) - (slopes @ coef)[:, None] * points[:_GRADIENT_ROWS]
        for coef in solution.coef.astype(points.dtype).T
    ]
    return np.stack(gradients)


def _weighted_gradients(points: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return a matrix G with a gradient in each row, such that GᵀG is a multiple of the AGOP."""
    gradients = fitted_gradients(points, class_vectors(y), weights)
    gradients *= np.sqrt(weights[:_GRADIENT_ROWS, None] / weights.max())
    return gradients.reshape(-1, points.shape[1])


@shared
def learn_relevance(z_scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the diagonal of the AGOP, with 1 as its largest entry."""
    softened = _soften(z_scores)
    relevance = np.ones(z_scores.shape[1])
    for _ in range(_ROUNDS):
        stretch = (relevance**_DIAGONAL_POWER).astype(z_scores.dtype)
        gradients = _weighted_gradients(softened * stretch, y, weights)
        # By the chain rule, the stretch turns gradients at points into gradients at z-scores.
        diagonal = np.einsum("ij,ij->j", gradients, gradients, dtype=float) * stretch**2
        if diagonal.max() > _FLAT_AGOP:
            relevance = diagonal / diagonal.max()
    # The floor keeps every feature's stretch above 0.
    return np.maximum(relevance, 1e-12)


def _learn_full_stretch(
    z_scores: np.ndarray, y: np.ndarray, weights: np.ndarray, stretch: np.ndarray
) -> np.ndarray:
    """Go on from a ``stretch`` for each feature to a matrix that combines features."""
    softened = _soften(z_scores)
    # From here on, the stretch is a matrix.
    stretch = np.diag(stretch)
    for _ in range(_ROUNDS):
        gradients = _weighted_gradients(softened @ stretch.astype(z_scores.dtype), y, weights)
        agop = stretch @ (gradients.T @ gradients) @ stretch.T
        diagonal = np.diag(agop)
        if diagonal.max() <= _FLAT_AGOP:
            break
        # The squared sum of the diagonal over its sum of squares counts the relevant features: it is
        # m if m entries are equal and the rest are 0. The fewer rows there are for each, the less we
        # trust the off-diagonal entries.
        noise = _SHRINKAGE * diagonal.sum() ** 2 / (diagonal @ diagonal) / len(y)
        trust = 1 / (1 + noise)
        eigenvalues, axes = np.linalg.eigh(trust * agop + (1 - trust) * np.diag(diagonal))
        stretch = axes * np.maximum(eigenvalues / eigenvalues.max(), 0) ** _FULL_POWER
    return stretch


@dataclass
class Metric:
    """A map from z-scores to the points between which a kernel measures distance."""

    # The z-scores that are used.
    features: np.ndarray
    # A factor for each of them, or a matrix that combines them.
    stretch: np.ndarray
    # For each of them, its training values and their ranks from 0 to 1. Empty for Matérn's kernel.
    ranks: list[tuple[np.ndarray, np.ndarray]]

    @property
    def combines_features(self) -> bool:
        return self.stretch.ndim == 2

    def transform(self, z_scores: np.ndarray) -> np.ndarray:
        """Return the points, in the precision of the z-scores."""
        points = np.empty((len(z_scores), len(self.features)), dtype=z_scores.dtype)
        for rows in batches(*z_scores.shape):
            used = z_scores[rows][:, self.features]
            softened = _soften(used)
            for feature, (values, ranks) in enumerate(self.ranks):
                softened[:, feature] += _RANK_WEIGHT * np.interp(used[:, feature], values, ranks)
            if self.combines_features:
                points[rows] = softened @ self.stretch
            else:
                points[rows] = softened * self.stretch
        return points


def _ranks(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values, and the middle of the ranks that each takes, from 0 to 1."""
    distinct, counts = np.unique(values, return_counts=True)
    return distinct, (np.cumsum(counts) - counts / 2) / len(values)


def metric_sample(y: np.ndarray) -> np.ndarray:
    """Choose the rows that a metric is learnt from: the first ones, and some of every class."""
    size = int(np.clip(len(y) // _ROWS_PER_SAMPLED_ROW, _MIN_SAMPLE_ROWS, _MAX_SAMPLE_ROWS))
    if len(y) <= size:
        return np.arange(len(y))
    order = np.argsort(y, kind="stable")
    class_starts = np.searchsorted(y[order], y)
    rank_in_class = np.argsort(order) - class_starts
    # A quarter of the sample is reserved, in equal parts, for the first rows of each class.
    n_reserved = size // (4 * (y.max() + 1))
    reserved_first = np.argsort(rank_in_class >= n_reserved, kind="stable")
    return np.sort(reserved_first[:size])


def _is_worth_combining(z_scores: np.ndarray) -> bool:
    n_samples, n_features = z_scores.shape
    if n_features > min(_MAX_COMBINED_FEATURES, n_samples / _MIN_ROWS_PER_FEATURE):
        return False
    return kernels.is_two_valued(z_scores).sum() <= _MAX_COMBINED_INDICATORS


@shared
def learn_metric(
    kernel: str, metric_name: str, z_scores: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> Metric:
    """Learn one of the ``METRICS``. The Manhattan kernel keeps the axes, and so combines nothing."""
    sample = metric_sample(y)
    z_scores = z_scores[sample]
    y = y[sample]
    weights = weights[sample]

    features = np.arange(z_scores.shape[1])
    is_learnt = metric_name != "z-scores"
    relevance = learn_relevance(z_scores, y, weights) if is_learnt else np.ones(len(features))
    if kernel == "manhattan":
        if is_learnt:
            features = np.sort(np.argsort(-relevance, kind="stable")[:_MAX_MANHATTAN_FEATURES])
        ranks = [_ranks(z_scores[:, feature]) for feature in features]
        return Metric(features, np.sqrt(relevance[features]), ranks)

    stretch = relevance**_DIAGONAL_POWER
    if metric_name == "full" and _is_worth_combining(z_scores):
        stretch = _learn_full_stretch(z_scores, y, weights, stretch)
    return Metric(features, stretch, ranks=[])


def may_overfit(metric_name: str, metric: Metric, z_scores: np.ndarray) -> bool:
    """Whether the metric has so many parameters that it may have partly memorised these rows.

    Leave-one-out outputs are then too good, since the metric has seen the row that is left out.
    """
    n_samples, n_features = z_scores.shape
    # Two rows are too few to check for overfitting. From twice the largest sample up, the metric has
    # seen half of the rows at most.
    if metric_name == "z-scores" or not 2 < n_samples < 2 * _MAX_SAMPLE_ROWS:
        return False
    if metric.combines_features:
        return n_samples < _MIN_ROWS_PER_COMBINED_FEATURE * n_features
    return n_samples < _MIN_ROWS_PER_FEATURE * n_features
