"""Opening a file as a grid. Its suffix names the format."""

import gzip
import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from thesislib.datasets.tables.arff import read_arff
from thesislib.datasets.tables.delimited import read_delimited
from thesislib.datasets.tables.grid import Grid
from thesislib.datasets.tables.limits import LIMITS, TableError, check_limit
from thesislib.datasets.tables.parquet import read_parquet
from thesislib.datasets.tables.workbook import read_workbook

Source = str | PathLike | Grid
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_NOT_READ = {".json", ".jsonl", ".html", ".htm", ".xml", ".zip"}
_ADVICE = "Save it as .csv, .xlsx or .parquet, and under that suffix."
_UNICODE = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32"
# The common code pages of Windows. With fewer, chardet misread more small tables, even Western ones.
_CODE_PAGES = "cp1252 cp1250 cp1251 cp1253 cp1254 cp1256 cp932 cp949 gb18030"


def _guess_encoding(head: bytes, legacy: str | None) -> str:
    import chardet  # here, to keep the import of thesislib quick

    candidates = f"{_UNICODE} {legacy or _CODE_PAGES}".split()
    found = chardet.detect(head, include_encodings=candidates, max_bytes=len(head) + 1)
    if found["encoding"] is None:
        raise TableError(f"It is not text, but of the type {found['mime_type']}. {_ADVICE}")
    # ASCII is a part of UTF-8, which also serves for the bytes after the head.
    return found["encoding"].replace("ascii", "utf-8")


def _grid(
    file: Any,
    suffix: str,
    wanted: Collection[str],
    encoding: str | None,
    legacy: str | None,
    limited: bool,
) -> Grid:
    if suffix in _NOT_READ:
        raise TableError(f"Files of the type {suffix} are not read. {_ADVICE}")
    head = file.read(LIMITS["bytes"] + 1)
    if limited or suffix in _WORKBOOKS:
        check_limit("bytes", len(head))
    if suffix in _WORKBOOKS:
        return read_workbook(head, wanted)
    if len(head) <= LIMITS["bytes"]:
        file = io.BytesIO(head)  # so that a pipe serves too
    file.seek(0)
    if suffix in (".parquet", ".pq"):
        return read_parquet(file, limited)
    name = encoding or _guess_encoding(head, legacy)
    text = io.TextIOWrapper(file, name)
    grid = read_arff(text) if suffix == ".arff" else read_delimited(text)
    is_sure = encoding or name.lower().startswith("utf")
    return grid._replace(kind=f"{grid.kind}, in {name}", guessed_encoding="" if is_sure else name)


def _cause(error: Exception) -> str:
    if isinstance(error, TableError):
        return str(error)
    if isinstance(error, ImportError):
        return f"Its format needs {error.name}, which the report extra installs."
    if isinstance(error, UnicodeDecodeError):
        near = error.object[max(error.start - 12, 0) : error.end + 12]
        return f"It is not text in {error.encoding}, near {near!r}. Set --encoding."
    if isinstance(error, OSError) and error.strerror:
        return f"It cannot be opened: {error.strerror}."
    if type(error) is LookupError:
        return f"There is an {error}. A known one is cp1251."
    # Each reader has errors of its own, with no common base.
    return f"It is damaged, or not what its suffix says: {' '.join(str(error).split())[:200]}"


@contextmanager
def open_grid(
    source: Source,
    wanted: Collection[str],
    notes: list[str],
    encoding: str | None,
    legacy: str | None = None,
    limited: bool = True,
) -> Iterator[Grid]:
    """Open CSV, TSV, Excel, OpenDocument, Parquet or ARFF, gzipped or not, or take a data frame's grid.

    The ``wanted`` names help to find the sheet. With no ``encoding``, it is guessed among Unicode
    and the ``legacy`` one, by default any. Any fault, also in reading the rows, becomes a
    ``TableError`` that names the file.
    """
    name, doubt = "the data frame", ""
    try:
        if isinstance(source, Grid):
            yield source
            return
        path = Path(source).expanduser()
        name = path.name or str(path)
        suffix = Path(name.lower().removesuffix(".gz")).suffix
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            grid = _grid(file, suffix, wanted, encoding, legacy, limited)
            if grid.guessed_encoding:
                doubt = (
                    f" The encoding {grid.guessed_encoding} is a guess. If letters look wrong, set "
                    "--encoding."
                )
            notes.append(f"The file was read as {grid.kind}.{doubt}")
            yield grid
    except MemoryError:
        raise
    except Exception as error:
        cause = None if isinstance(error, TableError | OSError) else error
        raise TableError(f"Cannot use {name}. {_cause(error)}{doubt}") from cause
