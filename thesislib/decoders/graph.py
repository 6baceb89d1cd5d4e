"""BGP.Weighted decoding, whose weights are distances between classes (section 4.3 of the thesis).

The classes are the nodes of a graph, and each edge is as long as the distance between two classes
in the space of the features. A column of the code *cuts* the edges between its two sides. A
*linkage* is a rule that turns distances between rows into one between classes, as in clustering.
``base.py`` defines *word*, *column* and *side*, and ``weighted.py`` defines *merit*.
"""

from itertools import combinations

import numpy as np

from thesislib._internal.arrays import batches, class_sums, euclidean, safe_unit
from thesislib._internal.parameters import check_choice
from thesislib._internal.typing import Matrix, TableLike
from thesislib._internal.validation import numeric_table
from thesislib.decoders.weighted import WeightedDecoder

LINKAGES = ("single", "complete", "average", "centroid")


def _linkage_distance(
    X: Matrix, rows: np.ndarray, other_rows: np.ndarray, weights: np.ndarray, linkage: str
) -> float:
    """The least, greatest or mean distance between two sets of rows, taken a batch at a time."""
    others = X[other_rows]
    row_batches = [rows[batch] for batch in batches(len(rows), len(other_rows))]
    if linkage == "single":
        return min(euclidean(X[batch], others).min() for batch in row_batches)
    if linkage == "complete":
        return max(euclidean(X[batch], others).max() for batch in row_batches)
    total = sum(
        weights[batch] @ euclidean(X[batch], others) @ weights[other_rows] for batch in row_batches
    )
    return total / (weights[rows].sum() * weights[other_rows].sum())


def _class_distances(
    X: Matrix, y: np.ndarray, weights: np.ndarray, n_classes: int, linkage: str
) -> np.ndarray:
    """Return the matrix Q of section 4.3.1, with NaN for a class that has no rows."""
    unit = safe_unit(X)
    X = X / unit
    class_sizes = np.bincount(y, weights=weights, minlength=n_classes)
    present = np.flatnonzero(class_sizes)
    distances = np.full((n_classes, n_classes), np.nan)
    distances[present, present] = 0
    if linkage == "centroid":
        shares = np.divide(weights, class_sizes[y], out=np.zeros(len(y)), where=weights > 0)
        centroids = class_sums(X, y, shares, n_classes)[present]
        distances[np.ix_(present, present)] = euclidean(centroids, centroids)
    else:
        members = {k: np.flatnonzero((y == k) & (weights > 0)) for k in present}
        for j, k in combinations(present, 2):
            distances[j, k] = _linkage_distance(X, members[j], members[k], weights, linkage)
            distances[k, j] = distances[j, k]
    return distances * unit


def _sum_over_cuts(edges: np.ndarray, code: np.ndarray) -> np.ndarray:
    """For each column, sum ``edges[j, k]`` over its positive classes j and negative classes k."""
    return ((code > 0) * (edges @ (code < 0))).sum(axis=0)


class GraphDecoder(WeightedDecoder):
    r"""Weight a column by the mean distance between the classes that it opposes (BGP.Weighted).

    Classes that lie far from each other are easy to tell apart, whatever the learner. So Algorithm
    3 never looks at the words. With the distance :math:`Q_{ij}` between classes i and j, and the
    sides :math:`Y_b^+` and :math:`Y_b^-` of column b, its merit for every class is (Eqs. 4.25 and
    4.26):

    .. math:: H_{kb} = \frac{1}{|Y_b^+| |Y_b^-|} \sum_{i \in Y_b^+} \sum_{j \in Y_b^-} Q_{ij}

    Parameters
    ----------
    linkage : {"single", "complete", "average", "centroid"}, default="centroid"
        The distance between two classes is the least, the greatest or the mean Euclidean distance
        between their rows, or else that between their means (section 4.3.1). The first three take
        time quadratic in the number of rows.
    loss : str, default="square"
        A column's loss: "square", "linear", "exponential" or "hamming". See :class:`LossDecoder`.

    Attributes
    ----------
    weights_ : ndarray of shape (n_classes, n_columns)
        The merits, scaled as in :class:`WeightedDecoder`.
    class_distances_ : ndarray of shape (n_classes, n_classes)
        The matrix Q. A class with no rows has NaN, and is left out of the means.
    cut_costs_ : ndarray of shape (n_columns,)
        The normalised cost of each column's cut, which is Eq. 4.25.

    Notes
    -----
    The features are used as given, so scale them first if their units differ. They must be numbers,
    with no missing value. The rows of a precomputed kernel are taken for features.

    The thesis does not scale each class's weights to a sum of 1. Doing so changes no prediction for
    a code without zeros.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 4.3.

    Examples
    --------
    Class 2 lies far from the others, so the column that splits it off counts most.

    >>> from thesislib.decoders import GraphDecoder
    >>> code = [[1, -1, -1], [-1, 1, -1], [-1, -1, 1]]
    >>> decoder = GraphDecoder().fit(words=code, y=[0, 1, 2], code=code, X=[[0], [2], [10]])
    >>> decoder.cut_costs_
    array([6., 5., 9.])
    """

    def __init__(self, linkage: str = "centroid", *, loss: str = "square") -> None:
        super().__init__(loss)
        self.linkage = linkage

    def _merit(
        self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: TableLike | None
    ) -> np.ndarray:
        check_choice("linkage", self.linkage, LINKAGES)
        X = numeric_table(X, needed_by="GraphDecoder")
        self.class_distances_ = _class_distances(X, y, weights, len(self.code_), self.linkage)
        is_edge = ~np.isnan(self.class_distances_)
        costs = _sum_over_cuts(np.nan_to_num(self.class_distances_), self.code_)  # Eq. 4.24
        n_edges = _sum_over_cuts(is_edge.astype(float), self.code_)
        self.cut_costs_ = costs / np.maximum(n_edges, 1)  # Eq. 4.25
        return np.broadcast_to(self.cut_costs_, self.code_.shape)
