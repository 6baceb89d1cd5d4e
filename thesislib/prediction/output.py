"""The file of predictions: writing it, and telling it from a file that must not be replaced.

It is a workbook if its name ends in .xlsx, and otherwise CSV. In a workbook, text is typed as text. In
CSV, a cell gets an apostrophe only if a spreadsheet could run it, so +ve and +44 20 stay as they are.

An existing file is replaced only if it holds nothing but earlier predictions, with no column,
prediction or note of the user's. That happens once every row has been predicted, and the file keeps
its permissions.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

import pandas as pd

from thesislib._internal.files import replacing
from thesislib._internal.spreadsheets import csv_bytes
from thesislib.datasets.tables.roles import is_named_like_an_id
from thesislib.exceptions import UserError

# Probabilities are written to this many decimals.
_DECIMALS = 6
# CSV text under one of these suffixes would mislead whatever opens it.
_OTHER_FORMATS = re.compile(r"\.(xls[bm]?|ods|parquet|pq|arff|tsv|json|html?|gz|zip|joblib)")
# The headings that follow the identifiers, joined by a character that none of them has. This pattern
# and the next must match what thesislib.prediction.saved writes.
_WRITTEN_HEADINGS = re.compile(r"prediction(\0p\([^\0]*\))+\0prediction_set(\0note)?")
# The notes that we write. Most rows have none.
_WRITTEN_NOTE = re.compile(r"(not data|unusual: .*)?")


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def _read_as_text(
    path: Path, *, nrows: int | None = None, usecols: Callable[[str], bool] | None = None
) -> pd.DataFrame:
    options = {"dtype": str, "keep_default_na": False, "nrows": nrows, "usecols": usecols}
    if not _is_workbook(path):
        return pd.read_csv(path, **options)
    # We never write a second sheet, so one raises here.
    (sheet,) = pd.read_excel(path, sheet_name=None, engine="calamine", **options).values()
    return sheet


def _has_written_header(path: Path, identifiers: Collection[str]) -> bool:
    """Whether the file's header is one that we write: identifiers, and then our own columns."""
    header = list(map(str, _read_as_text(path, nrows=0).columns))
    n_copied = header.index("prediction")
    copied = [name.removesuffix(" (given)") for name in header[:n_copied]]
    if not all(name in identifiers or is_named_like_an_id(name) for name in copied):
        return False
    return bool(_WRITTEN_HEADINGS.fullmatch("\0".join(header[n_copied:])))


def _has_unedited_rows(path: Path) -> bool:
    """Whether each prediction still leads its set, and every note is one that we write."""
    table = _read_as_text(path, usecols=lambda name: not name.startswith("p("))
    # Either may have an apostrophe, which keeps a spreadsheet from running it.
    predictions = table["prediction"].str.lstrip("'")
    sets = table["prediction_set"].str.lstrip("'")
    if not all(map(str.startswith, sets, predictions)):
        return False
    return all(map(_WRITTEN_NOTE.fullmatch, table.get("note", ())))


def _holds_only_predictions(path: Path, identifiers: Collection[str]) -> bool:
    try:
        return _has_written_header(path, identifiers) and _has_unedited_rows(path)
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
    if output.stat().st_size > 0 and not _holds_only_predictions(output, identifiers):
        raise UserError(
            f"{output} holds something other than unedited predictions, so it is not replaced. "
            "Move it, or pass another --output."
        )


def _write_csv(tables: Iterable[pd.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for number, table in enumerate(tables):
            is_first = number == 0
            file.write(csv_bytes(table, index=False, header=is_first, mark=is_first))


def _sheet_lines(tables: Iterable[pd.DataFrame]) -> Iterator[list[object]]:
    """Yield the header, and then every row, with None for an empty cell."""
    for number, table in enumerate(tables):
        if number == 0:
            yield list(table.columns)
        is_filled = table.notna() & (table != "")
        yield from table.astype(object).where(is_filled, None).to_numpy().tolist()


def _write_workbook(tables: Iterable[pd.DataFrame], path: Path) -> None:
    try:
        from xlsxwriter import Workbook
        from xlsxwriter.worksheet import Worksheet
    except ImportError:
        raise UserError(
            "Writing .xlsx needs XlsxWriter, which the report extra installs."
        ) from None

    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with path.open("wb") as file, Workbook(file, options) as workbook:
        sheet = workbook.add_worksheet("predictions")
        # Text stays text, whatever it looks like. The options alone would let {=A1} be a formula.
        sheet.add_write_handler(str, Worksheet.write_string)
        sheet.freeze_panes(row=1, col=0)
        for row, line in enumerate(_sheet_lines(tables)):
            error_code = sheet.write_row(row, 0, line)
            if error_code:
                raise UserError(
                    f"Line {row + 1:,} does not fit in a sheet, which holds 1,048,576 rows, "
                    "16,384 columns and 32,767 characters in a cell. Write to a .csv file."
                )


def write_predictions(tables: Iterable[pd.DataFrame], output: Path) -> None:
    """Write the ``tables`` one below another. ``output`` changes only once all are written."""
    write = _write_workbook if _is_workbook(output) else _write_csv
    rounded = (table.round(_DECIMALS) for table in tables)
    with replacing(output.resolve()) as temporary:
        write(rounded, temporary)
