"""The three ways to get p-values from a nonconformity measure: split, cross and transductive."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil
from numbers import Integral
from typing import Any, Protocol, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.parallel import delayed
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from thesislib._batches import batches
from thesislib._calibration import tempered
from thesislib._copies import copy_groups
from thesislib._inputs import check_table, encode_groups, encode_labels
from thesislib._parallel import parallel
from thesislib._parameters import check_choice, check_flag, check_fraction, refuse_if_set
from thesislib._progress import quiet_at_first
from thesislib._row_keys import row_draws
from thesislib._unstable import take_rows
from thesislib.conformal.folds import Folds, calibration_split, inner_folds, without_copies
from thesislib.conformal.probabilities import TIE_WEIGHT, break_ties, learn_exponent
from thesislib.conformal.pvalues import (
    calibration_pools,
    count_by_class,
    count_in_references,
    p_values,
    sorted_references,
)
from thesislib.learners.columns import count_rows

# The probabilities are calibrated on about this many of the held-out rows, at most.
_MAX_ROWS_FOR_PROBABILITIES = 1000
# An infinite score counts as this where the folds' scores are added up.
_MAX_SCORE = 1000


class Scorer(Protocol):
    """A model that was trained without the rows that it scores."""

    def scores(self, X: Any) -> np.ndarray:
        """Return each row's nonconformity under each class."""


class Transducer(Protocol):
    """Scores all training rows anew for every query."""

    y: np.ndarray

    def plan(self, n_queries: int) -> list[slice]:
        """Split the queries into chunks of bounded memory."""

    def compare(self, X: Any, folds: np.ndarray) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        """For each query, give the scores of the rows (n_classes, n_samples), and its own."""

    def held_out_scores(self, X: Any, fold: int) -> np.ndarray:
        """Score rows of that fold under every class, by the other folds alone."""


@dataclass
class Calibration:
    """A scorer, with the :func:`sorted_references` of its held-out rows."""

    scorer: Scorer
    reference: list[np.ndarray]


class ConformalClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A subclass supplies the measure, as ``_fit_scorer`` and ``_fit_transducer``."""

    _methods: tuple[str, ...] = ("split", "cross", "transductive")
    method: str
    cv: Any
    calibration_size: float
    class_conditional: bool | str
    smoothing: bool
    n_jobs: int | None
    random_state: Any
    # Pickles from 3d2f944 and before lack these. They give a tie to the first class, as they always did.
    group_copies = True
    _tie_weight = 0.0
    _exponent = 1.0
    _pools: np.ndarray | None = None

    @abstractmethod
    def _fit_scorer(self, X: Any, y: np.ndarray, rows: np.ndarray, seed: int) -> Scorer:
        """Train on those ``rows`` alone. They may lack some of the classes in ``y``."""

    def _fit_transducer(self, X: Any, y: np.ndarray, folds: Folds, seed: int) -> Transducer:
        raise ValueError(f"{type(self).__name__} has no transductive method.")

    def _check_settings(self, X: Any, classes: np.ndarray) -> None:
        check_choice("method", self.method, self._methods)
        check_flag("group_copies", self.group_copies)
        if self.class_conditional not in (False, True, "pooled"):
            raise ValueError(
                f"class_conditional must be True, False or 'pooled', got {self.class_conditional!r}."
            )
        if self.method != "split":
            refuse_if_set(self, "calibration_size", "method='split'")
        elif isinstance(self.cv, Integral | str | None):
            refuse_if_set(self, "cv", "method='cross' or 'transductive'")
        else:
            # Whoever passes folds relies on them, and would get a guarantee that does not hold.
            raise ValueError(
                "method='split' draws its own calibration rows, and cannot use the folds in cv. "
                "Use method='cross', or leave cv out and pass groups to fit."
            )

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train the inner models, and score the rows that each has not seen.

        There is no ``sample_weight``: the guarantee needs all rows to count alike.

        Parameters
        ----------
        X : table of n_samples rows
        y : array of shape (n_samples,)
        groups : array of shape (n_samples,), optional
            Each row's subject, if queries will come from new subjects. No row is then scored by a
            model that saw its group. ``calibration_size`` is a share of the groups, and "loo"
            leaves out one group at a time.
        """
        X = check_table(self, X, reset=True)
        classes, y = self._encode_labels(X, y)
        self._check_settings(X, classes)
        groups = None if groups is None else encode_groups(groups, len(y))
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        copies = copy_groups(X) if self.group_copies else np.arange(len(y))
        folds = self._make_folds(X, y, groups, copies, np.random.default_rng(seed))
        filled = [fold for fold, rows in enumerate(folds.held_out) if len(rows)]
        step = ceil(sum(map(len, folds.held_out)) / _MAX_ROWS_FOR_PROBABILITIES)
        if self.method == "transductive":
            held_out = [folds.held_out[fold] for fold in filled]
        else:
            splits = [without_copies(folds, fold, y, copies) for fold in filled]
            held_out = [test for _, test in splits]
        sizes = np.bincount(y[np.concatenate(held_out)], minlength=len(classes))
        pools = calibration_pools(sizes, self.class_conditional)

        transducer, calibrations = None, []
        if self.method == "transductive":
            transducer = self._fit_transducer(X, y, folds, seed)
            sampled_scores = [
                transducer.held_out_scores(take_rows(X, rows[::step]), fold)
                for fold, rows in zip(filled, held_out, strict=True)
            ]
        else:
            results = parallel(self.n_jobs)(
                delayed(self._calibrate)(X, y, pools, *split, seed, step) for split in splits
            )
            calibrations = [calibration for calibration, _ in results]
            sampled_scores = [scores for _, scores in results]
        self.n_calibration_ = np.bincount(pools, weights=sizes).astype(int)[pools]
        self._pools = pools
        self.classes_, self.folds_, self.seed_ = classes, folds, seed
        self.transducer_, self.calibrations_ = transducer, calibrations
        self._tie_weight = TIE_WEIGHT
        sampled_rows = np.concatenate([rows[::step] for rows in held_out])
        self._exponent = self._learn_exponent(np.vstack(sampled_scores), y[sampled_rows], pools)
        self._review(X, y)
        return self

    def _encode_labels(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        return encode_labels(X, y)

    def _make_folds(
        self,
        X: Any,
        y: np.ndarray,
        groups: np.ndarray | None,
        copies: np.ndarray,
        rng: np.random.Generator,
    ) -> Folds:
        if self.method == "split":
            return calibration_split(self.calibration_size, groups, copies, rng)
        return inner_folds(self.cv, X, y, groups, copies, self.method == "transductive", rng)

    def _learn_exponent(self, scores: np.ndarray, y: np.ndarray, pools: np.ndarray) -> float:
        """Calibrate ``predict_proba``, from the scores of held-out rows under every class."""
        return learn_exponent(scores, y, pools)

    def _review(self, X: Any, y: np.ndarray) -> None:
        """A subclass may warn here of a fit that is valid, but of little use."""

    def _calibrate(
        self,
        X: Any,
        y: np.ndarray,
        pools: np.ndarray,
        train: np.ndarray,
        test: np.ndarray,
        seed: int,
        step: int,
    ) -> tuple[Calibration, np.ndarray]:
        """Also returns all the scores of one test row in every ``step``."""
        scorer = self._fit_scorer(X, y, train, seed)
        own = np.empty(len(test))
        is_sampled = np.arange(len(test)) % step == 0
        sampled_scores = []
        for batch in batches(len(test), len(pools)):
            scores = scorer.scores(take_rows(X, test[batch]))
            own[batch] = scores[np.arange(len(scores)), y[test[batch]]]
            sampled_scores.append(scores[is_sampled[batch]])
        reference = sorted_references(own, y[test], pools)
        return Calibration(scorer, reference), np.vstack(sampled_scores)

    def _count(self, X: Any, fold_draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the counts behind the p-values, and the queries' own scores."""
        if self.transducer_ is None:
            counts = np.zeros((2, count_rows(X), len(self.classes_)), dtype=int)
            summed_scores = np.zeros(counts.shape[1:])
            for calibration in self.calibrations_:
                scores = calibration.scorer.scores(X)
                counts += count_in_references(calibration.reference, scores)
                summed_scores += scores.clip(-_MAX_SCORE, _MAX_SCORE)
            return counts, summed_scores
        eligible = np.array(True)
        if self.class_conditional:
            pools = np.arange(len(self.classes_)) if self._pools is None else self._pools
            eligible = pools[self.transducer_.y] == pools[:, None]
        by_query, own_scores = [], []
        for reference, scores in self.transducer_.compare(X, self.folds_.of_queries(fold_draws)):
            by_query.append(count_by_class(reference, scores, eligible))
            own_scores.append(scores)
        return np.stack(by_query, axis=1), np.array(own_scores)

    def _p_values_and_scores(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        X = check_table(self, X, reset=False)
        n_samples = count_rows(X)
        fold_draws, tie_shares = row_draws(X, self.seed_, 2)
        if self.transducer_ is None:
            chunks = list(batches(n_samples, 4 * len(self.classes_)))
        else:
            chunks = self.transducer_.plan(n_samples)
        n_jobs = 1 if self.transducer_ is None else self.n_jobs
        counted = parallel(n_jobs, "generator")(
            delayed(self._count)(take_rows(X, rows), fold_draws[rows]) for rows in chunks
        )
        p = np.empty((n_samples, len(self.classes_)))
        scores = np.empty_like(p)
        with tqdm(desc="p-values", total=n_samples, unit="row", **quiet_at_first()) as bar:
            for rows, (counts, own_scores) in zip(chunks, counted, strict=True):
                share = tie_shares[rows, None] if self.smoothing else 1.0
                p[rows] = p_values(counts, self.n_calibration_, share)
                scores[rows] = own_scores
                bar.update(len(own_scores))
        return p, scores

    def predict_p(self, X: Any) -> np.ndarray:
        """Return the p-value of every class, of shape (n_samples, n_classes).

        A call that lasts over ten seconds shows a progress bar.
        """
        return self._p_values_and_scores(X)[0]

    def predict_set(self, X: Any, significance: float = 0.1, *, labels: bool = False) -> Any:
        """Return booleans of shape (n_samples, n_classes): the labels with p above ``significance``.

        With ``labels=True``, return a list of labels for each row, with the highest p-value first.
        A set may be empty. If there are too few rows for a p-value ever to fall that low, a
        warning says how many are needed.
        """
        check_is_fitted(self)
        check_fraction("significance", significance, closed=True)
        short = 1 / (self.n_calibration_ + 1) > significance
        if significance > 0 and short.any() and not self.smoothing:
            which = (
                f"The labels {self.classes_[short].tolist()}" if not short.all() else "All labels"
            )
            each = " of each class" if self.class_conditional is True else ""
            warnings.warn(
                f"{which} are in every set: significance {significance:g} needs at least "
                f"{ceil(1 / significance - 1e-9) - 1} calibration rows{each}, and there are "
                f"{self.n_calibration_.min()}.",
                stacklevel=2,
            )
        p, scores = self._p_values_and_scores(X)
        if not labels:
            return p > significance
        order = np.argsort(-break_ties(p, scores, self._tie_weight), axis=1, kind="stable")
        sizes = (p > significance).sum(axis=1)
        return [row[:size].tolist() for row, size in zip(self.classes_[order], sizes, strict=True)]

    def predict(self, X: Any) -> np.ndarray:
        """Return the label with the highest p-value. The lower nonconformity score breaks a tie."""
        p = break_ties(*self._p_values_and_scores(X), self._tie_weight)
        return self.classes_[p.argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return a power of the p-values, scaled to sum to one. Held-out rows set that power."""
        p = break_ties(*self._p_values_and_scores(X), self._tie_weight)
        return tempered(p / p.sum(axis=1, keepdims=True), self._exponent)
