"""Reading, checking and measuring coding matrices.

A coding matrix has a row for each class. Each column *splits* the classes into a side of +1 and a
side of -1, and 0 leaves a class out. A column *opposes* two classes that are on different sides.
Its *complement* swaps the sides, and so is the same split. A class's row is its *code word*, and a
*bit* is one column's answer for a sample, -1 or +1. The thesis is Ismailoglu (2017).
"""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from thesislib._internal.arrays import batches


class Validity(NamedTuple):
    """Which of the thesis's four properties a matrix has. :func:`validity` describes the fields."""

    unique_rows: bool
    unique_columns: bool
    two_sided_columns: bool
    no_complementary_columns: bool


class Separation(NamedTuple):
    """How far apart a matrix's rows and columns lie. :func:`separation` describes the fields."""

    row_distance: int
    column_distance: int | None
    split_distance: int | None
    correction_number: int


def as_code_matrix(matrix: ArrayLike) -> np.ndarray:
    """Return a new int8 matrix over -1, 0 and +1.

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
    invalid = values[~np.isin(values, (-1, 0, 1))]
    if invalid.size:
        raise ValueError(f"A coding matrix holds only -1, 0 and +1; found {invalid[0]:g}.")
    if values.min() >= 0:
        values = 2 * values - 1
    return values.astype(np.int8)


def check_code_matrix(matrix: ArrayLike, n_classes: int) -> np.ndarray:
    """Convert a matrix, and refuse one that cannot tell ``n_classes`` classes apart.

    A split may occur twice, although :func:`validity` objects to that.
    """
    code = as_code_matrix(matrix)
    if len(code) != n_classes:
        raise ValueError(
            f"The coding matrix has {len(code)} rows, but y has {n_classes} classes. "
            "It needs one row per class, in sorted order of the labels."
        )
    first_row_with_word: dict[bytes, int] = {}
    for row, word in enumerate(code):
        if not word.any():
            raise ValueError(f"Row {row} of the coding matrix is all zeros: no column learns it.")
        first_row = first_row_with_word.setdefault(word.tobytes(), row)
        if first_row != row:
            raise ValueError(
                f"Rows {first_row} and {row} of the coding matrix are identical, so their classes "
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
    """Drop the one-sided columns, and those that repeat or complement an earlier one."""
    code = code[:, two_sided(code)]
    # A column and its complement are equal once the first non-zero entry of each is made positive.
    first_active_rows = np.argmax(code != 0, axis=0)
    splits = code * code[first_active_rows, np.arange(code.shape[1])]
    first_column_with_split: dict[bytes, int] = {}
    for column, split in enumerate(splits.T):
        first_column_with_split.setdefault(split.tobytes(), column)
    return code[:, list(first_column_with_split.values())]


def validity(matrix: ArrayLike) -> Validity:
    """Check the four properties that the thesis asks of a coding matrix.

    Parameters
    ----------
    matrix : array of shape (n_classes, n_columns)
        It holds -1, 0 and +1, or only 0 and 1 as in the thesis.

    Returns
    -------
    unique_rows : bool
        No two classes have the same code word.
    unique_columns : bool
        No two columns are equal.
    two_sided_columns : bool
        Each column has a class on each side.
    no_complementary_columns : bool
        No column is another with its sides swapped.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 2.2.

    Examples
    --------
    The result is a named tuple.

    >>> from thesislib.codes import validity
    >>> all(validity([[1, 0], [0, 1], [0, 0]]))
    True
    >>> validity([[1, 0], [0, 1]]).no_complementary_columns
    False
    """
    code = as_code_matrix(matrix)
    rows = {row.tobytes() for row in code}
    columns = {column.tobytes() for column in code.T}
    return Validity(
        unique_rows=len(rows) == len(code),
        unique_columns=len(columns) == code.shape[1],
        two_sided_columns=bool(two_sided(code).all()),
        no_complementary_columns=columns.isdisjoint(column.tobytes() for column in -code.T),
    )


def _count_opposing_columns(code: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield batches of classes, with the number of columns that oppose each to every class.

    A class counts as infinitely far from itself, so that a minimum passes over it.
    """
    # Products of floats are fast, and exact for counts this small.
    signs = code.astype(np.float32)
    is_active = np.abs(signs)
    has_zeros = not code.all()
    for rows in batches(len(code), len(code)):
        n_both_active = is_active[rows] @ is_active.T if has_zeros else code.shape[1]
        # The product of two rows is their agreements less their oppositions.
        n_opposing = (n_both_active - signs[rows] @ signs.T) / 2
        np.fill_diagonal(n_opposing[:, rows], np.inf)
        yield rows, n_opposing


def row_distance(code: np.ndarray) -> int:
    """Return the fewest columns that oppose any two classes."""
    return int(min(n_opposing.min() for _, n_opposing in _count_opposing_columns(code)))


def correction_number(code: np.ndarray) -> int:
    """Return the number of wrong bits that Hamming decoding always survives."""
    # The true class's lead over another is how much nearer it is, in Hamming distance. With no wrong
    # bit, each column that opposes the two adds 1. One that leaves out only the other class adds a
    # half. One that leaves out only the true class takes away a half, at worst.
    n_active = np.count_nonzero(code, axis=1)
    min_lead = min(
        (n_opposing + (n_active[rows, None] - n_active) / 2).min()
        for rows, n_opposing in _count_opposing_columns(code)
    )
    # Each wrong bit takes up to 2 from the lead, which must stay above 0.
    return max(0, ceil(min_lead / 2) - 1)


def _one_hot(code: np.ndarray) -> np.ndarray:
    """Encode the columns so that the product of two counts their equal entries."""
    return np.vstack([code == entry for entry in (-1, 0, 1)]).astype(np.float32)


def _column_distance(code: np.ndarray, other_code: np.ndarray) -> int:
    """Return the fewest entries in which column i of a code and column j ≠ i of another differ."""
    n_classes, n_columns = code.shape
    encoded = _one_hot(code)
    other_encoded = _one_hot(other_code)
    max_equal = 0
    for columns in batches(n_columns, n_columns):
        n_equal = encoded[:, columns].T @ other_encoded
        np.fill_diagonal(n_equal[:, columns], 0)
        max_equal = max(max_equal, int(n_equal.max()))
    return n_classes - max_equal


def separation(matrix: ArrayLike) -> Separation:
    r"""Measure how far apart the rows of a coding matrix lie, and how far its columns.

    Distant rows let a decoder correct wrong bits. Distant columns are different problems, so their
    classifiers are less likely to be wrong together.

    Parameters
    ----------
    matrix : array of shape (n_classes, n_columns)
        It holds -1, 0 and +1, or only 0 and 1 as in the thesis.

    Returns
    -------
    row_distance : int
        The fewest columns that put two classes on opposite sides: the thesis's :math:`R_m`.
    column_distance : int or None
        The fewest entries in which two columns differ: the thesis's :math:`C_m`. It is None if there
        is one column.
    split_distance : int or None
        The column distance, when a column may also have its sides swapped.
    correction_number : int
        The wrong bits that Hamming decoding always survives. For a code without zeros this is
        :math:`\lfloor (R_m - 1) / 2 \rfloor`. With zeros, the columns that leave the true class out
        are taken to vote in the worst way.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 2.3.4.

    Examples
    --------
    >>> from thesislib.codes import ExhaustiveCode, OneVsAllCode, separation
    >>> separation(OneVsAllCode().matrix(4))
    Separation(row_distance=2, column_distance=2, split_distance=2, correction_number=0)
    >>> separation(ExhaustiveCode().matrix(4))
    Separation(row_distance=4, column_distance=1, split_distance=1, correction_number=1)
    """
    code = as_code_matrix(matrix)
    if len(code) < 2:
        raise ValueError("Separation needs a code of two or more rows.")
    column_distance = None
    split_distance = None
    if code.shape[1] > 1:
        column_distance = _column_distance(code, code)
        split_distance = min(column_distance, _column_distance(code, -code))
    return Separation(row_distance(code), column_distance, split_distance, correction_number(code))
