"""Conformal machines on a code: MCCD, PCCD and Vovk's one-vs-all scheme (section 5.3)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from thesislib._inputs import numeric_table
from thesislib._parameters import check_choice, named_part
from thesislib.codes._names import CODES, build_code, settle_auto
from thesislib.codes.base import FixedCode
from thesislib.conformal.aggregators import AGGREGATES, Aggregator, make_aggregator
from thesislib.conformal.base import ConformalClassifier
from thesislib.conformal.folds import Folds
from thesislib.conformal.pooling import PooledRefits
from thesislib.learners import RidgeLogistic, fit_columns
from thesislib.learners.base import Columns
from thesislib.learners.owner import BaseLearnerOwner


@dataclass
class _CodeScorer:
    code: np.ndarray
    columns: Columns
    aggregator: Aggregator

    def scores(self, X: Any) -> np.ndarray:
        return self.aggregator.of_queries(self.columns.log_odds(X))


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


class ConformalECOCClassifier(ConformalClassifier, BaseLearnerOwner):
    """Sets of labels that hold the true one with a chosen probability.

    A row's nonconformity for a column is the probability given to the wrong side (Eq. 5.4). The
    guarantees assume that the training rows and the query are exchangeable.

    Parameters
    ----------
    estimator : binary classifier, optional
        ``RidgeLogistic()`` by default, for which transductive refits take a fast, exact path.
    code : str, code object or array, default="auto"
        As for :class:`ECOCClassifier`. Zeros in the code need the mean, and a method other than
        "transductive". A code that is learnt from data sees an inner model's training rows only,
        and cannot be transductive. Where zeros are ruled out, "auto" is exhaustive up to 7
        classes and "dense" above, or one-vs-all for "vovk".
    aggregate : {"mean", "poisson", "vovk"}, default="mean"
        "mean" is MCCD (Eq. 5.3), over the columns that involve the class. "poisson" is PCCD
        (Eq. 5.5). "vovk" is Eq. 5.2, except that it stresses each row's own column: as printed,
        it is not valid.
    method : {"split", "cross", "transductive"}, default="split"
        "split" calibrates on held-out rows, and errs with probability at most the significance.
        "cross" uses every row for both jobs; its error is close to the significance in practice,
        and provably at most about twice that. "transductive" (Algorithms 5 and 6) has the
        guarantee of "split" and uses every row, but refits the columns for each query.
    cv : int, splitter or "loo", default=10
        The inner folds. The transductive guarantee is exact for a number or "loo", and
        approximate for a splitter, whose folds the query had no part in.
    calibration_size : float, default=0.25
        The share of the rows that "split" holds out.
    own_weight : float, default=0.5
        The λ of Eq. 5.2.
    class_conditional : bool, default=False
        Compare with rows of the same class only, so that the guarantee holds within each class.
    smoothing : bool, default=False
        Break ties at random, which makes the error exact. The draw is seeded by the row itself.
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
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ConformalECOCClassifier(method="transductive", random_state=0).fit(X, y)
    >>> model.predict_set([[5.0, 3.4, 1.5, 0.2]], significance=0.05).tolist()
    [[True, False, False]]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        code: Any = "auto",
        aggregate: str = "mean",
        method: str = "split",
        cv: Any = 10,
        calibration_size: float = 0.25,
        own_weight: float = 0.5,
        class_conditional: bool = False,
        smoothing: bool = False,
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
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _code(self, n_classes: int, seed: int) -> Any:
        check_choice("aggregate", self.aggregate, AGGREGATES)
        code = self.code
        if self.aggregate == "vovk":
            code = settle_auto(code, "one-vs-all")
        elif self.aggregate == "poisson" or self.method == "transductive":
            code = settle_auto(code, "exhaustive" if n_classes <= 7 else "dense")
        return named_part("code", code, CODES, seed)

    def _fit_scorer(self, X: Any, y: np.ndarray, n_classes: int, seed: int) -> _CodeScorer:
        code = self._code(n_classes, seed)
        if _is_learnt(code):
            matrix = _learn_code(code, X, y, n_classes)
        else:
            matrix = build_code(code, None, np.arange(n_classes))
        aggregator = make_aggregator(self.aggregate, matrix, self.own_weight)
        n_jobs = self.n_jobs if self.method == "split" else None
        columns = fit_columns(self._learner(), X, y, matrix, n_jobs=n_jobs)
        return _CodeScorer(matrix, columns, aggregator)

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
        aggregator = make_aggregator(self.aggregate, matrix, self.own_weight)
        learner = self._learner()
        if isinstance(learner, RidgeLogistic):
            X = numeric_table(X, "RidgeLogistic")
        kept = X.copy() if hasattr(X, "copy") else list(X)
        return PooledRefits(learner, kept, y, matrix, folds, aggregator, self.n_jobs)
