"""Reading a user's labelled table, as people really save it.

A file goes through these steps:

1. ``formats`` opens it as a ``grid``, which is rows of text cells. It calls ``delimited``,
   ``workbook``, ``parquet`` or ``arff``, and refuses a file that is past the ``limits``.
2. ``body`` splits the grid into its ``header`` and the lines below it.
3. ``labels`` reads the column of classes, or *target*. ``features`` learns how every other column is
   written: as ``numbers``, ``dates`` or ``categories``. ``roles`` picks out identifiers and subjects.
4. ``labelled`` joins those steps in ``read_table``. It keeps their choices in a ``reading``, which
   applies them to files of new rows. ``paired`` joins two files by a column of ids.

Every guess adds a sentence to a list of *notes*, which the user sees. Values that differ in the file
are never merged without a note.
"""

from thesislib.datasets.tables.labelled import LabelledTable, read_table
from thesislib.datasets.tables.limits import TableError
from thesislib.datasets.tables.paired import PairedTables, read_pairs

__all__ = ["LabelledTable", "PairedTables", "TableError", "read_pairs", "read_table"]
