"""Six UCI tables on which no method of ours was designed. ``data/README.md`` credits their makers."""

import pandas as pd

from thesislib._parameters import check_choice
from thesislib.datasets._location import DATA_FOLDER
from thesislib.datasets.tables import LabelledTable

NAMES = ("automobile", "flare", "nursery", "page-blocks", "soybean", "splice")
# With fewer rows, a class could not be in every one of five folds.
_MIN_CLASS_ROWS = 5


def load_confirmation(name: str) -> LabelledTable:
    """Load "automobile", "flare", "nursery", "page-blocks", "soybean" or "splice".

    Text columns and gaps stay as they are. Classes of under five rows are left out.

    >>> from thesislib.datasets import load_confirmation
    >>> load_confirmation("soybean").X.shape
    (683, 35)
    """
    check_choice("data set", name, NAMES)
    path = DATA_FOLDER / "confirmation" / f"{name}.csv.gz"
    table = pd.read_csv(path, dtype={"class": str}, keep_default_na=False, na_values=["", "?"])
    kept = table.groupby("class")["class"].transform("size") >= _MIN_CLASS_ROWS
    notes = [f"Rows left out for being of a small class: {(~kept).sum()}."] * (not kept.all())
    table = table[kept].reset_index(drop=True)
    y, numeric = table.pop("class"), table.select_dtypes("number").columns
    return LabelledTable(table.astype(dict.fromkeys(numeric, float)), y, notes)
