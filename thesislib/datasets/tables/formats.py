"""Opening a file as a grid, which is rows of text cells.

The suffix names the format, and a file with an unknown suffix is taken for delimited text. chardet
finds the encoding of text from the file's *head*: its first bytes, up to the limit on the size of a
training file.
"""

import gzip
import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from thesislib.datasets.tables.arff import read_arff
from thesislib.datasets.tables.delimited import read_delimited
from thesislib.datasets.tables.grid import Grid
from thesislib.datasets.tables.limits import LIMITS, TableError, check_limit
from thesislib.datasets.tables.parquet import read_parquet
from thesislib.datasets.tables.workbook import read_workbook

# A data frame comes as a grid.
PathOrGrid: TypeAlias = str | PathLike | Grid
_WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_REFUSED_SUFFIXES = {".json", ".jsonl", ".html", ".htm", ".xml", ".zip"}
_ADVICE = "Save it as .csv, .xlsx or .parquet, and under that suffix."
_UNICODE = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32"
# The common code pages of Windows. With fewer, chardet misread more small tables, even Western ones.
_CODE_PAGES = "cp1252 cp1250 cp1251 cp1253 cp1254 cp1256 cp932 cp949 gb18030"
# A message shows this many bytes on each side of those that cannot be decoded.
_CONTEXT_BYTES = 12
# Another library's message is cut to this length.
_MAX_CAUSE_CHARACTERS = 200


def _guess_encoding(head: bytes, code_page: str | None) -> str:
    import chardet  # here, to keep the import of thesislib quick

    candidates = f"{_UNICODE} {code_page or _CODE_PAGES}".split()
    guess = chardet.detect(head, include_encodings=candidates, max_bytes=len(head) + 1)
    if guess["encoding"] is None:
        raise TableError(f"It is not text, but of the type {guess['mime_type']}. {_ADVICE}")
    # ASCII is a part of UTF-8, which also serves for the bytes after the head.
    return guess["encoding"].replace("ascii", "utf-8")


def _read_grid(
    file: io.BufferedReader | io.BytesIO | gzip.GzipFile,
    suffix: str,
    wanted: Collection[str],
    *,
    encoding: str | None,
    code_page: str | None,
    check_limits: bool,
) -> Grid:
    if suffix in _REFUSED_SUFFIXES:
        raise TableError(f"Files of the type {suffix} are not read. {_ADVICE}")
    # The one further byte shows whether the file is past the limit.
    head = file.read(LIMITS["bytes"] + 1)
    # A workbook cannot be read a part at a time, so it is always limited.
    if check_limits or suffix in _WORKBOOK_SUFFIXES:
        check_limit("bytes", len(head))
    if suffix in _WORKBOOK_SUFFIXES:
        return read_workbook(head, wanted)

    if len(head) <= LIMITS["bytes"]:
        file = io.BytesIO(head)  # so that a pipe, which cannot seek, serves too
    file.seek(0)
    if suffix in (".parquet", ".pq"):
        return read_parquet(file, check_limits=check_limits)

    used_encoding = encoding or _guess_encoding(head, code_page)
    text = io.TextIOWrapper(file, used_encoding)
    grid = read_arff(text) if suffix == ".arff" else read_delimited(text)
    is_certain = encoding or used_encoding.lower().startswith("utf")
    return grid._replace(
        description=f"{grid.description}, in {used_encoding}",
        guessed_encoding="" if is_certain else used_encoding,
    )


def _explain(error: Exception) -> str:
    """Say in the user's terms why a file could not be read."""
    if isinstance(error, TableError):
        return str(error)
    if isinstance(error, ImportError):
        return f"Its format needs {error.name}, which the report extra installs."
    if isinstance(error, UnicodeDecodeError):
        start = max(error.start - _CONTEXT_BYTES, 0)
        context = error.object[start : error.end + _CONTEXT_BYTES]
        return f"It is not text in {error.encoding}, near {context!r}. Set --encoding."
    if isinstance(error, OSError) and error.strerror:
        return f"It cannot be opened: {error.strerror}."
    # An unknown encoding raises this class itself, and KeyError and IndexError derive from it.
    if type(error) is LookupError:
        return f"There is an {error}. A known one is cp1251."
    # Each reader has errors of its own, with no common base.
    one_line = " ".join(str(error).split())
    return f"It is damaged, or not what its suffix says: {one_line[:_MAX_CAUSE_CHARACTERS]}"


@contextmanager
def open_grid(
    path: PathOrGrid,
    wanted: Collection[str],
    notes: list[str],
    *,
    encoding: str | None,
    code_page: str | None = None,
    check_limits: bool = True,
) -> Iterator[Grid]:
    """Open CSV, TSV, Excel, OpenDocument, Parquet or ARFF, gzipped or not, or take a data frame's grid.

    The ``wanted`` names of columns help to find the sheet. With no ``encoding``, it is guessed among
    Unicode and the ``code_page``, by default any common one. Any error, also from inside the ``with``
    block, becomes a ``TableError`` that names the file.
    """
    name = "the data frame"
    encoding_note = ""
    try:
        if isinstance(path, Grid):
            yield path
            return
        path = Path(path).expanduser()
        name = path.name or str(path)
        suffix = Path(name.lower().removesuffix(".gz")).suffix
        is_gzipped = path.suffix.lower() == ".gz"
        with gzip.open(path) if is_gzipped else path.open("rb") as file:
            grid = _read_grid(
                file,
                suffix,
                wanted,
                encoding=encoding,
                code_page=code_page,
                check_limits=check_limits,
            )
            if grid.guessed_encoding:
                encoding_note = (
                    f" The encoding {grid.guessed_encoding} is a guess. If letters look wrong, set "
                    "--encoding."
                )
            notes.append(f"The file was read as {grid.description}.{encoding_note}")
            yield grid
    except MemoryError:
        raise
    except Exception as error:
        cause = None if isinstance(error, TableError | OSError) else error
        raise TableError(f"Cannot use {name}. {_explain(error)}{encoding_note}") from cause
