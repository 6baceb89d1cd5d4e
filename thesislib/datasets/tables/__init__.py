"""Reading a user's labelled table, as people really save it."""

from thesislib.datasets.tables.labelled import LabelledTable, read_table
from thesislib.datasets.tables.limits import TableError

__all__ = ["LabelledTable", "TableError", "read_table"]
