"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator
from itertools import islice, product
from typing import TYPE_CHECKING

from thesislib.datasets.tables.grid import Grid, Row, as_text, count_filled
from thesislib.datasets.tables.header import find_header
from thesislib.datasets.tables.limits import LIMITS, PREAMBLE_ROWS, TableError, check_limit

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

# A sheet's markup takes several times the room of its cells.
_MARKUP_FACTOR = 4
# A cell that has a value, and not only a format.
_FILLED_CELL = re.compile(rb'c r="([A-Z]+)(\d+)"[^>/]*><(?!/)')


def _check_size(archive: zipfile.ZipFile) -> None:
    """calamine sets memory aside for a sheet's whole rectangle, and aborts if there is too little."""
    check_limit("bytes", sum(part.file_size for part in archive.infolist()) // _MARKUP_FACTOR)
    for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").match, archive.namelist()):
        columns, last_row = {b"A"}, b"1"
        for cell in _FILLED_CELL.finditer(archive.read(name)):
            columns.add(cell[1])
            last_row = cell[2]
        # Columns are numbered in base 26, with the digits A to Z.
        last_column = max(columns, key=lambda letters: int(letters, 36))
        width = sum((letter - 64) * 26**k for k, letter in enumerate(reversed(last_column)))
        if width * int(last_row) > 2 * LIMITS["cells"]:
            raise TableError(
                f"A sheet reaches to the cell {(last_column + last_row).decode()}, past the limit "
                f"of {LIMITS['cells']:,} cells. Delete any stray cell, or save the table as CSV."
            )


def _rows(sheet: "CalamineSheet") -> Iterator[Row]:
    """The value of merged cells fills them all, unless it is a title that is alone in its row."""
    cells = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if top < len(cells) and len(cells[top]) - cells[top].count("") > 1:
            columns = range(len(cells[top]))[left : right + 1]
            for row, column in product(cells[top : bottom + 1], columns):
                row[column] = cells[top][left]
    return (list(map(as_text, row[sheet.start[1] :])) for row in cells)  # type: ignore[index]


def read_workbook(content: bytes, wanted: Collection[str]) -> Grid:
    """Take the first sheet whose header has most of the names. Hidden ones come last."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    if zipfile.is_zipfile(io.BytesIO(content)):
        _check_size(zipfile.ZipFile(io.BytesIO(content)))
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    merits = {}
    for sheet in book.sheets_metadata:
        rows = list(islice(filter(any, _rows(book.get_sheet_by_name(sheet.name))), PREAMBLE_ROWS))
        if rows:
            position, n_named = find_header(rows, wanted)
            # A code book names the target too, but below a header of its own.
            is_top = all(
                count_filled(row) < count_filled(rows[position]) for row in rows[:position]
            )
            merits[sheet.name] = n_named, sheet.visible == SheetVisibleEnum.Visible, is_top
    if not merits:
        raise TableError("It is empty.")
    name = max(merits, key=merits.__getitem__)
    kind = f"a workbook, sheet “{name}” of {len(merits)}"
    return Grid(_rows(book.get_sheet_by_name(name)), kind)
