"""Prediction sets from any classifier, whose own outputs give the nonconformity scores.

:mod:`thesislib.conformal.base` explains those scores, and the calibration rows.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from thesislib._internal.arrays import count_rows
from thesislib._internal.calibration import HeldOut, as_logits, calibration_factor, tempered
from thesislib._internal.parameters import refuse_if_set, seeded_clone
from thesislib._internal.typing import Classifier, Seed, Table, TableLike
from thesislib._internal.validation import check_table
from thesislib.conformal.base import Calibration, ConformalClassifier
from thesislib.conformal.folds import Folds, FoldsLike
from thesislib.learners.columns import training_table
from thesislib.learners.owner import BaseLearnerOwner
from thesislib.learners.pairwise import check_square, is_pairwise, on_whole_kernel
from thesislib.learners.scores import class_scores, pairwise_shape_parameters, votes
from thesislib.multiclass import KernelECOCClassifier

# The classifier keeps its own probabilities if its confidence is this near its held-out accuracy.
_CONFIDENCE_TOLERANCE = 0.04


@dataclass
class _ClassifierScorer:
    """A fitted model, which may know only some of the ``classes``."""

    model: Classifier
    classes: np.ndarray

    def _for_all_classes(self, values: np.ndarray, unknown: float) -> np.ndarray:
        """Add a column of ``unknown`` for each class that the model lacks."""
        widened = np.full((len(values), len(self.classes)), unknown)
        widened[:, np.searchsorted(self.classes, self.model.classes_)] = values
        return widened

    def probabilities(self, X: Table) -> np.ndarray:
        return self._for_all_classes(self.model.predict_proba(X), unknown=0.0)

    def scores(self, X: Table) -> np.ndarray:
        output, values = class_scores(self.model, X)
        if output == "decisions":
            if values.shape[1] == 2:
                # With two classes, the first one's decision value is always 0. Scores are compared
                # between rows, so each class gets its lead over the other instead.
                values = values - values[:, ::-1]
            return self._for_all_classes(-values, unknown=np.inf)
        against = 1 - self._for_all_classes(values, unknown=0.0)
        if output == "votes":
            return against
        # The logit keeps the order, on the logarithmic scale that the test for ties expects.
        return logit(against.clip(0, 1))


def _has_probabilities(wrapper: "ConformalWrapper") -> bool:
    return wrapper.estimator is None or hasattr(wrapper.estimator, "predict_proba")


class ConformalWrapper(ConformalClassifier, BaseLearnerOwner):
    """Sets of labels from any classifier or pipeline, which hold the true one at a chosen rate.

    A label's nonconformity is one minus its probability (Eq. 5.1 of the thesis). A classifier that
    has no probabilities is scored by its ``decision_function``, or else by ``predict``.
    :class:`ConformalECOCClassifier` explains the methods and their guarantees, which assume that the
    training rows and the query are exchangeable.

    Parameters
    ----------
    estimator : classifier, optional
        ``KernelECOCClassifier()`` by default. It is cloned, and sees your labels. To use one that
        is fitted already, pass ``sklearn.frozen.FrozenEstimator(model)``. All rows given to ``fit``
        then calibrate, and must be new to that model.
    method : {"split", "cross"}, default="split"
        "split" trains one model, and calibrates on held-out rows. "cross" trains one for each fold,
        and calibrates on all rows, which is more precise on a small table.
    cv : int, splitter or "loo", default=10
        The inner folds of "cross".
    calibration_size : float, default=0.25
        The share of the rows that "split" holds out.
    class_conditional : bool or "pooled", default=False
        Whether the guarantee holds within each class. "pooled" treats the rare classes as one.
    smoothing : bool, default=False
        Whether to break ties at random, which makes the error exact.
    group_copies : bool, default=True
        Whether the copies of a row stay on one side of every split.
    n_jobs : int, optional
        Inner models that are trained at once.
    random_state : int, RandomState or None
        Seeds the split, and the classifier where its own seed is None.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    n_calibration_ : ndarray of shape (n_classes,)
        The number of rows behind each class's p-value.
    estimators_ : list of fitted classifiers
        One for "split", and one per fold for "cross".

    Notes
    -----
    Under "cross", ``predict_proba`` averages the calibrated models. If they often disagree, as
    single trees do, the average is less confident than it should be.

    References
    ----------
    Vovk, Gammerman and Shafer (2005), *Algorithmic Learning in a Random World*.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from thesislib import ConformalWrapper
    >>> iris = load_iris()
    >>> model = ConformalWrapper(GaussianNB(), method="cross", random_state=0)
    >>> model = model.fit(iris.data, iris.target_names[iris.target])
    >>> model.predict_set([[5.0, 3.4, 1.5, 0.2], [6.1, 2.8, 4.9, 1.6]], 0.02, labels=True)
    [['setosa'], ['versicolor', 'virginica']]
    """

    default_learner = KernelECOCClassifier
    _methods = ("split", "cross")
    calibrations_: list[Calibration[_ClassifierScorer]]

    def __init__(
        self,
        estimator: Classifier | None = None,
        *,
        method: str = "split",
        cv: FoldsLike = 10,
        calibration_size: float = 0.25,
        class_conditional: bool | str = False,
        smoothing: bool = False,
        group_copies: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.cv = cv
        self.calibration_size = calibration_size
        self.class_conditional = class_conditional
        self.smoothing = smoothing
        self.group_copies = group_copies
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _encode_labels(self, X: Table, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return the classes, and each row's position among them.

        If the estimator is fitted already, they include any classes of its own that ``y`` lacks.
        """
        classes, positions = super()._encode_labels(X, y)
        # The inner models are trained on these labels, before classes_ is set.
        self._labels = classes
        if isinstance(self.estimator, FrozenEstimator):
            known = np.asarray(self.estimator.classes_)
            if not np.isin(classes, known).any():
                raise ValueError(
                    "The fitted model knows none of y's labels. Its own begin with "
                    f"{known[:5].tolist()}. Give y the labels that it was trained on."
                )
            self._labels = np.union1d(classes, known)
        return self._labels, np.searchsorted(self._labels, classes)[positions]

    def _check_settings(self, X: Table, classes: np.ndarray) -> None:
        super()._check_settings(X, classes)
        model = self._learner()
        if isinstance(model, BaseEstimator) and is_regressor(model):
            raise TypeError(f"estimator must be a classifier, got {self.estimator!r}.")
        if isinstance(self.estimator, FrozenEstimator):
            if self.method != "split":
                raise ValueError("A fitted model is not trained again, so it needs method='split'.")
            refuse_if_set(self, "calibration_size", needs="a model that is not fitted yet")
        elif is_pairwise(self.estimator):
            check_square(X)

    def _make_folds(
        self, X: Table, y: np.ndarray, groups: np.ndarray | None, copies: np.ndarray, seed: int
    ) -> Folds:
        if not isinstance(self.estimator, FrozenEstimator):
            return super()._make_folds(X, y, groups, copies, seed)
        if groups is not None:
            raise ValueError(
                "groups can have no effect here: with a fitted model, all rows calibrate. Give rows "
                "of subjects that the model has not seen, and leave groups out."
            )
        return Folds([np.arange(len(y))], len(y), open_to_queries=range(1))

    def _learn_exponent(self, scores: np.ndarray, y: np.ndarray, pools: np.ndarray) -> float:
        """Return the power that calibrates the classifier's own probabilities, and not the p-values."""
        if not _has_probabilities(self):
            return 1.0
        # A score is the logit of one minus the probability.
        probabilities = expit(-scores)
        held_out = HeldOut(as_logits(probabilities), y, weights=np.ones(len(y)))
        # With few calibration rows, a difference of one standard error is more often noise than bias.
        tolerance = max(_CONFIDENCE_TOLERANCE, held_out.standard_error())
        return calibration_factor(held_out, tolerance=tolerance)

    def _fit_scorer(
        self, X: Table, y: np.ndarray, rows: np.ndarray, seed: int
    ) -> _ClassifierScorer:
        if isinstance(self.estimator, FrozenEstimator):
            return _ClassifierScorer(self.estimator, self._labels)
        estimator = self.default_learner() if self.estimator is None else self.estimator
        model = seeded_clone(estimator, seed)
        # An SVM may be set to score each pair of classes, where we need one score per class.
        if parameters := pairwise_shape_parameters(model):
            model.set_params(**dict.fromkeys(parameters, "ovr"))
        model.fit(training_table(model, X, rows), self._labels[y[rows]])
        if is_pairwise(model):
            model = on_whole_kernel(model, rows)
        return _ClassifierScorer(model, self._labels)

    @property
    def estimators_(self) -> list[Classifier]:
        check_is_fitted(self)
        return [calibration.scorer.model for calibration in self.calibrations_]

    @available_if(_has_probabilities)
    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Return the mean probabilities of ``estimators_``.

        If the calibration rows show that their confidence is clearly too high or too low, they are
        scaled to match the accuracy.
        """
        check_is_fitted(self)
        X = check_table(self, X, reset=False)
        total = np.zeros((count_rows(X), len(self.classes_)))
        for calibration in self.calibrations_:
            total += tempered(calibration.scorer.probabilities(X), self._exponent)
        return total / len(self.calibrations_)

    def predict(self, X: TableLike) -> np.ndarray:
        """Return the label that most of ``estimators_`` predict, and the first class at a tie."""
        models = self.estimators_
        X = check_table(self, X, reset=False)
        n_votes = sum(votes(model, X, self.classes_) for model in models)
        return self.classes_[np.argmax(n_votes, axis=1)]
