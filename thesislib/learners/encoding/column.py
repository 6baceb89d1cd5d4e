"""One column of a table: a quantity, categories, or both."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thesislib.datasets.tables.numbers import LEADING_ZERO
from thesislib.learners.encoding.bounds import Table
from thesislib.learners.encoding.categories import FEW_VALUES, Categories, Targets, spelling
from thesislib.learners.encoding.readers import (
    Reader,
    is_missing_mark,
    reader_for_values,
    typed_reader,
)

# Numbers may be codes if words are over this share of the column's distinct values.
_MAX_WORD_SHARE = 0.15


def _distinct_values(column: pd.Series) -> tuple[np.ndarray, list[object]]:
    """Each row's position among the distinct values, with -1 if it has none, and those values."""
    try:
        codes, values = pd.factorize(column)
    except TypeError as error:
        raise TypeError(
            f"Each cell of the argument must be a string or a number, but the column "
            f"{column.name!r} has an {error}."
        ) from None
    return codes, values.astype(object).tolist()


def _counts(codes: np.ndarray, values: list[object]) -> pd.Series:
    """The rows of each value, under its spelling. Two values may be spelt alike."""
    spellings = pd.Index([spelling(value) for value in values], dtype=object)
    return pd.Series(np.bincount(codes[codes >= 0]), index=spellings)


@dataclass
class ColumnEncoder:
    """The outputs are the ``reader``'s quantity, and then the ``categories``. Either may be None.

    If the column ``held_text`` in training, a new word in it is a missing value, and no error.
    """

    reader: Reader | None
    categories: Categories | None = None
    held_text: bool = False

    @classmethod
    def learn(cls, column: pd.Series) -> Self:
        """Categories with rare values need :meth:`learn_shares` next."""
        if typed_reader(column) is not None:
            return cls(typed_reader(column))
        codes, values = _distinct_values(column)
        is_declared = isinstance(column.dtype, pd.CategoricalDtype)
        reader = None if is_declared and len(values) <= FEW_VALUES else reader_for_values(values)
        if reader is None:
            return cls(None, Categories.from_counts(_counts(codes, values)))

        is_mark = np.array([is_missing_mark(value) for value in values])
        is_word = np.isnan(reader.read_values(values)) & ~is_mark
        is_padded = any(isinstance(one, str) and LEADING_ZERO.fullmatch(one) for one in values)
        categories = None
        if is_declared or is_padded or is_word.mean() > _MAX_WORD_SHARE:
            categories = Categories.from_counts(_counts(codes, values))
        elif is_word.any():
            categories = Categories.from_counts(_counts(codes, values)[is_word])
        return cls(reader, categories, held_text=True)

    @property
    def needs_labels(self) -> bool:
        return self.categories is not None and self.categories.rare is not None

    def learn_shares(self, column: pd.Series, targets: Targets) -> None:
        assert self.categories is not None
        codes, values = _distinct_values(column)
        self.categories.learn_shares(codes, [spelling(value) for value in values], targets)

    @property
    def width(self) -> int:
        n_quantities = 0 if self.reader is None else 1
        return n_quantities + (0 if self.categories is None else self.categories.width)

    def encode(self, column: pd.Series, targets: Targets | None = None) -> list[Table]:
        blocks: list[Table] = []
        if self.reader is not None:
            blocks.append(self._quantity(self.reader, column)[:, None])
        if self.categories is not None:
            codes, values = _distinct_values(column)
            blocks += self.categories.encode(codes, [spelling(value) for value in values], targets)
        return blocks

    def _quantity(self, reader: Reader, column: pd.Series) -> np.ndarray:
        if (typed := reader.read_typed(column)) is not None:
            return typed
        codes, values = _distinct_values(column)
        quantities = reader.read_values(values)
        for position in np.flatnonzero(np.isnan(quantities)):
            if not self._is_expected(values[position]):
                raise ValueError(
                    f"The column {column.name!r} held {reader.holds} in training, but does not "
                    f"now: it has {values[position]!r}."
                )
        return np.append(quantities, np.nan)[codes]

    def _is_expected(self, value: object) -> bool:
        """Whether a cell that holds no quantity may stand for a missing one."""
        if self.categories is not None or is_missing_mark(value):
            return True
        return self.held_text and isinstance(value, str)
