"""Categories of any number: an indicator for each common value, and class shares for the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

# In a column of up to this many values, each gets an indicator.
FEW_VALUES = 32
# In a longer one, a value with fewer rows than this is better described by its class shares ...
_MIN_ROWS_FOR_INDICATOR = 20
# ... and no more than this many get an indicator.
_MAX_INDICATORS = 64
# A value's class shares are shrunk towards the table's, as if by this many more rows.
_PRIOR_ROWS = 1.0


class Targets(NamedTuple):
    """The training rows' classes as centred vectors, their weights of mean 1, and their folds."""

    vectors: np.ndarray
    weights: np.ndarray
    folds: np.ndarray


def spelling(value: object) -> str:
    """1, 1.0 and "1" are one category: a missing value, or a file, can turn one into another."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def _indicators(positions: np.ndarray, width: int) -> sparse.csr_array:
    """A position of -1 sets none."""
    is_set = positions >= 0
    row_starts = np.append(0, np.cumsum(is_set))
    cells = (np.ones(row_starts[-1]), positions[is_set], row_starts)
    return sparse.csr_array(cells, shape=(len(positions), width))


def _class_shares(members: sparse.csr_array, targets: Targets, weights: np.ndarray) -> np.ndarray:
    """For each value, how far the classes of its rows differ from those of the table."""
    sums = members.T @ (weights[:, None] * targets.vectors)
    return sums / (members.T @ weights + _PRIOR_ROWS)[:, None]


@dataclass
class Categories:
    """The outputs are an indicator per ``common`` value, one for a missing value, and the ``shares``.

    A column's cells are given as its distinct ``spellings``, and each row's position among them
    in ``codes``, with -1 for a missing value. An unseen value gives zeros.
    """

    common: pd.Index
    rare: pd.Index | None = None
    shares: np.ndarray | None = None

    @classmethod
    def from_counts(cls, counts: pd.Series) -> Self:
        """``counts`` has the number of rows of each spelling."""
        if counts.index.has_duplicates:
            counts = counts.groupby(level=0).sum()
        counts = counts.sort_index()
        # Values that never repeat, such as names, say nothing about any other row.
        if not (counts > 1).any():
            return cls(counts.index[:0])
        if len(counts) <= FEW_VALUES:
            return cls(counts.index)
        commonest = counts.nlargest(_MAX_INDICATORS)
        common = commonest.index[commonest >= _MIN_ROWS_FOR_INDICATOR].sort_values()
        rare = counts.index.difference(common)
        return cls(common, rare if len(rare) else None)

    @property
    def width(self) -> int:
        return len(self.common) + 1 + (0 if self.shares is None else self.shares.shape[1])

    def _rare_members(self, codes: np.ndarray, spellings: Sequence[str]) -> sparse.csr_array:
        assert self.rare is not None
        positions = np.append(self.rare.get_indexer(spellings), -1)
        return _indicators(positions[codes], len(self.rare))

    def learn_shares(self, codes: np.ndarray, spellings: Sequence[str], targets: Targets) -> None:
        members = self._rare_members(codes, spellings)
        self.shares = _class_shares(members, targets, targets.weights)

    def encode(
        self, codes: np.ndarray, spellings: Sequence[str], targets: Targets | None = None
    ) -> list[sparse.csr_array | np.ndarray]:
        """With the training rows' ``targets``, a row's shares come from the other folds alone."""
        positions = np.append(self.common.get_indexer(spellings), len(self.common))
        indicators = _indicators(positions[codes], len(self.common) + 1)
        if self.shares is None:
            return [indicators]
        members = self._rare_members(codes, spellings)
        if targets is None:
            return [indicators, members @ self.shares]
        shares = np.empty((len(codes), self.shares.shape[1]))
        for fold in np.unique(targets.folds):
            held_out = targets.folds == fold
            others = _class_shares(members, targets, np.where(held_out, 0, targets.weights))
            shares[held_out] = members[held_out] @ others
        return [indicators, shares]
