"""Labelled data: the book's data sets, the published results, and the reader of a user's files.

The UCI tables and the published results ship with the package. The Office, Wikipedia and breast
cancer data are downloaded on first use.
"""

from thesislib.datasets.confirmation import load_confirmation
from thesislib.datasets.downloads import DataUnavailableError
from thesislib.datasets.images import load_office, load_wikipedia
from thesislib.datasets.published_values import published
from thesislib.datasets.tables import (
    LabelledTable,
    PairedTables,
    TableError,
    read_pairs,
    read_table,
)
from thesislib.datasets.tcga import load_tcga
from thesislib.datasets.uci import Dataset, load_uci, uci_names

__all__ = [
    "DataUnavailableError",
    "Dataset",
    "LabelledTable",
    "PairedTables",
    "TableError",
    "load_confirmation",
    "load_office",
    "load_tcga",
    "load_uci",
    "load_wikipedia",
    "published",
    "read_pairs",
    "read_table",
    "uci_names",
]
