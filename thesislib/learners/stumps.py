"""Discrete AdaBoost on decision stumps, for one binary problem or for all columns of a code.

A *stump* compares one feature with a threshold. :mod:`thesislib.learners.boosting` has the search.
A *margin* here is the stumps' weighted vote, from -1 to +1. ``base.py`` defines *column*, *side* and
*word*.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from thesislib._internal.arrays import cache_blocks, to_dense
from thesislib._internal.parallel import in_threads
from thesislib._internal.parameters import check_choice, check_count
from thesislib._internal.typing import Classifier, Table, TableLike
from thesislib._internal.validation import check_numeric_table, numeric_table, row_weights
from thesislib.learners.base import BinaryLearner, Columns, trainable_part
from thesislib.learners.boosting import boost, presort, weighted_votes

# Rounding to these decimals makes a unanimous vote exactly 1, and an even one exactly 0.
_MARGIN_DECIMALS = 12


@dataclass
class StumpColumns(Columns):
    """The stumps of each column, in arrays of shape (n_columns, n_rounds).

    A stump adds its vote where its feature is above its threshold, and subtracts it elsewhere. A
    column's votes add up to 1 in absolute value, or to 0.
    """

    features: np.ndarray
    thresholds: np.ndarray
    votes: np.ndarray
    signs_only: bool

    def words(self, X: Table) -> np.ndarray:
        X = numeric_table(X, needed_by="StumpAdaBoost")
        n_samples = X.shape[0]
        # Only the features that some stump reads are copied, and made dense.
        used, positions = np.unique(self.features, return_inverse=True)
        margins = np.empty((n_samples, len(self.votes)))
        for rows in cache_blocks(n_samples, len(used)):
            by_feature = np.ascontiguousarray(to_dense(X[rows][:, used].T))
            margins[rows] = weighted_votes(by_feature, positions, self.thresholds, self.votes).T
        margins = margins.round(_MARGIN_DECIMALS)
        return np.sign(margins) if self.signs_only else margins

    def log_odds(self, X: Table) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return 2 * np.arctanh(self.words(X))

    def estimator(self, column: int, learner: Classifier) -> "StumpAdaBoost":
        n_rounds = self.votes.shape[1]
        model = StumpAdaBoost(n_rounds, output="sign" if self.signs_only else "margin")
        model.stumps_ = StumpColumns(
            self.features[[column]],
            self.thresholds[[column]],
            self.votes[[column]],
            self.signs_only,
        )
        model.classes_ = np.arange(2)
        return model


class StumpAdaBoost(BinaryLearner):
    """Discrete AdaBoost on decision stumps, which each compare one feature with a threshold.

    Each round adds the stump with the least weighted error e, and gives it the vote
    ``log((1 - e) / e) / 2``. The rows are then weighted again, so that those which the stump got
    wrong hold half of the weight. Inside an ensemble, all columns of the code share one sort of the
    features.

    Parameters
    ----------
    n_rounds : int, default=40
        The number of stumps. Boosting ends sooner at a perfect stump, or at one that is no better
        than chance.
    output : {"margin", "sign"}, default="margin"
        The weighted vote of the stumps, scaled to [-1, 1], or only its sign.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels, sorted. The second is the positive one.

    Notes
    -----
    scikit-learn's ``AdaBoostClassifier`` picks its stumps by Gini impurity, so its results differ a
    little. Here a threshold lies midway between two values, and a tie goes to the first feature and
    the lowest threshold.

    References
    ----------
    Zhang and Wu (2013), "Weight optimization and layered clustering-based ECOC", ICASSP, which uses
    discrete AdaBoost as its base learner.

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

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to dense or sparse X. A weight of 2 counts as the row given twice."""
        X = check_numeric_table(self, X, reset=True)
        sides, code, weights = self._binary_problem(X, y, sample_weight)
        self.stumps_ = self.fit_code(X, sides, code, weights)
        return self

    def decision_function(self, X: TableLike) -> np.ndarray:
        """Return the output in [-1, 1] for ``classes_[1]``, of shape (n_samples,)."""
        check_is_fitted(self)
        X = check_numeric_table(self, X, reset=False)
        return self.stumps_.words(X)[:, 0]

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Return each class's share of the vote, of shape (n_samples, 2). It is not calibrated."""
        return (1 + np.outer(self.decision_function(X), [-1, 1])) / 2

    def fit_code(
        self,
        X: Table,
        y: np.ndarray,
        code: np.ndarray,
        sample_weight: np.ndarray | None = None,
        *,
        n_jobs: int | None = None,
    ) -> StumpColumns:
        """Fit every column of ``code``: the hook that :func:`~thesislib.learners.fit_columns` calls.

        ``n_jobs`` counts threads, and changes no result.
        """
        check_count("n_rounds", self.n_rounds)
        check_choice("output", self.output, ("margin", "sign"))
        X = numeric_table(X, needed_by="StumpAdaBoost")
        weights = row_weights(sample_weight, len(y))
        used_rows = np.flatnonzero(code.any(axis=1).take(y) & (weights > 0))
        if len(used_rows) < len(y):
            X = X[used_rows]
            y = y[used_rows]
            weights = weights[used_rows]

        shape = (code.shape[1], self.n_rounds)
        features = np.zeros(shape, dtype=np.int64)
        thresholds = np.full(shape, -np.inf)
        votes = np.zeros(shape)
        # A column with rows on one side gets one stump, which always answers that side.
        trainable, constant = trainable_part(code, y, weights)
        votes[:, 0] = np.sign(constant)
        bins = presort(X)

        def fit_column(column: int) -> None:
            signs = code[:, column].take(y).astype(float)
            rows = np.flatnonzero(signs)
            boost(
                bins,
                rows,
                signs[rows],
                weights[rows],
                features[column],
                thresholds[column],
                votes[column],
            )

        in_threads((partial(fit_column, column) for column in trainable), n_jobs)
        # The floor avoids a division by 0 for a column with no votes.
        votes /= np.maximum(np.abs(votes).sum(axis=1, keepdims=True), 1e-300)
        return StumpColumns(features, thresholds, votes, signs_only=self.output == "sign")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
