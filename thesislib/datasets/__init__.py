"""The data sets of the book."""

from thesislib.datasets.uci import Dataset, load_uci, uci_names

__all__ = ["Dataset", "load_uci", "uci_names"]
