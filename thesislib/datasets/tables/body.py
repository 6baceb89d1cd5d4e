"""From a grid to its header, and the lines below it in chunks."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from thesislib.datasets.tables.grid import BLANKS, Grid, Row, last_filled, tidy
from thesislib.datasets.tables.header import find_header, is_data, is_subheader, join_header
from thesislib.datasets.tables.limits import (
    CELLS_AT_ONCE,
    PREAMBLE_ROWS,
    TableError,
    check_limit,
)

_MAX_HEADER_ROWS = 4
TOTAL = re.compile(
    r"(?i)\b(grand |sub-?)?(total[se]?|sum|average|mean|median|count|summe|gesamt|итого|合计)\b:?"
)
_strip = np.frompyfunc(str.strip, 2, 1)


def _has_row_names(header: Row, rows: Sequence[Row], separator: str) -> bool:
    """R's write.table gives its first column, of distinct names or numbers, no heading."""
    names = {row[0] for row in rows}
    return (
        {len(row) for row in rows} == {len(header) + 1}
        and any(row[-1] for row in rows)
        and len(names) == len(rows)
        and not any(re.fullmatch(r"-?\d*[.,]\d+", name) for name in names)
        and (separator == " " or not re.search(r"(?i)(^|[\W_])id$", header[0]))
    )


def possible_remarks(cells: np.ndarray) -> Iterator[tuple[int, int, bool]]:
    """Find the lines that hold one cell, as a heading or a footnote does, or begin like a total.

    Yields each one's position, that of its first filled cell, and whether it is a total.
    """
    is_filled = cells != ""
    first, n_filled = is_filled.argmax(axis=1), is_filled.sum(axis=1)
    for line, column in enumerate(first.tolist()):
        # "North total" is one only in a line with empty cells, since "Dim sum" may be a name.
        find = TOTAL.search if n_filled[line] < cells.shape[1] else TOTAL.fullmatch
        is_total = bool(find(cells[line, column]))
        if is_total or n_filled[line] == 1 < cells.shape[1]:
            yield line, column, is_total


class Body:
    """``header`` has a heading per column. In a file with none, those are the numbers from 0.

    ``known`` are the rows of the training file's header, if this is a file of new rows.
    """

    def __init__(
        self,
        grid: Grid,
        wanted: Collection[str],
        has_header: bool,
        notes: list[str],
        known: Sequence[Row] = (),
    ) -> None:
        self.grid = grid
        self.header_rows: Sequence[Row] = []
        self._counts = Counter[str]()
        if grid.names:
            self.header, self._rows = [tidy(name) for name in grid.names], grid.rows
            return
        first = list(islice(grid.rows, PREAMBLE_ROWS))
        if not any(map(last_filled, first)):
            raise TableError("It is empty.")
        check_limit("columns", max(map(last_filled, first)))
        if has_header:
            start, stop = _header_span(first, wanted, known)
            self.header_rows = first[start:stop]
            self.header = self._headings([row for row in first[stop:] if last_filled(row)], known)
        else:
            # Only a line with a single cell is taken for a title. Any other may be data with gaps.
            size = len if known and grid.separator else last_filled
            start = stop = next((k for k, row in enumerate(first) if size(row) > 1), 0)
            # A last cell that is empty is a missing value, if training had a column there.
            n_known = len(known[0]) if known else 0
            width = max(*map(last_filled, first), min(max(map(size, first)), n_known))
            self.header = [str(k) for k in range(width)]
        if start:
            notes.append(f"Lines skipped above the table: {start}.")
        if stop - start > 1:
            notes.append(f"The header has {stop - start} rows.")
        self._rows = chain(first[stop:], grid.rows)

    def _headings(self, beneath: Sequence[Row], known: Sequence[Row]) -> list[str]:
        header = join_header(self.header_rows)
        if not self.grid.separator and beneath:
            # A sheet's column needs no heading, if it is more than a remark in the margin.
            usual_width = int(np.median(list(map(last_filled, beneath))))
            return header + [""] * (usual_width - len(header))
        # A few new rows cannot show whether a further cell is a name or a mistake.
        may_have_names = len(self.header_rows[0]) == len(header) and not (known and known[0][0])
        if may_have_names and _has_row_names(header, beneath, self.grid.separator):
            return ["", *header]
        return header

    def _fitted(self, row: Row, number: int) -> Row:
        """Pad or cut a row to the header's width."""
        width = len(self.header)
        if last_filled(row) > width and self.grid.separator:
            raise TableError(
                f"Data row {number} has more cells than the header has names: "
                f"{' | '.join(row)[:80]!r}. Name every column, and quote values that hold the "
                "separator."
            )
        if last_filled(row) > width:
            self._counts["Rows with cells to the right of the table, which are ignored"] += 1
        if 1 < len(row) < width:
            self._counts["Rows that end early, and are filled up with missing values"] += 1
        return [*row[:width], *[""] * (width - len(row))]

    def _lines(self) -> Iterator[Row]:
        """A repeat of the header comes as an empty line. Blank lines at the end do not come."""
        empty, n_blank = [""] * len(self.header), 0
        # A header of numbers could be a row of data too.
        repeats = [row for row in self.header_rows if re.search(r"[^\W\d]", "".join(row))]
        for number, row in enumerate(self._rows, 1):
            if len(row) < 2 and not last_filled(row) and not self.grid.names:
                n_blank += 1
                continue
            yield from [empty] * n_blank
            n_blank = 0
            if row in repeats:
                self._counts["Repeats of the header, which are no data"] += 1
                row = empty
            yield row if len(row) == len(empty) else self._fitted(row, number)

    def chunks(self) -> Iterator[np.ndarray]:
        """Yield arrays of stripped cells. NumPy's StringDType is smaller, but unsound up to 2.3.1."""
        lines, size = self._lines(), max(CELLS_AT_ONCE // len(self.header), 50)
        while part := list(islice(lines, size)):
            yield _strip(np.array(part, dtype=object), BLANKS)

    @property
    def remarks(self) -> list[str]:
        """Which lines were mended. It is complete once all are read."""
        return [f"{what}: {count:,}." for what, count in self._counts.items()]


def _header_span(rows: list[Row], wanted: Collection[str], known: Sequence[Row]) -> tuple[int, int]:
    """Where the header starts and stops. A new file is too short to tell, so it follows training."""
    start, n_named = find_header(rows, wanted)
    if n_named < 2 and is_data(rows[start:]):
        raise TableError(
            f"It has no header: its first row, {' | '.join(rows[start])[:60]!r}, is like the rest. "
            "Add one, or use --no-header (header=False) and a column's number, from 0."
        )
    known_cells = {cell for row in known for cell in row}

    def goes_on(position: int) -> bool:
        if not known:
            return position > start and is_subheader(rows[position:])
        is_known = [cell in known_cells for cell in rows[position] if cell]
        return len(known) > 1 and 2 * sum(is_known) > len(is_known)

    stop = start + 1
    while start and goes_on(start - 1):
        start -= 1
    while stop < min(len(rows), start + (len(known) or _MAX_HEADER_ROWS)) and goes_on(stop):
        stop += 1
    return start, stop
