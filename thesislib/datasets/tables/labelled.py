"""A file as features, labels, and an account of how it was read."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from thesislib.datasets.tables import features, roles
from thesislib.datasets.tables.body import Body, possible_remarks
from thesislib.datasets.tables.features import DecimalMark, Feature
from thesislib.datasets.tables.formats import open_grid
from thesislib.datasets.tables.grid import Row, listing
from thesislib.datasets.tables.header import column_names, count_named, find_column
from thesislib.datasets.tables.labels import read_labels, repeat_warnings
from thesislib.datasets.tables.limits import TableError, check_shape
from thesislib.datasets.tables.reading import Reading, as_frame

_MAX_CATEGORIES = 30
Column = str | int


@dataclass(frozen=True)
class LabelledTable:
    """What :func:`read_table` returns.

    Attributes
    ----------
    X : DataFrame
        Float and text columns, with NaN for missing values.
    y : Series of str
    notes : list of str
        How the file was read, and all that was left out.
    groups : Series of str, or None
        The subject of each row: the column that ``groups`` named, or else one whose values repeat
        and that is named like an id or a person.
    times : Series of float, or None
        The column that ``time`` named.
    """

    X: pd.DataFrame
    y: pd.Series
    notes: list[str]
    groups: pd.Series | None = None
    reading: Reading | None = field(default=None, repr=False)
    # Where in the file's data each labelled row is.
    rows: np.ndarray | None = field(default=None, repr=False)
    times: pd.Series | None = None

    def encoder(self) -> Any:
        """Return an unfitted first step for a ``Pipeline``, which turns X into numbers.

        A numeric gap gets the median. A text column gets one indicator for each of its commonest
        values, up to 30, and a gap there is a value like any other.
        """
        one_hot = OneHotEncoder(
            handle_unknown="infrequent_if_exist",
            max_categories=_MAX_CATEGORIES,
            sparse_output=False,
        )
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        return make_column_transformer(
            (imputer, make_column_selector(dtype_include="number")),
            (one_hot, make_column_selector(dtype_exclude="number")),
        )

    def read_rows(self, path: str | PathLike, *, encoding: str | None = None) -> pd.DataFrame:
        """Read another file as this one was read, into a table like X with a row per data row.

        It needs no labels, and may have another format, separator or order of columns. A warning
        names categories that this table did not have.

        Raises
        ------
        TableError
            If a column is missing, or a value cannot be read as those of its column were.
        """
        if self.reading is None:
            raise ValueError("Only a table that read_table made knows how to read further rows.")
        notes: list[str] = []
        chunks = self.reading.chunks(path, encoding, notes)
        rows = pd.concat([chunk.X[chunk.is_data] for chunk in chunks], ignore_index=True)
        repeat_warnings(notes)
        return rows


def _data_rows(body: Body, notes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells, and where among the file's lines each row is.

    Empty lines are left out, and so are remarks whose first word is nowhere else in its column.
    """
    parts, is_filled = [np.empty((0, len(body.header)), dtype=object)], []
    for chunk in body.chunks():
        is_filled += (filled := (chunk != "").any(axis=1)).tolist()
        parts.append(chunk[filled])
        check_shape(sum(map(len, parts)), len(body.header))
    cells = np.concatenate(parts)
    is_repeated = cache(lambda column: pd.Index(cells[:, column]).duplicated(keep=False))
    suspects = () if body.grid.names else possible_remarks(cells)
    remarks = {row: cells[row, k] for row, k, _ in suspects if not is_repeated(k)[row]}
    if remarks:
        notes.append(
            f"Lines left out as headings, footnotes or totals: {listing(remarks.values())}."
        )
    return np.delete(cells, [*remarks], axis=0), np.delete(np.flatnonzero(is_filled), [*remarks])


def listed_columns(header: Row, columns: Column | Iterable[Column] | None) -> list[str]:
    """Names may come in one string with commas, unless that is a name itself."""
    names = map(str, [columns] if isinstance(columns, Column) else columns or ())
    return [
        part
        for name in names
        for part in ([name] if count_named(header, [name]) else name.split(","))
    ]


def _learn_features(
    body: Body,
    cells: np.ndarray,
    places: list[int],
    kept: list[int],
    notes: list[str],
) -> tuple[dict[str, Feature], dict[str, np.ndarray], list[str]]:
    """Return how to read each feature, its values, and the identifiers."""
    names, grid, mark = column_names(body.header), body.grid, DecimalMark()
    if grid.separator:
        mark = features.find_decimal_mark(cells[:, places], grid.separator, notes)
    learnt, values, identifiers, constant = {}, {}, [], []
    for place in places:
        name, column = names[place], cells[:, place]
        declared = "text" if place in kept else grid.types[place] if grid.types else None
        feature, remarks = features.learn_feature(column, declared, mark)
        read = feature.read(column)[0]
        if place not in kept and features.is_constant(feature, read):
            constant += [name] if body.header[place] or column.any() else []
            continue
        if place not in kept and roles.is_identifier(name, feature, column, read):
            identifiers.append(name)
            example = f"has values such as “{max(column[:100], key=len)[:40]}”"
            cause = next(iter(remarks), example) if read.dtype == object else example
            notes.append(
                f"The column “{name}” {cause}. It is taken for names or free text, and is no "
                "feature unless you name it in --keep."
            )
            continue
        learnt[name], values[name] = feature, read
        notes += [f"The column “{name}” {remark}." for remark in remarks]
    if constant:
        notes.append(f"Columns left out as empty or constant: {listing(constant)}.")
    return learnt, values, identifiers


def _read_times(cells: np.ndarray, name: str) -> pd.Series:
    feature, _ = features.learn_feature(cells, None, DecimalMark())
    times = pd.Series(feature.read(cells)[0], name=name)
    is_unread = times.isna() | (times.dtype != float)
    if is_unread.any():
        raise TableError(
            f"The time column {name!r} has the cell “{cells[is_unread.argmax()]}”. Give every "
            "labelled row a number with no leading zero, or a date such as 2021-03-04."
        )
    return times


def read_table(
    path: str | PathLike,
    target: Column,
    *,
    encoding: str | None = None,
    keep: Column | Iterable[Column] = (),
    drop: Column | Iterable[Column] = (),
    header: bool = True,
    groups: Column | None = None,
    time: Column | None = None,
) -> LabelledTable:
    """Read a labelled table from CSV, TSV, Excel, OpenDocument, Parquet or ARFF.

    The suffix names the format. Identifier columns and rows with no label are left out. ``notes``
    names those, and every other guess. Workbooks and Parquet need the ``report`` extra.

    Parameters
    ----------
    path : str or path
    target : str or int
        The name of the label column, in any letter case.
    encoding : str, optional
        Of a text file, such as "cp1251". The default finds Unicode or a common code page.
    keep : list of names
        Columns to take as categories, as written: they are not left out, their spellings are not
        merged, and a word such as NA is a value. The target may be among them.
    drop : list of names
        Columns to leave out.
    header : bool, default=True
        If False, the first row is data, and columns go by their numbers from 0. The last is also -1.
    groups : str, optional
        The column that says which rows belong to one subject. It is no feature.
    time : str, optional
        The column of dates or numbers that says when each row arose. It is no feature.

    Raises
    ------
    TableError
        A ``ValueError`` whose message names the file and the cause.
    """
    notes, wanted = list[str](), [str(target)]
    with open_grid(path, wanted, notes, encoding) as grid:
        body = Body(grid, wanted, header, notes)
        has_names = header or bool(grid.names)
        label = find_column(body.header, str(target), has_names)
        group, timed, kept, dropped = (
            [find_column(body.header, name, has_names) for name in listed_columns(body.header, one)]
            for one in (groups, time, keep, drop)
        )
        if len(group) > 1 or len(timed) > 1:
            raise TableError("The groups and the time each take one column.")
        names = column_names(body.header)
        cells, lines = _data_rows(body, notes)
        notes += body.remarks
        if clash := ({label, *kept} & {*dropped}) | ({label} & {*group, *timed}):
            raise TableError(f"The column {names[clash.pop()]!r} is given two roles.")

        as_written = label in kept or (bool(grid.types) and grid.types[label] == "text")
        y = read_labels(cells[:, label], names[label], as_written, notes)
        cells, lines, y = cells[y.index], lines[y.index], y.reset_index(drop=True)
        if not (places := sorted(set(range(len(names))) - {label, *group, *timed, *dropped})):
            raise TableError(f"It has no column beside the target {names[label]!r}.")
        learnt, values, identifiers = _learn_features(body, cells, places, kept, notes)
        if not learnt:
            raise TableError(f"No usable feature is left. {' '.join(notes[1:])}")
        times = _read_times(cells[:, timed[0]], names[timed[0]]) if timed else None

    # Dropping a column of subjects does not make their rows independent.
    unused = [*identifiers, *(names[place] for place in dropped)]
    ids = {name: cells[:, names.index(name)] for name in filter(roles.is_named_like_an_id, unused)}
    subject = names[group[0]] if group else roles.find_subjects(as_frame(ids, y.index), y)
    subjects = None
    if subject is not None:
        subjects = pd.Series(cells[:, names.index(subject)], dtype=object, name=subject)
        notes.append(
            f"“{subject}” says which rows belong together. Groups: {subjects.nunique():,}."
        )
        if n_blank := (subjects == "").sum():
            notes.append(f"Rows with no group, which are kept together: {n_blank:,}.")
    reading = Reading(
        header=tuple(body.header),
        has_header=has_names,
        target=label,
        features=learnt,
        identifiers=(*identifiers, *(names[place] for place in (*group, *timed))),
        separator=grid.separator,
        encoding=encoding or grid.guessed_encoding or None,
        header_rows=tuple(body.header_rows),
    )
    repeat_warnings(notes)
    return LabelledTable(as_frame(values, y.index), y, notes, subjects, reading, lines, times)
