"""One layer of the layered clustering approach (section 2.2 of Zhang and Wu).

A *layer* is one clustering of the rows, with a binary learner in each cluster. WOLC-ECOC adds one to
its ensemble when two classes are still confused, although a binary classifier is already trained to
tell them apart.
"""

import warnings
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from thesislib._internal.arrays import count_rows, take_rows
from thesislib._internal.parallel import one_thread
from thesislib._internal.parameters import check_count
from thesislib._internal.typing import Classifier, Matrix, Seed, Table, TableLike
from thesislib._internal.validation import check_table, numeric_table, row_weights
from thesislib.learners.base import BinaryLearner, side_probabilities
from thesislib.learners.columns import fit_columns_on
from thesislib.learners.owner import BaseLearnerOwner
from thesislib.learners.scaling import moments
from thesislib.learners.stumps import StumpAdaBoost

# Centres that are equally near to these decimals are tied, and the first wins.
_TIE_DECIMALS = 9


def clustering_features(X: Table) -> Matrix:
    """The part of X that k-means can use: all of an array, or the numeric columns of a frame."""
    if isinstance(X, pd.DataFrame):
        X = X.select_dtypes(include=["number", "bool"], exclude="timedelta")
        if X.shape[1] == 0:
            raise ValueError("Clustering needs at least one numeric column in X.")
    return numeric_table(X, needed_by="Clustering")


class ClusteredLayer(BaseLearnerOwner, BinaryLearner):
    """Split the rows by k-means, and train a binary learner in each cluster.

    A query goes to the learner of the nearest centre. So simple learners can together draw a boundary
    that none could draw alone. A cluster with rows of one class always answers that class.

    Parameters
    ----------
    estimator : binary classifier, optional
        The learner in each cluster. ``StumpAdaBoost()`` by default.
    n_clusters : int, default=2
        The number of clusters. There are fewer if some would be empty.
    random_state : int, RandomState or None
        Picks the rows from which k-means starts. Each seed gives another layer.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels, sorted. The second is the positive one.
    centres_ : ndarray of shape (n_clusters, n_numeric_features)
        The clusters' means, with each feature divided by its standard deviation.

    Notes
    -----
    The clusters are found on the numeric features, scaled to unit variance, and these may have no
    missing values. The learners see X as it is given. If X is a precomputed kernel, its rows are
    taken for features. So the clusters differ from those for a learner that computes the same kernel.

    References
    ----------
    Zhang and Wu (2013), "Weight optimization and layered clustering-based ECOC", ICASSP, section 2.2.

    Examples
    --------
    No straight line separates these classes, but one in each cluster does.

    >>> from thesislib import RidgeLogistic
    >>> from thesislib.learners import ClusteredLayer
    >>> layer = ClusteredLayer(RidgeLogistic(), random_state=0)
    >>> layer = layer.fit([[0], [1], [10], [11]], ["out", "in", "in", "out"])
    >>> layer.predict([[-1], [2], [9], [12]]).tolist()
    ['out', 'in', 'in', 'out']
    """

    default_learner = StumpAdaBoost

    def __init__(
        self,
        estimator: Classifier | None = None,
        *,
        n_clusters: int = 2,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.n_clusters = n_clusters
        self.random_state = random_state

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the clusters and their learners. ``sample_weight`` reaches both."""
        check_count("n_clusters", self.n_clusters)
        X = check_table(self, X, reset=True)
        sides, code, weights = self._binary_problem(X, y, sample_weight)
        self._check_learner(X, self.classes_)
        features = clustering_features(X)
        self._fit_centres(features, row_weights(weights, len(sides)))

        clusters = self._nearest_centres(features)
        self.learners_ = []
        for cluster in range(len(self.centres_)):
            rows = np.flatnonzero(clusters == cluster)
            column = fit_columns_on(rows, self._learner(), X, sides, code, sample_weight=weights)
            self.learners_.append(column)
        return self

    def _fit_centres(self, features: Matrix, weights: np.ndarray) -> None:
        deviation = moments(features, weights).deviation
        # What each feature is multiplied by. It is 0 for a constant one.
        self._scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)
        rows = np.flatnonzero(weights)
        n_clusters = min(self.n_clusters, len(rows))
        k_means = KMeans(n_clusters, init="random", n_init=1, random_state=self.random_state)
        with one_thread(), warnings.catch_warnings():
            # Repeated rows can leave a cluster empty. It is dropped below.
            warnings.simplefilter("ignore", ConvergenceWarning)
            k_means.fit(self._scaled(features)[rows], sample_weight=weights[rows])
        self.centres_ = k_means.cluster_centers_
        occupied = np.unique(self._nearest_centres(features)[rows])
        self.centres_ = self.centres_[occupied]

    def _scaled(self, features: Matrix) -> Matrix:
        if sparse.issparse(features):
            return sparse.csr_matrix(features @ sparse.diags_array(self._scale))
        return features * self._scale

    def _nearest_centres(self, features: Matrix) -> np.ndarray:
        # How much nearer a row is to each centre than to the first, in half the squared distance.
        # That is linear in the row, so sparse rows stay sparse.
        first = self.centres_[0]
        offsets = self.centres_ - first
        midpoints = first + offsets / 2
        nearness = self._scaled(features) @ offsets.T - (midpoints * offsets).sum(axis=1)
        return nearness.round(_TIE_DECIMALS).argmax(axis=1)

    def _log_odds(self, X: TableLike) -> np.ndarray:
        check_is_fitted(self)
        X = check_table(self, X, reset=False)
        clusters = self._nearest_centres(clustering_features(X))
        log_odds = np.empty(count_rows(X))
        for cluster in np.unique(clusters):
            rows = np.flatnonzero(clusters == cluster)
            log_odds[rows] = self.learners_[cluster].log_odds(take_rows(X, rows))[:, 0]
        return log_odds

    def decision_function(self, X: TableLike) -> np.ndarray:
        """Return the output in [-1, 1] for ``classes_[1]``, of shape (n_samples,)."""
        return np.tanh(self._log_odds(X) / 2)

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Return the probabilities of the two classes, of shape (n_samples, 2)."""
        return side_probabilities(self._log_odds(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = False
        return tags
