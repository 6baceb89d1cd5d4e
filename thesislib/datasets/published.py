"""The result cells of the thesis and the paper, and the tidy format that ours share with them."""

from pathlib import Path
from typing import BinaryIO

import pandas as pd

from thesislib.datasets._location import DATA_FOLDER

KEY = ["source", "table", "dataset", "setting", "method"]
COLUMNS = [*KEY, "value", "std", "variant"]


def read_results(file: Path | BinaryIO) -> pd.DataFrame:
    labels = dict.fromkeys([*KEY, "variant"], str)
    gaps = {"value": "", "std": ""}
    return pd.read_csv(file, dtype=labels, keep_default_na=False, na_values=gaps)


def published() -> pd.DataFrame:
    return read_results(DATA_FOLDER / "published.csv")
