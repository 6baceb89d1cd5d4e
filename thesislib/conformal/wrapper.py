"""Prediction sets from any classifier."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from thesislib._calibration import HeldOut, as_logits, calibration_factor, tempered
from thesislib._inputs import check_table
from thesislib._parameters import refuse_if_set, seeded_clone
from thesislib.conformal.base import ConformalClassifier
from thesislib.conformal.folds import Folds
from thesislib.learners.columns import training_table
from thesislib.learners.owner import BaseLearnerOwner
from thesislib.learners.pairwise import check_square, is_pairwise, on_whole_kernel
from thesislib.multiclass import KernelECOCClassifier

# The classifier keeps its own probabilities if its confidence is this near its held-out accuracy.
_OWN_PROBABILITIES_GAP = 0.04


@dataclass
class _ClassifierScorer:
    """A model that may know only some of the ``classes``."""

    model: Any
    classes: np.ndarray

    def _spread(self, values: np.ndarray, missing: float) -> np.ndarray:
        result = np.full((len(values), len(self.classes)), missing)
        result[:, np.searchsorted(self.classes, self.model.classes_)] = values
        return result

    def probabilities(self, X: Any) -> np.ndarray:
        return self._spread(self.model.predict_proba(X), 0.0)

    def votes(self, X: Any) -> np.ndarray:
        return np.ravel(self.model.predict(X))[:, None] == self.classes

    def scores(self, X: Any) -> np.ndarray:
        if hasattr(self.model, "predict_proba"):
            # The order of 1 - p, on the logarithmic scale that the test for ties expects.
            return logit((1 - self.probabilities(X)).clip(0, 1))
        if not hasattr(self.model, "decision_function"):
            return 1.0 - self.votes(X)
        scores = self.model.decision_function(X)
        return self._spread(np.outer(scores, [1, -1]) if scores.ndim == 1 else -scores, np.inf)


def _has_probabilities(wrapper: "ConformalWrapper") -> bool:
    return wrapper.estimator is None or hasattr(wrapper.estimator, "predict_proba")


class ConformalWrapper(ConformalClassifier, BaseLearnerOwner):
    """Sets of labels from any classifier or pipeline, with a chosen chance of holding the true one.

    A label's nonconformity is one minus its probability. A classifier that has none is scored by its
    ``decision_function``, or else by ``predict``. The guarantees assume that the training rows and
    the query are exchangeable.

    Parameters
    ----------
    estimator : classifier, optional
        ``KernelECOCClassifier()`` by default. It is cloned, and sees your labels. To use one that
        is fitted already, pass ``sklearn.frozen.FrozenEstimator(model)``. All rows given to ``fit``
        then calibrate, and must be new to that model.
    method : {"split", "cross"}, default="split"
    cv : int, splitter or "loo", default=10
    calibration_size : float, default=0.25
    class_conditional : bool or "pooled", default=False
    smoothing : bool, default=False
    group_copies : bool, default=True
        All as for :class:`ConformalECOCClassifier`.
    n_jobs : int, optional
        Inner models that are trained at once.
    random_state : int, RandomState or None
        Seeds the split, and the classifier where its own seed is None.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    estimators_ : list of fitted classifiers
        One for "split", and one per fold for "cross".
    n_calibration_ : ndarray of shape (n_classes,)
        The number of rows behind each class's p-value.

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

    def __init__(
        self,
        estimator: Any = None,
        *,
        method: str = "split",
        cv: Any = 10,
        calibration_size: float = 0.25,
        class_conditional: bool | str = False,
        smoothing: bool = False,
        group_copies: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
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

    def _encode_labels(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        classes, y = super()._encode_labels(X, y)
        self._labels = classes
        if isinstance(self.estimator, FrozenEstimator):
            known = np.asarray(self.estimator.classes_)
            if not np.isin(classes, known).any():
                raise ValueError(
                    f"The fitted model knows none of y's labels, but {known[:5].tolist()}."
                )
            self._labels = np.union1d(classes, known)
        return self._labels, np.searchsorted(self._labels, classes)[y]

    def _check_settings(self, X: Any, classes: np.ndarray) -> None:
        super()._check_settings(X, classes)
        if isinstance(model := self._learner(), BaseEstimator) and is_regressor(model):
            raise TypeError(f"estimator must be a classifier, got {self.estimator!r}.")
        if isinstance(self.estimator, FrozenEstimator):
            if self.method != "split":
                raise ValueError("A fitted model is not trained again, so it needs method='split'.")
            refuse_if_set(self, "calibration_size", "a model that is not fitted yet")
        elif is_pairwise(self.estimator):
            check_square(X)

    def _make_folds(
        self,
        X: Any,
        y: np.ndarray,
        groups: np.ndarray | None,
        copies: np.ndarray,
        rng: np.random.Generator,
    ) -> Folds:
        if not isinstance(self.estimator, FrozenEstimator):
            return super()._make_folds(X, y, groups, copies, rng)
        if groups is not None:
            raise ValueError(
                "groups can have no effect here: with a fitted model, all rows calibrate. Give rows "
                "of subjects that the model has not seen, and leave groups out."
            )
        return Folds([np.arange(len(y))], len(y), range(1))

    def _learn_exponent(self, scores: np.ndarray, y: np.ndarray, pools: np.ndarray) -> float:
        if not _has_probabilities(self):
            return 1.0
        # A score is the logit of one minus the probability.
        held_out = HeldOut(as_logits(expit(-scores)), y, np.ones(len(y)))
        # With few calibration rows, a gap of one standard error is more often noise than bias.
        tolerance = max(_OWN_PROBABILITIES_GAP, held_out.standard_error())
        return calibration_factor(held_out, tolerance=tolerance)

    def _fit_scorer(self, X: Any, y: np.ndarray, rows: np.ndarray, seed: int) -> _ClassifierScorer:
        if isinstance(self.estimator, FrozenEstimator):
            return _ClassifierScorer(self.estimator, self._labels)
        model = seeded_clone(
            self.default_learner() if self.estimator is None else self.estimator, seed
        )
        # An SVM may be set to score each pair of classes, where we need one score per class.
        shapes = [
            name
            for name in getattr(model, "get_params", dict)()
            if name.endswith("decision_function_shape")
        ]
        model = model.set_params(**dict.fromkeys(shapes, "ovr")) if shapes else model
        model.fit(training_table(model, X, rows), self._labels[y[rows]])
        return _ClassifierScorer(
            on_whole_kernel(model, rows) if is_pairwise(model) else model, self._labels
        )

    def _scorers(self) -> list[Any]:
        check_is_fitted(self)
        return [calibration.scorer for calibration in self.calibrations_]

    @property
    def estimators_(self) -> list[Any]:
        return [scorer.model for scorer in self._scorers()]

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the mean probabilities of ``estimators_``.

        If the held-out rows show them to be clearly too sure or too modest, they are scaled to match.
        """
        scorers, X = self._scorers(), check_table(self, X, reset=False)
        each = (tempered(scorer.probabilities(X), self._exponent) for scorer in scorers)
        return reduce(np.add, each) / len(scorers)

    def predict(self, X: Any) -> np.ndarray:
        """Return the label that most of ``estimators_`` predict, and the first class at a tie."""
        scorers, X = self._scorers(), check_table(self, X, reset=False)
        return self.classes_[np.argmax(sum(scorer.votes(X) for scorer in scorers), axis=1)]
