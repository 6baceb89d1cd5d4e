"""Conformal machines on a code: MCCD, PCCD and Vovk's one-vs-all scheme (section 5.3).

MCCD and PCCD are the thesis's mean-based and Poisson conformal class decomposition machines. A
binary classifier is trained for each column of a code. An *aggregator* combines the columns' errors
into a row's nonconformity score under each class.

:mod:`thesislib.multiclass` defines codes and code words, and :mod:`thesislib.conformal.base` the
conformal terms.
"""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from thesislib._internal.arrays import take_rows
from thesislib._internal.parameters import check_choice, named_part, refuse_if_set
from thesislib._internal.typing import Classifier, Seed, Table
from thesislib._internal.validation import numeric_table
from thesislib.codes._names import CODES, build_code, is_auto, resolve_auto
from thesislib.codes.automatic import MAX_CLASSES_FOR_PAIRS
from thesislib.codes.base import Code, FixedCode
from thesislib.conformal.aggregators import Aggregator, make_aggregator
from thesislib.conformal.base import ConformalClassifier, Scorer
from thesislib.conformal.folds import Folds, FoldsLike
from thesislib.conformal.pooling import PooledRefits
from thesislib.decoders import BlendedDecoder
from thesislib.learners import RidgeLogistic
from thesislib.learners.automatic import AutoRidgeLogistic
from thesislib.learners.base import Columns
from thesislib.learners.columns import fit_columns_on, training_table
from thesislib.learners.owner import BaseLearnerOwner
from thesislib.learners.pairwise import is_pairwise
from thesislib.multiclass.parts import NamedPartsMixin

# Where a code may have no zeros, "auto" is exhaustive up to this many classes: 63 columns.
_MAX_CLASSES_FOR_EXHAUSTIVE = 7
# With no more classes than this, fit does not check the size of the sets.
_FEW_CLASSES = 10
# The size is estimated on this many training rows ...
_SIZE_SAMPLE_ROWS = 500
# ... at this significance ...
_SIZE_SIGNIFICANCE = 0.1
# ... and more labels than this in the mean set get a warning.
_LARGE_SET = 2


@dataclass
class _CodeScorer:
    """Scores a class by aggregating the columns' errors against its row of the code."""

    code: np.ndarray
    columns: Columns
    aggregator: Aggregator

    def scores(self, X: Table) -> np.ndarray:
        return self.aggregator.of_queries(self.columns.log_odds(X))


@dataclass
class _LearntScorer:
    """Scores a class by the log-odds against it, from a decoder that has learnt from code words."""

    columns: Columns
    decoder: BlendedDecoder

    def scores(self, X: Table) -> np.ndarray:
        probabilities = self.decoder.predict_proba(self.columns.words(X))
        is_best = np.arange(probabilities.shape[1]) == probabilities.argmax(axis=1)[:, None]
        # Near certainty, one minus the best class's probability would lose every digit.
        against_best = probabilities.sum(axis=1, where=~is_best, keepdims=True)
        against = np.where(is_best, against_best, 1 - probabilities)
        with np.errstate(divide="ignore"):
            return np.log(against) - np.log(probabilities)


def _is_learnt(code: Code | ArrayLike) -> bool:
    return hasattr(code, "build") and not isinstance(code, FixedCode)


def _learn_code(code: Code, X: Table, y: np.ndarray, n_classes: int) -> np.ndarray:
    """Learn a code from rows that may lack classes. Each absent class gets a column of its own."""
    is_present = np.bincount(y, minlength=n_classes) > 0
    one_vs_all = 2 * np.eye(n_classes, dtype=np.int8) - 1
    if is_present.sum() < 2:
        return one_vs_all
    learnt = build_code(code, X, y)
    matrix = np.full((n_classes, learnt.shape[1]), -1, dtype=np.int8)
    matrix[is_present] = learnt
    return np.hstack([matrix, one_vs_all[:, ~is_present]])


def _lacks_pair_columns(code: np.ndarray) -> bool:
    n_pair_columns = np.sum(np.count_nonzero(code, axis=0) == 2)
    return n_pair_columns < math.comb(len(code), 2)


def _estimate_set_size(scorer: Scorer, X: Table, y: np.ndarray) -> float:
    """The mean number of labels in a set. It is optimistic, since the scorer has seen most rows."""
    rows = np.unique(np.linspace(0, len(y) - 1, _SIZE_SAMPLE_ROWS).astype(int))
    scores = scorer.scores(take_rows(X, rows))
    true_scores = scores[np.arange(len(rows)), y[rows]]
    threshold = np.quantile(true_scores, 1 - _SIZE_SIGNIFICANCE, method="lower")
    return np.mean(scores <= threshold) * scores.shape[1]


class ConformalECOCClassifier(NamedPartsMixin, ConformalClassifier, BaseLearnerOwner):
    """Sets of labels that hold the true one with a chosen probability, from an output code.

    A binary classifier is trained for each column of the code. Under a supposed label, each column
    gives a row a binary score: the probability of the wrong side. These are aggregated into one
    *nonconformity score*. The label's p-value is the share of the calibration rows, the query
    included, that score at least as high. ``predict_set`` keeps the labels whose p-value exceeds the
    significance ε.

    Parameters
    ----------
    estimator : binary classifier, optional
        By default, that of :class:`ECOCClassifier`. Under "transductive" it is the plain
        ``RidgeLogistic()``, whose refits take a fast, exact path.
    code : str, code object or array, default="auto"
        The binary problems: any code of :class:`ECOCClassifier`. One with zeros cannot be transductive,
        nor serve "poisson" or "vovk". One that is learnt from data sees an inner model's training
        rows only, and cannot be transductive. Where zeros are ruled out, "auto" is exhaustive up to 7
        classes and "dense" above, or one-vs-all for "vovk".
    aggregate : {"auto", "mean", "poisson", "vovk", "learnt"}, default="auto"
        How the binary scores become one.

        - "mean" is MCCD (Eq. 5.3): their mean, over the columns that involve the class.
        - "poisson" is PCCD (Eq. 5.5): the probability that more columns err than the code corrects.
        - "vovk" is Eq. 5.2: a mean that stresses the class's own one-vs-all column.
        - "learnt" uses the probabilities of :class:`ECOCClassifier`'s default decoder, and cannot be
          transductive.
        - "auto" is "mean", but "learnt" above 32 classes, where the default code has no columns for
          pairs.
    method : {"split", "cross", "transductive"}, default="split"
        How the calibration rows are found.

        - "split" holds some rows out of one fit. A set misses with probability at most ε.
        - "cross" fits once per fold, and uses every row for both jobs. Its error is close to ε in
          practice, and provably at most about 2ε. Prefer it for a small table.
        - "transductive" (Algorithms 5 and 6) has the guarantee of "split" and uses every row, but
          refits each column twice per fold and query.
    cv : int, splitter or "loo", default=10
        The inner folds. "loo" leaves one row out at a time, as the algorithms are printed. The
        transductive guarantee is exact for a number or "loo", and approximate for a splitter, whose
        folds the query had no part in. "split" has no folds, and refuses any.
    calibration_size : float, default=0.25
        The share of the rows that "split" holds out.
    own_weight : float, default=0.5
        The weight of a class's own column under "vovk": the λ of Eq. 5.2.
    class_conditional : bool or "pooled", default=False
        Compare with rows of the same class only, so that the guarantee holds within each class. A
        class with too few rows is then in every set. "pooled" avoids that: it treats the classes
        with under 20 calibration rows as one, and the guarantee holds for them together.
    smoothing : bool, default=False
        Break ties at random, which makes the error exact. The draw is seeded by the row itself.
    group_copies : bool, default=True
        Keep the copies of a row on one side of every split, so that the guarantee is for new rows.
        In a table so coarse that equal rows are to be expected, they do not count as copies.
    n_jobs : int, optional
        Inner models, or chunks of transductive queries, that run at once.
    random_state : int, RandomState or None
        Seeds the splits and the smoothing, and the code and learner where their own seeds are None.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    n_calibration_ : ndarray of shape (n_classes,)
        The number of rows behind each class's p-value.

    Notes
    -----
    The guarantees assume that the training rows and the query are exchangeable, and are averages
    over all queries. For rows that come in groups, see :meth:`fit`.

    They hold for any score, which decides only how large the sets are. The mean needs columns that
    the learner can get right. Where many classes overlap, "learnt" often gives smaller sets. With
    over ten classes, ``fit`` warns if a code without columns for pairs is about to give large ones.

    Two equations are not followed as printed. The binary score is that of Algorithm 6, line 7, from
    which Eq. 5.4 differs. And Eq. 5.2 stresses the query's supposed class in every row, which gives
    sets that are not valid; we stress each row's own class.

    The transductive method cannot use a precomputed kernel. Its default learner takes plain
    z-scores, so one wild value can flatten a feature. Its fast refits need dense features, and at
    most 256 of them.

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
        estimator: Classifier | None = None,
        *,
        code: str | Code | ArrayLike = "auto",
        aggregate: str = "auto",
        method: str = "split",
        cv: FoldsLike = 10,
        calibration_size: float = 0.25,
        own_weight: float = 0.5,
        class_conditional: bool | str = False,
        smoothing: bool = False,
        group_copies: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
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

    def _check_settings(self, X: Table, classes: np.ndarray) -> None:
        super()._check_settings(X, classes)
        check_choice("aggregate", self.aggregate, ("auto", "mean", "poisson", "vovk", "learnt"))
        self._check_learner(X, classes)
        if self.aggregate != "vovk":
            refuse_if_set(self, "own_weight", needs="aggregate='vovk'")
        if self.method == "transductive" and self.aggregate == "learnt":
            raise ValueError("aggregate='learnt' needs method='split' or 'cross'.")
        if self.method == "transductive" and is_pairwise(self.estimator):
            raise ValueError(
                "method='transductive' trains on each query, so it cannot use a precomputed kernel. "
                "Use method='cross', or give the kernel by name."
            )

    def _choose_aggregate(self, n_classes: int) -> str:
        if self.aggregate != "auto":
            return self.aggregate
        lacks_pairs = is_auto(self.code) and n_classes > MAX_CLASSES_FOR_PAIRS
        return "learnt" if lacks_pairs and self.method != "transductive" else "mean"

    def _choose_code(self, n_classes: int, seed: int) -> Code:
        code = self.code
        if self.aggregate == "vovk":
            code = resolve_auto(code, "one-vs-all")
        elif self.aggregate == "poisson" or self.method == "transductive":
            without_zeros = "exhaustive" if n_classes <= _MAX_CLASSES_FOR_EXHAUSTIVE else "dense"
            code = resolve_auto(code, without_zeros)
        return named_part("code", code, CODES, seed)

    def _fit_scorer(self, X: Table, y: np.ndarray, rows: np.ndarray, seed: int) -> Scorer:
        n_classes = int(y.max()) + 1
        learner = self._learner()
        code = self._choose_code(n_classes, seed)
        if _is_learnt(code):
            matrix = _learn_code(code, training_table(learner, X, rows), y[rows], n_classes)
        else:
            matrix = build_code(code, None, np.arange(n_classes))

        # A code that the aggregator refuses is refused before any training.
        aggregate = self._choose_aggregate(n_classes)
        aggregator = None
        if aggregate != "learnt":
            aggregator = make_aggregator(aggregate, matrix, self.own_weight)
        # Under "cross", the folds run in parallel already.
        n_jobs = self.n_jobs if self.method == "split" else None
        columns = fit_columns_on(rows, learner, X, y, matrix, n_jobs=n_jobs)
        if aggregator is not None:
            return _CodeScorer(matrix, columns, aggregator)
        words = columns.training_words(take_rows(X, rows))
        return _LearntScorer(columns, BlendedDecoder().fit(words, y[rows], matrix))

    def _fit_transducer(self, X: Table, y: np.ndarray, folds: Folds, seed: int) -> PooledRefits:
        n_classes = int(y.max()) + 1
        code = self._choose_code(n_classes, seed)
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
        aggregator = make_aggregator(self._choose_aggregate(n_classes), matrix, self.own_weight)

        learner = self._learner()
        # Only the plain learner has warm refits, which start from the fit without the query.
        if isinstance(learner, AutoRidgeLogistic):
            learner = RidgeLogistic(learner.ridge, standardize=bool(learner.standardize))
        if isinstance(learner, RidgeLogistic):
            X = numeric_table(X, "RidgeLogistic")
        # The rows are trained on for every query, and the caller may change them meanwhile.
        stored = X.copy() if hasattr(X, "copy") else list(X)
        return PooledRefits(learner, stored, y, matrix, folds, aggregator, self.n_jobs)

    def _first_scorer(self) -> Scorer:
        refits = self.transducer_
        if isinstance(refits, PooledRefits):
            return _CodeScorer(refits.code, refits.columns[0], refits.aggregator)
        return self.calibrations_[0].scorer

    def _warn_of_large_sets(self, X: Table, y: np.ndarray) -> None:
        """Warn if there are many classes, and a sample of the rows gets large sets.

        That happens when the columns pit groups of classes against groups, which a weak learner cannot
        separate.
        """
        n_classes = len(self.classes_)
        if n_classes <= _FEW_CLASSES:
            return
        scorer = self._first_scorer()
        if not (isinstance(scorer, _CodeScorer) and _lacks_pair_columns(scorer.code)):
            return
        size = _estimate_set_size(scorer, X, y)
        if size > _LARGE_SET:
            and_method = " and method='cross'" if self.method == "transductive" else ""
            warnings.warn(
                f"At significance {_SIZE_SIGNIFICANCE}, these sets will hold about {size:.0f} of the "
                f"{n_classes} labels, since this code's columns are hard for the learner. For "
                f"smaller sets, use aggregate='learnt' with code='auto'{and_method}.",
                stacklevel=3,
            )
