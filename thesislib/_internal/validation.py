"""Checking the labels, groups, row weights and feature tables that users give to estimators."""

from collections.abc import Hashable
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from thesislib._internal.typing import Matrix, Table, TableLike

_USE_A_PIPELINE = "Encode and impute X in an earlier step of a Pipeline."
# Above this, two different whole numbers can be the same float.
_MAX_EXACT_FLOAT = 2**53


def _check_label_values(y: ArrayLike) -> None:
    """Refuse missing labels, and an array that mixes text with other types."""
    labels = np.asarray(y, dtype=object).ravel()
    if n_missing := pd.isna(labels).sum():
        raise ValueError(
            f"y has rows with no label: it contains NaN, None or NA in {n_missing:,} of them. "
            "Leave those rows out."
        )
    # NumPy turns a mixed list into text by itself, but cannot sort a mixed array.
    if isinstance(y, list | tuple):
        return
    is_text = {issubclass(label_type, str) for label_type in set(map(type, labels))}
    if is_text == {True, False}:
        raise ValueError("y mixes text with labels of another type. Convert it with astype(str).")


def distinct_labels(X: TableLike, y: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted labels, and each row's position among them."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    # scikit-learn's checks take as long as a small fit, and whole numbers need none of them.
    is_integer_vector = type(y) is np.ndarray and y.ndim == 1 and y.size and y.dtype.kind in "iu"
    if not is_integer_vector:
        _check_label_values(y)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
    check_consistent_length(X, y)
    return np.unique(np.asarray(y), return_inverse=True)


def encode_labels(X: TableLike, y: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    """As :func:`distinct_labels`, where two classes or more are needed."""
    classes, positions = distinct_labels(X, y)
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}; two or more are needed.")
    return classes, positions


def plain_labels(classes: np.ndarray) -> list[Hashable]:
    """The labels as Python's own values, by which other batches and tables are matched."""
    if classes.dtype.kind in "mM":
        raise ValueError("The labels are dates or times. Pass them as text, with astype(str).")
    return classes.tolist()


def encode_groups(groups: ArrayLike, n_samples: int, table: str = "X") -> np.ndarray:
    """Number the groups from 0, in order of their first rows. Errors call the data ``table``."""
    given = np.asarray(groups)
    if given.shape != (n_samples,):
        raise ValueError(f"{table} has {n_samples} rows, but its groups have shape {given.shape}.")
    if given.dtype.kind == "f" and (np.abs(given) > _MAX_EXACT_FLOAT).any():
        raise ValueError(f"The groups of {table} are too long for floats. Pass them as text.")
    numbers, _ = pd.factorize(np.asarray(groups, dtype=object))
    if n_missing := np.count_nonzero(numbers < 0):
        raise ValueError(f"{n_missing} rows of {table} have no group.")
    return numbers


def check_row_weights(sample_weight: ArrayLike | None, n_samples: int) -> np.ndarray | None:
    """Return the weights as floats, or None if none were given."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_samples, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_samples} rows.")
    if (weights < 0).any():
        raise ValueError("sample_weight has negative entries.")
    if not weights.any():
        raise ValueError("Every sample weight is zero; at least one must be non-zero.")
    return weights


def row_weights(sample_weight: np.ndarray | None, n_samples: int) -> np.ndarray:
    """Return checked weights as they are, and ones in place of None."""
    return np.ones(n_samples) if sample_weight is None else np.asarray(sample_weight, dtype=float)


def frame_as_pandas(X: TableLike) -> Table:
    """Turn a Polars or Arrow table into a pandas one, with its names. Return all else as it is."""
    if hasattr(X, "iloc") or not hasattr(X, "columns"):
        return cast(Table, X)
    frame: pd.DataFrame = X
    is_arrow = hasattr(frame, "column_names")
    columns = {}
    for name in frame.column_names if is_arrow else frame.columns:
        column = frame[name]
        type_name = str(column.type if is_arrow else column.dtype)
        is_categorical = type_name.startswith(("Categorical", "Enum", "dictionary"))
        values = np.asarray(column)
        columns[name] = pd.Categorical(values) if is_categorical else values
    return pd.DataFrame(columns)


def plain_table(X: TableLike) -> Table:
    """Return any data frame as a pandas one, and a masked array with NaN in its masked cells.

    scikit-learn would ignore the mask.
    """
    if isinstance(X, np.ma.MaskedArray):
        dtype = float if X.dtype.kind in "biuf" else object
        return np.ma.filled(X.astype(dtype), np.nan)
    return frame_as_pandas(X)


def _is_float_matrix(X: object) -> bool:
    """Whether X needs none of scikit-learn's conversions, which take as long as a small fit."""
    return type(X) is np.ndarray and X.dtype == float and X.ndim == 2 and X.size > 0


def check_table(estimator: BaseEstimator, X: TableLike, *, reset: bool) -> Table:
    """Check the shape and column names of X, and leave its contents to the base learner.

    Data frames and lists of documents stay such, so a pipeline can be the base learner. ``reset``
    records the shape and names in the estimator, as ``fit`` must.
    """
    X = plain_table(X)
    is_documents = isinstance(X, list | tuple | np.ndarray) and isinstance(next(iter(X), 0), str)
    if not (hasattr(X, "iloc") or is_documents or _is_float_matrix(X)):
        X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False, allow_nd=True)
    return validate_data(estimator, X, reset=reset, skip_check_array=True)


def unpack_sparse_columns(X: Table, *, dense: bool = False) -> Table:
    """Turn a data frame with sparse columns into a sparse matrix, or else into a dense frame."""
    if isinstance(X, np.ndarray) or not isinstance(X, pd.DataFrame):
        return X
    is_sparse = [isinstance(dtype, pd.SparseDtype) for dtype in X.dtypes]
    if not any(is_sparse):
        return X
    # A sparse column may leave out any value, and a sparse matrix only zeros.
    if not dense and all(is_sparse) and all(dtype.fill_value == 0 for dtype in X.dtypes):
        return sparse.csr_array(X.sparse.to_coo())
    return X.apply(lambda column: column.sparse.to_dense() if hasattr(column, "sparse") else column)


def refuse_times(X: Table, needed_by: str) -> None:
    """Refuse dates and durations. NumPy would count them in a unit that the next table may not share."""
    if not isinstance(X, np.ndarray) and isinstance(X, pd.DataFrame):
        types = {f"the column {name!r}": dtype for name, dtype in X.dtypes.items()}
    else:
        types = {"X": getattr(X, "dtype", None)}
    for place, dtype in types.items():
        if getattr(dtype, "kind", None) in ("m", "M") or isinstance(dtype, pd.PeriodDtype):
            raise ValueError(
                f"{needed_by} needs numeric features, but {place} holds dates or times ({dtype}). "
                "Turn them into numbers, such as days since a fixed date, or leave them out."
            )


def numeric_table(
    X: TableLike | None,
    needed_by: str,
    *,
    dense: bool = False,
    allow_nan: bool = False,
    remedy: str = _USE_A_PIPELINE,
) -> Matrix:
    """Return X as finite floats. An error names ``needed_by``, the part that needs them."""
    if X is None:
        raise ValueError(f"{needed_by} needs the features X.")
    if dense and sparse.issparse(X):
        raise TypeError(f"{needed_by} needs dense features, but X is sparse. Use X.toarray().")
    if isinstance(X, np.ndarray) and _is_float_matrix(X) and np.isfinite(X).all():
        return X
    X = unpack_sparse_columns(plain_table(X), dense=dense)
    refuse_times(X, needed_by)
    finite = "allow-nan" if allow_nan else True
    try:
        return check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=finite)
    except (ValueError, TypeError) as error:
        error_type = ValueError if isinstance(error, ValueError) else TypeError
        forbidden = "infinity" if allow_nan else "NaN or infinity"
        cause = str(error).splitlines()[0]
        raise error_type(
            f"{needed_by} needs numeric features with no {forbidden}. {remedy} The cause: {cause}"
        ) from error


def check_numeric_table(estimator: BaseEstimator, X: TableLike, *, reset: bool) -> Matrix:
    """Check the shape and column names of X, and return it as finite floats."""
    X = check_table(estimator, X, reset=reset)
    return numeric_table(X, needed_by=type(estimator).__name__)


def with_categories(X: pd.DataFrame) -> pd.DataFrame:
    """Mark the text columns as categories, in a table whose numbers the file reader has found."""
    text_columns = X.select_dtypes(exclude="number")
    return X.astype(dict.fromkeys(text_columns, "category"))
