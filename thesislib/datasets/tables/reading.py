"""The choices that were made for a training file, applied to other files."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from thesislib.datasets.tables.body import Body, possible_remarks
from thesislib.datasets.tables.categories import Categories, is_gap
from thesislib.datasets.tables.dates import DATE, Dates, learn_dates
from thesislib.datasets.tables.features import Feature
from thesislib.datasets.tables.formats import Source, open_grid
from thesislib.datasets.tables.grid import Grid, Row, listing
from thesislib.datasets.tables.header import column_names, name_key
from thesislib.datasets.tables.labels import WARNING
from thesislib.datasets.tables.limits import TableError
from thesislib.datasets.tables.numbers import Numbers, count_marks, spell_out

# A new file's decimal mark and order of dates are found from its first rows.
_SAMPLED_ROWS = 2000
_MAX_NAMED_VALUES = 1000


def as_frame(columns: Mapping[str, np.ndarray], index: pd.RangeIndex) -> pd.DataFrame:
    """Text stays of the type object, under any pandas and however few its values."""
    series = {name: pd.Series(values, index, values.dtype) for name, values in columns.items()}
    return pd.DataFrame(series, index)


def _places(header: Sequence[str]) -> dict[tuple[str, int], int]:
    """Columns of one name, or of none, are told apart by their order."""
    places, counts = {}, Counter[str]()
    for place, heading in enumerate(header):
        counts[heading] += 1
        places[heading, counts[heading]] = place
    return places


class Chunk(NamedTuple):
    """Some lines of a file: their features, and as text their identifiers and any ``labels``."""

    X: pd.DataFrame
    identifiers: pd.DataFrame
    labels: np.ndarray | None
    is_data: np.ndarray


@dataclass(frozen=True)
class Reading:
    """How a training file was read. A saved model holds one, so the fields are a stored format."""

    header: tuple[str, ...]
    has_header: bool
    target: int
    features: Mapping[str, Feature]
    identifiers: tuple[str, ...]
    separator: str
    encoding: str | None
    # The lines that make up the header. Format 1 lacks them.
    header_rows: tuple[Row, ...] = ()

    def _match(self, header: Sequence[str]) -> dict[str, int]:
        """Find each training column in another header: by its spelling, or else in any case."""
        names = column_names(self.header)
        if not self.has_header:
            if len(header) == len(names) - 1:
                del names[self.target]
            elif len(header) != len(names):
                raise TableError(
                    f"It has {len(header)} columns. With no header, it needs the {len(names)} of "
                    "the training file in their order, or all of those but the labels."
                )
            return {name: place for place, name in enumerate(names)}
        spellings = {name_key(heading): heading for heading in self.header}
        exact = set(self.header)
        theirs = _places(
            [one if one in exact else spellings.get(name_key(one), one) for one in header]
        )
        ours = _places(self.header)
        found = {names[place]: theirs[key] for key, place in ours.items() if key in theirs}
        for heading, _ in theirs.keys() - ours.keys():
            if heading in self.features:
                raise TableError(f"It has more than one column {heading!r}.")
        if missing := [name for name in self.features if name not in found]:
            raise TableError(f"It lacks columns that the model needs: {listing(missing)}.")
        return found

    def _adapted(
        self, cells: Mapping[str, np.ndarray], grid: Grid, notes: list[str]
    ) -> dict[str, Feature]:
        """A file that was saved again may have the other decimal mark, or local dates."""
        features, written = dict(self.features), {}
        for name, feature in self.features.items():
            seen = pd.unique(cells[name][:_SAMPLED_ROWS]).tolist()
            if feature.form == Dates():
                features[name] = replace(feature, form=learn_dates(seen, may_guess=False))
            elif isinstance(feature.form, Numbers):
                written[name] = feature.form, list(map(spell_out, seen))
        points, commas = count_marks(one for _, column in written.values() for one in column)
        is_same = any(count_marks(column)[form.decimal_comma] for form, column in written.values())
        has_changed = not is_same and bool(points) != bool(commas)
        if has_changed:
            mark = "comma" if commas else "point"
            notes.append(f"{WARNING}The decimal mark is a {mark}, unlike in training.")
        # In a workbook, a number that is no text always has a point.
        is_typed = self.separator and not grid.separator
        for name, (form, column) in written.items():
            if has_changed or (is_typed and not commas):
                form = replace(form, decimal_comma=bool(commas), has_thousands=True)
            elif is_same or grid.separator == self.separator:
                form = replace(form, has_thousands=True)
            doubtful = [one for one in column if one.is_doubtful]
            is_as_trained = form == features[name].form and grid.separator == self.separator
            if doubtful and not (points or commas or is_typed or is_as_trained):
                notes.append(
                    f"{WARNING}The file does not show its decimal mark, and “{doubtful[0].digits}” in "
                    f"the column “{name}” was read as {form.value(doubtful[0]):g}."
                )
            features[name] = replace(features[name], form=form)
        return features

    def _is_data(self, cells: np.ndarray, places: Mapping[str, int]) -> np.ndarray:
        """An empty line is not. Nor is a possible remark, unless its first cell fits its column."""
        is_data = (cells != "").any(axis=1)
        features = {places[name]: feature for name, feature in self.features.items()}
        for line, place, is_total in possible_remarks(cells):
            cell = cells[line, place : place + 1]
            if place in features:
                values, misfits = features[place].read(cell)
                is_data[line] = not misfits and (pd.notna(values[0]) or is_gap(cell[0]))
            else:
                # An id has a digit and no space.
                is_data[line] = not is_total and bool(re.fullmatch(r"\S*\d\S*", cell[0]))
        return is_data

    def chunks(self, source: Source, encoding: str | None, notes: list[str]) -> Iterator[Chunk]:
        """Read every line below the header, a part at a time. ``notes`` is complete at the end."""
        names = column_names(self.header)
        target = names[self.target]
        wanted = {self.header[k] for k, name in enumerate(names) if name in self.features} - {""}
        with open_grid(source, wanted, notes, encoding, self.encoding, limited=False) as grid:
            known = self.header_rows if len(self.header_rows) > 1 else [self.header]
            body = Body(grid, wanted, self.has_header, notes, known)
            places, features = self._match(body.header), dict[str, Feature]()
            odd: dict[str, dict[str, None]] = {name: {} for name in self.features}
            filled, start, n_rows = set[str](), 0, 0
            for cells in body.chunks():
                is_data = np.full(len(cells), True) if grid.names else self._is_data(cells, places)
                index = pd.RangeIndex(start, start + len(cells))
                given = {
                    name: cells[:, places[name]] for name in self.identifiers if name in places
                }
                cells = np.where(is_data[:, None], cells, "")
                columns = {name: cells[:, places[name]] for name in self.features}
                features = features or self._adapted(columns, grid, notes)
                values = {}
                for name, column in columns.items():
                    values[name], misfits = features[name].read(column)
                    _refuse_misfits(name, features[name], column, misfits, start)
                    odd[name] |= dict.fromkeys(misfits[: _MAX_NAMED_VALUES - len(odd[name])])
                X = as_frame(values, index)
                filled |= set(X.columns[X.notna().any()])
                labels = cells[:, places[target]] if target in places else None
                yield Chunk(X, as_frame(given, index), labels, is_data)
                start, n_rows = index.stop, n_rows + is_data.sum()
            if not n_rows:
                raise TableError("It has no rows of data.")
        warnings = body.remarks
        if start > n_rows:
            warnings.append(
                f"Lines that are no data, such as empty ones or totals: {start - n_rows:,}."
            )
        if n_rows > 2 and (empty := [name for name in self.features if name not in filled]):
            warnings.append(f"Columns with nothing but missing values: {listing(empty)}.")
        for name in filter(odd.get, odd):
            is_text = isinstance(features[name].form, Categories)
            what = (
                "values that training did not have" if is_text else "words, read as missing values"
            )
            warnings.append(f"The column “{name}” has {what}: {listing(odd[name], 5)}.")
        notes += [WARNING + warning for warning in warnings]


def _refuse_misfits(
    name: str, feature: Feature, cells: np.ndarray, misfits: Sequence[str], start: int
) -> None:
    if isinstance(form := feature.form, Categories):
        return
    for cell in misfits:
        # A number or date in another form is no word, even where words are missing values.
        is_number = (written := spell_out(cell)).is_number and not written.has_word
        if not feature.words_are_gaps or is_number or re.match(DATE, cell):
            raise TableError(
                f"Data row {start + np.argmax(cells == cell) + 1:,} has “{cell[:40]}” in the column "
                f"“{name}”, which held {form.description} in training. Write it as there, or empty "
                "the cell."
            )
