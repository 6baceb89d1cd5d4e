"""Deciding how to encode one column of a table: as a quantity, as categories, or as both.

A *quantity* is a number, a date or a duration. In a column of those, a *word* is a value that is
neither a quantity nor a mark for a missing one, such as "refused" among incomes.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thesislib._internal.typing import Matrix
from thesislib.datasets.tables.numbers import LEADING_ZERO
from thesislib.learners.encoding.categories import (
    MAX_ONE_HOT_VALUES,
    Categories,
    CodedColumn,
    Targets,
)
from thesislib.learners.encoding.readers import (
    Reader,
    is_missing_mark,
    reader_for_dtype,
    reader_for_values,
)

# Numbers may be mere labels if words are over this share of the column's distinct values.
_MAX_WORD_SHARE = 0.15


def _factorise(column: pd.Series) -> CodedColumn:
    try:
        codes, values = pd.factorize(column)
    except TypeError as error:
        # scikit-learn's estimator checks look for the wording of the first clause.
        raise TypeError(
            f"Each cell of the argument must be a string or a number, but the column "
            f"{column.name!r} has an {error}."
        ) from None
    return CodedColumn(codes, values.astype(object).tolist())


@dataclass
class ColumnEncoder:
    """Encodes one column: as the ``reader``'s quantity, and then as ``categories``.

    Either is None if the column is not read in that way.
    """

    reader: Reader | None
    categories: Categories | None = None
    # If the quantities were text or objects in training, a new word is a missing value, and no error.
    held_text: bool = False

    @classmethod
    def learn(cls, column: pd.Series) -> Self:
        """Choose the encoding. If it has rare categories, :meth:`learn_shares` must follow."""
        if reader_class := reader_for_dtype(column):
            return cls(reader_class())
        coded = _factorise(column)
        values = coded.values
        is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        reader = (
            None
            if is_categorical and len(values) <= MAX_ONE_HOT_VALUES
            else reader_for_values(values)
        )
        if reader is None:
            return cls(reader=None, categories=Categories.from_counts(coded.counts()))

        is_mark = np.array([is_missing_mark(value) for value in values])
        is_word = np.isnan(reader.read_values(values)) & ~is_mark
        has_leading_zero = any(
            isinstance(value, str) and LEADING_ZERO.fullmatch(value) for value in values
        )
        categories = None
        if is_categorical or has_leading_zero or is_word.mean() > _MAX_WORD_SHARE:
            # The values may be labels, as postcodes are, so all are categories too.
            categories = Categories.from_counts(coded.counts())
        elif is_word.any():
            categories = Categories.from_counts(coded.counts()[is_word])
        return cls(reader, categories, held_text=True)

    @property
    def needs_labels(self) -> bool:
        return self.categories is not None and self.categories.rare is not None

    def learn_shares(self, column: pd.Series, targets: Targets) -> None:
        assert self.categories is not None
        self.categories.learn_shares(_factorise(column), targets)

    @property
    def n_outputs(self) -> int:
        n_quantities = 0 if self.reader is None else 1
        return n_quantities + (0 if self.categories is None else self.categories.n_outputs)

    def encode(self, column: pd.Series, targets: Targets | None = None) -> list[Matrix]:
        """Return blocks of outputs. Give ``targets`` for the training rows only."""
        blocks: list[Matrix] = []
        if self.reader is not None:
            blocks.append(self._quantities(self.reader, column)[:, None])
        if self.categories is not None:
            blocks += self.categories.encode(_factorise(column), targets)
        return blocks

    def _quantities(self, reader: Reader, column: pd.Series) -> np.ndarray:
        """Return a float for each row, with NaN for a missing value."""
        if reader_for_dtype(column) is type(reader):
            return reader.read_typed(column)
        codes, values = _factorise(column)
        quantities = reader.read_values(values)
        for position in np.flatnonzero(np.isnan(quantities)):
            if not self._may_mean_missing(values[position]):
                raise ValueError(
                    f"The column {column.name!r} held {reader.holds} in training, but here it has "
                    f"{values[position]!r}. Correct that value, or give it as missing."
                )
        # A missing value has the code -1, which as an index picks the appended NaN.
        return np.append(quantities, np.nan)[codes]

    def _may_mean_missing(self, value: object) -> bool:
        """Whether a value that is no quantity may stand for a missing one."""
        if self.categories is not None or is_missing_mark(value):
            return True
        return self.held_text and isinstance(value, str)
