"""The transformer."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from thesislib._copies import copy_groups
from thesislib._inputs import (
    check_row_weights,
    check_table,
    distinct_labels,
    row_weights,
    unpack_sparse_columns,
)
from thesislib.learners.encoding.bounds import Bounds, Table
from thesislib.learners.encoding.categories import Targets
from thesislib.learners.encoding.column import ColumnEncoder
from thesislib.learners.encoding.readers import NumberReader

# Past this many cells, which is 128 MiB, a table with indicators is returned as a sparse one.
_MAX_DENSE_CELLS = 2**24
# A training row's class shares come from the others of this many folds.
_SHARE_FOLDS = 5
# Past this many classes, a random code of as many columns stands for them.
_MAX_CLASS_VECTORS = 32


def class_vectors(y: np.ndarray) -> np.ndarray:
    """Each row's class as one-hot. For many classes a random code is shorter, and much like it."""
    n_classes = y.max() + 1
    if n_classes <= _MAX_CLASS_VECTORS:
        return np.eye(n_classes)[y]
    return np.random.default_rng(0).choice([-1.0, 1.0], (n_classes, _MAX_CLASS_VECTORS))[y]


def _targets(X: pd.DataFrame, y: ArrayLike | None, weights: np.ndarray) -> Targets:
    _, positions = distinct_labels(X, y)
    vectors = class_vectors(positions)
    groups = copy_groups(X)
    folds = np.random.default_rng(0).permutation(groups.max() + 1) % _SHARE_FOLDS
    centred = vectors - np.average(vectors, axis=0, weights=weights)
    return Targets(centred, weights / weights.mean(), folds[groups])


def _is_all_numbers(X: Any) -> bool:
    dtypes = set(X.dtypes) if isinstance(X, pd.DataFrame) else [getattr(X, "dtype", np.dtype(str))]
    return all(dtype.kind in "biuf" for dtype in dtypes)


def _as_floats(X: Any) -> Table:
    if isinstance(X, pd.DataFrame):
        return X.to_numpy(dtype=float, na_value=np.nan)
    if sparse.issparse(X):
        table = sparse.csr_array(X, dtype=float, copy=True)
        table.sum_duplicates()
        return table
    return np.asarray(X, dtype=float)


def _as_frame(X: Any) -> pd.DataFrame:
    return pd.DataFrame(X.toarray() if sparse.issparse(X) else X)


def _side_by_side(blocks: list[Table]) -> Table:
    n_cells = sum(block.shape[0] * block.shape[1] for block in blocks)
    if n_cells > _MAX_DENSE_CELLS and any(sparse.issparse(block) for block in blocks):
        return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.hstack(
        [block if isinstance(block, np.ndarray) else block.toarray() for block in blocks]
    )


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table into finite numbers. Each column is read by what it holds itself.

    - Numbers keep their units, also where they are text or objects. A word among them counts as
      a missing value, and as a category. Text that may be codes, such as "02116", is read both ways.
    - Dates become days since 1970. Times of day and durations become seconds.
    - A column of up to 32 categories gets an indicator for each. In a longer one, a value with too
      few rows for that is described by the classes of its rows, which is *target encoding*.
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

    def _check(self, X: Any, *, reset: bool) -> Any:
        with warnings.catch_warnings():
            # An encoder from a pickle of the release 3d2f944 has no names. Its model checks them.
            warnings.filterwarnings("ignore", "X has feature names, but TableEncoder")
            X = unpack_sparse_columns(check_table(self, X, reset=reset))
        if np.ndim(X) != 2 or 0 in X.shape:
            check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False)  # says why
        return X

    def fit(self, X: Any, y: ArrayLike | None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn how to read each column. The labels and weights serve the target encoding."""
        self.fit_transform(X, y, sample_weight)
        return self

    def fit_transform(
        self, X: Any, y: ArrayLike | None, sample_weight: ArrayLike | None = None
    ) -> Table:
        """Fit, and return the training rows as a classifier should see them."""
        X = self._check(X, reset=True)
        weights = row_weights(check_row_weights(sample_weight, X.shape[0]), X.shape[0])
        origin = np.arange(X.shape[1])
        self._columns = None
        targets = None
        if not _is_all_numbers(X):
            X = _as_frame(X)
            self._columns = [ColumnEncoder.learn(column) for _, column in X.items()]
            if any(encoder.needs_labels for encoder in self._columns):
                targets = _targets(X, y, weights)
                for encoder, (_, column) in zip(self._columns, X.items(), strict=True):
                    if encoder.needs_labels:
                        encoder.learn_shares(column, targets)
            origin = np.repeat(origin, [encoder.width for encoder in self._columns])
        self.uses_labels_ = targets is not None
        table = self._as_numbers(X, targets)
        self._bounds = Bounds.learn(table, weights)
        self.origin_ = np.append(origin, origin[self._bounds.flagged])
        return self._bounds.transform(table)

    def transform(self, X: Any) -> Table:
        """Return new rows as finite floats, of shape (n_samples, n_outputs)."""
        check_is_fitted(self)
        return self._bounds.transform(self._as_numbers(self._check(X, reset=False)))

    def _as_numbers(self, X: Any, targets: Targets | None = None) -> Table:
        """Floats, with NaN for the missing ones."""
        if self._columns is None and _is_all_numbers(X):
            table = _as_floats(X)
        else:
            encoders = self._columns or [ColumnEncoder(NumberReader())] * X.shape[1]
            blocks: list[Table] = []
            for encoder, (_, column) in zip(encoders, _as_frame(X).items(), strict=True):
                blocks += encoder.encode(column, targets)
            table = _side_by_side(blocks)
        if np.isinf(table if isinstance(table, np.ndarray) else table.data).any():
            raise ValueError("X contains infinity. Give a missing value as NaN.")
        return table

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags
