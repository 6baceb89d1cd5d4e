"""Excel and OpenDocument workbooks, read by calamine."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator
from itertools import islice, product
from typing import TYPE_CHECKING

from thesislib.datasets.tables.grid import Grid, Row, as_text, count_filled
from thesislib.datasets.tables.header import PREAMBLE_ROWS, find_header
from thesislib.datasets.tables.limits import LIMITS, TableError, check_limit

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

# A sheet's markup takes several times the room of its cells, so an unpacked workbook may be this many
# times the limit of bytes.
_MARKUP_FACTOR = 4
# A sheet may span this many times the limit of cells, since titles and the empty cells around the
# table count here too.
_MARGIN_FACTOR = 2
_SHEET_FILE = re.compile(r"xl/worksheets/[^/]+\.xml")
# A cell that has a value, and not only a format.
_FILLED_CELL = re.compile(rb'c r="(?P<column>[A-Z]+)(?P<row>\d+)"[^>/]*><(?!/)')


def _column_number(letters: bytes) -> int:
    """A is 1, Z is 26, and AA is 27."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _check_size(archive: zipfile.ZipFile) -> None:
    """Refuse a workbook that is too large, before calamine opens it.

    calamine sets memory aside for a sheet's whole rectangle, and aborts if there is too little.
    """
    n_bytes = sum(part.file_size for part in archive.infolist())
    check_limit("bytes", n_bytes // _MARKUP_FACTOR)
    for name in filter(_SHEET_FILE.match, archive.namelist()):
        columns = {b"A"}
        last_row = b"1"
        for cell in _FILLED_CELL.finditer(archive.read(name)):
            columns.add(cell["column"])
            last_row = cell["row"]
        last_column = max(columns, key=_column_number)
        if _column_number(last_column) * int(last_row) > _MARGIN_FACTOR * LIMITS["cells"]:
            raise TableError(
                f"A sheet reaches to the cell {(last_column + last_row).decode()}, past the limit "
                f"of {LIMITS['cells']:,} cells. Delete any stray cell, or save the table as CSV."
            )


def _sheet_rows(sheet: "CalamineSheet") -> Iterator[Row]:
    """Return a sheet's rows as text.

    The value of merged cells fills them all, unless it is a title that is alone in its row.
    """
    cells = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if top >= len(cells):
            continue
        top_row = cells[top]
        n_filled = len(top_row) - top_row.count("")
        if n_filled > 1:
            columns = range(left, min(right + 1, len(top_row)))
            for row, column in product(cells[top : bottom + 1], columns):
                row[column] = top_row[left]
    _, first_column = sheet.start or (0, 0)
    return (list(map(as_text, row[first_column:])) for row in cells)


def read_workbook(content: bytes, wanted: Collection[str]) -> Grid:
    """Take the first sheet whose header has most of the ``wanted`` names. Hidden ones come last."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    if zipfile.is_zipfile(io.BytesIO(content)):
        _check_size(zipfile.ZipFile(io.BytesIO(content)))
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    priorities = {}
    for sheet in book.sheets_metadata:
        filled_rows = filter(any, _sheet_rows(book.get_sheet_by_name(sheet.name)))
        rows = list(islice(filled_rows, PREAMBLE_ROWS))
        # Free this sheet's cells before the next is read.
        del filled_rows
        if not rows:
            continue
        position, n_named = find_header(rows, wanted)
        is_visible = sheet.visible == SheetVisibleEnum.Visible
        # A code book names the target too, but below a header of its own.
        n_headings = count_filled(rows[position])
        is_first_header = all(count_filled(row) < n_headings for row in rows[:position])
        priorities[sheet.name] = (n_named, is_visible, is_first_header)
    if not priorities:
        raise TableError("It is empty.")
    name = max(priorities, key=lambda name: priorities[name])
    description = f"a workbook, sheet “{name}” of {len(priorities)}"
    return Grid(_sheet_rows(book.get_sheet_by_name(name)), description)
