"""Checking the labels, groups, row weights and feature tables that users pass to estimators."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

_IN_A_PIPELINE = "Encode and impute X in an earlier step of a Pipeline."


def _check_label_values(y: Any) -> None:
    labels = np.asarray(y, dtype=object).ravel()
    if n_missing := pd.isna(labels).sum():
        raise ValueError(
            f"y has rows with no label: it contains NaN, None or NA in {n_missing:,} of them. "
            "Leave those rows out."
        )
    is_array = not isinstance(y, list | tuple)
    if is_array and len({issubclass(kind, str) for kind in set(map(type, labels))}) > 1:
        raise ValueError("y mixes text with labels of another type. Convert it with astype(str).")


def distinct_labels(X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted labels, and each row's position among them."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    # scikit-learn's checks take as long as a small fit, and whole numbers need none of them.
    if not (type(y) is np.ndarray and y.ndim == 1 and y.size and y.dtype.kind in "iu"):
        _check_label_values(y)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
    check_consistent_length(X, y)
    return np.unique(y, return_inverse=True)


def encode_labels(X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """As :func:`distinct_labels`, where two classes or more are needed."""
    classes, positions = distinct_labels(X, y)
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}; two or more are needed.")
    return classes, positions


def plain_labels(classes: np.ndarray) -> list[Any]:
    """The labels as Python's own values, by which other batches and tables are matched."""
    if classes.dtype.kind in "mM":
        raise ValueError("The labels are dates or times. Pass them as text, with astype(str).")
    return classes.tolist()


def encode_groups(groups: Any, n_samples: int, table: str = "X") -> np.ndarray:
    """Number the groups in order of their first rows."""
    if np.shape(groups) != (n_samples,):
        raise ValueError(
            f"{table} has {n_samples} rows, but its groups have shape {np.shape(groups)}."
        )
    given = np.asarray(groups)
    if given.dtype.kind == "f" and (np.abs(given) > 2**53).any():
        raise ValueError(f"The groups of {table} are too long for floats. Pass them as text.")
    numbers = pd.factorize(np.asarray(groups, dtype=object))[0]
    if (numbers < 0).any():
        raise ValueError(f"{(numbers < 0).sum()} rows of {table} have no group.")
    return numbers


def check_row_weights(sample_weight: Any, n_samples: int) -> np.ndarray | None:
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
    return np.ones(n_samples) if sample_weight is None else np.asarray(sample_weight, dtype=float)


def _pandas_column(column: Any) -> Any:
    kind = str(column.dtype if hasattr(column, "dtype") else column.type)
    is_categorical = kind.startswith(("Categorical", "Enum", "dictionary"))
    return pd.Categorical(np.asarray(column)) if is_categorical else np.asarray(column)


def frame_as_pandas(X: Any) -> Any:
    """Turn a Polars or Arrow table into a pandas one, with its names. Return all else as it is."""
    if hasattr(X, "iloc") or not hasattr(X, "columns"):
        return X
    names = X.column_names if hasattr(X, "column_names") else X.columns
    return pd.DataFrame({name: _pandas_column(X[name]) for name in names})


def plain_table(X: Any) -> Any:
    """Turn a masked cell into NaN, since scikit-learn ignores the mask, and any frame into pandas'."""
    if isinstance(X, np.ma.MaskedArray):
        return np.ma.filled(X.astype(float if X.dtype.kind in "biuf" else object), np.nan)
    return frame_as_pandas(X)


def check_table(estimator: Any, X: Any, *, reset: bool) -> Any:
    """Check the shape and column names of X, and leave its contents to the base learner.

    Data frames and lists of documents stay such, so a pipeline can be the base learner.
    """
    X = plain_table(X)
    is_documents = isinstance(X, list | tuple | np.ndarray) and isinstance(next(iter(X), 0), str)
    is_plain = type(X) is np.ndarray and X.dtype == float and X.ndim == 2 and X.size
    if not (hasattr(X, "iloc") or is_documents or is_plain):
        X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False, allow_nd=True)
    return validate_data(estimator, X, reset=reset, skip_check_array=True)


def _is_sparse_frame(frame: pd.DataFrame) -> bool:
    """A sparse column may leave out any value, and a sparse matrix only zeros."""
    return all(isinstance(one, pd.SparseDtype) and one.fill_value == 0 for one in frame.dtypes)


def unpack_sparse_columns(X: Any, *, dense: bool = False) -> Any:
    """Turn a data frame with sparse columns into a sparse matrix, or else into a dense frame."""
    if not isinstance(X, pd.DataFrame):
        return X
    if not any(isinstance(dtype, pd.SparseDtype) for dtype in X.dtypes):
        return X
    if _is_sparse_frame(X) and not dense:
        return sparse.csr_array(X.sparse.to_coo())
    return X.apply(lambda one: one.sparse.to_dense() if hasattr(one, "sparse") else one)


def refuse_times(X: Any, needed_by: str) -> None:
    """NumPy would fail obscurely, or count them in a unit that the next table may not share."""
    if isinstance(X, pd.DataFrame):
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
    X: Any,
    needed_by: str,
    *,
    dense: bool = False,
    allow_nan: bool = False,
    remedy: str = _IN_A_PIPELINE,
) -> Any:
    """Return X as finite floats, or say which part needs that."""
    if X is None:
        raise ValueError(f"{needed_by} needs the features X.")
    if dense and sparse.issparse(X):
        raise TypeError(f"{needed_by} needs dense features, but X is sparse. Use X.toarray().")
    if (
        type(X) is np.ndarray
        and X.dtype == float
        and X.ndim == 2
        and X.size
        and np.isfinite(X).all()
    ):
        return X
    X = unpack_sparse_columns(plain_table(X), dense=dense)
    refuse_times(X, needed_by)
    try:
        finite = "allow-nan" if allow_nan else True
        return check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=finite)
    except (ValueError, TypeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(
            f"{needed_by} needs numeric features with no {'NaN or ' * (not allow_nan)}infinity. "
            f"{remedy} The cause: {str(error).splitlines()[0]}"
        ) from error


def check_numeric_table(estimator: Any, X: Any, *, reset: bool) -> Any:
    """Check the shape and column names of X, and return it as finite floats."""
    return numeric_table(check_table(estimator, X, reset=reset), type(estimator).__name__)


def with_categories(X: pd.DataFrame) -> pd.DataFrame:
    """For a table of the file reader, which has settled that its text holds no numbers."""
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
