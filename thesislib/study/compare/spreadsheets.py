"""Writing results as CSV in which a user's names stay text."""

import re
from typing import Any

import pandas as pd

from thesislib.study.files import write_whole
from thesislib.study.settings import OUT, path_setting

NAMES = (
    "ranking",
    "accuracy-by-fold",
    "confusion",
    "binary-problems",
    "prediction-sets",
    "source-gain",
)


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula. An apostrophe prevents that."""
    is_formula = isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell)
    return f"'{cell}" if is_formula and not re.fullmatch(r"[+-]?[\d.]+", cell) else cell


def save(tables: dict[str, pd.DataFrame]) -> None:
    """Write each table under the output folder, if the run has one."""
    if out := path_setting(OUT):
        for name, table in tables.items():
            text = (
                table.round(4).rename(index=_as_text, columns=_as_text).to_csv(lineterminator="\n")
            )
            # Without the mark, Excel misreads every letter outside ASCII.
            encoding = "ascii" if text.isascii() else "utf-8-sig"
            write_whole(out / "results" / f"{name}.csv", text.encode(encoding))
