"""Cross-modal distillation: a source with other features labels more rows for the target.

A *domain* is a labelled table with its own features. The *target* is that of future queries, and the
others are *sources*.

A *pair* is an item that is seen in both the target and a source, and its row in each is a *view*. A
*teacher* is a classifier that is trained in one domain. Its *opinion* is its table of probabilities
for the pairs. A source's *trust* is the share of its pairs that seem to be rightly matched. *The test*
asks whether a source's opinion agrees with the target's more than chance allows.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from thesislib._internal.arrays import stack_rows, take_rows
from thesislib._internal.calibration import tempered
from thesislib._internal.parameters import check_fraction, seeded_clone
from thesislib._internal.typing import Classifier, Seed, Table, TableLike
from thesislib._internal.validation import check_table, encode_labels, plain_labels
from thesislib.adaptation.distillation import agreement
from thesislib.adaptation.distillation.calibration import final_factor
from thesislib.adaptation.distillation.inputs import PairedSource, Views, check_paired_sources
from thesislib.adaptation.distillation.views import Teacher, fit_with_imputation, is_seen
from thesislib.adaptation.domains import Sources
from thesislib.learners.owner import BaseLearnerOwner
from thesislib.multiclass import KernelECOCClassifier

# The test takes up to agreement.STOPPING_COUNT / significance shuffles, so this bounds its time.
_MIN_SIGNIFICANCE = 1e-4


class _Lesson(NamedTuple):
    """What a source that has passed the test can teach."""

    target_view: Table
    target_opinion: pd.DataFrame
    source_opinion: pd.DataFrame
    source_prior: pd.Series
    trust: float


def _pool_lessons(lessons: list[_Lesson], target_prior: pd.Series) -> pd.DataFrame:
    """Return the joint opinion of the target and the sources that share one target view."""
    # The target gives its opinion of a pair once, however many sources have seen that pair.
    target_opinions = pd.concat([lesson.target_opinion for lesson in lessons])
    evidences = [agreement.evidence(target_opinions.groupby(level=0).first(), target_prior)]
    priors = [target_prior]
    for lesson in lessons:
        evidences.append(
            agreement.evidence(lesson.source_opinion, lesson.source_prior, lesson.trust)
        )
        priors.append(lesson.source_prior)
    # A class takes its prior from the first teacher who knows it.
    prior = pd.concat(priors).groupby(level=0).first()
    return agreement.pooled_opinion(evidences, prior)


def _taught_rows(
    lessons: list[_Lesson], target_prior: pd.Series
) -> tuple[list[Table], pd.DataFrame]:
    """Return the pairs' rows from each distinct target view, and the opinion of all those rows."""
    by_view: dict[str, list[_Lesson]] = {}
    for lesson in lessons:
        by_view.setdefault(joblib.hash(lesson.target_view), []).append(lesson)
    tables = []
    opinions = []
    for group in by_view.values():
        opinion = _pool_lessons(group, target_prior)
        tables.append(take_rows(group[0].target_view, opinion.index.to_numpy()))
        opinions.append(opinion)
    return tables, pd.concat(opinions, ignore_index=True).fillna(0)


def _target_has(method: str) -> Callable[["DistillationClassifier"], bool]:
    return lambda self: self.estimator is None or hasattr(self.estimator, method)


class DistillationClassifier(ClassifierMixin, BaseLearnerOwner):
    """Let a source with other features teach the target, through rows that are seen in both.

    Those rows are the *pairs*, and need no labels. One classifier is trained in each domain.
    Together they label the pairs, and the target's classifier is trained again with those rows
    added. Predictions need the target's features alone.

    A pair gets the class k with the highest ``p(k) * (t * q(k) / prior(k) + 1 - t)``. Here p and q
    are the target's and the source's probabilities, and t is the source's ``trust_``. That is Bayes'
    rule, for a source that is wrongly matched with probability 1 - t. Each further source adds such a
    factor.

    A source is used only if its classifier agrees with the target's on the pairs more than chance
    allows. Otherwise a warning says so, and with no source left the result is the target's own
    classifier. A class that only a source has labels for is learnt too, if the pairs hold it.

    Parameters
    ----------
    estimator : classifier, optional
        Any classifier or pipeline, for the target. The default is :class:`KernelECOCClassifier`.
        If it neither takes NaN nor imputes, missing numbers get their columns' training medians.
        Put any scaling or encoding inside it: a step in front of this estimator would transform the
        labelled rows and not the pairs.
    source_estimator : classifier or list of classifiers, optional
        For all sources, or one for each. The default is a copy of ``estimator``. Wrap one that is
        already fitted in scikit-learn's ``FrozenEstimator``.
    significance : float, default=0.01
        The probability that a source is used although its pairs are matched at random. It is at
        least 0.0001, and 1 turns the test off.
    random_state : int, RandomState or None
        Seeds the test, and any classifier whose own seed is None. For the test, None acts as 0.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels, with any that only a source has taught.
    estimator_ : classifier
        The target's final classifier, which makes the predictions.
    used_sources_ : bool ndarray of shape (n_sources,)
        Whether each source passed the test. If none did, the target alone was used.
    p_values_ : ndarray of shape (n_sources,)
        How often shuffled pairs gave as much agreement.
    trust_ : ndarray of shape (n_sources,)
        The estimated share of pairs on which each source is to be believed, or 0 if it is not used.

    Notes
    -----
    The test shows that the pairs carry information, and not that the source will help. With half of
    the pairs wrongly matched it passes, and the gain is lost. It takes the pairs for independent, so
    give one for each subject.

    The pairs should be like the rows that you will predict, and an item's two views independent once
    its class is known. If the target and a source each have a class that the other lacks, the two
    are easily confused, and a warning says so.

    Any target classifier but :class:`KernelECOCClassifier` is fitted up to five more times, to
    calibrate it as a teacher. One more fit calibrates the final classifier. With no source or under
    30 pairs, it keeps its own probabilities unless they are plainly wrong.

    In ``cross_validate``, pass ``params={"sources": [...], "pairs": [...]}``. Every fold gets all of
    both, so keep the labelled items out of them.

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
    # Pickles from the release at commit 3d2f944 lack this attribute.
    inverse_temperature_ = 1.0

    def __init__(
        self,
        estimator: Classifier | None = None,
        source_estimator: Classifier | Sequence[Classifier] | None = None,
        *,
        significance: float = 0.01,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.source_estimator = source_estimator
        self.significance = significance
        self.random_state = random_state

    def _source_estimators(self, n_sources: int) -> list[Classifier]:
        given = self._learner() if self.source_estimator is None else self.source_estimator
        if not isinstance(given, list | tuple):
            return [given] * n_sources
        if len(given) != n_sources:
            raise ValueError(
                f"source_estimator lists {len(given)} classifiers for {n_sources} sources. Give one "
                "for each source, or a single classifier for all."
            )
        return list(given)

    def _fit_copy(self, estimator: Classifier, X: Table, y: np.ndarray) -> Classifier:
        return fit_with_imputation(seeded_clone(estimator, self.random_state), X, y)

    def _test_source(
        self, target: Teacher, source: PairedSource, estimator: Classifier
    ) -> tuple[float, _Lesson | None]:
        """Return the source's p-value, and its lesson if it passes."""
        if source.target_view is None:
            return 1.0, None
        rows = np.flatnonzero(is_seen(source.target_view) & is_seen(source.source_view))
        if not len(rows):
            return 1.0, None
        model = self._fit_copy(estimator, source.X, source.y)
        teacher = Teacher(model, source.X, source.y, cross_fit=False)
        target_opinion = target.opinion(source.target_view, rows)
        source_opinion = teacher.opinion(source.source_view, rows)

        # With this many shuffles, a test that does not stop early has passed.
        n_shuffles = math.ceil(agreement.STOPPING_COUNT / self.significance) - 1
        rng = check_random_state(self.random_state or 0)
        p_value = agreement.agreement_p_value(target_opinion, source_opinion, n_shuffles, rng)
        if p_value > self.significance:
            return p_value, None
        trust = agreement.estimate_trust(target_opinion, source_opinion)
        lesson = _Lesson(source.target_view, target_opinion, source_opinion, teacher.prior, trust)
        return p_value, lesson

    def _warn_of_unused_sources(self) -> None:
        for position in np.flatnonzero(~self.used_sources_):
            message = (
                f"Source {position} is not used: its pairs show no more agreement with the target "
                f"than chance (p = {self.p_values_[position]:.2g}). They may be too few, or wrongly "
                "matched."
            )
            if not self.used_sources_.any():
                message += " The model has learnt from the target alone."
            warnings.warn(message, stacklevel=3)

    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sources: Sources | None = None,
        pairs: Sequence[Views] | None = None,
    ) -> Self:
        """Learn from the labelled target rows ``X``, and from each source through its pairs.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            The target's features, in any form that ``estimator`` takes.
        y : array of shape (n_samples,)
            The target's labels. -1 is a class like any other, so leave unlabelled rows out.
        sources : list of (X_source, y_source), optional
            Labelled tables, each with its own features. They share classes with the target.
        pairs : list of (X_target_view, X_source_view), optional
            One for each source: the same items, row for row, in the target's columns and in that
            source's. Sources that are given the same ``X_target_view`` pool their opinions of it.
            Where a source has not seen an item, fill its row with NaN.
        """
        check_fraction("significance", self.significance, closed=True)
        if self.significance < _MIN_SIGNIFICANCE:
            raise ValueError(
                f"significance must be at least {_MIN_SIGNIFICANCE}, got {self.significance!r}."
            )
        X = check_table(self, X, reset=True)
        classes, positions = encode_labels(X, y)
        # This refuses labels that could not be matched between the tables.
        plain_labels(classes)
        y = classes[positions]
        paired_sources = check_paired_sources(self, classes, sources, pairs)
        source_estimators = self._source_estimators(len(paired_sources))

        model = self._fit_copy(self._learner(), X, y)
        tests = []
        if paired_sources:
            target = Teacher(model, X, y, cross_fit=True)
            for source, estimator in zip(paired_sources, source_estimators, strict=True):
                tests.append(self._test_source(target, source, estimator))

        lessons = [lesson for _, lesson in tests if lesson is not None]
        opinion = None
        if lessons:
            tables, opinion = _taught_rows(lessons, target.prior)
            X = stack_rows([X, *tables])
            y = np.concatenate([y, opinion.idxmax(axis=1).tolist()])
            model = self._fit_copy(self._learner(), X, y)

        self.inverse_temperature_ = final_factor(model, X, y, opinion)
        self.estimator_ = model
        self.classes_ = model.classes_
        self.p_values_ = np.array([p_value for p_value, _ in tests])
        self.used_sources_ = np.array([lesson is not None for _, lesson in tests], dtype=bool)
        self.trust_ = np.zeros(len(tests))
        self.trust_[self.used_sources_] = [lesson.trust for lesson in lessons]
        self._warn_of_unused_sources()
        return self

    def _check_queries(self, X: TableLike) -> Table:
        check_is_fitted(self)
        return check_table(self, X, reset=False)

    def predict(self, X: TableLike) -> np.ndarray:
        """Return a label for each row, which has the target's features."""
        X = self._check_queries(X)
        return self.estimator_.predict(X)

    @available_if(_target_has("predict_proba"))
    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Return the probabilities of ``estimator_``, calibrated on held-out rows."""
        X = self._check_queries(X)
        return tempered(self.estimator_.predict_proba(X), self.inverse_temperature_)

    @available_if(_target_has("decision_function"))
    def decision_function(self, X: TableLike) -> np.ndarray:
        """Return the scores of ``estimator_``."""
        X = self._check_queries(X)
        return self.estimator_.decision_function(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
