"""Codes that are learnt from the features, so that their columns are easy to train.

Both start from the *class kernel*: for each two classes, the mean of a Gaussian kernel between
their rows. It is large where the classes overlap. A *side* is a boolean mask over some classes,
which splits them in two. :class:`~thesislib.codes.Code` defines the other terms.
"""

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler

from thesislib._internal.arrays import evenly_spaced, safe_unit
from thesislib._internal.parameters import check_count
from thesislib._internal.sharing import shared
from thesislib._internal.typing import TableLike
from thesislib._internal.validation import numeric_table
from thesislib.codes.base import Code
from thesislib.codes.fixed import ExhaustiveCode, OneVsAllCode
from thesislib.codes.matrix import distinct_splits, row_distance

# The kernel costs the square of the number of rows, so it gets this many, in equal parts by class.
_MAX_KERNEL_ROWS = 1500
# A class may keep this many rows, however many classes there are.
_MIN_ROWS_PER_CLASS = 3
# Up to this many classes every split is tried, which is 2,047 of them.
_MAX_CLASSES_FOR_FULL_SEARCH = 12
# The information is rounded to these places, so that rounding error breaks no tie.
_DECIMALS = 14
# Every two classes are at least this similar, so that the graph is connected.
_MIN_SIMILARITY = 1e-12


@shared
def _class_kernel(X: TableLike | None, y: np.ndarray, needed_by: str) -> np.ndarray:
    """Return the class kernel, from an even sample of each class.

    Two rows have the kernel ``exp(-|z - z'|² / s)``, for their z-scores z and z'. The scale s is the
    mean squared distance between rows, which for z-scores is twice the number of features that vary.
    """
    X = numeric_table(X, needed_by)
    classes, y = np.unique(y, return_inverse=True)
    max_rows = max(_MIN_ROWS_PER_CLASS, _MAX_KERNEL_ROWS // len(classes))
    members = [np.flatnonzero(y == k) for k in range(len(classes))]
    members = [rows[evenly_spaced(len(rows), max_rows)] for rows in members]
    sample = X[np.concatenate(members)]

    scaler = StandardScaler(with_mean=not sparse.issparse(X))
    z_scores = scaler.fit_transform(sample / safe_unit(sample))
    n_varying = max(int((scaler.var_ > 0).sum()), 1)
    kernel = rbf_kernel(z_scores, gamma=0.5 / n_varying)

    sizes = np.array([len(rows) for rows in members])
    starts = np.cumsum(sizes) - sizes
    row_sums = np.add.reduceat(kernel, starts, axis=0)
    return np.add.reduceat(row_sums, starts, axis=1) / np.outer(sizes, sizes)


def _information(sides: np.ndarray, kernel: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the quadratic mutual information of each of the ``sides``.

    That is I in :class:`DiscriminantCode`. ``shares`` has each class's share of the rows.
    """
    side_shares = sides @ shares
    contrasts = shares * (sides - side_shares[:, None])
    information = 2 * (contrasts @ kernel * contrasts).sum(axis=1)
    return information.round(_DECIMALS)


def _best_side(kernel: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    """Return the side with most information, or a local optimum if the classes are many."""
    n_classes = len(class_sizes)
    shares = class_sizes / class_sizes.sum()
    if n_classes <= _MAX_CLASSES_FOR_FULL_SEARCH:
        sides = ExhaustiveCode().matrix(n_classes).T > 0
        return sides[_information(sides, kernel, shares).argmax()]

    # A move takes one class to the other side. The information is 2 sᵀQs for the side s, so one
    # product gives the gain of every move: it is in proportion to Q[k, k] ± 2 (Qs)[k] for class k.
    centring = np.diag(shares) - np.outer(shares, shares)
    quadratic_form = centring @ kernel @ centring
    side = np.zeros(n_classes, dtype=bool)
    while True:
        gains = np.where(side, -2, 2) * (quadratic_form @ side) + np.diag(quadratic_form)
        moved = gains.round(_DECIMALS).argmax()
        if side.any() and gains[moved] < 10.0**-_DECIMALS:
            return side
        side[moved] = not side[moved]


class DiscriminantCode(Code):
    r"""A binary tree of the classes, with one column for each node (DECOC).

    The root splits all the classes in two, and each side is split again until it has one class.
    That gives K - 1 columns, so prediction is cheap. Each node takes the split with the most
    quadratic mutual information between the features and the side:

    .. math:: I = 2 p_1^2 p_2^2 (g_{11} + g_{22} - 2 g_{12})

    Here :math:`p_s` is the share of the node's rows on side s, and :math:`g_{st}` the mean Gaussian
    kernel between the z-scores of rows on sides s and t. For up to 12 classes all splits are tried.
    Above that, one class at a time changes sides while that helps.

    Notes
    -----
    We rebuilt the method without its paper. Use it with the default or the "instance" decoder.

    The features must be numbers, with no missing value. The rows of a precomputed kernel are taken
    for features. Each class is thinned to its equal share of 1,500 rows.

    References
    ----------
    Pujol, Radeva and Vitrià (2006), "Discriminant ECOC: a heuristic method for application
    dependent design of error correcting output codes", IEEE TPAMI.

    Examples
    --------
    The first column parts the two distant pairs, and the others part each pair.

    >>> from thesislib.codes import DiscriminantCode
    >>> print(DiscriminantCode().build(X=[[0], [1], [10], [11]], y=[0, 1, 2, 3]))
    [[-1 -1  0]
     [-1  1  0]
     [ 1  0 -1]
     [ 1  0  1]]
    """

    def build(self, X: TableLike | None, y: np.ndarray) -> np.ndarray:
        """Return the matrix of shape (n_classes, n_classes - 1), with the root's column first."""
        kernel = _class_kernel(X, y, needed_by="DiscriminantCode")
        _, class_sizes = np.unique(y, return_counts=True)
        n_classes = len(class_sizes)
        code = np.zeros((n_classes, n_classes - 1), dtype=np.int8)
        nodes = [np.arange(n_classes)]
        for column in range(n_classes - 1):
            classes = nodes.pop(0)
            side = _best_side(kernel[np.ix_(classes, classes)], class_sizes[classes])
            # The node's first class is always negative.
            code[classes, column] = np.where(side == side[0], -1, 1)
            nodes += [child for child in (classes[side], classes[~side]) if len(child) > 1]
        return code


class SpectralCode(Code):
    r"""Cuts of a graph that links similar classes (spectral ECOC).

    Let :math:`g_{jk}` be the mean Gaussian kernel between the z-scores of rows in classes j and k.
    The classes' similarities S, and their normalised Laplacian L, are

    .. math::

        S_{jk} = \frac{g_{jk}}{\sqrt{g_{jj} g_{kk}}}, \qquad L = I - D^{-1/2} S D^{-1/2}

    where the diagonal of S is set to zero, and D is the diagonal matrix of its row sums. The columns
    are the signs of L's eigenvectors, from the second smallest eigenvalue up, so the easiest cut
    comes first. They are added until all rows differ, which gives a short code with easy columns.

    Parameters
    ----------
    min_columns : int, default=1
        Go on until the code is at least this long, if there are that many distinct cuts.

    Notes
    -----
    We rebuilt the method without its paper. It reads the features as :class:`DiscriminantCode` does.

    References
    ----------
    Zhang, Liang and Shum (2009), "Spectral error correcting output codes for efficient multiclass
    recognition", ICCV.

    Examples
    --------
    The first column parts the two distant pairs.

    >>> from thesislib.codes import SpectralCode
    >>> code = SpectralCode().build(X=[[0], [1], [10], [12]], y=[0, 1, 2, 3])
    >>> code[:, 0].tolist()
    [-1, -1, 1, 1]
    """

    def __init__(self, min_columns: int = 1) -> None:
        self.min_columns = min_columns

    def build(self, X: TableLike | None, y: np.ndarray) -> np.ndarray:
        """Return a matrix without zeros, with the easiest column first."""
        check_count("min_columns", self.min_columns)
        kernel = _class_kernel(X, y, needed_by="SpectralCode")
        diagonal = np.diag(kernel)
        similarities = kernel / np.sqrt(np.outer(diagonal, diagonal)) + _MIN_SIMILARITY
        np.fill_diagonal(similarities, 0)
        degrees = similarities.sum(axis=1)
        # This is the Laplacian less the identity, which has the same eigenvectors in the same order.
        _, eigenvectors = np.linalg.eigh(-similarities / np.sqrt(np.outer(degrees, degrees)))

        # The first eigenvector cuts nothing. The others' signs are arbitrary, so class 0 is negative.
        sides = eigenvectors[:, 1:] > 0
        cuts = np.where(sides == sides[0], -1, 1).astype(np.int8)
        # Eigenvectors with zero entries can leave equal rows, which one-vs-all always parts.
        cuts = distinct_splits(np.hstack([cuts, OneVsAllCode().matrix(len(kernel))]))
        n_columns = self.min_columns
        while row_distance(cuts[:, :n_columns]) == 0:
            n_columns += 1
        return cuts[:, :n_columns]
