"""One layer of the layered clustering approach (section 2.2 of Zhang and Wu)."""

import warnings
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from thesislib._inputs import check_table, numeric_table, row_weights
from thesislib._parameters import check_count
from thesislib._threads import one_thread
from thesislib._unstable import take_rows
from thesislib.learners.base import BinaryLearner
from thesislib.learners.columns import count_rows, fit_columns_on
from thesislib.learners.owner import BaseLearnerOwner
from thesislib.learners.scaling import moments
from thesislib.learners.stumps import StumpAdaBoost


def clustering_features(X: Any) -> Any:
    """The part of X that k-means can use: all of an array, or the numeric columns of a frame."""
    numbers = X.select_dtypes(["number", "bool"], "timedelta") if hasattr(X, "iloc") else X
    if numbers is not X and not numbers.shape[1]:
        raise ValueError("Clustering needs at least one numeric column in X.")
    return numeric_table(numbers, "Clustering")


class ClusteredLayer(BaseLearnerOwner, BinaryLearner):
    """Split the rows by k-means, and train a binary learner in each cluster.

    A cluster with rows of one class always answers that class. A query goes to the nearest centre.
    The clusters are found on z-scores, and the learners see X as it is given.

    Parameters
    ----------
    estimator : binary classifier, optional
        ``StumpAdaBoost()`` by default.
    n_clusters : int, default=2
    random_state : int, RandomState or None
        Picks the rows from which k-means starts. Each seed gives another layer.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    centres_ : ndarray of shape (n_clusters, n_numeric_features)

    References
    ----------
    Zhang and Wu (2013), "Weight optimization and layered clustering-based ECOC", ICASSP, Algorithm
    1.
    """

    default_learner = StumpAdaBoost

    def __init__(
        self, estimator: Any = None, *, n_clusters: int = 2, random_state: Any = None
    ) -> None:
        self.estimator = estimator
        self.n_clusters = n_clusters
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the clusters and their learners. ``sample_weight`` reaches both."""
        check_count("n_clusters", self.n_clusters)
        X = check_table(self, X, reset=True)
        y, code, weights = self._binary_problem(X, y, sample_weight)
        self._check_learner(X, self.classes_)
        numbers, counted = clustering_features(X), row_weights(weights, len(y))
        deviation = moments(numbers, counted).deviation
        self._scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)
        rows = np.flatnonzero(counted)
        means = KMeans(
            min(self.n_clusters, len(rows)), init="random", n_init=1, random_state=self.random_state
        )
        with one_thread(), warnings.catch_warnings():
            # Repeated rows can leave a cluster empty, which does no harm here.
            warnings.simplefilter("ignore", ConvergenceWarning)
            self.centres_ = means.fit(
                self._scaled(numbers)[rows], None, counted[rows]
            ).cluster_centers_
        self.centres_ = self.centres_[np.unique(self._clusters(numbers)[rows])]
        clusters, self.learners_ = self._clusters(numbers), []
        for cluster in range(len(self.centres_)):
            rows = np.flatnonzero(clusters == cluster)
            self.learners_.append(
                fit_columns_on(rows, self._learner(), X, y, code, sample_weight=weights)
            )
        return self

    def _scaled(self, numbers: Any) -> Any:
        if sparse.issparse(numbers):
            return sparse.csr_matrix(numbers @ sparse.diags_array(self._scale))
        return numbers * self._scale

    def _clusters(self, numbers: Any) -> np.ndarray:
        origin, offsets = self.centres_[0], self.centres_ - self.centres_[0]
        nearness = self._scaled(numbers) @ offsets.T - ((origin + offsets / 2) * offsets).sum(
            axis=1
        )
        return nearness.round(9).argmax(axis=1)

    def _log_odds(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = check_table(self, X, reset=False)
        clusters, log_odds = self._clusters(clustering_features(X)), np.empty(count_rows(X))
        for cluster in np.unique(clusters):
            rows = np.flatnonzero(clusters == cluster)
            log_odds[rows] = self.learners_[cluster].log_odds(take_rows(X, rows))[:, 0]
        return log_odds

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the output in [-1, 1] for ``classes_[1]``, of shape (n_samples,)."""
        return np.tanh(self._log_odds(X) / 2)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probabilities of the two classes, of shape (n_samples, 2)."""
        return expit(np.outer(self._log_odds(X), [-1, 1]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = False
        return tags
