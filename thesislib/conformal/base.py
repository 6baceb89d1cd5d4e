"""The three ways to get p-values from a nonconformity measure: split, cross and transductive."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import reduce
from inspect import signature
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
from thesislib._inputs import check_table, encode_groups, encode_labels
from thesislib._parallel import parallel
from thesislib._parameters import check_choice, check_fraction
from thesislib._progress import quiet_at_first
from thesislib._row_keys import row_draws
from thesislib._unstable import take_rows
from thesislib.conformal.folds import Folds, calibration_split, inner_folds
from thesislib.conformal.pvalues import count_by_class, count_in_sorted, p_values
from thesislib.learners.columns import count_rows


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


class Calibration:
    """A scorer, with the sorted scores of its held-out rows."""

    def __init__(
        self, scorer: Scorer, X: Any, y: np.ndarray, n_classes: int, by_class: bool
    ) -> None:
        own = np.empty(len(y))
        for rows in batches(len(y), n_classes):
            scores = scorer.scores(take_rows(X, rows))
            own[rows] = scores[np.arange(len(scores)), y[rows]]
        self.scorer = scorer
        groups = [own[y == k] for k in range(n_classes)] if by_class else [own]
        self.reference = [np.sort(group) for group in groups]

    def count(self, X: Any) -> np.ndarray:
        scores = self.scorer.scores(X)
        if len(self.reference) == 1:
            return count_in_sorted(self.reference[0], scores)
        return np.stack(list(map(count_in_sorted, self.reference, scores.T)), axis=2)


class ConformalClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A subclass supplies the measure, as ``_fit_scorer`` and ``_fit_transducer``."""

    _methods: tuple[str, ...] = ("split", "cross", "transductive")
    method: str
    cv: Any
    calibration_size: float
    class_conditional: bool
    smoothing: bool
    n_jobs: int | None
    random_state: Any

    @abstractmethod
    def _fit_scorer(self, X: Any, y: np.ndarray, rows: np.ndarray, seed: int) -> Scorer:
        """Train on those ``rows`` alone. They may lack some of the classes in ``y``."""

    def _fit_transducer(self, X: Any, y: np.ndarray, folds: Folds, seed: int) -> Transducer:
        raise ValueError(f"{type(self).__name__} has no transductive method.")

    def _check_settings(self, X: Any, classes: np.ndarray) -> None:
        check_choice("method", self.method, self._methods)
        if self.method != "split":
            self._warn_if_set("calibration_size", "method='split'")
        elif isinstance(self.cv, Integral | str | None):
            self._warn_if_set("cv", "method='cross' or 'transductive'")
        else:
            # Whoever passes folds relies on them, and would get a guarantee that does not hold.
            raise ValueError(
                "method='split' draws its own calibration rows, and cannot use the folds in cv. "
                "Use method='cross', or leave cv out and pass groups to fit."
            )

    def _warn_if_set(self, name: str, used_by: str) -> None:
        argument, value = signature(type(self)).parameters.get(name), getattr(self, name)
        if argument and value is not None and value != argument.default:
            warnings.warn(f"{name}={value!r} has no effect here. It needs {used_by}.", stacklevel=2)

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
        folds = self._make_folds(X, y, groups, np.random.default_rng(seed))
        transducer, calibrations = None, []
        if self.method == "transductive":
            transducer = self._fit_transducer(X, y, folds, seed)
        else:
            calibrations = parallel(self.n_jobs)(
                delayed(self._calibrate)(X, y, len(classes), folds, fold, seed)
                for fold, rows in enumerate(folds.held_out)
                if len(rows)
            )
        sizes = np.bincount(y[np.concatenate(folds.held_out)], minlength=len(classes))
        self.n_calibration_ = sizes if self.class_conditional else np.full_like(sizes, sizes.sum())
        self.classes_, self.folds_, self.seed_ = classes, folds, seed
        self.transducer_, self.calibrations_ = transducer, calibrations
        self._review(X, y)
        return self

    def _encode_labels(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        return encode_labels(X, y)

    def _make_folds(self, X: Any, y: np.ndarray, groups: Any, rng: np.random.Generator) -> Folds:
        if self.method == "split":
            return calibration_split(len(y), self.calibration_size, groups, rng)
        return inner_folds(self.cv, X, y, groups, self.method == "transductive", rng)

    def _review(self, X: Any, y: np.ndarray) -> None:
        """A subclass may warn here of a fit that is valid, but of little use."""

    def _calibrate(
        self, X: Any, y: np.ndarray, n_classes: int, folds: Folds, fold: int, seed: int
    ) -> Calibration:
        train, test = folds.training(fold), folds.held_out[fold]
        scorer = self._fit_scorer(X, y, train, seed)
        return Calibration(scorer, take_rows(X, test), y[test], n_classes, self.class_conditional)

    def _count(self, X: Any, fold_draws: np.ndarray) -> np.ndarray:
        if self.transducer_ is None:
            return reduce(np.add, (calibration.count(X) for calibration in self.calibrations_))
        eligible = np.array(True)
        if self.class_conditional:
            eligible = self.transducer_.y == np.arange(len(self.classes_))[:, None]
        compared = self.transducer_.compare(X, self.folds_.of_queries(fold_draws))
        return np.stack([count_by_class(*scores, eligible) for scores in compared], axis=1)

    def predict_p(self, X: Any) -> np.ndarray:
        """Return the p-value of every class, of shape (n_samples, n_classes).

        A call that lasts over ten seconds shows a progress bar.
        """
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
        result = np.empty((n_samples, len(self.classes_)))
        with tqdm(desc="p-values", total=n_samples, unit="row", **quiet_at_first()) as bar:
            for rows, counts in zip(chunks, counted, strict=True):
                share = tie_shares[rows, None] if self.smoothing else 1.0
                result[rows] = p_values(counts, self.n_calibration_, share)
                bar.update(counts.shape[1])
        return result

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
            each = " of each class" if self.class_conditional else ""
            warnings.warn(
                f"{which} are in every set: significance {significance:g} needs at least "
                f"{ceil(1 / significance - 1e-9) - 1} calibration rows{each}, and there are "
                f"{self.n_calibration_.min()}.",
                stacklevel=2,
            )
        p = self.predict_p(X)
        if not labels:
            return p > significance
        ranked = self.classes_[np.argsort(-p, axis=1, kind="stable")]
        sizes = (p > significance).sum(axis=1)
        return [row[:size].tolist() for row, size in zip(ranked, sizes, strict=True)]

    def predict(self, X: Any) -> np.ndarray:
        """Return the label with the highest p-value, and the first class at a tie."""
        best = self.predict_p(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the p-values scaled to sum to one, for tools that need that. They are not calibrated."""
        p = self.predict_p(X)
        return p / p.sum(axis=1, keepdims=True)
