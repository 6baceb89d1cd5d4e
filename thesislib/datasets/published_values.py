"""The published results of the book's two sources, and the tidy format that ours share with them."""

from pathlib import Path
from typing import BinaryIO

import pandas as pd

from thesislib.datasets._location import DATA_FOLDER

# The columns that identify a cell of a printed table.
KEY = ["source", "table", "dataset", "setting", "method"]
# Our own results add a variant. "main" stands beside the published cell, and any other names a
# change to the experiment.
COLUMNS = [*KEY, "value", "std", "variant"]


def read_results(file: Path | BinaryIO) -> pd.DataFrame:
    """Read a CSV file of results. A key stays text, even if it is empty or looks like a number."""
    return pd.read_csv(
        file,
        dtype=dict.fromkeys([*KEY, "variant"], str),
        keep_default_na=False,
        na_values={"value": "", "std": ""},
    )


def published() -> pd.DataFrame:
    """Return the results that Ismailoglu's thesis and Zhang and Wu's WOLC-ECOC paper print.

    They ship with the package, and the book sets its own results beside them.

    Returns
    -------
    DataFrame
        A row for each cell of a table of results. The first five columns are text, and identify the
        cell. One that does not apply is the empty string.

        ``source``
            "thesis" or "wolc".
        ``table``
            The table's number in that source, such as "4.1".
        ``dataset``
            Such as "glass". The UCI tables have the names that :func:`load_uci` takes.
        ``setting``
            What else varies in the table, such as "ridge=10" or "epsilon=0.1". In the paper's
            Table 2 it is an outcome instead: the decoder that did best.
        ``method``
            The method, such as "FP.Weighted".
        ``value``
            The number as printed, in the unit of its table. Accuracies are in percent.
        ``std``
            Its standard deviation, or NaN where none is printed.

    Examples
    --------
    >>> from thesislib.datasets import published
    >>> cells = published().query("source == 'thesis' and table == '4.1'")
    >>> accuracy = cells.pivot(index="dataset", columns="method", values="value")
    >>> accuracy.loc["glass", ["Unweighted", "FP.Weighted"]].tolist()
    [60.87, 63.24]
    """
    return read_results(DATA_FOLDER / "published.csv")
