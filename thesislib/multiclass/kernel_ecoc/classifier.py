"""The estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import Tags, check_random_state, gen_even_slices
from sklearn.utils.parallel import Parallel, delayed

from thesislib._calibration import cautious_factor, tempered
from thesislib._inputs import check_table, encode_labels, row_weights
from thesislib._parameters import check_choice, refuse_if_set
from thesislib._sharing import sharing_at_least
from thesislib._threads import one_thread
from thesislib._unstable import take_rows
from thesislib.decoders.base import settle_ties
from thesislib.learners.encoding.table import TableEncoder
from thesislib.learners.least_squares.encoding import distinct_rows
from thesislib.learners.least_squares.metric import METRICS, learn_relevance, metric_sample
from thesislib.learners.least_squares.migration import migrate
from thesislib.learners.scaling import moments
from thesislib.multiclass.costs import check_cost, combine_weights
from thesislib.multiclass.kernel_ecoc.linear import LinearScores
from thesislib.multiclass.kernel_ecoc.parts import LINEAR, PARTS, Problem, fit_parts
from thesislib.multiclass.prediction import ScoringClassifier

_LEAST_PROBABILITY, _ROWS_PER_THREAD = 1e-12, 5000


class KernelECOCClassifier(ScoringClassifier):
    """Kernel columns with a learnt metric: the model that we recommend. It needs no tuning.

    It fits one-vs-all columns of :class:`KernelLeastSquares` with each of two kernels, and a linear
    part. Each part's probabilities are calibrated on rows that it was not trained on, and the parts
    are mixed in the shares that predict those rows best. X may be any table that
    :class:`~thesislib.learners.TableEncoder` reads. A fit that lasts over ten seconds shows a progress bar.

    Parameters
    ----------
    parts : list of str, default=("matern", "manhattan", "linear")
        The first two are the kernels of :class:`KernelLeastSquares`. "linear" is shrunken linear
        discriminant analysis, or multinomial regression if X has very many columns of counts.
    metric : {"full", "diagonal", "z-scores"}, default="full"
        As for :class:`KernelLeastSquares`.
    class_weight : dict or "balanced", optional
    cost : array or DataFrame of shape (n_classes, n_classes), optional
        Both are as for :class:`ECOCClassifier`.
    n_jobs : int, optional
        Cores for tables of about 20,000 rows or more. The results are the same with any number.
    random_state : int, RandomState or None
        Chooses the samples on which the metric and the shares are learnt. None acts as 0.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    shares_ : dict
        The weight of each part in the mixture.
    feature_importances_ : ndarray of shape (n_features,)
        The mean squared slope of the outputs along each column of X, in z-scores and scaled to sum
        to 1. Columns that carry the same information share their importance.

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
    >>> X.columns[model.feature_importances_.argmax()][:5]
    'petal'
    """

    # Pickles of the release 3d2f944 lack it.
    inverse_temperature_ = 1.0

    def __init__(
        self,
        *,
        parts: Sequence[str] = ("matern", "manhattan", "linear"),
        metric: str = "full",
        class_weight: Any = None,
        cost: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.parts = parts
        self.metric = metric
        self.class_weight = class_weight
        self.cost = cost
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _part_names(self) -> list[str]:
        names = [self.parts] if np.ndim(self.parts) == 0 else list(self.parts)
        for name in names or [None]:
            check_choice("part", name, PARTS)
        return [name for name in PARTS if name in names]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the metric, the columns and their mixture. Only the ratios of the weights matter."""
        names = self._part_names()
        check_choice("metric", self.metric, METRICS)
        if names == [LINEAR]:
            refuse_if_set(self, "metric", "a kernel among the parts")
        X = check_table(self, X, reset=True)
        classes, y = encode_labels(X, y)
        cost = check_cost(self.cost, classes)
        weights = row_weights(combine_weights(self.class_weight, sample_weight, classes, y), len(y))
        if not weights.all():
            used = np.flatnonzero(weights)
            X, y, weights = take_rows(X, used), y[used], weights[used]
        present, y = np.unique(y, return_inverse=True)
        seed = check_random_state(self.random_state or 0).randint(2**31 - 1)
        encoder = TableEncoder()
        table = encoder.fit_transform(X, y, weights)
        rows, _ = distinct_rows(table, y, weights, np.random.default_rng(seed))
        del table  # it may be a large copy of X
        # Both kernels and the importances start from the same diagonal metric.
        with one_thread(), sharing_at_least():
            problem = Problem(rows, len(present))
            self._parts, held_out = fit_parts(problem, names, self.metric, self.n_jobs)
            importances = np.bincount(encoder.origin_, self._importances(problem))
        # A mixture is less sure than its parts, and more often right.
        self.inverse_temperature_ = cautious_factor(held_out)
        self.shares_ = dict.fromkeys(names, 0.0) | {k: one.share for k, one in self._parts.items()}
        self.feature_importances_ = importances / (importances.sum() or 1.0)
        self._encoder, self._scaling, self._present = encoder, problem.scaling, present
        self.classes_, self._cost_matrix = classes, cost
        return self

    def _importances(self, problem: Problem) -> np.ndarray:
        """One number for each column of the encoded table."""
        table, y, weights, _ = problem.rows
        scaling, sample = problem.scaling, metric_sample(y)
        linear = self._parts[LINEAR].scores if LINEAR in self._parts else None
        if problem.on_counts and isinstance(linear, LinearScores):
            return np.var(linear.coef * moments(table, weights).deviation[:, None], axis=1)
        return scaling.by_column(learn_relevance(problem.z[sample], y[sample], weights[sample]))

    def _check_queries(self, X: Any) -> Any:
        return self._encoder.transform(check_table(self, X, reset=False))

    def _cells_per_sample(self) -> int:
        return max(len(self.classes_), len(self._scaling.kept), 16) // 2

    def _mixture(self, table: Any) -> np.ndarray:
        z = self._scaling.transform(table)
        mixed = sum(part.share * part.probabilities(table, z) for part in self._parts.values())
        mixed = tempered(np.asarray(mixed), self.inverse_temperature_)
        result = np.zeros((table.shape[0], len(self.classes_)))
        result[:, self._present] = np.maximum(mixed, _LEAST_PROBABILITY)
        return result / result.sum(axis=1, keepdims=True)

    def _scores(self, table: Any) -> np.ndarray:
        n_jobs = min(effective_n_jobs(self.n_jobs), table.shape[0] // _ROWS_PER_THREAD)
        with one_thread():
            if n_jobs < 2:
                return self._mixture(table)
            tasks = (
                delayed(self._mixture)(table[rows])
                for rows in gen_even_slices(table.shape[0], n_jobs)
            )
            return np.concatenate(Parallel(n_jobs, require="sharedmem")(tasks))

    def _probabilities(self, table: Any) -> np.ndarray:
        return settle_ties(self._scores(table))

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_encoder" in state:
            migrate(self._encoder, self._scaling)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags
