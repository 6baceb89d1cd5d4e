"""A target file and a source file, joined by a column of ids."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from thesislib.datasets.tables.body import Body
from thesislib.datasets.tables.categories import is_gap, spelt_as
from thesislib.datasets.tables.formats import open_grid
from thesislib.datasets.tables.grid import listing, tidy
from thesislib.datasets.tables.header import column_names, count_named, find_column
from thesislib.datasets.tables.labelled import Column, LabelledTable, listed_columns, read_table
from thesislib.datasets.tables.labels import NO_LABEL
from thesislib.datasets.tables.limits import TableError


@dataclass(frozen=True)
class PairedTables:
    """What :func:`read_pairs` returns.

    Attributes
    ----------
    table, source : LabelledTable
        The labelled rows of each file. The source's labels are spelt as the table's are.
    pairs : (DataFrame, DataFrame)
        The table's rows with no label whose id is in the source, in the columns of each. An id
        gives one pair at most.
    subjects : (Series, Series, Series)
        A number for each row of the table, the source and the pairs. Rows that are linked by ids
        or groups have the same one. A fair test keeps its own out of the source and the pairs.
    notes : list of str
        What matched, and what did not.
    """

    table: LabelledTable
    source: LabelledTable
    pairs: tuple[pd.DataFrame, pd.DataFrame]
    subjects: tuple[pd.Series, pd.Series, pd.Series]
    notes: list[str]


class _AllRows(NamedTuple):
    """Every row of a file. A blank id is NaN. The ids stand in for the groups, if there are none."""

    X: pd.DataFrame
    ids: pd.Series
    groups: pd.Series
    is_unlabelled: pd.Series


def _all_rows(path: str | PathLike, table: LabelledTable, on: Column) -> _AllRows:
    reading = table.reading
    assert reading is not None
    names = column_names(reading.header)
    key = names[find_column(reading.header, str(on), reading.has_header)]
    label = names[reading.target]
    group = key if table.groups is None else str(table.groups.name)
    chunks = list(
        replace(reading, identifiers=(key, label, group)).chunks(path, reading.encoding, [])
    )
    X = pd.concat(chunk.X for chunk in chunks)
    cells = pd.concat(chunk.identifiers for chunk in chunks)
    is_data = np.concatenate([chunk.is_data for chunk in chunks])
    # A column of whole numbers with a missing value is often saved as 7.0.
    ids = cells[key].map(tidy).str.replace(r"(?<=\d)[.,]0$", "", regex=True)
    ids = ids.mask(ids.map(is_gap) | ~is_data)
    is_unlabelled = cells[label].map(tidy).isin(NO_LABEL) & is_data
    is_unlabelled &= ~cells.index.isin(table.rows)
    return _AllRows(X, ids, ids if table.groups is None else cells[group], is_unlabelled)


def _subjects(ours: _AllRows, theirs: _AllRows) -> list[pd.Series]:
    """Number the sets of rows that shared ids and groups link, over both files."""
    n_rows, links = len(ours.ids) + len(theirs.ids), []
    for keys in ((ours.ids, theirs.ids), (ours.groups, theirs.groups)):
        codes = pd.factorize(pd.concat(keys))[0]
        rows = np.flatnonzero(codes >= 0)
        first = rows[np.unique(codes[rows], return_index=True)[1]]
        links.append([rows, first[codes[rows]]])
    edges = np.hstack(links)
    graph = sparse.coo_array((np.ones(edges.shape[1]), tuple(edges)), (n_rows, n_rows))
    numbers = connected_components(graph, directed=False)[1]
    return [pd.Series(part) for part in np.split(numbers, [len(ours.ids)])]


def _check_join(ours: _AllRows, theirs: _AllRows, names: list[str], on: Column) -> None:
    if len(twice := theirs.ids[theirs.ids.duplicated()].dropna().unique()):
        raise TableError(
            f"{names[1]} has several rows for an id in {on!r}, so it cannot be paired: "
            f"{listing(twice, 5)}. Keep one row for each."
        )
    if not ours.is_unlabelled.any():
        raise TableError(
            f"Every row of {names[0]} has a label, so there is nothing for the source to teach. "
            "Pairs are rows whose label cell is empty. A label such as -1 counts as a class."
        )
    if not (wanted := ours.ids[ours.is_unlabelled].dropna()).isin(theirs.ids).any():
        raise TableError(
            f"No unlabelled row of {names[0]} has its {on!r} in {names[1]}. The first has ids such "
            f"as {listing(wanted[:3])}, and the second {listing(theirs.ids.dropna()[:3])}."
        )


def _read_both(
    paths: list[str | PathLike], target: Column, on: Column, options: dict[str, Any]
) -> tuple[LabelledTable, LabelledTable]:
    """A column that an option names is looked for in each file. Numbers are the table's."""
    shared = {"header": options.get("header", True), "encoding": options.get("encoding")}
    wanted, headers = [str(target)], []
    for path in paths:
        with open_grid(path, wanted, [], shared["encoding"]) as grid:
            headers.append(Body(grid, wanted, shared["header"], []).header)

    def is_in(name: Any, file: int) -> bool:
        return shared["header"] and count_named(headers[file], [str(name)]) > 0

    ours, theirs = dict(options), dict(shared)
    for option, also in (("keep", []), ("drop", [on])):
        names = listed_columns(headers[0], options.get(option, ()))
        ours[option] = [name for name in names if is_in(name, 0) or not is_in(name, 1)] + also
        theirs[option] = [name for name in names if is_in(name, 1)] + also
    if is_in(options.get("groups"), 1):
        theirs["groups"] = options["groups"]
    table, source = read_table(paths[0], target, **ours), read_table(paths[1], target, **theirs)
    source = replace(source, y=spelt_as(source.y, table.y.unique()))
    if not source.y.isin(table.y).any():
        raise TableError(
            f"The source shares no class with the table. Its first label is {source.y.iloc[0]!r}, "
            f"and the table's is {table.y.iloc[0]!r}."
        )
    return table, source


def read_pairs(
    path: str | PathLike, source: str | PathLike, target: Column, on: Column, **options: Any
) -> PairedTables:
    """Read two files with other features, and pair their rows for ``DistillationClassifier``.

    Parameters
    ----------
    path, source : str or path
        The table to predict, in which some rows have an empty label, and the source.
    target : str or int
        The label column of both.
    on : str or int
        The column of ids in both. It is no feature. Ids match as written, but for stray spaces and
        a final ".0".
    **options
        As for :func:`read_table`. A column's name counts in each file that has it.

    Raises
    ------
    TableError
        If no row can be paired, an id occurs twice in the source, or the files share no class.
    """
    table, other = _read_both([path, source], target, on, options)
    ours, theirs = _all_rows(path, table, on), _all_rows(source, other, on)
    _check_join(ours, theirs, [Path(path).name, Path(source).name], on)
    known = theirs.ids.dropna()
    matched = ours.ids[ours.is_unlabelled].map(pd.Series(known.index, known.to_numpy())).dropna()
    # Repeats of one item would pass for independent evidence that the files agree.
    places = matched.drop_duplicates().astype(int)

    notes = [f"Rows with no label that are paired by “{on}”: {len(places):,}."]
    if n_repeats := len(matched) - len(places):
        notes.append(f"Further rows of those ids, which are not used: {n_repeats:,}.")
    if len(alone := ours.ids[ours.is_unlabelled].drop(matched.index)):
        examples = f", such as {listing(alone.dropna()[:3])}" if alone.notna().any() else ""
        notes.append(f"Rows with no label whose id is not in the source: {len(alone):,}{examples}.")
    if n_known := places.isin(other.rows).sum():
        notes.append(
            f"Pairs that have a label in the source: {n_known:,}. If those labels hold for your "
            "table too, copy them into it."
        )
    in_table, in_source = _subjects(ours, theirs)
    views = ours.X.loc[places.index], theirs.X.loc[places]
    numbers = in_table.loc[table.rows], in_source.loc[other.rows], in_table.loc[places.index]
    pairs, subjects = (
        tuple(one.reset_index(drop=True) for one in part) for part in (views, numbers)
    )
    assert table.reading is not None
    shown = dict.fromkeys((str(ours.ids.name), *table.reading.identifiers))
    table = replace(table, reading=replace(table.reading, identifiers=tuple(shown)))
    return PairedTables(table, other, pairs, subjects, notes)
