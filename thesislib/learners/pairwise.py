"""Learners that take a precomputed kernel or distances, with a column for each training row."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags


def is_pairwise(estimator: Any) -> bool:
    return isinstance(estimator, BaseEstimator) and get_tags(estimator).input_tags.pairwise


def check_square(X: Any) -> None:
    shape = X.shape if hasattr(X, "shape") else np.shape(X)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(
            "The base learner takes a precomputed kernel or distances, so X must be square, with "
            f"a column for each training row; got shape {shape}."
        )


def kernel_against(X: Any, rows: np.ndarray) -> Any:
    """Keep the columns that belong to those training rows."""
    return (X if sparse.issparse(X) else np.asarray(X))[:, rows]


def on_whole_kernel(model: Any, rows: np.ndarray) -> Pipeline:
    """Let a model that was fitted to some rows take a kernel against all of them."""
    pick = FunctionTransformer(kernel_against, kw_args={"rows": rows})
    return Pipeline([("rows", pick), ("model", model)])
