"""The conformal nearest-neighbour classifier (Proedrou et al., 2002), chapter 5's baseline.

A row's nonconformity score under a class is the log of a ratio: its mean distance to the k nearest
rows of that class (``same``), over that to the k nearest rows of all other classes (``others``). A
row that must not serve as a neighbour is given an infinite distance.

:mod:`thesislib.conformal.base` explains queries, references and the transductive method.
"""

from collections.abc import Iterator

import numpy as np
from sklearn.utils import Tags

from thesislib._internal.arrays import batches, euclidean, safe_unit, take_rows
from thesislib._internal.parameters import check_count
from thesislib._internal.typing import Matrix, Seed, Table
from thesislib._internal.validation import numeric_table
from thesislib.conformal.base import Comparison, ConformalClassifier
from thesislib.conformal.folds import Folds, FoldsLike


def _as_floats(X: Table) -> Matrix:
    return numeric_table(X, needed_by="ConformalKNNClassifier")


def _smallest(distances: np.ndarray, k: int) -> np.ndarray:
    """The k least entries of each row in order, padded with infinity."""
    if distances.shape[1] > k:
        distances = np.partition(distances, k - 1, axis=1)[:, :k]
    padding = np.full((len(distances), k - distances.shape[1]), np.inf)
    return np.hstack([np.sort(distances, axis=1), padding])


def _log_mean(distances: np.ndarray) -> np.ndarray:
    """Return the log of the mean of the finite distances, along the last axis.

    Means stand in for Proedrou's sums, so that a class with under k rows gets a fair score.
    """
    is_finite = np.isfinite(distances)
    n_neighbours = is_finite.sum(axis=-1)
    mean = distances.sum(axis=-1, where=is_finite) / np.maximum(n_neighbours, 1)
    # 1e-300 stands in for a distance of 0, and 1e300 for no neighbour, so that every log is finite.
    return np.log(np.where(n_neighbours > 0, np.maximum(mean, 1e-300), 1e300))


class _Neighbours:
    """Scores rows by their distances to the training rows, which are *stored* in ``X``.

    All rows are divided by ``unit``, so that the squares of huge features stay finite.
    """

    def __init__(self, X: Table, y: np.ndarray, n_classes: int, k: int) -> None:
        X = _as_floats(X)
        self.unit = safe_unit(X)
        self.X = X / self.unit
        self.y = y
        self.n_classes = n_classes
        self.k = k

    def distances(self, X: Table) -> np.ndarray:
        return euclidean(_as_floats(X) / self.unit, self.X)

    def nearest(self, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return ``same`` and ``others``, each of shape (n_samples, n_classes, k)."""
        k = self.k
        classes = np.arange(self.n_classes)
        same = np.stack([_smallest(distances[:, self.y == label], k) for label in classes], axis=1)
        # The candidates are the k nearest rows of every class. Of the 2k nearest candidates, at most k
        # are of any one class. So the rest include the k nearest rows of the other classes.
        candidates = same.reshape(len(same), 1, -1)
        positions = np.argsort(candidates, axis=2)[:, :, : 2 * k]
        is_same_class = positions // k == classes[:, None]
        others = np.where(is_same_class, np.inf, np.take_along_axis(candidates, positions, axis=2))
        return same, np.sort(others, axis=2)[:, :, :k]

    def scores_at(self, distances: np.ndarray) -> np.ndarray:
        same, others = self.nearest(distances)
        return _log_mean(same) - _log_mean(others)

    def plan(self, n_queries: int) -> list[slice]:
        # A query has a distance to each row, and nearest() holds 4k more for each class.
        return list(batches(n_queries, cells_per_row=len(self.y) + 4 * self.k * self.n_classes))

    def scores(self, X: Table, excluded: np.ndarray | None = None) -> np.ndarray:
        """Score rows under every class. ``excluded`` marks stored rows that are not to be used."""
        X = _as_floats(X)
        parts = []
        for rows in self.plan(X.shape[0]):
            distances = self.distances(X[rows])
            if excluded is not None:
                distances[:, excluded] = np.inf
            parts.append(self.scores_at(distances))
        return np.vstack(parts)


class _TransductiveNeighbours(_Neighbours):
    """Scores the stored rows again for each query, as in Algorithm 4.

    A query can only displace a row's farthest neighbour, so nothing is searched twice.

    ``fold`` has each stored row's fold. ``same`` and ``others`` have its distances to its neighbours
    outside that fold, under its true class.
    """

    def __init__(self, X: Table, y: np.ndarray, k: int, folds: Folds) -> None:
        super().__init__(X, y, n_classes=int(y.max()) + 1, k=k)
        self.fold = np.empty(len(y), dtype=int)
        for fold, rows in enumerate(folds.held_out):
            self.fold[rows] = fold
        self.same = np.empty((len(y), k))
        self.others = np.empty((len(y), k))
        for batch in self.plan(len(y)):
            distances = euclidean(self.X[batch], self.X)
            distances[self.fold[batch, None] == self.fold] = np.inf
            same, others = self.nearest(distances)
            true_cells = (np.arange(len(distances)), y[batch])
            self.same[batch] = same[true_cells]
            self.others[batch] = others[true_cells]

    def held_out_scores(self, X: Table, fold: int) -> np.ndarray:
        return self.scores(X, excluded=self.fold == fold)

    def compare(self, X: Table, query_folds: np.ndarray) -> Iterator[Comparison]:
        distances = self.distances(X)
        distances[query_folds[:, None] == self.fold] = np.inf
        is_same_class = self.y == np.arange(self.n_classes)[:, None]
        nearest = np.stack([self.same, self.others])
        same, others = _log_mean(nearest)
        for to_query, scores in zip(distances, self.scores_at(distances), strict=True):
            with_query = nearest.copy()
            with_query[:, :, -1] = np.minimum(nearest[:, :, -1], to_query)
            same_with_query, others_with_query = _log_mean(with_query)
            # The query joins a row's own class or the others, by the class that it is taken to have.
            references = np.where(is_same_class, same_with_query - others, same - others_with_query)
            yield references, scores


class ConformalKNNClassifier(ConformalClassifier):
    """Conformal prediction from nearest neighbours.

    A row's nonconformity under a class is its mean Euclidean distance to the k nearest rows of that
    class, over that to the k nearest of other classes. The thesis calls this classifier CNN.
    :class:`ConformalECOCClassifier` explains the methods and their guarantees.

    Parameters
    ----------
    n_neighbors : int, default=3
        The number k of neighbours, both in the class and outside it.
    method : {"split", "cross", "transductive"}, default="split"
        How the calibration rows are found. Here "transductive" (Algorithm 4) is cheap, even with
        ``cv="loo"``.
    cv : int, splitter or "loo", default=10
        The inner folds of "cross" and "transductive".
    calibration_size : float, default=0.25
        The share of the rows that "split" holds out.
    class_conditional : bool or "pooled", default=False
        Whether the guarantee holds within each class. "pooled" treats the rare classes as one.
    smoothing : bool, default=False
        Whether to break ties at random, which makes the error exact.
    group_copies : bool, default=True
        Whether the copies of a row stay on one side of every split.
    n_jobs : int, optional
        Folds, or chunks of transductive queries, that run at once.
    random_state : int, RandomState or None
        Seeds the splits and the smoothing.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    n_calibration_ : ndarray of shape (n_classes,)
        The number of rows behind each class's p-value.

    Notes
    -----
    The features are used as given, so scale them first if their units differ.

    References
    ----------
    Proedrou, Nouretdinov, Vovk and Gammerman (2002), "Transductive confidence machines for pattern
    recognition", ECML.

    Examples
    --------
    >>> from thesislib import ConformalKNNClassifier
    >>> model = ConformalKNNClassifier(1, method="transductive", cv="loo")
    >>> model.fit([[0], [1], [10], [11]], ["a", "a", "b", "b"]).predict_p([[0.4]])
    array([[0.8, 0.2]])
    """

    def __init__(
        self,
        n_neighbors: int = 3,
        *,
        method: str = "split",
        cv: FoldsLike = 10,
        calibration_size: float = 0.25,
        class_conditional: bool | str = False,
        smoothing: bool = False,
        group_copies: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.method = method
        self.cv = cv
        self.calibration_size = calibration_size
        self.class_conditional = class_conditional
        self.smoothing = smoothing
        self.group_copies = group_copies
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _check_settings(self, X: Table, classes: np.ndarray) -> None:
        super()._check_settings(X, classes)
        check_count("n_neighbors", self.n_neighbors)

    def _fit_scorer(self, X: Table, y: np.ndarray, rows: np.ndarray, seed: int) -> _Neighbours:
        n_classes = int(y.max()) + 1
        return _Neighbours(take_rows(X, rows), y[rows], n_classes, self.n_neighbors)

    def _fit_transducer(
        self, X: Table, y: np.ndarray, folds: Folds, seed: int
    ) -> _TransductiveNeighbours:
        return _TransductiveNeighbours(X, y, self.n_neighbors, folds)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
