"""Six UCI tables on which no method of ours was designed. ``data/README.md`` credits their makers."""

import pandas as pd

from thesislib._internal.parameters import check_choice
from thesislib.datasets._location import DATA_FOLDER
from thesislib.datasets.tables import LabelledTable

NAMES = ("automobile", "flare", "nursery", "page-blocks", "soybean", "splice")
# With fewer rows, a class could not be in every one of five folds.
_MIN_CLASS_ROWS = 5


def load_confirmation(name: str) -> LabelledTable:
    """Load one of six bundled UCI tables that played no part in the design of our methods.

    They confirm the results from the tables of :func:`load_uci`. Unlike those, they keep their text
    columns and missing values. Classes of under five rows are left out.

    Parameters
    ----------
    name : {"automobile", "flare", "nursery", "page-blocks", "soybean", "splice"}
        The table to load.

    Returns
    -------
    LabelledTable
        Its ``notes`` count the rows that were left out.

    Examples
    --------
    >>> from thesislib.datasets import load_confirmation
    >>> load_confirmation("soybean").X.shape
    (683, 35)
    """
    check_choice("data set", name, NAMES)
    path = DATA_FOLDER / "confirmation" / f"{name}.csv.gz"
    table = pd.read_csv(path, dtype={"class": str}, keep_default_na=False, na_values=["", "?"])

    is_rare = table.groupby("class")["class"].transform("size") < _MIN_CLASS_ROWS
    notes = []
    if is_rare.any():
        notes.append(f"Rows left out for being of a small class: {is_rare.sum()}.")
    table = table[~is_rare].reset_index(drop=True)

    y = table.pop("class")
    numeric_columns = table.select_dtypes("number").columns
    X = table.astype(dict.fromkeys(numeric_columns, float))
    return LabelledTable(X, y, notes)
