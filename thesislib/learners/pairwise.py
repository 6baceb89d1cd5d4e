"""Learners that take a precomputed kernel or distances, with a column for each training row.

scikit-learn calls such a learner *pairwise*. ``SVC(kernel="precomputed")`` is one. To train it on
some of the rows, the table must lose the other rows' columns too, both to fit and to predict.
"""

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from thesislib._internal.typing import Classifier, Matrix, Table


def is_pairwise(estimator: Classifier | None) -> bool:
    return isinstance(estimator, BaseEstimator) and get_tags(estimator).input_tags.pairwise


def check_square(X: Table) -> None:
    shape = X.shape if hasattr(X, "shape") else np.shape(X)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(
            "The base learner takes a precomputed kernel or distances, so X must be square, with "
            f"a column for each training row; got shape {shape}."
        )


def kernel_against(X: Table, rows: np.ndarray) -> Matrix:
    """Keep the kernel's columns for the training ``rows``.

    Pickles refer to this function by name, so it must not be renamed or moved.
    """
    kernel = X if sparse.issparse(X) else np.asarray(X)
    return kernel[:, rows]


def on_whole_kernel(model: Classifier, rows: np.ndarray) -> Pipeline:
    """Let a model that was fitted to some rows take a kernel against all of them."""
    keep_columns = FunctionTransformer(kernel_against, kw_args={"rows": rows})
    return Pipeline([("rows", keep_columns), ("model", model)])
