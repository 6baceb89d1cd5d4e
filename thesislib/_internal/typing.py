"""Names for the types that recur in the library's signatures."""

from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator

# The features as a user gives them. Polars and Arrow tables, and lists of documents, pass too.
TableLike: TypeAlias = ArrayLike | pd.DataFrame | sparse.sparray | sparse.spmatrix
# The features after their shape has been checked. They may still hold text and missing values.
Table: TypeAlias = np.ndarray | pd.DataFrame | sparse.csr_array
# Features that are all floats.
Matrix: TypeAlias = np.ndarray | sparse.csr_array
# The positions of the training rows, and those of the test rows.
Split: TypeAlias = tuple[np.ndarray, np.ndarray]
# Anything that follows scikit-learn's interface for classifiers.
Classifier: TypeAlias = BaseEstimator
# scikit-learn's random_state.
Seed: TypeAlias = int | np.random.RandomState | None
