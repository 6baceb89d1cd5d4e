"""The file of predictions: writing it, and telling it from a file that must not be replaced."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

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


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() == _WORKBOOK


def _header(path: Path) -> list[str]:
    """A workbook with further sheets has none, since we never write those."""
    if not _is_workbook(path):
        return pd.read_csv(path, nrows=0).columns.tolist()
    sheets = pd.read_excel(path, sheet_name=None, nrows=0, engine="calamine")
    return [str(name) for sheet in sheets.values() if len(sheets) == 1 for name in sheet.columns]


def _holds_only_predictions(path: Path, identifiers: Collection[str]) -> bool:
    try:
        header = _header(path)
        first = header.index("prediction")
    except Exception:  # the readers' errors have no common base
        return False
    given = (name.removesuffix(" (given)") for name in header[:first])
    has_only_ids = all(name in identifiers or is_named_like_an_id(name) for name in given)
    return has_only_ids and bool(_OUR_COLUMNS.fullmatch("\0".join(header[first:])))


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
            f"{output} holds something other than earlier predictions, so it is not replaced. "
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
