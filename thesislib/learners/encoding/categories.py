"""Encoding categories, however many: an indicator for each common value, and class shares for the rest.

A value's *class shares* say how the classes of its training rows differ from those of the whole
table. That is target encoding. scikit-learn's ``TargetEncoder`` takes no row weights.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from thesislib._internal.typing import Matrix

# In a column of up to this many values, each gets an indicator.
MAX_ONE_HOT_VALUES = 32
# In a column of more, a value with fewer rows than this is better described by its class shares ...
_MIN_ROWS_FOR_INDICATOR = 20
# ... and no more than this many values get an indicator.
_MAX_INDICATORS = 64
# A value's class shares are shrunk towards the table's, as if by this many more rows.
_PRIOR_ROWS = 1.0


class Targets(NamedTuple):
    """What target encoding needs to know of each training row."""

    # Its class as a vector, less the mean vector.
    vectors: np.ndarray
    # Its weight, scaled so that the mean weight is 1.
    weights: np.ndarray
    # The number of its fold. Its class shares are learnt from the other folds.
    folds: np.ndarray


def _spelling(value: object) -> str:
    """Return the text by which a value is matched to a category.

    1, 1.0 and "1" are spelt alike, since a missing value, or a file, can turn one into another.
    """
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


class CodedColumn(NamedTuple):
    """A column as its distinct ``values``, and each row's position among them, or -1 if missing."""

    codes: np.ndarray
    values: list[object]

    def spellings(self) -> list[str]:
        """The values as the text by which categories are matched. Two may be spelt alike."""
        return [_spelling(value) for value in self.values]

    def counts(self) -> pd.Series:
        """The number of rows of each value, indexed by its spelling."""
        n_rows = np.bincount(self.codes[self.codes >= 0])
        return pd.Series(n_rows, index=pd.Index(self.spellings(), dtype=object))

    def indicators(self, categories: pd.Index, *, mark_missing: bool = False) -> sparse.csr_array:
        """One-hot columns for the ``categories``, and perhaps a last one for a missing value."""
        # A position of -1 sets no indicator. A missing value has the code -1, which as an index picks
        # the last entry of by_code.
        missing_position = len(categories) if mark_missing else -1
        by_code = np.append(categories.get_indexer(self.spellings()), missing_position)
        positions = by_code[self.codes]
        is_set = positions >= 0
        columns = positions[is_set]
        row_starts = np.append(0, np.cumsum(is_set))
        shape = (len(positions), len(categories) + int(mark_missing))
        return sparse.csr_array((np.ones(len(columns)), columns, row_starts), shape=shape)


def _class_shares(
    indicators: sparse.csr_array, vectors: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """For each indicator, the mean of its rows' centred class vectors, shrunk towards 0."""
    sums = indicators.T @ (weights[:, None] * vectors)
    return sums / (indicators.T @ weights + _PRIOR_ROWS)[:, None]


@dataclass
class Categories:
    """The categories of one column, by their spellings.

    The outputs are an indicator for each ``common`` value, one for a missing value, and then the
    class ``shares``, if any value is ``rare``. An unseen value gives zeros.
    """

    common: pd.Index
    rare: pd.Index | None = None
    # A row for each rare value.
    shares: np.ndarray | None = None

    @classmethod
    def from_counts(cls, counts: pd.Series) -> Self:
        """Sort the values into common and rare. ``counts`` has the number of rows of each spelling."""
        if counts.index.has_duplicates:
            counts = counts.groupby(level=0).sum()
        counts = counts.sort_index()
        # Values that never repeat, such as names, say nothing about any other row.
        if not (counts > 1).any():
            return cls(common=counts.index[:0])
        if len(counts) <= MAX_ONE_HOT_VALUES:
            return cls(common=counts.index)
        commonest = counts.nlargest(_MAX_INDICATORS)
        common = commonest.index[commonest >= _MIN_ROWS_FOR_INDICATOR].sort_values()
        rare = counts.index.difference(common)
        return cls(common, rare if len(rare) else None)

    @property
    def n_outputs(self) -> int:
        n_shares = 0 if self.shares is None else self.shares.shape[1]
        return len(self.common) + 1 + n_shares

    def learn_shares(self, column: CodedColumn, targets: Targets) -> None:
        self.shares = _class_shares(column.indicators(self.rare), targets.vectors, targets.weights)

    def encode(self, column: CodedColumn, targets: Targets | None = None) -> list[Matrix]:
        """Return blocks of outputs.

        With the training rows' ``targets``, a row's shares come from the other folds alone. Else they
        would give away its own label.
        """
        common = column.indicators(self.common, mark_missing=True)
        if self.shares is None:
            return [common]
        rare = column.indicators(self.rare)
        if targets is None:
            return [common, rare @ self.shares]
        shares = np.empty((len(column.codes), self.shares.shape[1]))
        for fold in np.unique(targets.folds):
            is_held_out = targets.folds == fold
            weights = np.where(is_held_out, 0, targets.weights)
            shares[is_held_out] = rare[is_held_out] @ _class_shares(rare, targets.vectors, weights)
        return [common, shares]
