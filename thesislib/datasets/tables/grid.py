"""The *grid*, which every format is read into: rows of text cells. And helpers for such text."""

import unicodedata
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

import pandas as pd

Row: TypeAlias = Sequence[str]
# A column's type, in a format that has a schema.
DeclaredType: TypeAlias = Literal["number", "date", "duration", "flag", "text"]
# What is stripped from a cell: spaces of any width, the byte-order mark and DOS's end of file.
BLANKS = " \t\n\r\f\v\xa0\u202f\u2009\u3000\u200b\ufeff\x1a"
# A message quotes at most this many characters of a name.
MAX_QUOTED_CHARACTERS = 60


class Grid(NamedTuple):
    """A file's rows, which are read as they are asked for.

    ``description`` names the format for the user. ``separator`` is empty unless the file is
    delimited text. A format with a schema gives the ``names`` and ``types`` of its columns, and then
    ``rows`` holds data alone. ``guessed_encoding`` is empty unless a code page had to be guessed.
    """

    rows: Iterator[Row]
    description: str
    separator: str = ""
    names: Sequence[str] = ()
    types: Sequence[DeclaredType] = ()
    guessed_encoding: str = ""

    def declared_type(self, column: int) -> DeclaredType | None:
        return self.types[column] if self.types else None


def count_filled(row: Row) -> int:
    return sum(bool(cell.strip(BLANKS)) for cell in row)


def filled_width(row: Row) -> int:
    """The row's width, without the empty cells at its end."""
    width = len(row)
    while width and not row[width - 1].strip(BLANKS):
        width -= 1
    return width


def tidy(text: str) -> str:
    """Remove the differences that nobody can see: in spaces, and in how accents are encoded."""
    visible = text.replace("\ufeff", "").replace("\u200b", "")
    return " ".join(unicodedata.normalize("NFC", visible).split())


def as_text(value: object) -> str:
    """Write a typed value as a cell. A missing value is an empty one."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    # For a list, pd.isna returns an array.
    if pd.isna(value) is True:
        return ""
    # A spreadsheet stores the label or heading 1 as 1.0.
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def listing(names: Collection[str], at_most: int = 12) -> str:
    """Quote the first names for a message, and count the rest."""
    text = ", ".join(f"“{name[:MAX_QUOTED_CHARACTERS]}”" for name in list(names)[:at_most])
    if len(names) > at_most:
        text += f" and {len(names) - at_most:,} more"
    return text
