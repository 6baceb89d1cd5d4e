"""One column of a table: a quantity, categories, or a quantity with a few words among it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thesislib.learners.encoding.bounds import Table
from thesislib.learners.encoding.categories import Categories, Targets, spelling
from thesislib.learners.encoding.readers import (
    Reader,
    is_missing_mark,
    reader_for_values,
    typed_reader,
)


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


@dataclass
class ColumnEncoder:
    """The outputs are the ``reader``'s quantity, and then the ``categories``. Either may be None."""

    reader: Reader | None
    categories: Categories | None = None

    @classmethod
    def learn(cls, column: pd.Series, get_targets: Callable[[], Targets]) -> Self:
        if (reader := typed_reader(column)) is not None:
            return cls(reader)
        codes, values = _distinct_values(column)
        spellings = [spelling(value) for value in values]
        counts = pd.Series(np.bincount(codes[codes >= 0]), index=pd.Index(spellings, dtype=object))
        if not isinstance(column.dtype, pd.CategoricalDtype):
            reader = reader_for_values(values)
        if reader is not None:
            is_word = np.isnan(reader.read_values(values))
            is_mark = np.array([is_missing_mark(value) for value in values])
            counts = counts[is_word & ~is_mark]
            if counts.empty:
                return cls(reader)
        if counts.index.has_duplicates:
            counts = counts.groupby(level=0).sum()
        categories = Categories.from_counts(counts)
        if categories.rare is not None:
            categories.learn_shares(codes, spellings, get_targets())
        return cls(reader, categories)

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
            spellings = [spelling(value) for value in values]
            blocks += self.categories.encode(codes, spellings, targets)
        return blocks

    def _quantity(self, reader: Reader, column: pd.Series) -> np.ndarray:
        if (typed := reader.read_typed(column)) is not None:
            return typed
        codes, values = _distinct_values(column)
        quantities = reader.read_values(values)
        is_unread = np.isnan(quantities)
        strangers = [values[k] for k in np.flatnonzero(is_unread) if self._is_strange(values[k])]
        # A stray word is a missing value. A column of little else is not the one that we learnt.
        if len(strangers) > np.count_nonzero(~is_unread):
            raise ValueError(
                f"The column {column.name!r} held {reader.holds} in training, but does not now: "
                f"it has {strangers[0]!r}."
            )
        return np.append(quantities, np.nan)[codes]

    def _is_strange(self, value: object) -> bool:
        is_known = self.categories is not None and spelling(value) in self.categories
        return not (is_known or is_missing_mark(value))
