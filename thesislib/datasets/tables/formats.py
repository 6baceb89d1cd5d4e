"""From a file to a grid of text cells, whatever its format. The content decides, not the name."""

import gzip
import io
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from thesislib.datasets.tables.delimited import decode, split_text
from thesislib.datasets.tables.header import TEXT, Grid, find_header
from thesislib.datasets.tables.limits import (
    LIMITS,
    PREAMBLE_ROWS,
    TableError,
    check_limit,
    check_shape,
)

# A sheet's markup takes several times the room of its cells.
_MARKUP_FACTOR = 4


def _content(path: Path) -> bytes:
    try:
        check_limit("bytes", path.stat().st_size)
        with path.open("rb") as file:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            content = (gzip.GzipFile(fileobj=file) if packed else file).read(LIMITS["bytes"] + 1)
    except OSError as error:
        raise TableError(f"It cannot be opened: {error.strerror or error}.") from None
    check_limit("bytes", len(content))
    return content


def _as_text(table: pd.DataFrame) -> np.ndarray:
    cells = np.empty(table.shape, TEXT)
    for position, (_, column) in enumerate(table.items()):
        cells[:, position] = column.astype("string").to_numpy(object, na_value="")
    return cells


def _with_header(names: list[str], body: pd.DataFrame) -> np.ndarray:
    return np.vstack([np.array(names, TEXT), _as_text(body)])


def _parquet(content: bytes) -> Grid:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(io.BytesIO(content))
    check_shape(file.metadata.num_rows, file.metadata.num_columns)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    check_limit("bytes", sum(group.total_byte_size for group in groups))
    table = file.read().to_pandas()
    table = table.reset_index(drop=not any(table.index.names))
    return Grid(_with_header(list(map(str, table.columns)), table), "Parquet")


def _arff(text: str) -> Grid:
    import arff

    found = arff.loads(text, return_type=arff.DENSE_GEN)
    names, rows = [name for name, _ in found["attributes"]], []
    for row in found["data"]:
        rows.append(row)
        check_shape(len(rows), len(names))
    nominal = {k for k, (_, kind) in enumerate(found["attributes"]) if isinstance(kind, list)}
    body = pd.DataFrame(rows, columns=range(len(names)))
    return Grid(_with_header(names, body), "ARFF", text_columns=frozenset(nominal))


def _sheet_text(value: object) -> str:
    """A spreadsheet stores the label or heading 1 as 1.0."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _workbook(content: bytes, target: str) -> Grid:
    """Take the first sheet with the target in its header, or with any cells. Hidden ones come last."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    if content.startswith(b"PK"):
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        check_limit("bytes", unpacked // _MARKUP_FACTOR)
    book, grids = CalamineWorkbook.from_filelike(io.BytesIO(content)), []
    sheets = sorted(book.sheets_metadata, key=lambda one: one.visible != SheetVisibleEnum.Visible)
    for name in (one.name for one in sheets):
        sheet = book.get_sheet_by_name(name)
        check_shape(sheet.height, sheet.width)
        if sheet.height:
            cells = np.array([list(map(_sheet_text, row)) for row in sheet.to_python()], TEXT)
            grids.append(Grid(cells, f"a workbook, sheet “{name}”"))
            if find_header(cells[:PREAMBLE_ROWS].tolist(), target)[1]:
                return grids[-1]
    if not grids:
        raise TableError("It is empty.")
    return grids[0]


def _parse(content: bytes, target: str) -> Grid:
    if content.startswith(b"PAR1"):
        return _parquet(content)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _workbook(content, target)
    text, encoding = decode(content)
    if re.search(r"(?im)^[ \t]*@relation\s", text[:100_000]):
        return _arff(text)
    return split_text(text, encoding, target)


def read_grid(path: Path, target: str) -> Grid:
    """Read the cells of CSV, TSV, Excel, OpenDocument, Parquet or ARFF, gzipped or not."""
    try:
        return _parse(_content(path), target)
    except (TableError, MemoryError):
        raise
    except ImportError as error:
        raise TableError(f"Its format needs {error.name}, which the book extra installs.") from None
    except Exception as error:
        # Each reader has errors of its own, with no common base.
        cause = " ".join(str(error).split())[:200]
        raise TableError(f"It is damaged, or of a format that is not read: {cause}") from error
