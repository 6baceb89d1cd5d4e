"""Checking the labels, row weights and feature tables that users pass to estimators."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data


def encode_labels(X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, and each row's position among them."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    # scikit-learn's checks take as long as a small fit, and whole numbers need none of them.
    if not (type(y) is np.ndarray and y.ndim == 1 and y.size and y.dtype.kind in "iu"):
        y = column_or_1d(y, warn=True)
        if y.dtype == object and any(label is None for label in y):
            raise ValueError("y has rows with no label. Leave those rows out.")
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
    check_consistent_length(X, y)
    classes, positions = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}; two or more are needed.")
    return classes, positions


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


def check_table(estimator: Any, X: Any, *, reset: bool) -> Any:
    """Check the shape and column names of X, and leave its contents to the base learner.

    Data frames and lists of documents stay as they are, so a pipeline can be the base learner.
    """
    is_documents = isinstance(X, list | tuple | np.ndarray) and isinstance(next(iter(X), 0), str)
    is_plain = type(X) is np.ndarray and X.dtype == float and X.ndim == 2 and X.size
    if not (hasattr(X, "iloc") or is_documents or is_plain):
        X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False, allow_nd=True)
    return validate_data(estimator, X, reset=reset, skip_check_array=True)


def numeric_table(X: Any, needed_by: str, *, dense: bool = False) -> Any:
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
    try:
        return check_array(X, accept_sparse="csr", dtype=np.float64)
    except ValueError as error:
        raise ValueError(
            f"{needed_by} needs numeric features with no NaN or infinity. Encode and impute X in "
            f"an earlier step of a Pipeline. The cause: {str(error).splitlines()[0]}"
        ) from error
