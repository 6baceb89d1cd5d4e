"""Conformal machines on a code: MCCD, PCCD and Vovk's one-vs-all scheme (section 5.3)."""

import warnings
from dataclasses import dataclass
from functools import partial
from math import comb
from typing import Any

import numpy as np

from thesislib._inputs import numeric_table
from thesislib._parameters import check_choice, named_part, refuse_if_set
from thesislib._unstable import take_rows
from thesislib.codes._names import CODES, build_code, is_auto, settle_auto
from thesislib.codes.automatic import MOST_CLASSES_FOR_PAIRS
from thesislib.codes.base import FixedCode
from thesislib.conformal.aggregators import AGGREGATES, Aggregator, make_aggregator
from thesislib.conformal.base import ConformalClassifier, Scorer
from thesislib.conformal.folds import Folds
from thesislib.conformal.pooling import PooledRefits
from thesislib.decoders import BlendedDecoder
from thesislib.learners import RidgeLogistic
from thesislib.learners.automatic import AutoRidgeLogistic
from thesislib.learners.base import Columns
from thesislib.learners.columns import fit_columns_on, training_table
from thesislib.learners.owner import BaseLearnerOwner
from thesislib.learners.pairwise import is_pairwise
from thesislib.multiclass.parts import NamedPartsMixin

_FEW_CLASSES, _REVIEWED_ROWS, _LARGE_SET = 10, 500, 2


@dataclass
class _CodeScorer:
    code: np.ndarray
    columns: Columns
    aggregator: Aggregator

    def scores(self, X: Any) -> np.ndarray:
        return self.aggregator.of_queries(self.columns.log_odds(X))


@dataclass
class _LearntScorer:
    """The log-odds against each class, by a decoder that has learnt from the code words."""

    columns: Columns
    decoder: BlendedDecoder

    def scores(self, X: Any) -> np.ndarray:
        chances = self.decoder.predict_proba(self.columns.words(X))
        best = np.arange(chances.shape[1]) == chances.argmax(axis=1)[:, None]
        # Near certainty, one minus the best class's chance would lose every digit.
        against = np.where(best, chances.sum(axis=1, where=~best, keepdims=True), 1 - chances)
        with np.errstate(divide="ignore"):
            return np.log(against) - np.log(chances)


def _is_learnt(code: Any) -> bool:
    return hasattr(code, "build") and not isinstance(code, FixedCode)


def _learn_code(code: Any, X: Any, y: np.ndarray, n_classes: int) -> np.ndarray:
    """Learn a code from rows that may lack classes. Each of those gets a column of its own."""
    present = np.bincount(y, minlength=n_classes) > 0
    one_vs_all = 2 * np.eye(n_classes, dtype=np.int8) - 1
    if present.sum() < 2:
        return one_vs_all
    learnt = build_code(code, X, y)
    matrix = np.full((n_classes, learnt.shape[1]), -1, dtype=np.int8)
    matrix[present] = learnt
    return np.hstack([matrix, one_vs_all[:, ~present]])


class ConformalECOCClassifier(NamedPartsMixin, ConformalClassifier, BaseLearnerOwner):
    """Sets of labels that hold the true one with a chosen probability.

    A row's nonconformity for a column is the probability given to the wrong side (Eq. 5.4). The
    guarantees assume that the training rows and the query are exchangeable.

    Parameters
    ----------
    estimator : binary classifier, optional
        By default, that of :class:`ECOCClassifier`. Under "transductive" it is the plain
        ``RidgeLogistic()``, whose refits take a fast, exact path.
    code : str, code object or array, default="auto"
        As for :class:`ECOCClassifier`. Zeros in the code need the mean, and a method other than
        "transductive". A code that is learnt from data sees an inner model's training rows only,
        and cannot be transductive. Where zeros are ruled out, "auto" is exhaustive up to 7
        classes and "dense" above, or one-vs-all for "vovk".
    aggregate : {"auto", "mean", "poisson", "vovk", "learnt"}, default="auto"
        "mean" is MCCD (Eq. 5.3), over the columns that involve the class. "poisson" is PCCD
        (Eq. 5.5). "vovk" is Eq. 5.2, except that it stresses each row's own column: as printed,
        it is not valid. "learnt" scores by the probabilities of :class:`ECOCClassifier`'s default
        decoder, and cannot be transductive. "auto" is "mean", but "learnt" above 32 classes, where
        the default code has no columns for pairs.
    method : {"split", "cross", "transductive"}, default="split"
        "split" calibrates on held-out rows, and errs with probability at most the significance.
        "cross" uses every row for both jobs; its error is close to the significance in practice,
        and provably at most about twice that. "transductive" (Algorithms 5 and 6) has the
        guarantee of "split" and uses every row, but refits the columns for each query.
    cv : int, splitter or "loo", default=10
        The inner folds. The transductive guarantee is exact for a number or "loo", and
        approximate for a splitter, whose folds the query had no part in. "split" has no folds, and
        refuses any.
    calibration_size : float, default=0.25
        The share of the rows that "split" holds out.
    own_weight : float, default=0.5
        The λ of Eq. 5.2.
    class_conditional : bool or "pooled", default=False
        Compare with rows of the same class only, so that the guarantee holds within each class.
        "pooled" treats the classes with under 20 calibration rows as one, which keeps sets small.
    smoothing : bool, default=False
        Break ties at random, which makes the error exact. The draw is seeded by the row itself.
    group_copies : bool, default=True
        Keep the copies of a row on one side of every split, so that the guarantee is for new rows.
        In a table so coarse that equal rows are to be expected, they do not count as copies.
    n_jobs : int, optional
        Inner models, or chunks of transductive queries, that run at once.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_calibration_ : ndarray of shape (n_classes,)
        The number of rows behind each class's p-value.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    chapter 5.

    Vovk, Gammerman and Shafer (2005), *Algorithmic Learning in a Random World*.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from thesislib import ConformalECOCClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ConformalECOCClassifier(method="transductive", random_state=0).fit(X, y)
    >>> model.predict_set([[5.0, 3.4, 1.5, 0.2]], significance=0.05).tolist()
    [[True, False, False]]
    """

    default_learner = AutoRidgeLogistic

    def __init__(
        self,
        estimator: Any = None,
        *,
        code: Any = "auto",
        aggregate: str = "auto",
        method: str = "split",
        cv: Any = 10,
        calibration_size: float = 0.25,
        own_weight: float = 0.5,
        class_conditional: bool | str = False,
        smoothing: bool = False,
        group_copies: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.code = code
        self.aggregate = aggregate
        self.method = method
        self.cv = cv
        self.calibration_size = calibration_size
        self.own_weight = own_weight
        self.class_conditional = class_conditional
        self.smoothing = smoothing
        self.group_copies = group_copies
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _class_weight_remedy(self) -> str:
        return (
            "For sets that cover a rare class, use class_conditional=True. For single labels, use "
            "ECOCClassifier(class_weight=...)."
        )

    def _check_settings(self, X: Any, classes: np.ndarray) -> None:
        super()._check_settings(X, classes)
        check_choice("aggregate", self.aggregate, ("auto", *AGGREGATES, "learnt"))
        self._check_learner(X, classes)
        if self.aggregate != "vovk":
            refuse_if_set(self, "own_weight", "aggregate='vovk'")
        if self.method == "transductive" and self.aggregate == "learnt":
            raise ValueError("aggregate='learnt' needs method='split' or 'cross'.")
        if self.method == "transductive" and is_pairwise(self.estimator):
            raise ValueError(
                "method='transductive' trains on each query, so it cannot use a precomputed kernel. "
                "Use method='cross', or give the kernel by name."
            )

    def _review(self, X: Any, y: np.ndarray) -> None:
        """Many classes, in columns that pit groups against groups, are too much for weak learners."""
        n_classes, fitted = len(self.classes_), self.transducer_
        if n_classes <= _FEW_CLASSES:
            return
        if isinstance(fitted, PooledRefits):
            scorer: Scorer = _CodeScorer(fitted.code, fitted.columns[0], fitted.aggregator)
        else:
            scorer = self.calibrations_[0].scorer
        if not isinstance(scorer, _CodeScorer):
            return
        if np.sum(np.count_nonzero(scorer.code, axis=0) == 2) >= comb(n_classes, 2):
            return
        rows = np.unique(np.linspace(0, len(y) - 1, _REVIEWED_ROWS).astype(int))
        scores = scorer.scores(take_rows(X, rows))
        limit = np.quantile(scores[np.arange(len(rows)), y[rows]], 0.9, method="lower")
        if (size := np.mean(scores <= limit) * n_classes) > _LARGE_SET:
            mode = " and method='cross'" if self.method == "transductive" else ""
            warnings.warn(
                f"At significance 0.1, these sets will hold about {size:.0f} of the {n_classes} "
                "labels, since this code's columns are hard for the learner. For smaller sets, use "
                f"aggregate='learnt' with code='auto'{mode}.",
                stacklevel=3,
            )

    def _aggregate(self, n_classes: int) -> str:
        if self.aggregate != "auto":
            return self.aggregate
        lacks_pairs = is_auto(self.code) and n_classes > MOST_CLASSES_FOR_PAIRS
        return "learnt" if lacks_pairs and self.method != "transductive" else "mean"

    def _code(self, n_classes: int, seed: int) -> Any:
        code = self.code
        if self.aggregate == "vovk":
            code = settle_auto(code, "one-vs-all")
        elif self.aggregate == "poisson" or self.method == "transductive":
            code = settle_auto(code, "exhaustive" if n_classes <= 7 else "dense")
        return named_part("code", code, CODES, seed)

    def _fit_scorer(self, X: Any, y: np.ndarray, rows: np.ndarray, seed: int) -> Scorer:
        n_classes, learner = int(y.max()) + 1, self._learner()
        code, aggregate = self._code(n_classes, seed), self._aggregate(n_classes)
        if _is_learnt(code):
            matrix = _learn_code(code, training_table(learner, X, rows), y[rows], n_classes)
        else:
            matrix = build_code(code, None, np.arange(n_classes))
        n_jobs = self.n_jobs if self.method == "split" else None
        train = partial(fit_columns_on, rows, learner, X, y, matrix, n_jobs=n_jobs)
        if aggregate != "learnt":
            aggregator = make_aggregator(aggregate, matrix, self.own_weight)
            return _CodeScorer(matrix, train(), aggregator)
        columns = train()
        words = columns.training_words(take_rows(X, rows))
        return _LearntScorer(columns, BlendedDecoder().fit(words, y[rows], matrix))

    def _fit_transducer(self, X: Any, y: np.ndarray, folds: Folds, seed: int) -> PooledRefits:
        code = self._code(int(y.max()) + 1, seed)
        if _is_learnt(code):
            raise ValueError(
                f"{type(code).__name__} is learnt from the training rows, so it would treat them "
                "unlike the query. Use method='split' or 'cross', or a fixed code."
            )
        matrix = build_code(code, X, y)
        if not matrix.all():
            raise ValueError(
                "method='transductive' puts the query on one side of every column, so it needs a "
                "code without zeros. Use method='split' or 'cross', or leave code='auto'."
            )
        aggregator = make_aggregator(self._aggregate(len(matrix)), matrix, self.own_weight)
        learner = self._learner()
        if isinstance(learner, AutoRidgeLogistic):
            learner = RidgeLogistic(learner.ridge, standardize=bool(learner.standardize))
        if isinstance(learner, RidgeLogistic):
            X = numeric_table(X, "RidgeLogistic")
        kept = X.copy() if hasattr(X, "copy") else list(X)
        return PooledRefits(learner, kept, y, matrix, folds, aggregator, self.n_jobs)
