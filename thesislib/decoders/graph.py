"""BGP.Weighted: weights from the distances between classes (section 4.3, Algorithm 3)."""

from itertools import combinations
from typing import Any

import numpy as np

from thesislib._batches import batches
from thesislib._distances import euclidean, safe_unit
from thesislib._inputs import numeric_table
from thesislib._parameters import check_choice
from thesislib.decoders.base import class_sums
from thesislib.decoders.weighted import WeightedDecoder

LINKAGES = ("single", "complete", "average", "centroid")


def _link(X: Any, ours: np.ndarray, theirs: np.ndarray, weights: np.ndarray, linkage: str) -> float:
    others = X[theirs]
    parts = []
    for batch in batches(len(ours), len(theirs)):
        block = euclidean(X[ours[batch]], others)
        if linkage == "average":
            parts.append(weights[ours[batch]] @ block @ weights[theirs])
        else:
            parts.append(block.min() if linkage == "single" else block.max())
    if linkage == "average":
        return sum(parts) / (weights[ours].sum() * weights[theirs].sum())
    return min(parts) if linkage == "single" else max(parts)


def class_distances(
    X: Any, y: np.ndarray, weights: np.ndarray, n_classes: int, linkage: str
) -> np.ndarray:
    """Return the matrix Q of section 4.3.1, with NaN for a class that has no rows."""
    unit = safe_unit(X)
    X = X / unit
    sizes = np.bincount(y, weights, n_classes)
    present = np.flatnonzero(sizes)
    result = np.full((n_classes, n_classes), np.nan)
    result[present, present] = 0
    if linkage == "centroid":
        shares = np.divide(weights, sizes[y], out=np.zeros(len(y)), where=weights > 0)
        centroids = class_sums(X, y, shares, n_classes)[present]
        result[np.ix_(present, present)] = euclidean(centroids, centroids)
    else:
        members = {k: np.flatnonzero((y == k) & (weights > 0)) for k in present}
        for a, b in combinations(present, 2):
            result[a, b] = result[b, a] = _link(X, members[a], members[b], weights, linkage)
    return result * unit


class GraphDecoder(WeightedDecoder):
    """BGP.Weighted: weight a column by the mean distance between the classes that it opposes.

    The weights (Eqs. 4.25 and 4.26) depend on the features alone, as given, so scale them first if
    their units differ. We normalise each class's weights, which changes no prediction for a code
    without zeros. All linkages but "centroid" take time quadratic in the rows.

    Parameters
    ----------
    linkage : {"single", "complete", "average", "centroid"}, default="centroid"
    loss : {"square", "hamming", "linear", "exponential"}, default="square"

    Attributes
    ----------
    weights_ : ndarray of shape (n_classes, n_columns)
    class_distances_ : ndarray of shape (n_classes, n_classes)
    cut_costs_ : ndarray of shape (n_columns,)
        The normalised costs of Eq. 4.25.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 4.3.
    """

    def __init__(self, linkage: str = "centroid", *, loss: str = "square") -> None:
        super().__init__(loss)
        self.linkage = linkage

    def _merit(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Any) -> np.ndarray:
        check_choice("linkage", self.linkage, LINKAGES)
        X = numeric_table(X, "GraphDecoder")
        self.class_distances_ = class_distances(X, y, weights, len(self.code_), self.linkage)
        known = ~np.isnan(self.class_distances_)
        positive, negative = self.code_ > 0, self.code_ < 0
        cost, edges = (
            (positive * (table @ negative)).sum(axis=0)
            for table in (np.nan_to_num(self.class_distances_), known.astype(float))
        )
        self.cut_costs_ = cost / np.maximum(edges, 1)
        return np.broadcast_to(self.cut_costs_, self.code_.shape)
