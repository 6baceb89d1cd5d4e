"""Delimited text, such as CSV and TSV, in the dialect that CleverCSV finds.

Python's strict reader then parses it, because ``pd.read_csv`` pads and shifts ragged rows in
silence. A quoted cell may have several lines. So two stray quotes on different lines look like one
such cell, and are read as that.
"""

import csv
from collections.abc import Iterator
from itertools import chain
from typing import IO

from thesislib.datasets.tables.grid import Grid, Row
from thesislib.datasets.tables.limits import TableError

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
# A file of one column is split at a character that no text has.
_NO_SEPARATOR = "\x1f"
# The dialect is found from the first lines, up to about this length.
_SAMPLE_CHARACTERS = 20_000


def read_delimited(text: IO[str]) -> Grid:
    from clevercsv import Sniffer  # here, to keep the import of thesislib quick
    from clevercsv.dialect import SimpleDialect

    sample = text.readlines(_SAMPLE_CHARACTERS)
    dialect = Sniffer().sniff("".join(sample), delimiters=_SEPARATORS)
    if dialect is None:
        dialect = SimpleDialect(delimiter=",", quotechar='"', escapechar="")
    delimiter = dialect.delimiter or _NO_SEPARATOR
    reader = csv.reader(
        chain(sample, text),
        delimiter=delimiter,
        # The first quoted cell may come after the sample.
        quotechar=dialect.quotechar or '"',
        escapechar=dialect.escapechar or None,
        skipinitialspace=True,
        strict=True,
    )

    def rows() -> Iterator[Row]:
        # An unclosed quote is noticed far below, so keep the line on which its row began.
        line = 1
        try:
            for row in reader:
                yield row
                line = reader.line_num + 1
        except csv.Error as error:
            raise TableError(
                f"On line {line}, a quote is misplaced or not closed, or a cell is very long: {error}."
            ) from None

    description = f"text, separated by {_SEPARATORS.get(delimiter, 'nothing')}"
    return Grid(rows(), description, separator=delimiter)
