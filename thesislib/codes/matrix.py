"""Coding matrices: reading a user's matrix, validity (section 2.2) and separation (2.3.4)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from thesislib._batches import batches


class Validity(NamedTuple):
    """The four properties that section 2.2 of the thesis asks of a coding matrix."""

    unique_rows: bool
    unique_columns: bool
    two_sided_columns: bool
    no_complementary_columns: bool


class Separation(NamedTuple):
    """How far apart the rows and the columns of a code lie.

    Attributes
    ----------
    row_distance : int
        Fewest columns that put two classes on opposite sides: the thesis's :math:`R_m`.
    column_distance : int or None
        Fewest entries in which two columns differ: the thesis's :math:`C_m`. None for one column.
    split_distance : int or None
        The same, when a column may also be replaced by its complement.
    correction_number : int
        Wrong bits that Hamming decoding always survives. For a code without zeros this is
        :math:`\\lfloor (R_m - 1) / 2 \\rfloor`. With zeros, the columns that skip the true class
        are taken to vote in the worst way.
    """

    row_distance: int
    column_distance: int | None
    split_distance: int | None
    correction_number: int


def as_code_matrix(matrix: ArrayLike) -> np.ndarray:
    """Return a K x B int8 matrix over {-1, 0, +1}.

    A matrix of only 0 and 1 is read in the thesis's notation, where 0 is the negative side.

    >>> from thesislib.codes.matrix import as_code_matrix
    >>> as_code_matrix([[1, 0], [0, 1], [0, 0]]).tolist()
    [[1, -1], [-1, 1], [-1, -1]]
    """
    try:
        values = np.asarray(matrix, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"A code is a name, a code object or a table of numbers; got {matrix!r}."
        ) from error
    if values.ndim != 2 or values.size == 0:
        raise ValueError(f"A coding matrix has shape (classes, columns); got {values.shape}.")
    stray = values[~np.isin(values, (-1, 0, 1))]
    if stray.size:
        raise ValueError(f"A coding matrix holds only -1, 0 and +1; found {stray[0]:g}.")
    return (2 * values - 1 if values.min() >= 0 else values).astype(np.int8)


def check_code_matrix(matrix: ArrayLike, n_classes: int) -> np.ndarray:
    """Convert a matrix, and refuse one that cannot tell ``n_classes`` classes apart."""
    code = as_code_matrix(matrix)
    if len(code) != n_classes:
        raise ValueError(
            f"The coding matrix has {len(code)} rows, but y has {n_classes} classes. "
            "It needs one row per class, in sorted order of the labels."
        )
    first_with_word: dict[bytes, int] = {}
    for row, word in enumerate(code):
        if not word.any():
            raise ValueError(f"Row {row} of the coding matrix is all zeros: no column learns it.")
        twin = first_with_word.setdefault(word.tobytes(), row)
        if twin != row:
            raise ValueError(
                f"Rows {twin} and {row} of the coding matrix are identical, so their classes "
                "cannot be told apart."
            )
    one_sided = np.flatnonzero(~two_sided(code))
    if one_sided.size:
        raise ValueError(
            f"Column {one_sided[0]} of the coding matrix is constant: it needs a class on each side."
        )
    return code


def two_sided(code: np.ndarray) -> np.ndarray:
    """Mark the columns that have a class on each side."""
    return (code.max(axis=0, initial=0) > 0) & (code.min(axis=0, initial=0) < 0)


def distinct_splits(code: np.ndarray) -> np.ndarray:
    """Drop one-sided columns, and those that repeat or complement an earlier one."""
    code = code[:, two_sided(code)]
    leading_sign = code[np.argmax(code != 0, axis=0), np.arange(code.shape[1])]
    first_with_split: dict[bytes, int] = {}
    for position, column in enumerate((code * leading_sign).T):
        first_with_split.setdefault(column.tobytes(), position)
    return code[:, list(first_with_split.values())]


def validity(matrix: ArrayLike) -> Validity:
    """Check the four properties of section 2.2.

    >>> from thesislib.codes import validity
    >>> validity([[1, 0], [0, 1]]).no_complementary_columns
    False
    """
    code = as_code_matrix(matrix)
    columns = {column.tobytes() for column in code.T}
    return Validity(
        unique_rows=len({row.tobytes() for row in code}) == len(code),
        unique_columns=len(columns) == code.shape[1],
        two_sided_columns=bool(two_sided(code).all()),
        no_complementary_columns=not any(column.tobytes() in columns for column in -code.T),
    )


def _oppositions(code: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """For a block of classes and every class, the columns that oppose them; infinite for itself."""
    signs = code.astype(np.float32)
    active, has_zeros = np.abs(signs), not code.all()
    for rows in batches(len(code), len(code)):
        both_active = active[rows] @ active.T if has_zeros else code.shape[1]
        opposed = (both_active - signs[rows] @ signs.T) / 2
        np.fill_diagonal(opposed[:, rows], np.inf)
        yield rows, opposed


def row_distance(code: np.ndarray) -> int:
    return int(min(opposed.min() for _, opposed in _oppositions(code)))


def correction_number(code: np.ndarray) -> int:
    n_active = np.count_nonzero(code, axis=1)
    lead = min(
        (opposed + (n_active[rows, None] - n_active) / 2).min()
        for rows, opposed in _oppositions(code)
    )
    return max(0, int(np.ceil(lead / 2)) - 1)


def _column_distance(code: np.ndarray, others: np.ndarray) -> int:
    """Fewest differences between a column of ``code`` and another-numbered one of ``others``."""
    left, right = (
        np.vstack([matrix == value for value in (-1, 0, 1)]).astype(np.float32)
        for matrix in (code, others)
    )
    most_shared = 0
    for block in batches(code.shape[1], code.shape[1]):
        shared = left[:, block].T @ right
        np.fill_diagonal(shared[:, block], 0)
        most_shared = max(most_shared, int(shared.max()))
    return len(code) - most_shared


def separation(matrix: ArrayLike) -> Separation:
    """Measure the row and column separation of a code (section 2.3.4).

    >>> import numpy as np
    >>> from thesislib.codes import separation
    >>> separation(np.eye(4))
    Separation(row_distance=2, column_distance=2, split_distance=2, correction_number=0)
    """
    code = as_code_matrix(matrix)
    if len(code) < 2:
        raise ValueError("Separation needs a code of two or more rows.")
    columns = splits = None
    if code.shape[1] > 1:
        columns = _column_distance(code, code)
        splits = min(columns, _column_distance(code, -code))
    return Separation(row_distance(code), columns, splits, correction_number(code))
