"""What every code object offers."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from thesislib._parameters import check_count

MAX_CELLS = 2**24
MAX_COLUMNS = 2**15


class Code(BaseEstimator, ABC):
    """Base of all codes. Subclass it for a code that is learnt from the data."""

    @abstractmethod
    def build(self, X: Any, y: np.ndarray) -> np.ndarray:
        """Return the K x B matrix over {-1, 0, +1}, with rows in sorted order of the labels."""


class FixedCode(Code):
    """Base of the codes that depend on the number of classes alone.

    A subclass writes ``_matrix(n_classes)`` for three or more classes. Two classes have only one
    split, which every code returns.
    """

    def build(self, X: Any, y: np.ndarray) -> np.ndarray:
        """Return the matrix for the number of classes in ``y``."""
        return self.matrix(len(np.unique(y)))

    def matrix(self, n_classes: int) -> np.ndarray:
        """Return the int8 matrix of shape (n_classes, n_columns)."""
        check_count("n_classes", n_classes, 2)
        if n_classes == 2:
            return np.array([[-1], [1]], dtype=np.int8)
        return np.ascontiguousarray(self._matrix(int(n_classes)), dtype=np.int8)

    @abstractmethod
    def _matrix(self, n_classes: int) -> np.ndarray: ...

    def _check_size(self, n_classes: int, n_columns: int) -> None:
        if n_columns > MAX_COLUMNS or n_classes * n_columns > MAX_CELLS:
            count = f"{n_columns:,}" if n_columns < 10**12 else "over a trillion"
            raise ValueError(
                f"{type(self).__name__} for {n_classes} classes would have {count} columns; the "
                f"limit is {MAX_COLUMNS:,} columns and {MAX_CELLS:,} entries. Use code='dense', "
                "whose length grows with the logarithm of the number of classes."
            )
