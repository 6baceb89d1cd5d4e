"""Keeping a user's text from being run as a formula, in a CSV file that a spreadsheet will open."""

import re

import pandas as pd

# A sign alone is harmless, as in +ve or +44 20, and an apostrophe there would spoil a join.
_FORMULA = re.compile(
    r"""\s* (?:
        [=＝] .                             # any formula
      | [-+@－＋＠] .* (?:
            [^\W\d] [\w.]* \s* \(           # a call
          | [!\[] | :// | \\\\              # a link to another sheet or file, or a command
        )
    )""",
    flags=re.VERBOSE | re.DOTALL,
)


def as_text(cell: object) -> object:
    """Put an apostrophe before a cell that a spreadsheet would run."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """Apply :func:`as_text` to the headings, the row names and the cells."""
    table = table.rename(columns=as_text)
    if not isinstance(table.index, pd.RangeIndex):
        table = table.rename(index=as_text)
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            column = table.iloc[:, position]
            if any(as_text(cell) is not cell for cell in column.unique()):
                table.isetitem(position, column.map(as_text))
    return table


def csv_bytes(
    table: pd.DataFrame, *, index: bool = True, header: bool = True, mark: bool = True
) -> bytes:
    """Return a table as UTF-8. Without the byte-order ``mark``, Excel misreads all but ASCII."""
    text = without_formulas(table).to_csv(index=index, header=header, lineterminator="\n")
    encoding = "utf-8-sig" if mark and not text.isascii() else "utf-8"
    return text.encode(encoding, errors="replace")
