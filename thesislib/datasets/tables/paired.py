"""Two files with different features, joined by a column of ids.

The *table* is the file whose rows are to be predicted, and the *source* is the one that may help. A
*pair* is a row of the table that has no label, together with the source's row of the same id. The
*target* is the column of labels. A *subject* is a set of rows that shared ids or groups link.
"""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from thesislib.datasets.tables.body import Body
from thesislib.datasets.tables.categories import is_missing_marker, spelt_as
from thesislib.datasets.tables.formats import open_grid
from thesislib.datasets.tables.grid import listing, tidy
from thesislib.datasets.tables.header import column_names, count_named, find_column
from thesislib.datasets.tables.labelled import (
    Column,
    LabelledTable,
    ReadOptions,
    listed_columns,
    read_table,
)
from thesislib.datasets.tables.labels import NO_LABEL
from thesislib.datasets.tables.limits import TableError

# A message shows this many ids as examples.
_N_EXAMPLES = 3


class Pairs(NamedTuple):
    """The same items, row by row, in the columns of the table and in those of the source."""

    table: pd.DataFrame
    source: pd.DataFrame


class Subjects(NamedTuple):
    """The number of the subject behind each row of the table, the source and the pairs."""

    table: pd.Series
    source: pd.Series
    pairs: pd.Series


@dataclass(frozen=True)
class PairedTables:
    """What :func:`read_pairs` returns: two labelled tables, and the rows that join them.

    Attributes
    ----------
    table : LabelledTable
        The labelled rows of the first file.
    source : LabelledTable
        The labelled rows of the source. Its labels are spelt as the table's are.
    pairs : (DataFrame, DataFrame)
        The table's rows with no label whose id is in the source, in the columns of each. An id
        gives one pair at most.
    subjects : (Series, Series, Series)
        A number for each row of the table, the source and the pairs. Rows that are linked by ids
        or groups have the same one. A fair test keeps its subjects out of the source and the pairs.
    notes : list of str
        What matched, and what did not.
    """

    table: LabelledTable
    source: LabelledTable
    pairs: Pairs
    subjects: Subjects
    notes: list[str]


class _WholeFile(NamedTuple):
    """Every row of a file, with a label or not.

    A missing id is NaN. If the file has no groups, ``groups`` holds the ids.
    """

    name: str
    X: pd.DataFrame
    ids: pd.Series
    groups: pd.Series
    is_unlabelled: pd.Series

    @property
    def unlabelled_ids(self) -> pd.Series:
        return self.ids[self.is_unlabelled]


def align_labels(labels: pd.Series, classes: pd.Index) -> pd.Series:
    """Spell a source's labels as the table's ``classes``. Refuse them if none is among those."""
    labels = spelt_as(labels, classes)
    if not labels.isin(classes).any():
        raise TableError(
            f"The source shares no class with the table. Its first label is {labels.iloc[0]!r}, "
            f"and the table's is {classes[0]!r}."
        )
    return labels


def _read_labelled_rows(
    path: str | PathLike, source: str | PathLike, target: Column, on: Column, options: ReadOptions
) -> tuple[LabelledTable, LabelledTable]:
    """Read the labelled rows of the table, and those of the source.

    A column that an option names is looked for in each file. One given by number is the table's.
    """
    has_header = options.get("header", True)
    encoding = options.get("encoding")

    def read_header(file: str | PathLike) -> list[str]:
        wanted = [str(target)]
        with open_grid(file, wanted, notes=[], encoding=encoding) as grid:
            return Body(grid, wanted, notes=[], has_header=has_header).header

    table_header = read_header(path)
    source_header = read_header(source)

    def is_in_source(name: Column | None) -> bool:
        return has_header and count_named(source_header, [str(name)]) > 0

    def is_for_table(name: str) -> bool:
        # A name that neither file has goes to the table, which refuses it.
        return count_named(table_header, [name]) > 0 or not is_in_source(name)

    keep = listed_columns(table_header, options.get("keep"))
    drop = listed_columns(table_header, options.get("drop"))
    groups = options.get("groups")
    table_options = options.copy()
    table_options["keep"] = [name for name in keep if is_for_table(name)]
    table_options["drop"] = [name for name in drop if is_for_table(name)] + [on]
    table = read_table(path, target, **table_options)
    source_table = read_table(
        source,
        target,
        encoding=encoding,
        header=has_header,
        keep=[name for name in keep if is_in_source(name)],
        drop=[name for name in drop if is_in_source(name)] + [on],
        groups=groups if is_in_source(groups) else None,
    )
    return table, replace(source_table, y=align_labels(source_table.y, table.y.unique()))


def _read_whole_file(path: str | PathLike, table: LabelledTable, on: Column) -> _WholeFile:
    """Read the file again, as its labelled rows were read into ``table``."""
    reading = table.reading
    assert reading is not None
    names = column_names(reading.header)
    id_name = names[find_column(reading.header, str(on), has_names=reading.has_header)]
    target_name = names[reading.target]
    group_name = id_name if table.groups is None else str(table.groups.name)
    # Identifiers come back as the text that the file has.
    reading = replace(reading, identifiers=(id_name, target_name, group_name))
    chunks = list(reading.chunks(path, notes=[], encoding=reading.encoding))
    X = pd.concat(chunk.X for chunk in chunks)
    cells = pd.concat(chunk.identifiers for chunk in chunks)
    is_data = np.concatenate([chunk.is_data for chunk in chunks])

    # A column of whole numbers with a missing value is often saved as 7.0.
    ids = cells[id_name].map(tidy).str.replace(r"(?<=\d)[.,]0$", "", regex=True)
    ids = ids.mask(ids.map(is_missing_marker) | ~is_data)
    groups = ids if table.groups is None else cells[group_name]
    # NA may be a class, and then the table has that row.
    is_unlabelled = cells[target_name].map(tidy).isin(NO_LABEL) & ~cells.index.isin(table.rows)
    return _WholeFile(Path(path).name, X, ids, groups, is_unlabelled & is_data)


def _check_join(table: _WholeFile, source: _WholeFile, on: Column) -> None:
    source_ids = source.ids.dropna()
    repeated = source_ids[source_ids.duplicated()].unique()
    if len(repeated):
        raise TableError(
            f"{source.name} has several rows for an id in {on!r}, so it cannot be paired: "
            f"{listing(repeated, at_most=5)}. Keep one row for each."
        )
    if not table.is_unlabelled.any():
        raise TableError(
            f"Every row of {table.name} has a label, so there is nothing for the source to teach. "
            "Pairs are rows whose label cell is empty. A label such as -1 counts as a class."
        )
    table_ids = table.unlabelled_ids.dropna()
    if not table_ids.isin(source_ids).any():
        raise TableError(
            f"No unlabelled row of {table.name} has its {on!r} in {source.name}. The first has ids "
            f"such as {listing(table_ids[:_N_EXAMPLES])}, and the second "
            f"{listing(source_ids[:_N_EXAMPLES])}."
        )


def _match_rows(table: _WholeFile, source: _WholeFile, on: Column, notes: list[str]) -> pd.Series:
    """Return the position of each pair's row in the source, indexed by that of its row in the table."""
    source_ids = source.ids.dropna()
    row_of_id = pd.Series(source_ids.index, index=source_ids.to_numpy())
    matches = table.unlabelled_ids.map(row_of_id).dropna()
    # Repeats of one item would pass for independent evidence that the files agree.
    partners = matches.drop_duplicates().astype(int)

    notes.append(f"Rows with no label that are paired by “{on}”: {len(partners):,}.")
    if n_repeats := len(matches) - len(partners):
        notes.append(f"Further rows of those ids, which are not used: {n_repeats:,}.")
    unmatched = table.unlabelled_ids.drop(matches.index)
    if len(unmatched):
        note = f"Rows with no label whose id is not in the source: {len(unmatched):,}"
        if unmatched.notna().any():
            note += f", such as {listing(unmatched.dropna()[:_N_EXAMPLES])}"
        notes.append(f"{note}.")
    return partners


def _link_equal_keys(keys: pd.Series) -> np.ndarray:
    """Return edges, of shape (2, n_edges), from each row to the first row with an equal key.

    A row whose key is missing gets no edge.
    """
    codes, _ = pd.factorize(keys)
    rows = np.flatnonzero(codes >= 0)
    _, first = np.unique(codes[rows], return_index=True)
    first_row_of_code = rows[first]
    return np.stack([rows, first_row_of_code[codes[rows]]])


def _number_subjects(table: _WholeFile, source: _WholeFile) -> tuple[pd.Series, pd.Series]:
    """Number the sets of rows that shared ids and groups link, over both files."""
    by_id = _link_equal_keys(pd.concat([table.ids, source.ids]))
    by_group = _link_equal_keys(pd.concat([table.groups, source.groups]))
    starts, ends = np.hstack([by_id, by_group])
    n_table_rows = len(table.ids)
    n_rows = n_table_rows + len(source.ids)
    graph = sparse.coo_array((np.ones(len(starts)), (starts, ends)), shape=(n_rows, n_rows))
    _, subjects = connected_components(graph, directed=False)
    return pd.Series(subjects[:n_table_rows]), pd.Series(subjects[n_table_rows:])


def read_pairs(
    path: str | PathLike,
    source: str | PathLike,
    target: Column,
    on: Column,
    **options: Unpack[ReadOptions],
) -> PairedTables:
    """Read two files with different features, and pair their rows for ``DistillationClassifier``.

    A *pair* is a row of the first file whose label cell is empty, and whose id is in the source. So
    the same item is seen in the columns of both, and a model of the source can help to label it.

    Parameters
    ----------
    path : str or path
        The table to predict, in which some rows have an empty label. A label such as -1 is a class.
    source : str or path
        It needs labels for some of its rows, and one row at most for each id.
    target : str or int
        The label column of both.
    on : str or int
        The column of ids in both. It is no feature. Ids match as written, but for stray spaces and
        a final ".0". An id that repeats in the first file gives one pair.
    **options
        Options of :func:`read_table`. ``encoding`` and ``header`` hold for both files. A name in
        ``keep``, ``drop`` or ``groups`` holds in each file that has that column. ``time``, and any
        column that is given by its number, are the first file's.

    Returns
    -------
    PairedTables

    Raises
    ------
    TableError
        If no row can be paired, an id occurs twice in the source, or the files share no class.

    Examples
    --------
    .. code-block:: python

        from thesislib.adaptation import DistillationClassifier
        from thesislib.datasets import read_pairs

        paired = read_pairs("proteins.csv", "genes.csv", "subtype", on="patient")
        sources = [(paired.source.X, paired.source.y)]
        model = DistillationClassifier()
        model.fit(paired.table.X, paired.table.y, sources=sources, pairs=[paired.pairs])
    """
    table, source_table = _read_labelled_rows(path, source, target, on, options)
    whole_table = _read_whole_file(path, table, on)
    whole_source = _read_whole_file(source, source_table, on)
    _check_join(whole_table, whole_source, on)

    notes: list[str] = []
    partners = _match_rows(whole_table, whole_source, on, notes)
    if n_labelled := partners.isin(source_table.rows).sum():
        notes.append(
            f"Pairs that have a label in the source: {n_labelled:,}. If those labels hold for your "
            "table too, copy them into it."
        )
    pairs = Pairs(
        table=whole_table.X.loc[partners.index].reset_index(drop=True),
        source=whole_source.X.loc[partners].reset_index(drop=True),
    )
    table_subjects, source_subjects = _number_subjects(whole_table, whole_source)
    subjects = Subjects(
        table=table_subjects.loc[table.rows].reset_index(drop=True),
        source=source_subjects.loc[source_table.rows].reset_index(drop=True),
        pairs=table_subjects.loc[partners.index].reset_index(drop=True),
    )

    # The column of ids was dropped, but predictions should carry it.
    assert table.reading is not None
    identifiers = dict.fromkeys([str(whole_table.ids.name), *table.reading.identifiers])
    table = replace(table, reading=replace(table.reading, identifiers=tuple(identifiers)))
    return PairedTables(table, source_table, pairs, subjects, notes)
