"""The choices that were made for a training file, applied to files of new rows.

A new file is read a chunk at a time, so it may have any length. Its columns are matched by name, and
each is read as it was in training. A *misfit* is a cell that this fails for: a new category, which is
kept with a warning, or a value of another form, which is refused.

A column's *form*, such as numbers or dates, is defined in :mod:`.features`. A *word* is a cell of
text that is no number or date.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from thesislib.datasets.tables.body import Body, possible_annotations
from thesislib.datasets.tables.categories import Categories, is_missing_marker
from thesislib.datasets.tables.dates import DATE, Dates, learn_dates
from thesislib.datasets.tables.features import Feature
from thesislib.datasets.tables.formats import PathOrGrid, open_grid
from thesislib.datasets.tables.grid import MAX_QUOTED_CHARACTERS, Row, listing
from thesislib.datasets.tables.header import column_names, name_key
from thesislib.datasets.tables.labels import WARNING
from thesislib.datasets.tables.limits import TableError
from thesislib.datasets.tables.numbers import Numbers, ParsedCell, count_marks, parse_cell

# A new file's decimal mark and order of dates are found from this many of its first rows.
_SAMPLE_ROWS = 2000
# At most this many of a column's misfits are remembered, which bounds the memory.
_MAX_MISFITS = 1000
# An empty column gets a warning only from this many rows on. In fewer, it may be empty by chance.
_MIN_ROWS_FOR_EMPTY_COLUMN = 3
# An id has a digit and no space.
_ID = re.compile(r"\S*\d\S*")


def as_frame(columns: Mapping[str, np.ndarray], index: pd.RangeIndex) -> pd.DataFrame:
    """Make a data frame in which text keeps the type object, under any pandas and with any values."""
    series = {
        name: pd.Series(values, index=index, dtype=values.dtype) for name, values in columns.items()
    }
    return pd.DataFrame(series, index=index)


class Chunk(NamedTuple):
    """Some lines of a file: their features, and as text their identifiers and any ``labels``.

    A line that is no data, such as a total, keeps its row, with missing values for features.
    """

    X: pd.DataFrame
    identifiers: pd.DataFrame
    labels: np.ndarray | None
    is_data: np.ndarray


def _positions_by_heading(header: Sequence[str]) -> dict[tuple[str, int], int]:
    """Key each column by its heading and which occurrence of that it is, since headings may repeat."""
    positions = {}
    occurrences: Counter[str] = Counter()
    for position, heading in enumerate(header):
        occurrences[heading] += 1
        positions[heading, occurrences[heading]] = position
    return positions


def _shows_mark_of(form: Numbers, cells: Sequence[ParsedCell]) -> bool:
    """Whether some cell makes sense only with this form's decimal mark."""
    n_points, n_commas = count_marks(cells)
    return (n_commas if form.decimal_comma else n_points) > 0


def _check_misfits(
    name: str, feature: Feature, cells: np.ndarray, misfits: Sequence[str], first_line: int
) -> None:
    """Refuse any misfit but a new category, or a word in a column that had words in training too."""
    if isinstance(feature.form, Categories):
        return
    for cell in misfits:
        # A number or date in another form is no word, even where words are missing values.
        parsed = parse_cell(cell)
        is_number = parsed.is_number and not parsed.has_word
        if not feature.words_are_gaps or is_number or re.match(DATE, cell):
            number = first_line + np.argmax(cells == cell) + 1
            raise TableError(
                f"Data row {number:,} has “{cell[:MAX_QUOTED_CHARACTERS]}” in the column “{name}”, "
                f"which held {feature.form.description} in training. Write it as there, or empty "
                "the cell."
            )


class _ChunkReader:
    """Reads the features of one chunk after another, and keeps what the user should be warned of."""

    def __init__(self, features: Mapping[str, Feature]) -> None:
        self.features = features
        self.n_lines = 0
        self.n_data_rows = 0
        self._filled_columns: set[str] = set()
        # An ordered set for each column.
        self._misfits: dict[str, dict[str, None]] = {name: {} for name in features}

    def read(self, columns: Mapping[str, np.ndarray], is_data: np.ndarray) -> pd.DataFrame:
        """Return the features. The index counts the lines over all chunks."""
        values = {}
        for name, cells in columns.items():
            feature = self.features[name]
            values[name], misfits = feature.read(cells)
            _check_misfits(name, feature, cells, misfits, first_line=self.n_lines)
            room = _MAX_MISFITS - len(self._misfits[name])
            self._misfits[name] |= dict.fromkeys(misfits[:room])
        X = as_frame(values, pd.RangeIndex(self.n_lines, self.n_lines + len(is_data)))
        self._filled_columns.update(X.columns[X.notna().any()])
        self.n_lines += len(is_data)
        self.n_data_rows += is_data.sum()
        return X

    def warnings(self) -> Iterator[str]:
        if n_skipped := self.n_lines - self.n_data_rows:
            yield f"Lines that are no data, such as empty ones or totals: {n_skipped:,}."
        empty = [name for name in self.features if name not in self._filled_columns]
        if empty and self.n_data_rows >= _MIN_ROWS_FOR_EMPTY_COLUMN:
            yield f"Columns with nothing but missing values: {listing(empty)}."
        for name, misfits in self._misfits.items():
            if not misfits:
                continue
            examples = listing(misfits, at_most=5)
            if isinstance(self.features[name].form, Categories):
                yield f"The column “{name}” has values that training did not have: {examples}."
            else:
                yield f"The column “{name}” has words, read as missing values: {examples}."


@dataclass(frozen=True)
class Reading:
    """How a training file was read. Saved models pickle it, so its fields must stay compatible.

    Attributes
    ----------
    header : tuple of str
        A heading for each column. Unlike the columns' names, those may repeat or be empty.
    has_header : bool
        If False, the headings are the numbers from 0.
    target : int
        The position of the labels.
    features : mapping
        How to read each feature, by name.
    identifiers : tuple of str
        The columns that are copied to the predictions.
    separator : str
        Empty, unless the file was delimited text.
    encoding : str or None
        The encoding that was given, or the code page that was guessed.
    header_rows : tuple of rows
        The lines that make up the header. A model saved in file format 1 lacks them.
    """

    header: tuple[str, ...]
    has_header: bool
    target: int
    features: Mapping[str, Feature]
    identifiers: tuple[str, ...]
    separator: str
    encoding: str | None
    header_rows: tuple[Row, ...] = ()

    def _match_by_order(self, n_columns: int) -> dict[str, int]:
        """Give each training column its position in a new file with no header."""
        names = column_names(self.header)
        if n_columns == len(names) - 1:
            del names[self.target]
        elif n_columns != len(names):
            raise TableError(
                f"It has {n_columns} columns. With no header, it needs the {len(names)} of "
                "the training file in their order, or all of those but the labels."
            )
        return {name: position for position, name in enumerate(names)}

    def _match_by_name(self, header: Sequence[str]) -> dict[str, int]:
        """Find each training column in a new header: by its spelling, or else in any letter case."""
        exact = set(self.header)
        by_key = {name_key(heading): heading for heading in self.header}
        respelt = [
            heading if heading in exact else by_key.get(name_key(heading), heading)
            for heading in header
        ]
        in_new_file = _positions_by_heading(respelt)
        in_training = _positions_by_heading(self.header)
        for heading, _ in in_new_file.keys() - in_training.keys():
            if heading in self.features:
                raise TableError(f"It has more than one column {heading!r}.")

        names = column_names(self.header)
        positions = {
            name: in_new_file[key]
            for name, key in zip(names, in_training, strict=True)
            if key in in_new_file
        }
        if missing := [name for name in self.features if name not in positions]:
            raise TableError(f"It lacks columns that the model needs: {listing(missing)}.")
        return positions

    def _adapt_numbers(
        self,
        forms: Mapping[str, Numbers],
        samples: Mapping[str, list[ParsedCell]],
        separator: str,
        notes: list[str],
    ) -> dict[str, Numbers]:
        """Settle a new file's decimal mark, from the ``samples`` of all its columns of numbers."""
        n_points, n_commas = count_marks(chain.from_iterable(samples.values()))
        shows_commas = n_commas > 0
        shows_training_mark = any(_shows_mark_of(forms[name], samples[name]) for name in forms)
        shows_one_mark = (n_points > 0) != shows_commas
        mark_has_changed = shows_one_mark and not shows_training_mark
        if mark_has_changed:
            mark = "comma" if shows_commas else "point"
            notes.append(f"{WARNING}The decimal mark is a {mark}, unlike in training.")
        has_same_separator = separator == self.separator
        # In a workbook or a data frame, a number that is no text always has a point.
        has_become_typed = bool(self.separator) and not separator
        is_mark_known = n_points > 0 or shows_commas or has_become_typed

        adapted = {}
        for name, form in forms.items():
            if mark_has_changed or (has_become_typed and not shows_commas):
                form = replace(form, decimal_comma=shows_commas, has_thousands=True)
            elif shows_training_mark or has_same_separator:
                form = replace(form, has_thousands=True)
            adapted[name] = form

            example = next((cell for cell in samples[name] if cell.is_ambiguous), None)
            is_as_in_training = form == forms[name] and has_same_separator
            if example is not None and not is_mark_known and not is_as_in_training:
                notes.append(
                    f"{WARNING}The file does not show its decimal mark, and “{example.digits}” in "
                    f"the column “{name}” was read as {form.value(example):g}."
                )
        return adapted

    def _adapt_features(
        self, columns: Mapping[str, np.ndarray], separator: str, notes: list[str]
    ) -> dict[str, Feature]:
        """Return the features' rules, adapted to a new file by its first rows.

        A file that was saved again may have the other decimal mark, or dates in a local order.
        """
        features = dict(self.features)
        number_forms = {}
        samples = {}
        for name, feature in self.features.items():
            sample = pd.unique(columns[name][:_SAMPLE_ROWS]).tolist()
            if feature.form == Dates(day_first=None):
                features[name] = replace(feature, form=learn_dates(sample, may_guess=False))
            elif isinstance(feature.form, Numbers):
                number_forms[name] = feature.form
                samples[name] = list(map(parse_cell, sample))
        for name, form in self._adapt_numbers(number_forms, samples, separator, notes).items():
            features[name] = replace(features[name], form=form)
        return features

    def _find_data(self, cells: np.ndarray, positions: Mapping[str, int]) -> np.ndarray:
        """Mark the lines that are data.

        An empty line is not. A line like a heading or a total is data only if its first filled cell
        fits its column: as a value of that feature, or in any other column as an id.
        """
        is_data = (cells != "").any(axis=1)
        features = {positions[name]: feature for name, feature in self.features.items()}
        for line, column, is_total in possible_annotations(cells):
            cell = cells[line, column]
            if column in features:
                (value,), misfits = features[column].read(np.array([cell], dtype=object))
                is_data[line] = not misfits and (pd.notna(value) or is_missing_marker(cell))
            else:
                is_data[line] = not is_total and bool(_ID.fullmatch(cell))
        return is_data

    def _read_body(self, body: Body, notes: list[str]) -> Iterator[Chunk]:
        if self.has_header:
            positions = self._match_by_name(body.header)
        else:
            positions = self._match_by_order(len(body.header))
        target = column_names(self.header)[self.target]
        reader = None
        for cells in body.chunks():
            if body.grid.names:  # a format with a schema holds nothing but data
                is_data = np.ones(len(cells), dtype=bool)
            else:
                is_data = self._find_data(cells, positions)
            identifiers = {
                name: cells[:, positions[name]] for name in self.identifiers if name in positions
            }
            cells = np.where(is_data[:, None], cells, "")
            columns = {name: cells[:, positions[name]] for name in self.features}
            if reader is None:
                reader = _ChunkReader(self._adapt_features(columns, body.grid.separator, notes))
            X = reader.read(columns, is_data)
            labels = cells[:, positions[target]] if target in positions else None
            yield Chunk(X, as_frame(identifiers, X.index), labels, is_data)
        if reader is None or reader.n_data_rows == 0:
            raise TableError("It has no rows of data.")
        notes += [WARNING + warning for warning in chain(body.repair_notes(), reader.warnings())]

    def chunks(
        self, path: PathOrGrid, notes: list[str], *, encoding: str | None
    ) -> Iterator[Chunk]:
        """Read every line below the header, a part at a time. ``notes`` is complete at the end."""
        headings = dict(zip(column_names(self.header), self.header, strict=True))
        wanted = {headings[name] for name in self.features} - {""}
        training_header = self.header_rows if len(self.header_rows) > 1 else [self.header]
        with open_grid(
            path, wanted, notes, encoding=encoding, code_page=self.encoding, check_limits=False
        ) as grid:
            body = Body(
                grid, wanted, notes, has_header=self.has_header, training_header=training_header
            )
            yield from self._read_body(body, notes)
