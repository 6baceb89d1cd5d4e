"""From a grid to its header, and the lines below it in chunks.

Not every line is data. An *annotation* is a line for the human reader: a heading between the rows, a
footnote or a total. The ``wanted`` names and the ``training_header`` are described in :class:`Body`.
An empty ``training_header`` means that this is the training file, and an empty ``separator`` that the
file is no delimited text.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice, repeat

import numpy as np

from thesislib.datasets.tables.grid import BLANKS, Grid, Row, filled_width, tidy
from thesislib.datasets.tables.header import (
    PREAMBLE_ROWS,
    find_header,
    join_header,
    starts_with_data,
    starts_with_subheader,
)
from thesislib.datasets.tables.limits import TableError, check_limit

# A survey's export may have a row each for names, questions, units and the like.
_MAX_HEADER_ROWS = 4
# A chunk has about this many cells, which bounds the memory that a file of new rows takes.
CELLS_PER_CHUNK = 500_000
# Even the widest table is read at least this many rows at a time.
_MIN_CHUNK_ROWS = 50
# An error quotes this many characters of a row.
_MAX_QUOTED_ROW = 80
TOTAL = re.compile(
    r"(?i)\b(grand |sub-?)?(total[se]?|sum|average|mean|median|count|summe|gesamt|итого|合计)\b:?"
)
_LETTER = re.compile(r"[^\W\d]")
_strip_cells = np.frompyfunc(str.strip, nin=2, nout=1)


def possible_annotations(cells: np.ndarray) -> Iterator[tuple[int, int, bool]]:
    """Find the lines that hold one cell, as a heading or a footnote does, or begin like a total.

    Yields each one's position, the column of its first filled cell, and whether it is a total.
    """
    n_columns = cells.shape[1]
    is_filled = cells != ""
    n_filled = is_filled.sum(axis=1)
    first_filled = is_filled.argmax(axis=1)
    for line, column in enumerate(first_filled.tolist()):
        # "North total" is one only in a line with empty cells, since "Dim sum" may be a name.
        find_total = TOTAL.search if n_filled[line] < n_columns else TOTAL.fullmatch
        is_total = bool(find_total(cells[line, column]))
        if is_total or (n_filled[line] == 1 and n_columns > 1):
            yield line, column, is_total


def _quote_row(row: Row) -> str:
    return repr(" | ".join(row)[:_MAX_QUOTED_ROW])


def _header_span(
    rows: Sequence[Row], wanted: Collection[str], training_header: Sequence[Row]
) -> tuple[int, int]:
    """Return the position of the header's first row, and that of the row after its last.

    A file of new rows may be too short to show how many rows its header has. There, a row belongs to
    the header if most of its cells were in the training file's header.
    """
    start, n_named = find_header(rows, wanted)
    # One wanted name may be a mere label, but several make a header.
    if n_named < 2 and starts_with_data(rows[start:]):
        raise TableError(
            f"It has no header: its first row, {_quote_row(rows[start])}, is like the rest. "
            "Add one, or use --no-header (header=False) and a column's number, from 0."
        )
    training_cells = {cell for row in training_header for cell in row}

    def is_header_row(position: int) -> bool:
        if not training_header:
            return position > start and starts_with_subheader(rows[position:])
        is_known = [cell in training_cells for cell in rows[position] if cell]
        return len(training_header) > 1 and sum(is_known) > len(is_known) / 2

    stop = start + 1
    while start > 0 and is_header_row(start - 1):
        start -= 1
    max_stop = min(len(rows), start + (len(training_header) or _MAX_HEADER_ROWS))
    while stop < max_stop and is_header_row(stop):
        stop += 1
    return start, stop


def _has_row_names(header: Row, rows: Sequence[Row], separator: str) -> bool:
    """Whether each row starts with a name or number of its own, in a column that has no heading.

    R's write.table writes files in that way.
    """
    has_one_more_cell = {len(row) for row in rows} == {len(header) + 1}
    if not has_one_more_cell or not any(row[-1] for row in rows):
        return False
    names = {row[0] for row in rows}
    if len(names) < len(rows) or any(re.fullmatch(r"-?\d*[.,]\d+", name) for name in names):
        return False
    # A first heading that is named like an id probably belongs to that first column, unless the file
    # is separated by spaces, as R's are.
    return separator == " " or not re.search(r"(?i)(^|[\W_])id$", header[0])


def _headings(
    header_rows: Sequence[Row], rows: Sequence[Row], separator: str, training_header: Sequence[Row]
) -> list[str]:
    """Return a heading for each column of the ``rows`` beneath. It is empty where there is none."""
    header = join_header(header_rows)
    rows = list(filter(filled_width, rows))
    if rows and not separator:
        # A sheet's column needs no heading, if it is more than a remark beside the table.
        usual_width = int(np.median(list(map(filled_width, rows))))
        return header + [""] * (usual_width - len(header))
    # A few new rows cannot show whether a further cell is a name or a mistake, so follow training.
    if training_header and training_header[0][0]:
        return header
    if len(header_rows[0]) == len(header) and _has_row_names(header, rows, separator):
        return ["", *header]
    return header


def _headerless_layout(
    rows: Sequence[Row], separator: str, training_header: Sequence[Row]
) -> tuple[int, int]:
    """Return where the data start in a file with no header, and how many columns they have."""
    # In new rows of delimited text, empty cells at the end may be missing values.
    row_width = len if training_header and separator else filled_width
    widths = list(map(row_width, rows))
    # Only a line with a single cell is taken for a title.
    start = next((position for position, width in enumerate(widths) if width > 1), 0)
    n_columns = max(map(filled_width, rows))
    if training_header:
        n_training_columns = len(training_header[0])
        n_columns = max(n_columns, min(max(widths), n_training_columns))
    return start, n_columns


class Body:
    """A table's header, and the lines below it, which can be read once.

    Parameters
    ----------
    grid : Grid
        The file's rows.
    wanted : collection of str
        Names that the header should have, which help to find it.
    notes : list of str
        Gets a note on what was skipped above the data.
    has_header : bool
        If False, the headings are the numbers from 0, unless the format has a schema.
    training_header : sequence of rows
        For a file of new rows, the rows of the training file's header.

    Attributes
    ----------
    header : list of str
        A heading for each column.
    header_rows : sequence of rows
        The lines of the file that make up the header.
    """

    def __init__(
        self,
        grid: Grid,
        wanted: Collection[str],
        notes: list[str],
        *,
        has_header: bool,
        training_header: Sequence[Row] = (),
    ) -> None:
        self.grid = grid
        self.header_rows: Sequence[Row] = []
        # The number of lines that needed each kind of repair, under the text of its note.
        self._repairs: Counter[str] = Counter()
        if grid.names:
            self.header = [tidy(name) for name in grid.names]
            self._rows = grid.rows
            return

        first_rows = list(islice(grid.rows, PREAMBLE_ROWS))
        max_width = max(map(filled_width, first_rows), default=0)
        if max_width == 0:
            raise TableError("It is empty.")
        check_limit("columns", max_width)
        if has_header:
            start, stop = _header_span(first_rows, wanted, training_header)
            self.header_rows = first_rows[start:stop]
            self.header = _headings(
                self.header_rows, first_rows[stop:], grid.separator, training_header
            )
        else:
            start, n_columns = _headerless_layout(first_rows, grid.separator, training_header)
            stop = start
            self.header = [str(column) for column in range(n_columns)]
        if start > 0:
            notes.append(f"Lines skipped above the table: {start}.")
        if len(self.header_rows) > 1:
            notes.append(f"The header has {len(self.header_rows)} rows.")
        self._rows = chain(first_rows[stop:], grid.rows)

    def _fit_to_header(self, row: Row, number: int) -> Row:
        """Pad or cut a row to the header's width."""
        width = len(self.header)
        if filled_width(row) > width:
            if self.grid.separator:
                raise TableError(
                    f"Data row {number} has more cells than the header has names: {_quote_row(row)}. "
                    "Name every column, and quote values that hold the separator."
                )
            self._repairs["Rows with cells to the right of the table, which are ignored"] += 1
        if 1 < len(row) < width:
            self._repairs["Rows that end early, and are filled up with missing values"] += 1
        return list(row[:width]) + [""] * (width - len(row))

    def _lines(self) -> Iterator[Row]:
        """Yield the lines below the header, each as wide as the header.

        A repeat of the header comes as an empty line. Blank lines at the end of the file are left
        out.
        """
        width = len(self.header)
        empty_line = [""] * width
        # A header of numbers could be a row of data too.
        header_rows = [row for row in self.header_rows if _LETTER.search("".join(row))]
        n_blank = 0
        for number, row in enumerate(self._rows, start=1):
            if len(row) < 2 and not filled_width(row) and not self.grid.names:
                n_blank += 1
                continue
            yield from repeat(empty_line, n_blank)
            n_blank = 0
            if row in header_rows:
                self._repairs["Repeats of the header, which are no data"] += 1
                row = empty_line
            yield row if len(row) == width else self._fit_to_header(row, number)

    def chunks(self) -> Iterator[np.ndarray]:
        """Yield the lines as arrays of stripped cells, with a column for each heading."""
        lines = self._lines()
        n_lines = max(CELLS_PER_CHUNK // len(self.header), _MIN_CHUNK_ROWS)
        while chunk := list(islice(lines, n_lines)):
            # NumPy's StringDType is smaller, but unsound up to 2.3.1.
            yield _strip_cells(np.array(chunk, dtype=object), BLANKS)

    def repair_notes(self) -> list[str]:
        """Say which lines were mended. Call it once all are read."""
        return [f"{repair}: {count:,}." for repair, count in self._repairs.items()]
