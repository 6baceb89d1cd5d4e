"""Discrete AdaBoost on decision stumps, for one binary problem or for all columns of a code."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from thesislib._batches import batches
from thesislib._inputs import check_numeric_table, numeric_table, row_weights
from thesislib._parameters import check_choice, check_count
from thesislib._threads import in_threads
from thesislib.learners.base import BinaryLearner, Columns, trainable_part
from thesislib.learners.boosting import boost, presort, weighted_votes


@dataclass
class StumpColumns(Columns):
    """One row of stumps per column. A row's votes add up to 1 in absolute value, or to 0."""

    features: np.ndarray
    thresholds: np.ndarray
    votes: np.ndarray
    signs_only: bool

    def words(self, X: Any) -> np.ndarray:
        X = numeric_table(X, "StumpAdaBoost")
        used, places = np.unique(self.features, return_inverse=True)
        margins = np.empty((X.shape[0], len(self.votes)))
        for rows in batches(len(margins), 32 * len(used)):
            part = X[rows][:, used].T
            part = np.ascontiguousarray(part.toarray() if sparse.issparse(part) else part)
            margins[rows] = weighted_votes(part, places, self.thresholds, self.votes).T
        # Rounding makes a unanimous vote exactly 1, and an even one exactly 0.
        margins = margins.round(12)
        return np.sign(margins) if self.signs_only else margins

    def log_odds(self, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return 2 * np.arctanh(self.words(X))

    def estimator(self, column: int, learner: Any) -> "StumpAdaBoost":
        model = StumpAdaBoost(self.votes.shape[1], output="sign" if self.signs_only else "margin")
        parts = (part[[column]] for part in (self.features, self.thresholds, self.votes))
        features, thresholds, votes = parts
        model.stumps_ = StumpColumns(features, thresholds, votes, self.signs_only)
        model.classes_ = np.arange(2)
        return model


class StumpAdaBoost(BinaryLearner):
    """Discrete AdaBoost, where each round adds the stump with the least weighted error.

    Inside an ensemble, all columns of the code share one sort of the features.

    Parameters
    ----------
    n_rounds : int, default=40
    output : {"margin", "sign"}, default="margin"
        The weighted vote of the stumps, scaled to [-1, 1], or only its sign.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)

    References
    ----------
    Zhang and Wu (2013), "Weight optimization and layered clustering-based ECOC", ICASSP, which uses
    it as its base learner.

    Examples
    --------
    >>> from thesislib import StumpAdaBoost
    >>> model = StumpAdaBoost().fit([[0], [1], [2], [3]], ["out", "in", "in", "out"])
    >>> model.predict([[-5], [1.5], [9]]).tolist()
    ['out', 'in', 'out']
    """

    def __init__(self, n_rounds: int = 40, *, output: str = "margin") -> None:
        self.n_rounds = n_rounds
        self.output = output

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to dense or sparse X. A weight of 2 counts as the row given twice."""
        X = check_numeric_table(self, X, reset=True)
        self.stumps_ = self.fit_code(X, *self._binary_problem(X, y, sample_weight))
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the output in [-1, 1] for ``classes_[1]``, of shape (n_samples,)."""
        check_is_fitted(self)
        X = check_numeric_table(self, X, reset=False)
        return self.stumps_.words(X)[:, 0]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's share of the vote, of shape (n_samples, 2). It is not calibrated."""
        return (1 + np.outer(self.decision_function(X), [-1, 1])) / 2

    def fit_code(
        self,
        X: Any,
        y: np.ndarray,
        code: np.ndarray,
        sample_weight: np.ndarray | None = None,
        *,
        n_jobs: int | None = None,
    ) -> StumpColumns:
        """Fit every column of ``code``: the hook that :func:`~thesislib.learners.fit_columns` calls."""
        check_count("n_rounds", self.n_rounds)
        check_choice("output", self.output, ("margin", "sign"))
        X, weights = numeric_table(X, "StumpAdaBoost"), row_weights(sample_weight, len(y))
        used = np.flatnonzero(code.any(axis=1).take(y) & (weights > 0))
        if len(used) < len(y):
            X, y, weights = X[used], y[used], weights[used]
        shape = (code.shape[1], self.n_rounds)
        features = np.zeros(shape, np.int64)
        thresholds, votes = np.full(shape, -np.inf), np.zeros(shape)
        trainable, constant = trainable_part(code, y, weights)
        votes[:, 0] = np.sign(constant)
        bins = presort(X)

        def fit_column(b: int) -> None:
            signs = 1.0 * code[:, b].take(y)
            rows = np.flatnonzero(signs)
            boost(bins, rows, signs[rows], weights[rows], features[b], thresholds[b], votes[b])

        in_threads((partial(fit_column, b) for b in trainable), n_jobs)
        votes /= np.maximum(np.abs(votes).sum(axis=1, keepdims=True), 1e-300)
        return StumpColumns(features, thresholds, votes, self.output == "sign")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
