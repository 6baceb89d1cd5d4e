import io
import re

import pandas as pd
import pytest

from thesisbook import display
from thesisbook.display import export, tables
from thesislib._internal.spreadsheets import csv_bytes


@pytest.fixture
def shown(monkeypatch):
    pages = []
    monkeypatch.setattr(export, "page", export.Page(files={}))
    monkeypatch.setattr(tables, "display", lambda data, **_: pages.append(data["text/html"]))
    return pages


def test_one_table_as_html_csv_and_latex(shown):
    columns = pd.MultiIndex.from_product([["α = 1"], ["A_1", "=B"]])
    values = pd.DataFrame([[1.23456, -2.0]], pd.Index(["<my>.csv"], name="dataset"), columns)
    display.show_table(
        "Table 1.1. Gain (%).",
        values,
        display.PERCENT,
        published=values.iloc[:, :1] + 3,
        marked=values < 0,
    )
    assert "&lt;my&gt;.csv" in shown[0] and 'class="below"' in shown[0]
    sheet = pd.read_csv(io.BytesIO(export.page.files["tables/table-1.1.csv"]), index_col=0)
    assert sheet.loc["<my>.csv"].to_dict() == {
        "α = 1, A_1": 1.2346,
        "α = 1, A_1 (published)": 4.2346,
        "α = 1, =B": -2,
    }
    latex = export.page.files["tables/table-1.1.tex"].decode()
    for part in (
        r"{Gain (\%). Published values are in brackets. After Table 1.1.}",
        r"\multicolumn{2}{c}{$\alpha$ = 1}",
        r"1.2\\(4.2)",
        r"\textbf{$-$2.0}",
    ):
        assert part in latex
    assert latex.isascii()


def test_the_caption_explains_just_the_marks_that_the_table_can_have(shown):
    values = pd.DataFrame({"a": [1.0]})
    display.show_table("Plain.", values, display.PERCENT)
    display.show_table("Beside.", values, display.P_VALUE, published=values)
    display.show_table("Shaded.", values, display.PERCENT, published=values)
    assert ["brackets" in page for page in shown] == [False, True, True]
    assert ["at least 2 above" in page for page in shown] == [False, False, True]
    with pytest.raises(ValueError, match="legend"):
        display.show_table("Tinted.", values, shading={"yes": "holds"})


def test_shading_follows_the_printed_digits(shown):
    values = pd.DataFrame({"a": [81.96, 81.94]})
    display.show_table("Gaps.", values, display.PERCENT, published=0 * values + 80)
    assert re.findall(r'class="above"[^>]*>([\d.]+)', shown[0]) == ["82.0"]


def test_outer_row_names_become_headings(shown):
    index = pd.MultiIndex.from_tuples([("<a>", "x"), ("<a>", "y"), ("b", "x")])
    display.show_table("Groups.", pd.DataFrame({"n": [1, 2, 3]}, index))
    assert re.findall(r'scope="(row\w*)".*?>([^<>]+)<', shown[0]) == [
        ("rowgroup", "&lt;a&gt;"),
        ("row", "x"),
        ("row", "y"),
        ("rowgroup", "b"),
        ("row", "x"),
    ]


def test_text_cells_never_run_in_a_spreadsheet():
    table = pd.DataFrame(
        {"@f()": ["=1+1", "-5", "plain"], "number": [-1, 2, 3]}, ["+a!b", "b", "+"]
    )
    assert csv_bytes(table).decode().split() == [
        ",'@f(),number",
        "'+a!b,'=1+1,-1",
        "b,-5,2",
        "+,plain,3",
    ]
