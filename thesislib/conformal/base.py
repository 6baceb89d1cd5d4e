"""The conformal framework (section 5.2): from nonconformity scores to sets of labels.

A *nonconformity score* says how strange a row is under a label. A *query* is a row to be predicted.
Each label gets a p-value: the share of the *calibration rows* whose score under their true label,
the *reference* score, is at least the query's. The set keeps the labels whose p-value exceeds the
significance (Algorithm 4, lines 7 and 8). No row is scored by a model that was trained on it.

The references are found in one of two ways:

- *Inductive*, for the methods "split" and "cross". A :class:`Scorer` is trained without each fold,
  and scores the fold's rows once, in ``fit``. "split" has one fold; "cross" adds up the counts of all.
- *Transductive*, which is Algorithm 4 itself. The query joins the training rows under each label in
  turn, and a :class:`Transducer` scores all of them again.

:mod:`thesislib.conformal.pvalues` defines the *counts* behind a p-value, and the *pools* of classes.
"""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Generic, NamedTuple, Protocol, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.parallel import delayed
from sklearn.utils.validation import check_is_fitted

from thesislib._internal.arrays import batches, count_rows, take_rows
from thesislib._internal.calibration import tempered
from thesislib._internal.copies import copy_groups, row_draws
from thesislib._internal.parallel import parallel
from thesislib._internal.parameters import (
    check_choice,
    check_flag,
    check_fraction,
    draw_seed,
    refuse_if_set,
)
from thesislib._internal.progress import progress_bar
from thesislib._internal.typing import Seed, Split, Table, TableLike
from thesislib._internal.validation import check_table, encode_groups, encode_labels
from thesislib.conformal.folds import (
    Folds,
    FoldsLike,
    calibration_split,
    inner_folds,
    without_copies,
)
from thesislib.conformal.pvalues import (
    TIE_WEIGHT,
    break_ties,
    calibration_pools,
    count_by_class,
    count_in_references,
    learn_exponent,
    p_values,
    sorted_references,
)

# The probabilities are calibrated on a sample of about this many calibration rows, at most.
_MAX_SAMPLE_ROWS = 1000
# An infinite score counts as this where the folds' scores are added up.
_MAX_SCORE = 1000

# For one query: the references, of shape (n_classes, n_samples), and its own score for each class.
Comparison: TypeAlias = tuple[np.ndarray, np.ndarray]
# For a chunk of queries: the counts behind their p-values, and their own scores.
_CountedChunk: TypeAlias = tuple[np.ndarray, np.ndarray]


class Scorer(Protocol):
    """A model that was trained without the rows that it scores."""

    def scores(self, X: Table) -> np.ndarray:
        """Return each row's nonconformity under each class."""


class Transducer(Protocol):
    """Scores all training rows anew for every query. ``y`` has their classes, in its own order."""

    y: np.ndarray

    def plan(self, n_queries: int) -> list[slice]:
        """Split the queries into chunks of bounded memory."""

    def compare(self, X: Table, query_folds: np.ndarray) -> Iterable[Comparison]:
        """Run lines 3 to 6 of Algorithm 4 for each query, as a member of the given fold."""

    def held_out_scores(self, X: Table, fold: int) -> np.ndarray:
        """Score rows of ``fold`` under every class, by the other folds alone."""


ScorerType = TypeVar("ScorerType", bound=Scorer)


@dataclass
class Calibration(Generic[ScorerType]):
    """One fold of an inductive conformal classifier: a scorer, and the references that it gave.

    ``scorer`` was trained without the fold. ``reference`` holds its scores for the fold's rows under
    their true labels, sorted: one array for all classes, or one for each.

    It calibrates p-values and no probabilities, and has nothing to do with the class of the same
    name in :mod:`thesislib.prediction.calibration`. Stored models name it and its fields.
    """

    scorer: ScorerType
    reference: list[np.ndarray]


class _ScoredFold(NamedTuple):
    """The classes of a fold's calibration rows, and a sample's scores under every class.

    The sample is every ``step``-th of those rows, for the ``step`` that ``fit`` chooses.
    """

    y: np.ndarray
    sample_scores: np.ndarray


def _count_chunk(
    transducer: Transducer, X: Table, query_folds: np.ndarray, eligible: np.ndarray
) -> _CountedChunk:
    counts = []
    query_scores = []
    for references, scores in transducer.compare(X, query_folds):
        counts.append(count_by_class(references, scores, eligible))
        query_scores.append(scores)
    return np.stack(counts, axis=1), np.array(query_scores)


class ConformalClassifier(ClassifierMixin, BaseEstimator, ABC):
    """The base of the conformal classifiers.

    A subclass supplies the nonconformity score, by writing ``_fit_scorer`` and, if its ``_methods``
    include "transductive", ``_fit_transducer``. Both get the classes as numbers from 0.
    """

    _methods: tuple[str, ...] = ("split", "cross", "transductive")
    method: str
    cv: FoldsLike
    calibration_size: float
    class_conditional: bool | str
    smoothing: bool
    n_jobs: int | None
    random_state: Seed
    # None for an inductive method, which has calibrations_ instead.
    transducer_: Transducer | None
    calibrations_: list[Calibration]

    # Pickles from the release at commit 3d2f944 and before lack these attributes. With these values,
    # they predict as they did then.
    group_copies = True
    _tie_weight = 0.0
    _exponent = 1.0
    # Each class's pool. None means that under class_conditional, each class is a pool of its own.
    _pools: np.ndarray | None = None

    @abstractmethod
    def _fit_scorer(self, X: Table, y: np.ndarray, rows: np.ndarray, seed: int) -> Scorer:
        """Train a scorer on ``rows`` alone. They may lack some of the classes in ``y``."""

    def _fit_transducer(self, X: Table, y: np.ndarray, folds: Folds, seed: int) -> Transducer:
        raise NotImplementedError

    def _encode_labels(self, X: Table, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        return encode_labels(X, y)

    def _learn_exponent(self, scores: np.ndarray, y: np.ndarray, pools: np.ndarray) -> float:
        """Calibrate ``predict_proba``, from the scores of calibration rows under every class."""
        return learn_exponent(scores, y, pools)

    def _warn_of_large_sets(self, X: Table, y: np.ndarray) -> None:
        """Warn if the sets will be valid, but too large to be of use. Only a subclass can tell."""

    def _check_settings(self, X: Table, classes: np.ndarray) -> None:
        check_choice("method", self.method, self._methods)
        check_flag("group_copies", self.group_copies)
        if self.class_conditional not in (False, True, "pooled"):
            raise ValueError(
                f"class_conditional must be True, False or 'pooled', got {self.class_conditional!r}."
            )
        if self.method != "split":
            refuse_if_set(self, "calibration_size", needs="method='split'")
        elif isinstance(self.cv, Integral | str | None):
            refuse_if_set(self, "cv", needs="method='cross' or 'transductive'")
        else:
            # Whoever passes folds relies on them, and would get a guarantee that does not hold.
            raise ValueError(
                "method='split' draws its own calibration rows, and cannot use the folds in cv. "
                "Use method='cross', or leave cv out and pass groups to fit."
            )

    def _make_folds(
        self, X: Table, y: np.ndarray, groups: np.ndarray | None, copies: np.ndarray, seed: int
    ) -> Folds:
        rng = np.random.default_rng(seed)
        if self.method == "split":
            return calibration_split(self.calibration_size, groups, copies, rng)
        transductive = self.method == "transductive"
        return inner_folds(self.cv, X, y, groups, copies, rng, transductive=transductive)

    def fit(self, X: TableLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train the inner models, and score the rows that each has not seen.

        There is no ``sample_weight``: the guarantee needs all rows to count alike.

        Parameters
        ----------
        X : table of n_samples rows
            The features, in any form that the underlying model takes.
        y : array of shape (n_samples,)
            The labels.
        groups : array of shape (n_samples,), optional
            Each row's subject, such as a speaker or a patient, if queries will come from new
            subjects. No row is then scored by a model that saw its group. ``calibration_size`` is a
            share of the groups, and "loo" leaves out one group at a time.

        Notes
        -----
        With several rows per subject, the significance ε is no longer a bound on the error: what
        counts is the number of subjects. Under "split", with G calibration subjects of equally
        many rows, a set for a new subject misses with probability at most ε + (1 − ε) / (G + 1).
        To see why, add the new subject's m rows to the G m calibration rows. No subject is then
        special, and a row that is missed must be among the (ε G + 1) m with the highest scores.

        That is an average over subjects, and one of them can fare much worse. We prove no bound for
        the other methods, for unequal groups or with ``class_conditional``.
        """
        X = check_table(self, X, reset=True)
        classes, y = self._encode_labels(X, y)
        self._check_settings(X, classes)
        if groups is not None:
            groups = encode_groups(groups, len(y))
        seed = draw_seed(self.random_state)
        copies = copy_groups(X) if self.group_copies else np.arange(len(y))
        folds = self._make_folds(X, y, groups, copies, seed)
        # Every step-th calibration row joins the sample on which the probabilities are calibrated.
        step = math.ceil(sum(map(len, folds.held_out)) / _MAX_SAMPLE_ROWS)

        if self.method == "transductive":
            scored = self._fit_transductive(X, y, folds, seed, step)
        else:
            splits = without_copies(folds, y, copies)
            scored = self._fit_inductive(X, y, len(classes), splits, seed, step)

        sizes = np.bincount(np.concatenate([fold.y for fold in scored]), minlength=len(classes))
        pools = calibration_pools(sizes, self.class_conditional)
        self.classes_ = classes
        self.folds_ = folds
        self.seed_ = seed
        self.n_calibration_ = np.bincount(pools, weights=sizes).astype(int)[pools]
        self._pools = pools
        self._tie_weight = TIE_WEIGHT

        sample_scores = np.vstack([fold.sample_scores for fold in scored])
        sample_y = np.concatenate([fold.y[::step] for fold in scored])
        self._exponent = self._learn_exponent(sample_scores, sample_y, pools)
        self._warn_of_large_sets(X, y)
        return self

    def _fit_transductive(
        self, X: Table, y: np.ndarray, folds: Folds, seed: int, step: int
    ) -> list[_ScoredFold]:
        transducer = self._fit_transducer(X, y, folds, seed)
        scored = []
        for fold, rows in enumerate(folds.held_out):
            if len(rows):
                sample = take_rows(X, rows[::step])
                scored.append(_ScoredFold(y[rows], transducer.held_out_scores(sample, fold)))
        self.transducer_ = transducer
        self.calibrations_ = []
        return scored

    def _fit_inductive(
        self, X: Table, y: np.ndarray, n_classes: int, splits: list[Split], seed: int, step: int
    ) -> list[_ScoredFold]:
        calibration_rows = np.concatenate([test for _, test in splits])
        sizes = np.bincount(y[calibration_rows], minlength=n_classes)
        pools = calibration_pools(sizes, self.class_conditional)
        results = parallel(self.n_jobs)(
            delayed(self._calibrate)(X, y, pools, split, seed, step) for split in splits
        )
        self.transducer_ = None
        self.calibrations_ = [calibration for calibration, _ in results]
        return [scored for _, scored in results]

    def _calibrate(
        self, X: Table, y: np.ndarray, pools: np.ndarray, split: Split, seed: int, step: int
    ) -> tuple[Calibration, _ScoredFold]:
        """Train one fold's scorer. The scores under all classes are held one batch at a time."""
        train, test = split
        scorer = self._fit_scorer(X, y, train, seed)
        true_scores = np.empty(len(test))
        is_sampled = np.arange(len(test)) % step == 0
        sample_scores = []
        for batch in batches(len(test), cells_per_row=len(pools)):
            rows = test[batch]
            scores = scorer.scores(take_rows(X, rows))
            true_scores[batch] = scores[np.arange(len(rows)), y[rows]]
            sample_scores.append(scores[is_sampled[batch]])
        references = sorted_references(true_scores, y[test], pools)
        return Calibration(scorer, references), _ScoredFold(y[test], np.vstack(sample_scores))

    def _count_inductive(self, X: Table) -> Iterable[_CountedChunk]:
        n_classes = len(self.classes_)
        # Each class of a row has two counts, a score and a sum of scores.
        for rows in batches(count_rows(X), cells_per_row=4 * n_classes):
            queries = take_rows(X, rows)
            counts = np.zeros((2, count_rows(queries), n_classes), dtype=int)
            summed_scores = np.zeros(counts.shape[1:])
            for calibration in self.calibrations_:
                scores = calibration.scorer.scores(queries)
                counts += count_in_references(calibration.reference, scores)
                summed_scores += scores.clip(-_MAX_SCORE, _MAX_SCORE)
            yield counts, summed_scores

    def _count_transductive(
        self, transducer: Transducer, X: Table, fold_draws: np.ndarray
    ) -> Iterable[_CountedChunk]:
        query_folds = self.folds_.of_queries(fold_draws)
        # Which training rows are references for each class. A single True stands for all of them.
        eligible = np.array(True)
        if self.class_conditional:
            pools = np.arange(len(self.classes_)) if self._pools is None else self._pools
            eligible = pools[transducer.y] == pools[:, None]
        chunks = transducer.plan(count_rows(X))
        return parallel(self.n_jobs, return_as="generator")(
            delayed(_count_chunk)(transducer, take_rows(X, rows), query_folds[rows], eligible)
            for rows in chunks
        )

    def _p_values_and_scores(self, X: TableLike) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        X = check_table(self, X, reset=False)
        # The draws come from each row's contents, so its p-values never depend on the other queries.
        fold_draws, tie_shares = row_draws(X, self.seed_, n_draws=2)
        if self.transducer_ is None:
            chunks = self._count_inductive(X)
        else:
            chunks = self._count_transductive(self.transducer_, X, fold_draws)

        p = np.empty((count_rows(X), len(self.classes_)))
        scores = np.empty_like(p)
        start = 0
        with progress_bar("p-values", total=len(p), unit="row") as bar:
            for counts, chunk_scores in chunks:
                rows = slice(start, start + len(chunk_scores))
                tie_share = tie_shares[rows, None] if self.smoothing else 1.0
                p[rows] = p_values(counts, self.n_calibration_, tie_share)
                scores[rows] = chunk_scores
                bar.update(len(chunk_scores))
                start = rows.stop
        return p, scores

    def predict_p(self, X: TableLike) -> np.ndarray:
        """Return the p-value of every class, of shape (n_samples, n_classes).

        A call that lasts over ten seconds shows a progress bar.
        """
        p, _ = self._p_values_and_scores(X)
        return p

    def _warn_of_too_few_rows(self, significance: float) -> None:
        """Warn of any label that has too few calibration rows ever to be ruled out.

        With n calibration rows, no p-value is below 1 / (n + 1), unless it is smoothed.
        """
        is_in_every_set = 1 / (self.n_calibration_ + 1) > significance
        if significance == 0 or self.smoothing or not is_in_every_set.any():
            return
        if is_in_every_set.all():
            subject = "All labels"
        else:
            subject = f"The labels {self.classes_[is_in_every_set].tolist()}"
        # The 1e-9 keeps a quotient that was rounded upwards from asking for one row too many.
        n_needed = math.ceil(1 / significance - 1e-9) - 1
        of_each = " of each class" if self.class_conditional is True else ""
        warnings.warn(
            f"{subject} are in every set: significance {significance:g} needs at least "
            f"{n_needed} calibration rows{of_each}, and there are {self.n_calibration_.min()}.",
            stacklevel=3,
        )

    def predict_set(
        self, X: TableLike, significance: float = 0.1, *, labels: bool = False
    ) -> np.ndarray | list[list[Hashable]]:
        """Return, for each row, the labels that cannot be ruled out.

        If there are too few calibration rows for a p-value ever to fall to ``significance``, a
        warning says how many are needed.

        Parameters
        ----------
        X : table of n_samples rows
            The queries.
        significance : float, default=0.1
            The share of the sets that may miss the true label. A label is kept if its p-value is
            above this.
        labels : bool, default=False
            Whether to return lists of labels, in place of booleans.

        Returns
        -------
        sets : bool ndarray of shape (n_samples, n_classes), or list of lists
            A list has the label with the highest p-value first. A set is empty if the query is
            unlike every class.
        """
        check_is_fitted(self)
        check_fraction("significance", significance, closed=True)
        self._warn_of_too_few_rows(significance)
        p, scores = self._p_values_and_scores(X)
        sets = p > significance
        if not labels:
            return sets
        best_first = np.argsort(-break_ties(p, scores, self._tie_weight), axis=1, kind="stable")
        return [
            ranked[:size].tolist()
            for ranked, size in zip(self.classes_[best_first], sets.sum(axis=1), strict=True)
        ]

    def predict(self, X: TableLike) -> np.ndarray:
        """Return the label with the highest p-value. The lower nonconformity score breaks a tie."""
        p, scores = self._p_values_and_scores(X)
        best = break_ties(p, scores, self._tie_weight).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Return a power of the p-values, scaled to sum to one. The calibration rows set that power."""
        p, scores = self._p_values_and_scores(X)
        p = break_ties(p, scores, self._tie_weight)
        return tempered(p / p.sum(axis=1, keepdims=True), self._exponent)
