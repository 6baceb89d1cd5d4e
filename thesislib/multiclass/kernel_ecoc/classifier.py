"""The estimator, which mixes the probabilities of up to three models, called its *parts*.

:mod:`thesislib.multiclass.kernel_ecoc` defines the other terms. A *count* is a feature that is mostly
zero, and a feature's *relevance* is how strongly a kernel model's outputs change along it.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.utils import Tags, gen_even_slices

from thesislib._internal.arrays import take_rows
from thesislib._internal.calibration import MIN_PROBABILITY, cautious_factor, tempered
from thesislib._internal.parallel import in_threads, one_thread
from thesislib._internal.parameters import check_choice, draw_seed, refuse_if_set
from thesislib._internal.sharing import ensure_sharing
from thesislib._internal.typing import Matrix, Seed, TableLike
from thesislib._internal.validation import check_table, encode_labels, row_weights
from thesislib.decoders.base import settle_ties
from thesislib.learners.encoding.table import TableEncoder
from thesislib.learners.least_squares.distinct import distinct_rows
from thesislib.learners.least_squares.metric import METRICS, learn_relevance, metric_sample
from thesislib.learners.least_squares.migration import migrate
from thesislib.learners.scaling import moments
from thesislib.multiclass.costs import check_cost, combine_weights
from thesislib.multiclass.kernel_ecoc.linear import LinearScores
from thesislib.multiclass.kernel_ecoc.parts import LINEAR, PARTS, TrainingSet, fit_parts
from thesislib.multiclass.prediction import ScoringClassifier

# Queries are divided among threads only if each thread gets this many.
_MIN_ROWS_PER_THREAD = 5000
# In sizing a batch of queries, a narrower table counts as this wide.
_MIN_BATCH_WIDTH = 16


class KernelECOCClassifier(ScoringClassifier):
    """Kernel columns with a learnt metric: the model that we recommend. It needs no tuning.

    It mixes three models, called *parts*. Two are one-vs-all columns of :class:`KernelLeastSquares`,
    with different kernels, and the third is linear. The probability of the class k is
    ``sum(share[part] * p[part, k])`` over the parts. Each part's p is calibrated on rows that it was
    not trained on, and the shares are those that give those rows the highest likelihood.

    X may be any table that :class:`~thesislib.learners.TableEncoder` reads, and needs no scaling. A
    fit that lasts over ten seconds shows a progress bar.

    Parameters
    ----------
    parts : list of str, default=("matern", "manhattan", "linear")
        The models to mix. "matern" suits smooth boundaries at any angle, and "manhattan" suits
        thresholds on single features. "linear" suits few rows and overlapping classes. It is
        shrunken linear discriminant analysis, or multinomial regression if X has very many columns
        of counts.
    metric : {"full", "diagonal", "z-scores"}, default="full"
        How the kernels measure distance. "diagonal" learns a weight for each feature, "full" also
        learns to combine features for "matern", and "z-scores" learns nothing.
    class_weight : dict or "balanced", optional
        A factor on the weight of each class's rows, as for :class:`ECOCClassifier`.
    cost : array or DataFrame of shape (n_classes, n_classes), optional
        ``cost[i, j]`` is the cost of predicting the class j when the truth is i. ``predict`` then
        gives the class of least expected cost, as for :class:`ECOCClassifier`.
    n_jobs : int, optional
        Cores for tables of about 20,000 rows or more. The results are the same with any number.
    random_state : int, RandomState or None
        Chooses the samples on which the metric and the shares are learnt. None acts as 0.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    shares_ : dict
        The weight of each part in the mixture. A kernel that earns under 0.03 is dropped, and has 0.
    inverse_temperature_ : float
        A last factor on the mixture's log-probabilities. It is 1 unless held-out rows show that the
        mixture is too sure or too modest.
    feature_importances_ : ndarray of shape (n_features,)
        The mean squared slope of the outputs along each column of X, in z-scores and scaled to sum
        to 1. Columns that carry the same information share their importance, and a useless one
        keeps a little.

    Notes
    -----
    The held-out probabilities are those of up to 3,000 training rows, by leave-one-out formulas.
    Where rows are few for the features, the metric is learnt three more times, each without a third
    of them. A table with very many counts is cross-validated instead.

    One metric serves the whole table, so trees can do better where the class follows sharp
    thresholds. No size of table is refused: :class:`KernelLeastSquares` lists what changes in a large
    one. A fitted model holds its training rows, rescaled, and every category. Treat its pickle as you
    treat the data.

    References
    ----------
    Beaglehole, Holzmüller, Radhakrishnan and Belkin (2025), "xRFM: accurate, scalable, and
    interpretable feature learning models for tabular data", arXiv:2508.10053.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from thesislib import KernelECOCClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = KernelECOCClassifier().fit(X, y)
    >>> model.predict(X.iloc[[0, 60, 120]]).tolist()
    [0, 1, 2]
    >>> most_important = X.columns[model.feature_importances_.argmax()]
    >>> most_important.startswith("petal")
    True
    """

    # Pickles of the release at commit 3d2f944 lack this attribute.
    inverse_temperature_ = 1.0

    def __init__(
        self,
        *,
        parts: Sequence[str] = ("matern", "manhattan", "linear"),
        metric: str = "full",
        class_weight: Mapping | str | None = None,
        cost: ArrayLike | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.parts = parts
        self.metric = metric
        self.class_weight = class_weight
        self.cost = cost
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _part_names(self) -> list[str]:
        """Check ``parts``, which may be a single name, and return the names in a fixed order."""
        names = [self.parts] if np.ndim(self.parts) == 0 else list(self.parts)
        # An empty list is checked as the name None, and so is refused.
        for name in names or [None]:
            check_choice("part", name, PARTS)
        return [name for name in PARTS if name in names]

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the metric, the parts and their shares. Only the ratios of the weights matter."""
        names = self._part_names()
        check_choice("metric", self.metric, METRICS)
        if names == [LINEAR]:
            refuse_if_set(self, "metric", needs="a kernel among the parts")
        X = check_table(self, X, reset=True)
        classes, y = encode_labels(X, y)
        cost = check_cost(self.cost, classes)
        weights = row_weights(combine_weights(self.class_weight, sample_weight, classes, y), len(y))
        if not weights.all():
            used = np.flatnonzero(weights)
            X = take_rows(X, used)
            y = y[used]
            weights = weights[used]
        # The parts know only the classes that have any weight, so y now holds positions in present.
        present, y = np.unique(y, return_inverse=True)

        rng = np.random.default_rng(draw_seed(self.random_state or 0))
        encoder = TableEncoder()
        table = encoder.fit_transform(X, y, weights)
        rows, _ = distinct_rows(table, y, weights, rng)
        del table  # it may be a large copy of X
        # Both kernels and the importances start from the same relevance, which is learnt only once.
        with one_thread(), ensure_sharing():
            training = TrainingSet(rows, n_classes=len(present))
            self._parts, held_out = fit_parts(training, names, self.metric, self.n_jobs)
            importances = np.bincount(encoder.origin_, weights=self._importances(training))

        # A mixture is less sure than its parts, and more often right.
        self.inverse_temperature_ = cautious_factor(held_out)
        earned = {name: part.share for name, part in self._parts.items()}
        self.shares_ = dict.fromkeys(names, 0.0) | earned
        self.feature_importances_ = importances / (importances.sum() or 1.0)
        self.classes_ = classes
        self._encoder = encoder
        self._scaling = training.scaling
        self._present = present
        self._cost_matrix = cost
        return self

    def _importances(self, training: TrainingSet) -> np.ndarray:
        """Return the importance of each feature of the encoded table, not yet scaled to sum to 1."""
        rows = training.rows
        linear = self._parts[LINEAR].scores if LINEAR in self._parts else None
        if isinstance(linear, LinearScores) and linear.on_counts:
            # This part sees each count by itself, where the kernels see only singular components.
            deviation = moments(rows.table, rows.weights).deviation
            return np.var(linear.coef * deviation[:, None], axis=1)
        sample = metric_sample(rows.y)
        relevance = learn_relevance(training.z_scores[sample], rows.y[sample], rows.weights[sample])
        return training.scaling.feature_importances(relevance)

    def _check_queries(self, X: TableLike) -> Matrix:
        return self._encoder.transform(check_table(self, X, reset=False))

    def _entries_per_sample(self) -> int:
        return max(len(self.classes_), len(self._scaling.kept), _MIN_BATCH_WIDTH) // 2

    def _mixture(self, table: Matrix) -> np.ndarray:
        """Return the probabilities of encoded rows. A class that had no weight gets 0."""
        z_scores = self._scaling.transform(table)
        mixed = sum(
            part.share * part.probabilities(table, z_scores) for part in self._parts.values()
        )
        mixed = tempered(np.asarray(mixed), self.inverse_temperature_)
        probabilities = np.zeros((table.shape[0], len(self.classes_)))
        probabilities[:, self._present] = np.maximum(mixed, MIN_PROBABILITY)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def _scores(self, table: Matrix) -> np.ndarray:
        """Return the mixture's probabilities, which serve as the class scores."""
        n_samples = table.shape[0]
        n_threads = min(effective_n_jobs(self.n_jobs), n_samples // _MIN_ROWS_PER_THREAD)
        with one_thread():
            if n_threads < 2:
                return self._mixture(table)
            slices = gen_even_slices(n_samples, n_threads)
            tasks = (partial(self._mixture, table[rows]) for rows in slices)
            return np.concatenate(in_threads(tasks, n_threads))

    def _probabilities(self, table: Matrix) -> np.ndarray:
        return settle_ties(self._scores(table))

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__(state)
        # Only a fitted model has an encoder, which may come from an earlier release.
        if "_encoder" in state:
            migrate(self._encoder, self._scaling)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        return tags
