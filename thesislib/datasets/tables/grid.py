"""What every format is read into: rows of text cells."""

import unicodedata
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

import pandas as pd

Row = Sequence[str]
Declared = Literal["number", "date", "duration", "flag", "text"]
BLANKS = " \t\n\r\f\v\xa0\u202f\u2009\u3000\u200b\ufeff\x1a"


class Grid(NamedTuple):
    """A file's rows, which are read as they are asked for.

    ``separator`` is empty unless the file is delimited text. A format with a schema gives the
    ``names`` and ``types`` of its columns, and then ``rows`` holds data alone.
    """

    rows: Iterator[Row]
    kind: str
    separator: str = ""
    names: Sequence[str] = ()
    types: Sequence[Declared] = ()
    guessed_encoding: str = ""


def count_filled(row: Row) -> int:
    return sum(bool(cell.strip(BLANKS)) for cell in row)


def last_filled(row: Row) -> int:
    """The row's width, without the empty cells at its end."""
    return next((k + 1 for k in reversed(range(len(row))) if row[k].strip(BLANKS)), 0)


def tidy(text: str) -> str:
    """Remove the differences that nobody can see."""
    visible = text.replace("\ufeff", "").replace("\u200b", "")
    return " ".join(unicodedata.normalize("NFC", visible).split())


def as_text(value: object) -> str:
    """A spreadsheet stores the label or heading 1 as 1.0."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if pd.isna(value) is True:
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def listing(names: Collection[str], most: int = 12) -> str:
    shown = ", ".join(f"“{name[:60]}”" for name in list(names)[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")
