"""A file as features, labels, and an account of how it was read."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from thesislib.datasets.tables import values
from thesislib.datasets.tables.features import listing, read_features
from thesislib.datasets.tables.formats import read_grid
from thesislib.datasets.tables.header import Grid, column_names, find_header, find_target, tidy
from thesislib.datasets.tables.limits import PREAMBLE_ROWS, TableError, check_limit

SMALLEST_CLASS = 5
MOST_CATEGORIES = 30


@dataclass(frozen=True)
class LabelledTable:
    """What :func:`read_table` returns.

    Attributes
    ----------
    X : DataFrame
        Float and text columns, with NaN for gaps.
    y : Series of str
    notes : list of str
        How the file was read, and all that was left out.
    """

    X: pd.DataFrame
    y: pd.Series
    notes: list[str]

    def encoder(self) -> Any:
        """Return an unfitted first step for a ``Pipeline``, which turns X into numbers.

        A numeric gap gets the median. A text column gets one indicator for each of its commonest
        values, up to 30, and a gap there is a value like any other.
        """
        one_hot = OneHotEncoder(
            handle_unknown="infrequent_if_exist",
            max_categories=MOST_CATEGORIES,
            sparse_output=False,
        )
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        return make_column_transformer(
            (imputer, make_column_selector(dtype_include="number")),
            (one_hot, make_column_selector(dtype_exclude="number")),
        )


def _body(grid: Grid, target: str, notes: list[str]) -> tuple[np.ndarray, list[str], int]:
    """Return the rows under the header, their columns' names, and the target's position."""
    cells = np.frompyfunc(str.strip, 1, 1)(grid.cells)
    filled = cells != ""
    if not filled.any():
        raise TableError("It is empty.")
    rows = np.flatnonzero(filled.any(axis=1))
    position, _ = find_header(cells[rows[:PREAMBLE_ROWS]].tolist(), target)
    if position:
        notes.append(f"Lines skipped above the header: {position}.")
    columns = np.flatnonzero(filled[rows[position] :].any(axis=0))
    header, rows = cells[rows[position], columns].tolist(), rows[position + 1 :]
    label = find_target(header, target)
    named = max(k for k, name in enumerate(header) if name) + 1
    overlong = filled[np.ix_(rows, columns[named:])].any(axis=1)
    if overlong.any() and "text" in grid.kind:
        row = " | ".join(cells[rows[overlong.argmax()], columns].tolist())
        raise TableError(
            f"Data row {overlong.argmax() + 1} has more cells than the header has names: {row[:80]!r}. "
            "Name every column, and quote values that hold the separator."
        )
    repeated = np.all([cells[rows, columns[k]] == header[k] for k in (label, label - 1)], axis=0)
    if repeated.any():
        notes.append(f"Repeats of the header left out: {repeated.sum()}.")
    return cells[np.ix_(rows[~repeated], columns)], column_names(header), label


def _labels(cells: pd.Series, notes: list[str]) -> pd.Series:
    """Return the labels of the rows that can be used."""
    labels, merged = values.as_categories(cells)
    if merged:
        notes.append(f"Labels merged into a commoner spelling: {listing(merged)}.")
    if labels.isna().any():
        marks = listing([mark for mark in cells[labels.isna()].unique() if mark])
        where = f" (an empty cell, or {marks})" if marks else ""
        notes.append(f"Rows left out for having no label{where}: {labels.isna().sum():,}.")
    sizes = labels.value_counts()
    if sizes.empty:
        raise TableError(f"It has no rows with a label in {cells.name!r}.")
    numbers, strays = values.as_numbers(pd.Series(sizes.index, dtype="string"), False)
    crowded = len(sizes) > max(20, sizes.sum() / SMALLEST_CLASS)
    if len(strays) <= len(sizes) / 20 and (crowded or (len(sizes) > 12 and (numbers % 1).any())):
        raise TableError(
            f"The target {cells.name!r} is continuous, with {len(sizes):,} different numbers. "
            "Choose a column of classes."
        )
    if len(sizes) == 1:
        raise TableError(f"The target {cells.name!r} has a single class, {sizes.index[0]!r}.")
    small = sizes[sizes < SMALLEST_CLASS]
    check_limit("classes", len(sizes) - len(small))
    if len(sizes) - len(small) < 2:
        raise TableError(
            f"The target {cells.name!r} lacks two classes with {SMALLEST_CLASS} rows each."
        )
    if len(small):
        notes.append(
            f"Classes left out for having fewer than {SMALLEST_CLASS} rows: "
            f"{listing(small.index)}. Rows lost: {small.sum():,}."
        )
    return labels[labels.notna() & ~labels.isin(small.index)]


def _read(path: Path, target: str) -> LabelledTable:
    grid = read_grid(path, target)
    notes = [f"The file was read as {grid.kind}."]
    cells, names, label = _body(grid, target, notes)
    check_limit("rows", len(cells))
    y = _labels(values.as_series(cells[:, label]).rename(names[label]), notes)
    if len(names) < 2:
        raise TableError(f"It has no column beside the target {names[label]!r}.")
    rows, others, comma = y.index.to_numpy(), np.delete(np.arange(len(names)), label), False
    if "text" in grid.kind:
        sample = np.ix_(rows[:: -(-len(rows) // 2000)], others[:: -(-len(others) // 200)])
        comma, remarks = values.decimal_mark(cells[sample], grid.decimal_comma)
        notes += remarks
    text_columns = {tidy(grid.cells[0, k]) for k in grid.text_columns}
    X, remarks = read_features(((names[k], cells[rows, k]) for k in others), comma, text_columns)
    if X.empty:
        raise TableError(f"No usable feature is left. {' '.join(remarks)}")
    return LabelledTable(X, y.reset_index(drop=True), notes + remarks)


def read_table(path: str | PathLike, target: str) -> LabelledTable:
    """Read a labelled table from CSV, TSV, Excel, OpenDocument, Parquet or ARFF.

    Identifier columns, rows with no label and classes of under five rows are left out, and named
    in ``notes``. Formats other than text need the ``book`` extra.

    Parameters
    ----------
    path : str or path
    target : str
        The name of the label column, in any letter case.

    Raises
    ------
    TableError
        A ``ValueError`` whose message names the file and the cause.
    """
    try:
        return _read(Path(path).expanduser(), target)
    except TableError as error:
        raise TableError(f"Cannot use {Path(path).name or path}. {error}") from error.__cause__
