"""The conformal nearest-neighbour classifier (Proedrou et al., 2002), chapter 5's baseline."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import Tags

from thesislib._batches import batches
from thesislib._distances import euclidean, safe_unit
from thesislib._inputs import numeric_table
from thesislib._parameters import check_count
from thesislib._unstable import take_rows
from thesislib.conformal.base import ConformalClassifier
from thesislib.conformal.folds import Folds


def _smallest(distances: np.ndarray, k: int) -> np.ndarray:
    """The k least entries of each row in order, padded with infinity."""
    if distances.shape[1] > k:
        distances = np.partition(distances, k - 1, axis=1)[:, :k]
    missing = np.full((len(distances), k - distances.shape[1]), np.inf)
    return np.hstack([np.sort(distances, axis=1), missing])


def _log_mean(nearest: np.ndarray) -> np.ndarray:
    """Means stand in for the sums, so that a class with fewer than k rows gets a fair score."""
    found = np.isfinite(nearest)
    mean = nearest.sum(axis=-1, where=found) / np.maximum(found.sum(axis=-1), 1)
    # Finite stand-ins for "no distance" and "no neighbour" make their ratios well defined.
    return np.log(np.where(found.any(axis=-1), np.maximum(mean, 1e-300), 1e300))


class _Neighbours:
    def __init__(self, X: Any, y: np.ndarray, n_classes: int, k: int) -> None:
        X = numeric_table(X, "ConformalKNNClassifier")
        self.unit = safe_unit(X)
        self.X, self.y, self.n_classes, self.k = X / self.unit, y, n_classes, k

    def distances(self, X: Any) -> np.ndarray:
        return euclidean(numeric_table(X, "ConformalKNNClassifier") / self.unit, self.X)

    def nearest(self, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row and class, the k least distances to that class, and to all others."""
        k, classes = self.k, np.arange(self.n_classes)
        same = np.stack([_smallest(distances[:, self.y == label], k) for label in classes], axis=1)
        # One class takes at most k of the 2k nearest candidates, so the rest hold the answer.
        candidates = same.reshape(len(same), -1)
        best = np.argsort(candidates, axis=1)[:, None, : 2 * k]
        others = np.where(
            best // k == classes[:, None], np.inf, np.take_along_axis(candidates[:, None], best, 2)
        )
        return same, np.sort(others, axis=2)[:, :, :k]

    def scores_at(self, distances: np.ndarray) -> np.ndarray:
        same, others = self.nearest(distances)
        return _log_mean(same) - _log_mean(others)

    def plan(self, n_queries: int) -> list[slice]:
        return list(batches(n_queries, len(self.y) + 4 * self.k * self.n_classes))

    def scores(self, X: Any) -> np.ndarray:
        X = numeric_table(X, "ConformalKNNClassifier")
        return np.vstack(
            [self.scores_at(self.distances(X[rows])) for rows in self.plan(X.shape[0])]
        )


class _TransductiveNeighbours(_Neighbours):
    """A query can only displace a row's farthest neighbour, so nothing is searched twice."""

    def __init__(self, X: Any, y: np.ndarray, k: int, folds: Folds) -> None:
        super().__init__(X, y, int(y.max()) + 1, k)
        self.fold = np.empty(len(y), dtype=int)
        for number, rows in enumerate(folds.held_out):
            self.fold[rows] = number
        self.same, self.others = np.empty((2, len(y), k))
        for batch in self.plan(len(y)):
            apart = euclidean(self.X[batch], self.X)
            apart[self.fold[batch, None] == self.fold] = np.inf
            own = np.arange(len(apart)), y[batch]
            self.same[batch], self.others[batch] = (table[own] for table in self.nearest(apart))

    def held_out_scores(self, X: Any, fold: int) -> np.ndarray:
        X = numeric_table(X, "ConformalKNNClassifier")
        parts = []
        for rows in self.plan(X.shape[0]):
            distances = self.distances(X[rows])
            distances[:, self.fold == fold] = np.inf
            parts.append(self.scores_at(distances))
        return np.vstack(parts)

    def compare(self, X: Any, folds: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        distances = self.distances(X)
        distances[folds[:, None] == self.fold] = np.inf
        alike = self.y == np.arange(self.n_classes)[:, None]
        nearest = np.stack([self.same, self.others])
        same, others = _log_mean(nearest)
        for apart, scores in zip(distances, self.scores_at(distances), strict=True):
            joined = nearest.copy()
            joined[:, :, -1] = np.minimum(joined[:, :, -1], apart)
            same_joined, others_joined = _log_mean(joined)
            yield np.where(alike, same_joined - others, same - others_joined), scores


class ConformalKNNClassifier(ConformalClassifier):
    """Conformal prediction from nearest neighbours.

    A row's nonconformity is its summed Euclidean distance to the k nearest rows of its class,
    over that to the k nearest of other classes. The features are used as given, so scale them
    first if their units differ.

    Parameters
    ----------
    n_neighbors : int, default=3
    method : {"split", "cross", "transductive"}, default="split"
        Here "transductive" is cheap, even with ``cv="loo"``.
    cv : int, splitter or "loo", default=10
    calibration_size : float, default=0.25
    class_conditional : bool or "pooled", default=False
    smoothing : bool, default=False
    group_copies : bool, default=True
    n_jobs : int, optional
    random_state : int, RandomState or None
        From ``method`` on, all are as for :class:`ConformalECOCClassifier`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_calibration_ : ndarray of shape (n_classes,)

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
        cv: Any = 10,
        calibration_size: float = 0.25,
        class_conditional: bool | str = False,
        smoothing: bool = False,
        group_copies: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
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

    def _fit_scorer(self, X: Any, y: np.ndarray, rows: np.ndarray, seed: int) -> _Neighbours:
        check_count("n_neighbors", self.n_neighbors)
        return _Neighbours(take_rows(X, rows), y[rows], int(y.max()) + 1, self.n_neighbors)

    def _fit_transducer(
        self, X: Any, y: np.ndarray, folds: Folds, seed: int
    ) -> _TransductiveNeighbours:
        check_count("n_neighbors", self.n_neighbors)
        return _TransductiveNeighbours(X, y, self.n_neighbors, folds)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
