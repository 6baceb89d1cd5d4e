"""Delimited text: its encoding, its separator, and its cells."""

import codecs
import csv
import io
import re
from collections import Counter
from itertools import islice

import numpy as np

from thesislib.datasets.tables.header import TEXT, Grid, find_header
from thesislib.datasets.tables.limits import PREAMBLE_ROWS, TableError, check_shape

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
_SAMPLE_CHARACTERS = 2_000_000
_CELLS_AT_ONCE = 200_000


def _encoding(content: bytes) -> str:
    for mark, name in _MARKS.items():
        if content.startswith(mark):
            return name
    even, odd = (content[start:2000:2].count(0) for start in (0, 1))
    if max(even, odd) > len(content[:2000]) / 8 > min(even, odd):
        return "UTF-16-BE" if even > odd else "UTF-16-LE"
    return "UTF-8"


def decode(content: bytes) -> tuple[str, str]:
    """Return the text, with plain line ends, and the name of its encoding."""
    encoding = _encoding(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        if encoding != "UTF-8":
            raise
        # Files pasted together can mix encodings, so each line gets its own chance.
        encoding, text = "Windows-1252", "".join(map(_decode_line, content.splitlines(True)))
    text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x00\x1a")
    if "\x00" in text:
        raise TableError("It is not text, a workbook or Parquet.")
    return text, encoding


def _decode_line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", errors="replace")


def _first_rows(sample: str, separator: str) -> list[list[str]]:
    rows = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
    try:
        return list(islice(filter(None, rows), PREAMBLE_ROWS))
    except csv.Error:
        return []


def _plausibility(rows: list[list[str]], separator: str, target: str) -> tuple:
    """Decimal commas split the rows evenly too, but they do not split the header."""
    if not rows:
        return (False,)
    position, named = find_header(rows, target)
    widths = Counter(len(row) for row in rows[position:])
    width = len(rows[position])
    return width > 1, named, separator != " ", widths[width] + widths[width + 1], width


def _check_quotes(row: list[str], separator: str, width: int) -> None:
    """A stray quote swallows whole rows, up to the next one."""
    for cell in row:
        if "\n" in cell and cell.count(separator) >= max(width - 1, 2) and separator != " ":
            raise TableError(f"The quote before {cell[:30]!r} is not closed on its row.")


def _cells(text: str, separator: str, width: int) -> np.ndarray:
    lines = (match[0] for match in re.finditer(r"[^\n]*\n|[^\n]+", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    parts, rows, n_rows, line = [], [], 0, 0
    for row in reader:
        if reader.line_num > line + 1:
            _check_quotes(row, separator, width)
        line = reader.line_num
        if any(row[width:]):
            raise TableError(
                f"Line {line} has more cells than the header has names. Quote values that hold "
                "the separator."
            )
        if any(row):
            rows.append(row[:width] + [""] * (width - len(row)))
            n_rows += 1
        if len(rows) * width > _CELLS_AT_ONCE:
            check_shape(n_rows, width)
            parts.append(np.array(rows, TEXT))
            rows.clear()
    check_shape(n_rows, width)
    return np.concatenate([*parts, np.array(rows, TEXT).reshape(-1, width)])


def split_text(text: str, encoding: str, target: str) -> Grid:
    if not text.strip():
        raise TableError("It is empty.")
    sample = text[:_SAMPLE_CHARACTERS]
    tried = {separator: _first_rows(sample, separator) for separator in _SEPARATORS}
    separator = max(tried, key=lambda mark: _plausibility(tried[mark], mark, target))
    width = max(map(len, tried[separator]), default=1)
    check_shape(0, width)
    try:
        cells = _cells(text, separator, width)
    except csv.Error as error:
        raise TableError(f"A quote is not closed, or a cell is very long: {error}.") from None
    return Grid(cells, f"{encoding} text, separated by {_SEPARATORS[separator]}", separator == ";")
