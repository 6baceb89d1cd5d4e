"""Delimited text, in the dialect that CleverCSV finds."""

import csv
from collections.abc import Iterator
from itertools import chain
from typing import IO

from thesislib.datasets.tables.grid import Grid, Row
from thesislib.datasets.tables.limits import TableError

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
# A file of one column is split at a character that no text has.
_NO_SEPARATOR = "\x1f"
_SAMPLE_CHARACTERS = 20_000


def read_delimited(text: IO[str]) -> Grid:
    from clevercsv import Sniffer  # here, to keep the import of thesislib quick
    from clevercsv.dialect import SimpleDialect

    sample = text.readlines(_SAMPLE_CHARACTERS)
    dialect = Sniffer().sniff("".join(sample), _SEPARATORS) or SimpleDialect(",", '"', "")
    reader = csv.reader(
        chain(sample, text),
        delimiter=dialect.delimiter or _NO_SEPARATOR,
        # The first quoted cell may come after the sample.
        quotechar=dialect.quotechar or '"',
        escapechar=dialect.escapechar or None,
        skipinitialspace=True,
        strict=True,
    )

    def rows() -> Iterator[Row]:
        line = 1
        try:
            for row in reader:
                yield row
                line = reader.line_num + 1
        except csv.Error as error:
            raise TableError(
                f"On line {line}, a quote is misplaced or not closed, or a cell is very long: {error}."
            ) from None

    separator = _SEPARATORS.get(reader.dialect.delimiter, "nothing")
    return Grid(rows(), f"text, separated by {separator}", reader.dialect.delimiter)
