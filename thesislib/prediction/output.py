"""The file of predictions: writing it, and telling it from a file that must not be replaced."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from thesislib._errors import UserError
from thesislib._files import replacing
from thesislib._spreadsheets import csv_bytes
from thesislib.datasets.tables.roles import is_named_like_an_id

_DECIMALS = 6
_WORKBOOK = ".xlsx"
# CSV text under such a name would mislead whatever opens it.
_OTHER_FORMATS = re.compile(r"\.(xls[bm]?|ods|parquet|pq|arff|tsv|json|html?|gz|zip|joblib)")
_OUR_COLUMNS = re.compile(r"prediction(\0p\([^\0]*\))+\0prediction_set(\0note)?")
_OUR_NOTE = re.compile(r"|not data|unusual: .*")


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() == _WORKBOOK


def _read(path: Path, **options: Any) -> pd.DataFrame:
    options |= {"dtype": str, "keep_default_na": False}
    if not _is_workbook(path):
        return pd.read_csv(path, **options)
    # We never write a second sheet.
    (sheet,) = pd.read_excel(path, sheet_name=None, engine="calamine", **options).values()
    return sheet


def _is_unedited(answers: pd.DataFrame) -> bool:
    """Each prediction still leads its set, and the notes are ours."""
    predictions, sets = (answers[name].str.lstrip("'") for name in ("prediction", "prediction_set"))
    notes = answers.get("note", ())
    return all(map(str.startswith, sets, predictions)) and all(map(_OUR_NOTE.fullmatch, notes))


def _holds_only_predictions(path: Path, identifiers: Collection[str]) -> bool:
    try:
        header = list(map(str, _read(path, nrows=0)))
        first = header.index("prediction")
        given = (name.removesuffix(" (given)") for name in header[:first])
        return (
            all(name in identifiers or is_named_like_an_id(name) for name in given)
            and bool(_OUR_COLUMNS.fullmatch("\0".join(header[first:])))
            and _is_unedited(_read(path, usecols=lambda name: not name.startswith("p(")))
        )
    except Exception:  # the readers' errors have no common base
        return False


def check_output(output: Path, inputs: Iterable[Path], identifiers: Collection[str]) -> None:
    """Refuse a name that we cannot write, or under which something would be lost."""
    if _OTHER_FORMATS.fullmatch(output.suffix.lower()):
        raise UserError(f"Predictions are written as .csv or .xlsx, and not as {output.suffix}.")
    if not output.exists():
        return
    if not output.is_file():
        raise UserError(f"{output} is no file. Give --output the name of a .csv or .xlsx file.")
    if any(path.exists() and output.samefile(path) for path in inputs):
        raise UserError(f"The predictions would overwrite {output}. Pass another --output.")
    if output.stat().st_size and not _holds_only_predictions(output, identifiers):
        raise UserError(
            f"{output} holds something other than unedited predictions, so it is not replaced. "
            "Move it, or pass another --output."
        )


def _write_csv(tables: Iterable[pd.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for number, table in enumerate(tables):
            is_first = number == 0
            file.write(csv_bytes(table, index=False, header=is_first, mark=is_first))


def _write_workbook(tables: Iterable[pd.DataFrame], path: Path) -> None:
    try:
        from xlsxwriter import Workbook
    except ImportError:
        raise UserError(
            "Writing .xlsx needs XlsxWriter, which the report extra installs."
        ) from None

    # Text stays text, whatever it looks like.
    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with path.open("wb") as file, Workbook(file, options) as workbook:
        sheet = workbook.add_worksheet("predictions")
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.freeze_panes(1, 0)
        n_lines = 0
        for table in tables:
            lines = table.astype(object).where(table.notna() & (table != ""), None).values.tolist()
            for line in lines if n_lines else [list(table.columns), *lines]:
                if sheet.write_row(n_lines, 0, line):
                    raise UserError(
                        f"Line {n_lines + 1:,} does not fit in a sheet, which holds 1,048,576 rows, "
                        "16,384 columns and 32,767 characters in a cell. Write to a .csv file."
                    )
                n_lines += 1


def write_predictions(tables: Iterable[pd.DataFrame], output: Path) -> None:
    """``output`` changes only once every row is predicted."""
    write = _write_workbook if _is_workbook(output) else _write_csv
    with replacing(output.resolve()) as partial:
        write((table.round(_DECIMALS) for table in tables), partial)
