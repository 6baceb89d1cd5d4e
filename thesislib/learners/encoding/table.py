"""The transformer that encodes each column of a table, joins the outputs, and bounds them.

``categories.py`` defines *class shares* and *targets*, and ``bounds.py`` defines *spread*.
"""

import warnings
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from thesislib._internal.arrays import to_dense
from thesislib._internal.copies import copy_groups
from thesislib._internal.typing import Matrix, Table, TableLike
from thesislib._internal.validation import (
    check_row_weights,
    check_table,
    distinct_labels,
    row_weights,
    unpack_sparse_columns,
)
from thesislib.learners.encoding.bounds import Bounds
from thesislib.learners.encoding.categories import Targets
from thesislib.learners.encoding.column import ColumnEncoder
from thesislib.learners.encoding.readers import NumberReader

# Past this many cells, which is 128 MiB, a table with indicators is returned as a sparse one.
_MAX_DENSE_CELLS = 2**24
# The training rows are dealt into this many folds. A row's class shares come from the other folds.
_SHARE_FOLDS = 5
# Past this many classes, each is described by a random vector of this many entries, -1 or +1.
_MAX_CLASS_VECTORS = 32


def class_vectors(y: np.ndarray) -> np.ndarray:
    """Return each row's class as a one-hot vector, or for many classes as a shorter, random one."""
    n_classes = y.max() + 1
    if n_classes <= _MAX_CLASS_VECTORS:
        return np.eye(n_classes)[y]
    code = np.random.default_rng(0).choice([-1.0, 1.0], size=(n_classes, _MAX_CLASS_VECTORS))
    return code[y]


def _targets(X: pd.DataFrame, y: ArrayLike | None, weights: np.ndarray) -> Targets:
    _, positions = distinct_labels(X, y)
    vectors = class_vectors(positions)
    centred = vectors - np.average(vectors, axis=0, weights=weights)
    # The copies of a row share its fold, or they would give away its label.
    groups = copy_groups(X)
    fold_of_group = np.random.default_rng(0).permutation(groups.max() + 1) % _SHARE_FOLDS
    return Targets(centred, weights / weights.mean(), fold_of_group[groups])


def _learn_columns(
    X: pd.DataFrame, y: ArrayLike | None, weights: np.ndarray
) -> tuple[list[ColumnEncoder], Targets | None]:
    """Return an encoder for each column, and the targets if any of them needed the labels."""
    encoders = [ColumnEncoder.learn(column) for _, column in X.items()]
    if not any(encoder.needs_labels for encoder in encoders):
        return encoders, None
    targets = _targets(X, y, weights)
    for encoder, (_, column) in zip(encoders, X.items(), strict=True):
        if encoder.needs_labels:
            encoder.learn_shares(column, targets)
    return encoders, targets


def _is_all_numbers(X: Table) -> bool:
    dtypes = set(X.dtypes) if isinstance(X, pd.DataFrame) else [X.dtype]
    return all(dtype.kind in "biuf" for dtype in dtypes)


def _as_floats(X: Table) -> Matrix:
    if isinstance(X, pd.DataFrame):
        return X.to_numpy(dtype=float, na_value=np.nan)
    if sparse.issparse(X):
        table = sparse.csr_array(X, dtype=float, copy=True)
        table.sum_duplicates()
        return table
    return np.asarray(X, dtype=float)


def _as_frame(X: Table) -> pd.DataFrame:
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(to_dense(X))


def _side_by_side(blocks: list[Matrix]) -> Matrix:
    n_cells = sum(block.shape[0] * block.shape[1] for block in blocks)
    if n_cells > _MAX_DENSE_CELLS and any(sparse.issparse(block) for block in blocks):
        return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.hstack([to_dense(block) for block in blocks])


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table into finite numbers. Each column is read by what it holds itself.

    - Numbers keep their units, also where they are text or objects. A word among them counts as
      a missing value, and as a category. A mark such as "?" is only a missing value. Text that may
      be codes, such as "02116", is read both as numbers and as categories.
    - Dates become days since 1970. Times of day and durations become seconds.
    - A column of up to 32 categories gets an indicator for each. In a column of more, a value with
      under 20 rows, or outside the 64 commonest, is described by the classes of its rows. That is
      *target encoding*. The value gets an output for each class: the class's share of the value's n
      rows, less its share of the table. This is multiplied by ``n / (n + 1)``, to trust few rows less.
    - An outlier is pulled in towards the other values of its column, and keeps its rank.
    - A missing number gets the median, and an indicator if its column had any in training.

    ``fit_transform`` describes each training row by the labels of other rows alone. So it can differ
    from ``fit`` followed by ``transform``, and is the one to train a classifier on.
    The result is sparse if X is, or if its indicators would take over 128 MiB.

    Attributes
    ----------
    origin_ : ndarray of shape (n_outputs,)
        The column of X behind each output.
    uses_labels_ : bool
        Whether any column needed target encoding.

    Notes
    -----
    - To have numbers read as categories, give the column pandas' ``category`` type.
    - Free text is of no use, since its values do not repeat. Turn it into word counts first.
    - A target-encoded value helps only if it says something about the class by itself. Past 32
      classes, its shares are compressed to 32 random sums and differences of them.
    - Dates in text that could have either the day or the month first are read as categories. Convert
      them with ``pandas.to_datetime``.
    - If over a quarter of a column's values are wild, they count as a part of its spread, and are not
      pulled in. Give a code such as -999 as NaN.

    References
    ----------
    Micci-Barreca (2001), "A preprocessing scheme for high-cardinality categorical attributes in
    classification and prediction problems", SIGKDD Explorations.

    Examples
    --------
    >>> from thesislib.learners import TableEncoder
    >>> rows = [["1.5", "red"], ["?", "blue"], ["2.5", "red"], ["3.5", "blue"]]
    >>> encoder = TableEncoder()
    >>> encoder.fit_transform(rows, [0, 1, 0, 1])[:2]
    array([[1.5, 0. , 1. , 0. , 0. ],
           [2.5, 1. , 0. , 0. , 1. ]])
    >>> encoder.origin_.tolist()
    [0, 1, 1, 1, 0]
    """

    # None stands for a table of nothing but numbers, which may have very many columns.
    _columns: list[ColumnEncoder] | None

    def _check(self, X: TableLike, *, reset: bool) -> Table:
        with warnings.catch_warnings():
            # An encoder from a pickle of the release at commit 3d2f944 has no feature names. The
            # model that holds it checks them.
            warnings.filterwarnings("ignore", "X has feature names, but TableEncoder")
            X = unpack_sparse_columns(check_table(self, X, reset=reset))
        if np.ndim(X) != 2 or 0 in X.shape:
            # This raises scikit-learn's usual error for such a shape.
            check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False)
        return X

    def fit(
        self, X: TableLike, y: ArrayLike | None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn how to read each column. The labels serve only the target encoding."""
        self.fit_transform(X, y, sample_weight)
        return self

    def fit_transform(
        self, X: TableLike, y: ArrayLike | None, sample_weight: ArrayLike | None = None
    ) -> Matrix:
        """Fit, and return the training rows as a classifier should see them."""
        X = self._check(X, reset=True)
        n_samples, n_features = X.shape
        weights = row_weights(check_row_weights(sample_weight, n_samples), n_samples)
        origin = np.arange(n_features)
        self._columns = None
        targets = None
        if not _is_all_numbers(X):
            X = _as_frame(X)
            self._columns, targets = _learn_columns(X, y, weights)
            origin = np.repeat(origin, [encoder.n_outputs for encoder in self._columns])
        self.uses_labels_ = targets is not None
        table = self._as_numbers(X, targets)
        self._bounds = Bounds.learn(table, weights)
        self.origin_ = np.append(origin, origin[self._bounds.flagged])
        return self._bounds.transform(table)

    def transform(self, X: TableLike) -> Matrix:
        """Return new rows as finite floats, of shape (n_samples, n_outputs)."""
        check_is_fitted(self)
        X = self._check(X, reset=False)
        return self._bounds.transform(self._as_numbers(X))

    def _as_numbers(self, X: Table, targets: Targets | None = None) -> Matrix:
        """Encode the columns as floats that are not yet bounded, with NaN for the missing ones."""
        if self._columns is None and _is_all_numbers(X):
            table = _as_floats(X)
        else:
            # A table that held only numbers in training may come as text or objects.
            encoders = self._columns or [ColumnEncoder(NumberReader())] * X.shape[1]
            blocks: list[Matrix] = []
            for encoder, (_, column) in zip(encoders, _as_frame(X).items(), strict=True):
                blocks += encoder.encode(column, targets)
            table = _side_by_side(blocks)
        values = table if isinstance(table, np.ndarray) else table.data
        if np.isinf(values).any():
            raise ValueError("X contains infinity. Give a missing value as NaN.")
        return table

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags
