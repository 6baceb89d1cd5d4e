"""A file as features, labels, and an account of how it was read.

The *target* is the column of labels. *Identifiers* and *subjects* are defined in :mod:`.roles`, and a
*reading* is a :class:`~thesislib.datasets.tables.reading.Reading`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from os import PathLike
from typing import NamedTuple, TypeAlias, TypedDict

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from thesislib.datasets.tables.body import Body, possible_annotations
from thesislib.datasets.tables.features import (
    DecimalMark,
    Feature,
    find_decimal_mark,
    is_constant,
    learn_feature,
)
from thesislib.datasets.tables.formats import open_grid
from thesislib.datasets.tables.grid import MAX_QUOTED_CHARACTERS, Row, listing
from thesislib.datasets.tables.header import column_names, count_named, find_column
from thesislib.datasets.tables.labels import read_labels, repeat_warnings
from thesislib.datasets.tables.limits import TableError, check_shape
from thesislib.datasets.tables.reading import Reading, as_frame
from thesislib.datasets.tables.roles import find_subjects, is_identifier, is_named_like_an_id

# A column's name, or its number in a file with no header.
Column: TypeAlias = str | int
# LabelledTable.encoder gives a column of text at most this many indicators.
_MAX_CATEGORIES = 30
# A note's example of an identifier is the longest cell in this many first rows.
_EXAMPLE_ROWS = 100


class ReadOptions(TypedDict, total=False):
    """The keywords of :func:`read_table`."""

    encoding: str | None
    keep: Column | Iterable[Column]
    drop: Column | Iterable[Column]
    header: bool
    groups: Column | None
    time: Column | None


@dataclass(frozen=True)
class LabelledTable:
    """What :func:`read_table` returns: features, labels, and how they were read.

    Attributes
    ----------
    X : DataFrame
        The features: columns of floats or of text, with NaN for missing values.
    y : Series of str
        The labels.
    notes : list of str
        How the file was read, and all that was left out.
    groups : Series of str, or None
        The subject of each row: the column that ``groups`` named, or else one whose values repeat
        and that is named like an id or a person.
    times : Series of float, or None
        The column that ``time`` named. Dates are in days since 1970.
    """

    X: pd.DataFrame
    y: pd.Series
    notes: list[str]
    groups: pd.Series | None = None
    # The choices that read_rows applies to other files.
    reading: Reading | None = field(default=None, repr=False)
    # The position of each row among the file's lines below the header.
    rows: np.ndarray | None = field(default=None, repr=False)
    times: pd.Series | None = None

    def encoder(self) -> ColumnTransformer:
        """Return an unfitted first step for a ``Pipeline``, which turns X into numbers.

        A missing number gets the median. A text column gets one indicator for each of its commonest
        values, up to 30, and there a missing value is a value like any other. This step needs no
        labels. ``thesislib.learners.TableEncoder`` uses them, and so keeps more of a text column.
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
        """Read a file of new rows by the choices that were made for this table.

        So ``03/04/2022`` is April if the training dates had the day first, even in a file of one
        row. ``thesislib predict`` reads its file in the same way.

        Parameters
        ----------
        path : str or path
            It needs no labels, and may have further columns. The format, separator, encoding, order
            of the columns and letter case of their names may all differ from training. If training
            had no header, it needs the same columns in the same order, with or without the labels.
            It may have any number of rows, unless it is a workbook.
        encoding : str, optional
            Of a text file. The default finds Unicode, or else takes the code page of training, or
            guesses one if that had none.

        Returns
        -------
        DataFrame
            The columns of ``X``, with a row for each row of data.

        Raises
        ------
        TableError
            If a column is missing, or a value does not fit its column: a word among numbers, another
            currency, or a date in the other order. The message names the column and the row.

        Notes
        -----
        A known category in another letter case, or with a final stop, is that category. Each of these
        is read too, but with a warning:

        - A new category is kept, and our models count it as a rare one.
        - A column with nothing but missing values is kept.
        - A word among numbers or dates is a missing value, if that column had words in training too.
        - An empty line, a heading, a total or a repeat of the header is left out.
        - A row that ends early is filled up with missing values.
        - A file may have the other decimal mark throughout, which is found from its first 2,000
          rows. Where nothing shows the mark, a number such as ``2.125`` is read as in training.
        """
        if self.reading is None:
            raise ValueError("Only a table that read_table made knows how to read further rows.")
        notes: list[str] = []
        chunks = self.reading.chunks(path, notes, encoding=encoding)
        X = pd.concat([chunk.X[chunk.is_data] for chunk in chunks], ignore_index=True)
        repeat_warnings(notes)
        return X


def listed_columns(header: Row, columns: Column | Iterable[Column] | None) -> list[str]:
    """Return the names of the columns that an option such as ``keep`` lists.

    A string is split at its commas, unless the header has the whole string as a name.
    """
    if isinstance(columns, Column):
        columns = [columns]
    names = []
    for name in map(str, columns or ()):
        names += [name] if count_named(header, [name]) else name.split(",")
    return names


class _Roles(NamedTuple):
    """The positions of the columns that the user named. ``groups`` and ``time`` hold one at most."""

    target: int
    groups: list[int]
    time: list[int]
    keep: list[int]
    drop: list[int]


def _find_roles(header: Row, target: Column, options: ReadOptions, *, has_names: bool) -> _Roles:
    def find_all(columns: Column | Iterable[Column] | None) -> list[int]:
        names = listed_columns(header, columns)
        return [find_column(header, name, has_names=has_names) for name in names]

    roles = _Roles(
        target=find_column(header, str(target), has_names=has_names),
        groups=find_all(options["groups"]),
        time=find_all(options["time"]),
        keep=find_all(options["keep"]),
        drop=find_all(options["drop"]),
    )
    if len(roles.groups) > 1 or len(roles.time) > 1:
        raise TableError("The groups and the time each take one column.")
    clashes = set(roles.keep) & set(roles.drop)
    if roles.target in roles.groups + roles.time + roles.drop:
        clashes.add(roles.target)
    if clashes:
        raise TableError(f"The column {column_names(header)[min(clashes)]!r} is given two roles.")
    return roles


def _read_data_rows(body: Body, notes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells, and where among the file's lines each row is.

    Empty lines are left out. So is a line like a heading or a total, unless its first cell also
    occurs elsewhere in that column.
    """
    n_columns = len(body.header)
    chunks = [np.empty((0, n_columns), dtype=object)]
    is_filled: list[bool] = []
    for chunk in body.chunks():
        has_cells = (chunk != "").any(axis=1)
        is_filled += has_cells.tolist()
        chunks.append(chunk[has_cells])
        check_shape(sum(map(len, chunks)), n_columns)
    cells = np.concatenate(chunks)

    @cache
    def is_repeated(column: int) -> np.ndarray:
        return pd.Index(cells[:, column]).duplicated(keep=False)

    # A format with a schema holds nothing but data.
    candidates = () if body.grid.names else possible_annotations(cells)
    annotations = {
        row: cells[row, column] for row, column, _ in candidates if not is_repeated(column)[row]
    }
    if annotations:
        notes.append(
            f"Lines left out as headings, footnotes or totals: {listing(annotations.values())}."
        )
    notes += body.repair_notes()
    left_out = list(annotations)
    return np.delete(cells, left_out, axis=0), np.delete(np.flatnonzero(is_filled), left_out)


def _identifier_note(name: str, cells: np.ndarray, reasons: list[str]) -> str:
    """Return the note which tells the user that a column was left out as an identifier.

    ``reasons`` say why the column was read as text, if that was a guess.
    """
    example = max(cells[:_EXAMPLE_ROWS], key=len)[:MAX_QUOTED_CHARACTERS]
    cause = reasons[0] if reasons else f"has values such as “{example}”"
    return (
        f"The column “{name}” {cause}. It is taken for names or free text, and is no "
        "feature unless you name it in --keep."
    )


def _learn_features(
    body: Body, cells: np.ndarray, roles: _Roles, notes: list[str]
) -> tuple[dict[str, Feature], dict[str, np.ndarray], list[str]]:
    """Return how to read each feature, its values, and the names of the identifiers."""
    names = column_names(body.header)
    taken = {roles.target, *roles.groups, *roles.time, *roles.drop}
    positions = [position for position in range(len(names)) if position not in taken]
    if not positions:
        raise TableError(f"It has no column beside the target {names[roles.target]!r}.")
    mark = DecimalMark()
    if body.grid.separator:
        mark = find_decimal_mark(cells[:, positions], body.grid.separator, notes)

    features = {}
    columns = {}
    identifiers = []
    constants = []
    for position in positions:
        name = names[position]
        column = cells[:, position]
        is_kept = position in roles.keep
        declared = "text" if is_kept else body.grid.declared_type(position)
        feature, remarks = learn_feature(column, declared, mark)
        values, _ = feature.read(column)
        if not is_kept and is_constant(feature, values):
            # A column with neither a heading nor a cell is not worth a note.
            if body.header[position] or column.any():
                constants.append(name)
        elif not is_kept and is_identifier(name, feature, column, values):
            identifiers.append(name)
            is_text = values.dtype == object
            notes.append(_identifier_note(name, column, reasons=remarks if is_text else []))
        else:
            features[name] = feature
            columns[name] = values
            notes += [f"The column “{name}” {remark}." for remark in remarks]
    if constants:
        notes.append(f"Columns left out as empty or constant: {listing(constants)}.")
    if not features:
        # The first note only names the format.
        raise TableError(f"No usable feature is left. {' '.join(notes[1:])}")
    return features, columns, identifiers


def _read_times(cells: np.ndarray, name: str) -> pd.Series:
    feature, _ = learn_feature(cells, declared=None, mark=DecimalMark())
    values, _ = feature.read(cells)
    times = pd.Series(values, name=name)
    is_unread = times.isna() | (times.dtype != float)
    if is_unread.any():
        raise TableError(
            f"The time column {name!r} has the cell “{cells[is_unread.argmax()]}”. Give every "
            "labelled row a number with no leading zero, or a date such as 2021-03-04."
        )
    return times


def _read_groups(
    columns: dict[str, np.ndarray],
    y: pd.Series,
    roles: _Roles,
    identifiers: list[str],
    notes: list[str],
) -> pd.Series | None:
    """Of all the file's ``columns``, return the one that the user named, or else one of subjects."""
    names = list(columns)
    if roles.groups:
        name: str | None = names[roles.groups[0]]
    else:
        # Dropping a column of subjects does not make their rows independent.
        unused = identifiers + [names[position] for position in roles.drop]
        ids = {name: columns[name] for name in unused if is_named_like_an_id(name)}
        name = find_subjects(as_frame(ids, y.index), y)
    if name is None:
        return None
    groups = pd.Series(columns[name], dtype=object, name=name)
    notes.append(f"“{name}” says which rows belong together. Groups: {groups.nunique():,}.")
    if n_blank := (groups == "").sum():
        notes.append(f"Rows with no group, which are kept together: {n_blank:,}.")
    return groups


def _read_body(body: Body, target: Column, options: ReadOptions, notes: list[str]) -> LabelledTable:
    grid = body.grid
    names = column_names(body.header)
    has_names = options["header"] or bool(grid.names)
    roles = _find_roles(body.header, target, options, has_names=has_names)
    cells, lines = _read_data_rows(body, notes)

    as_written = roles.target in roles.keep or grid.declared_type(roles.target) == "text"
    y = read_labels(cells[:, roles.target], names[roles.target], notes, as_written=as_written)
    cells = cells[y.index]
    lines = lines[y.index]
    y = y.reset_index(drop=True)

    features, values, identifiers = _learn_features(body, cells, roles, notes)
    times = None
    if roles.time:
        (position,) = roles.time
        times = _read_times(cells[:, position], names[position])
    groups = _read_groups(dict(zip(names, cells.T, strict=True)), y, roles, identifiers, notes)
    identifiers += [names[position] for position in roles.groups + roles.time]
    reading = Reading(
        header=tuple(body.header),
        has_header=has_names,
        target=roles.target,
        features=features,
        identifiers=tuple(identifiers),
        separator=grid.separator,
        encoding=options["encoding"] or grid.guessed_encoding or None,
        header_rows=tuple(body.header_rows),
    )
    X = as_frame(values, y.index)
    return LabelledTable(X, y, notes, groups=groups, reading=reading, rows=lines, times=times)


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
    """Read a labelled table from CSV, TSV, Excel, OpenDocument, Parquet or ARFF, gzipped or not.

    It takes files as people save them: with titles and totals, decimal commas, units, and dates in
    any order. Identifier columns and rows with no label are left out. The result's ``notes`` name
    those, and every other guess. ``thesislib compare`` reads its file in the same way.

    Parameters
    ----------
    path : str or path
        The suffix names the format, and an unknown one is taken for delimited text. Workbooks and
        Parquet need the ``report`` extra.
    target : str or int
        The name of the label column, in any letter case.
    encoding : str, optional
        Of a text file, such as "cp1251". The default finds Unicode, Windows-1250 to 1254 and 1256,
        cp932, cp949 or GB18030. Any but Unicode is a guess, which may fail on a file with few words.
    keep : list of names
        Columns to take as categories, as written: they are not left out, their spellings are not
        merged, and a word such as NA is a value. The target may be among them.
    drop : list of names
        Columns to leave out.
    header : bool, default=True
        If False, the first row is data, and columns go by their numbers from 0. The last is also -1.
    groups : str, optional
        The column that says which rows belong to one subject. It is no feature, and goes to the
        result's ``groups``, for ``evaluate(..., groups=True)``.
    time : str, optional
        The column of dates or numbers that says when each row arose. It is no feature, and goes to
        the result's ``times``.

    Returns
    -------
    LabelledTable

    Raises
    ------
    TableError
        A ``ValueError`` whose message names the file and the cause: no header, a row with too many
        cells, an unclosed quote, a target that is no set of classes, a size past the limits, or the
        suffix of JSON, HTML, XML or ZIP.

    Notes
    -----
    **Limits.** A file may have 250 million bytes after unpacking, a million rows, 25,000 columns,
    25 million cells and 1,000 classes. A workbook whose used range is over twice that many cells is
    refused, even if a stray cell is the cause. ARFF's row weights are not used, and its relational
    attributes are refused.

    **Layout.**

    - Text may be separated by commas, semicolons, tabs, bars or spaces, with double or single quotes
      and backslash escapes. A quoted cell may have several lines, so two stray quotes on different
      lines are read as one cell.
    - Titles above the header, repeats of the header, empty rows and stray spaces are skipped.
    - A heading between the rows, a footnote or a line of totals is left out, unless its first cell
      also occurs elsewhere in that column.
    - A header may have up to four rows. Under a heading that spans several columns, each takes the
      name beneath it, or both names if that one repeats. R's row names become a column.
    - Of a workbook, the first sheet with the target in its header is read, and hidden sheets come
      last. Each of some merged cells gets their value, and stray cells beside the table are ignored.

    **Labels** are taken as written, so ``1.1`` and ``1.10``, or ``hid`` and ``hId``, are two classes.

    - A row is left out if its label is empty, ``?`` or a typed null. So is one with ``NA``, unless the
      other labels are codes like it, such as ``EU``.
    - A rare spelling is merged into a common one that differs from it only in letter case. Rare is
      under a twentieth of that one's rows, or under half of them and under five. Codes of one or two
      letters are never merged. Other near twins, such as ``Rent`` and ``Rent.``, only get a note.
    - A class of very few rows is kept. The target is refused if most rows are alone in their class.
    - Over twelve numbers that look like a quantity, such as age, get a warning. If many of them are
      rare, the target is refused as continuous.

    **Features.** The types that ARFF and Parquet declare are believed, so their text stays as written.
    In other files:

    - Numbers may have decimal commas, thousands separators, currency and percent signs, or a unit
      such as ``kg`` that most cells share. ``2k`` is 2,000, and ``1.5M`` is 1,500,000. The file's
      other numbers settle ``1,234``. A bound moves by half a last digit: ``<5`` is 4.5, and ``>=5``
      is 5.5.
    - Whole numbers of which one has a leading zero, such as ``02116``, are codes, and so categories.
      A few numbers that may be codes, such as ``1.1`` beside ``1.10``, stay numbers with a note.
    - Empty cells, ``?``, ``NA``, ``N/A``, ``NaN``, ``null``, and a lone dash or dot are missing values.
      But ``-`` beside ``+``, and ``NA`` beside ``EU``, are values. Infinities, spreadsheet errors and a
      few words among many numbers or dates are missing too.
    - Yes and no, or true and false, are 1 and 0.
    - Dates, with or without times and zones, are days since 1970. In ``03/04/2021``, the day is the
      number that exceeds 12 in some row, or else the one that never changes. If neither does, the
      column is text. A year of two digits comes last, and is from 1969 to 2068. Under pandas 2, a
      column with dates past the year 2262 is text.
    - Times of day and durations are seconds. ``35:23`` is hours and minutes.
    - Lists such as ``1,3``, and other text, are categories. Rare spellings are merged as for labels.
    - A column with one value throughout is left out.

    **Identifiers** name rows or subjects, and are no features. A column is one in these cases:

    - It is named like an id or a person, such as ``patient_id``, ``userID``, ``speaker`` or
      ``Customer number``, and has five or more values.
    - It has whole numbers that never repeat, and they are consecutive, or it is named like
      ``Order no.``. Being sorted is no evidence.
    - It is text with over 20 values, and more values than half its rows.

    If one of the first kind repeats its values, it gives the ``groups``. It does so even if you drop
    it, since its rows still belong together. Among several, a person comes before a thing, and large
    groups come before small ones. A column that only spells the label, or is over a fifth empty,
    gives no groups.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from thesislib.datasets import read_table
    >>> lines = [
    ...     "income;paid late;decision",
    ...     "5.400,50 €;no;grant",
    ...     "3.100,00 €;no;grant",
    ...     "950,00 €;yes;refuse",
    ...     "n/a;yes;refuse",
    ... ]
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "loans.csv")
    ...     _ = path.write_text("\\n".join(lines), encoding="utf-8")
    ...     table = read_table(path, "decision")
    >>> table.X
       income  paid late
    0  5400.5        0.0
    1  3100.0        0.0
    2   950.0        1.0
    3     NaN        1.0
    >>> table.notes[1]
    'The column “income” is read as numbers with a decimal comma, in €.'
    """
    options = ReadOptions(
        encoding=encoding, keep=keep, drop=drop, header=header, groups=groups, time=time
    )
    notes: list[str] = []
    wanted = [str(target)]
    with open_grid(path, wanted, notes, encoding=encoding) as grid:
        body = Body(grid, wanted, notes, has_header=header)
        table = _read_body(body, target, options, notes)
    repeat_warnings(notes)
    return table
