"""The file of predictions: its cells are those that came in, and it replaces only its like."""

import stat
import sys
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from thesislib import cli
from thesislib._internal.spreadsheets import as_text

pytestmark = pytest.mark.usefixtures("loans")


def predict(output, model="model.joblib"):
    return cli.main(["predict", str(model), "new.csv", "--output", output])


def all_files():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    "cell", ["=1+1", " =A1", "+SUM(A1)", "@SUM (1)", "-2+3+cmd|' /C calc'!A0", "+[b.xls]s", "＝1"]
)
def test_what_a_spreadsheet_could_run_is_escaped(cell):
    assert as_text(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["+ve", "-ve", "+44 20", "+1 (555) 01", "@name", "-", "-5", "a=b"])
def test_other_text_is_left_as_it_came(cell):
    assert as_text(cell) == cell


def test_labels_and_ids_join_back(train):
    labels = ["+ve", "=1+1", "é"]
    ids = ["+44 20", "007", "{=A1}", *(f"n{k}" for k in range(27))]
    frame = pd.DataFrame({"id": ids, "x": np.arange(30) % 3 + np.sin(np.arange(30)) / 9})
    frame.assign(label=labels * 10).to_csv("new.csv", index=False)
    model = train("new.csv", "label")

    assert predict("out.csv", model) == 0
    written = pd.read_csv("out.csv", dtype=str)
    assert written["prediction"][:3].tolist() == ["+ve", "'=1+1", "é"]
    assert list(written["id"]) == ids
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")

    assert predict("out.XLSX", model) == 0
    with Path("out.XLSX").open("rb") as file:
        _, *rows = openpyxl.load_workbook(file).active.rows
    assert [row[0].value for row in rows] == ids
    assert [row[1].value for row in rows] == labels * 10
    assert {tuple(cell.data_type for cell in row[:3]) for row in rows} == {("s", "s", "n")}


@pytest.mark.parametrize(
    "output", ["new.csv", "training.csv", "model.joblib", ".", "book.xlsx", "out.parquet"]
)
def test_no_other_file_is_replaced(output):
    pd.read_csv("new.csv").to_excel("book.xlsx")
    before = all_files()
    assert predict(output) == 1
    assert all_files() == before


@pytest.mark.parametrize(
    "edit",
    [
        lambda table: table.assign(checked="yes"),
        lambda table: table.rename(columns={"id": "checked"}),
        lambda table: table.assign(prediction="grant"),
        lambda table: table.assign(note="ask the branch"),
    ],
)
def test_predictions_that_the_user_has_edited_are_not_replaced(edit):
    assert predict("out.csv") == 0
    edit(pd.read_csv("out.csv")).to_csv("out.csv", index=False)
    before = all_files()
    assert predict("out.csv") == 1
    assert all_files() == before


@pytest.mark.parametrize(
    ("output", "read"),
    [("o.csv", pd.read_csv), ("o.xlsx", partial(pd.read_excel, engine="openpyxl"))],
)
def test_earlier_predictions_are_replaced_and_keep_their_mode(output, read):
    assert predict(output) == 0
    Path(output).chmod(0o600)
    pd.read_csv("new.csv")[:2].to_csv("new.csv", index=False)
    assert predict(output) == 0
    assert len(read(output)) == 2
    if sys.platform != "win32":
        assert stat.S_IMODE(Path(output).stat().st_mode) == 0o600
