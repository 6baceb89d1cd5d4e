"""The estimator."""

import warnings
from collections.abc import Callable
from math import ceil
from typing import Any, NamedTuple, Self

import joblib
import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from thesislib._calibration import tempered
from thesislib._inputs import check_table, encode_labels, plain_labels
from thesislib._parameters import check_fraction, seeded_clone
from thesislib._unstable import take_rows
from thesislib.adaptation.distillation import agreement
from thesislib.adaptation.distillation.calibration import final_factor
from thesislib.adaptation.distillation.inputs import Source, check_paired_sources
from thesislib.adaptation.distillation.views import Teacher, fit_with_gaps, is_seen, stack_rows
from thesislib.learners.owner import BaseLearnerOwner
from thesislib.multiclass import KernelECOCClassifier

_LEAST_SIGNIFICANCE = 1e-4


class Lesson(NamedTuple):
    """A source's test. If it passed: its pairs in the target's view, and both opinions of them."""

    p_value: float
    trust: float = 0.0
    view: Any = None
    ours: Any = None
    theirs: Any = None
    prior: Any = None


def _target_has(method: str) -> Callable[[Any], bool]:
    return lambda self: self.estimator is None or hasattr(self.estimator, method)


class DistillationClassifier(ClassifierMixin, BaseLearnerOwner):
    """Let a source with other features teach the target, through rows that are seen in both.

    Those rows are the *pairs*, and need no labels. One classifier is trained in each domain.
    Together they label the pairs, and the target's classifier is trained again with those rows
    added. Predictions need the target's features alone.

    A source is used only if its classifier agrees with the target's on the pairs more than chance
    allows. Otherwise a warning says so, and with no source left the result is the target's own
    classifier. A class that only a source has labels for is learnt too, if the pairs hold it.

    Parameters
    ----------
    estimator : classifier, optional
        Any classifier or pipeline, for the target. The default is :class:`KernelECOCClassifier`.
        If it neither takes NaN nor imputes, gaps in numeric columns get their training medians.
    source_estimator : classifier or list of classifiers, optional
        For all sources, or one for each. The default is a copy of ``estimator``. Wrap one that is
        already fitted in scikit-learn's ``FrozenEstimator``.
    significance : float, default=0.01
        The chance that a source is used although its pairs are matched at random. It is at least
        0.0001, and 1 turns the test off.
    random_state : int, RandomState or None
        Seeds the test, and any classifier whose seed is open. For the test, None acts as 0.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    estimator_ : classifier
        The one that predicts.
    used_sources_ : bool ndarray of shape (n_sources,)
        Whether each source passed the test. If none did, the target alone was used.
    p_values_ : ndarray of shape (n_sources,)
        How often shuffled pairs gave as much agreement.
    trust_ : ndarray of shape (n_sources,)
        The estimated share of pairs on which each source is to be believed, or 0 if it is not used.

    References
    ----------
    Gupta, Hoffman and Malik (2016), "Cross modal distillation for supervision transfer", CVPR.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from thesislib import DistillationClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> sepals, petals = X[:, :2], X[:, 2:]
    >>> sources, pairs = [(petals[1::3], y[1::3])], [(sepals[2::3], petals[2::3])]
    >>> model = DistillationClassifier().fit(sepals[::15], y[::15], sources=sources, pairs=pairs)
    >>> model.used_sources_.tolist(), model.predict([[5.0, 3.5]]).tolist()
    ([True], [0])
    """

    default_learner = KernelECOCClassifier
    # Pickles of the release 3d2f944 lack it.
    inverse_temperature_ = 1.0

    def __init__(
        self,
        estimator: Any = None,
        source_estimator: Any = None,
        *,
        significance: float = 0.01,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.source_estimator = source_estimator
        self.significance = significance
        self.random_state = random_state

    def _source_estimators(self, n_sources: int) -> list[Any]:
        given = self._learner() if self.source_estimator is None else self.source_estimator
        if not isinstance(given, list | tuple):
            return [given] * n_sources
        if len(given) != n_sources:
            raise ValueError(f"source_estimator lists {len(given)} for {n_sources} sources.")
        return list(given)

    def _fitted(self, estimator: Any, X: Any, y: np.ndarray) -> Any:
        return fit_with_gaps(seeded_clone(estimator, self.random_state), X, y)

    def _lesson(self, target: Teacher, source: Source, estimator: Any) -> Lesson:
        views = source.target_view, source.source_view
        if views[0] is None or not (seen := is_seen(views[0]) & is_seen(views[1])).any():
            return Lesson(1.0)
        model, rows = self._fitted(estimator, source.X, source.y), np.flatnonzero(seen)
        teacher = Teacher(model, source.X, source.y, held_out=False)
        ours, theirs = target.opinion(views[0], rows), teacher.opinion(views[1], rows)
        rng = check_random_state(self.random_state or 0)
        n_shuffles = ceil(agreement.CLEAR_COUNT / self.significance) - 1
        p_value = agreement.agreement_p_value(ours, theirs, n_shuffles, rng)
        if p_value > self.significance:
            return Lesson(p_value)
        trust = agreement.estimate_trust(ours, theirs)
        return Lesson(p_value, trust, views[0], ours, theirs, teacher.prior)

    def fit(self, X: Any, y: Any, sources: Any = None, pairs: Any = None) -> Self:
        """Learn from the labelled target rows ``X``, and from each source through its pairs.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sources : list of (X_source, y_source), optional
            Labelled tables, each with its own features. They share classes with the target.
        pairs : list of (X_target_view, X_source_view), optional
            One for each source: the same items, row for row, in the target's columns and in that
            source's. Sources that are given the same ``X_target_view`` pool their opinions of it.
            Where a source has not seen an item, fill its row with NaN.
        """
        check_fraction("significance", self.significance, closed=True)
        if self.significance < _LEAST_SIGNIFICANCE:
            raise ValueError(f"significance must be at least 0.0001, got {self.significance!r}.")
        X = check_table(self, X, reset=True)
        classes, positions = encode_labels(X, y)
        plain_labels(classes)
        y = classes[positions]
        checked = check_paired_sources(self, classes, sources, pairs)
        estimators = self._source_estimators(len(checked))
        model = self._fitted(self._learner(), X, y)
        lessons: list[Lesson] = []
        table, labels, opinion = X, y, None
        if checked:
            target = Teacher(model, X, y, held_out=True)
            lessons = [self._lesson(target, *one) for one in zip(checked, estimators, strict=True)]
            if any(lesson.view is not None for lesson in lessons):
                paired, opinion = _taught_rows(target, lessons)
                table = stack_rows([X, *paired])
                labels = np.concatenate([y, opinion.idxmax(axis=1).tolist()])
                model = self._fitted(self._learner(), table, labels)
        self.inverse_temperature_ = final_factor(model, table, labels, opinion)
        self.estimator_, self.classes_ = model, model.classes_
        self.used_sources_ = np.array([one.view is not None for one in lessons], dtype=bool)
        self.p_values_ = np.array([one.p_value for one in lessons])
        self.trust_ = np.array([one.trust for one in lessons])
        for k in np.flatnonzero(~self.used_sources_):
            warnings.warn(
                f"Source {k} is not used: its pairs show no more agreement with the target than "
                f"chance (p = {self.p_values_[k]:.2g}). They may be too few, or wrongly matched."
                + " The model has learnt from the target alone."
                * (not self.used_sources_.any()),
                stacklevel=2,
            )
        return self

    def _check_queries(self, X: Any) -> Any:
        check_is_fitted(self)
        return check_table(self, X, reset=False)

    def predict(self, X: Any) -> np.ndarray:
        """Return a label for each row, which has the target's features."""
        X = self._check_queries(X)
        return self.estimator_.predict(X)

    @available_if(_target_has("predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probabilities of ``estimator_``, scaled to be as sure as they are right."""
        X = self._check_queries(X)
        return tempered(self.estimator_.predict_proba(X), self.inverse_temperature_)

    @available_if(_target_has("decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        """Return the scores of ``estimator_``."""
        X = self._check_queries(X)
        return self.estimator_.decision_function(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _taught_rows(target: Teacher, lessons: list[Lesson]) -> tuple[list[Any], pd.DataFrame]:
    """The pairs' rows in each target's view, and the teachers' opinion. Equal views count once."""
    by_view: dict[str, list[Lesson]] = {}
    for lesson in (one for one in lessons if one.view is not None):
        by_view.setdefault(joblib.hash(lesson.view), []).append(lesson)
    paired, opinions = [], []
    for group in by_view.values():
        ours = pd.concat([one.ours for one in group]).groupby(level=0).first()
        tables = [agreement.evidence(ours, target.prior)]
        tables += [agreement.evidence(one.theirs, one.prior, one.trust) for one in group]
        prior = pd.concat([target.prior, *(one.prior for one in group)]).groupby(level=0).first()
        opinions.append(agreement.pooled_opinion(tables, prior))
        paired.append(take_rows(group[0].view, opinions[-1].index.to_numpy()))
    return paired, pd.concat(opinions, ignore_index=True).fillna(0)
