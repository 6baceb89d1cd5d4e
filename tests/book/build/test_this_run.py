"""A page keeps the stored run whole, and shows any other run in a section of its own."""

import copy

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from thesisbook import PERCENT, display
from thesisbook.build import notebooks, this_run
from thesisbook.build.chapters import find_chapters
from thesisbook.build.run import MissingDownloadError, Run
from thesislib.cli import main
from thesislib.datasets import downloads
from thesislib.datasets._location import PROJECT_ROOT

FINDING = "Ours wins everywhere."


@pytest.mark.parametrize(
    ("overrides", "is_full"),
    [
        ({}, True),
        ({"seed": "7", "repeats": "20"}, True),
        ({"repeats": "9"}, False),
        ({"folds": "20"}, False),
        ({"datasets": "iris"}, False),
        ({"extra_methods": "mine:METHODS"}, False),
    ],
)
def test_which_runs_may_judge_a_claim(overrides, is_full):
    (chapter,) = find_chapters(PROJECT_ROOT, ["3"])
    assert chapter.is_full(chapter.parameters(quick=False, overrides=overrides)) == is_full


@pytest.fixture
def notebook_of(monkeypatch):
    """Return a function that makes the notebook of a run, from its tables by their names."""
    outputs = []

    def keep(data, raw, metadata):
        outputs.append(new_output("display_data", data, metadata=metadata))

    monkeypatch.setattr("thesisbook.display.tables.display", keep)

    def make(parameters="", **tables):
        outputs.clear()
        for name, table in tables.items():
            notes = [display.RowNote(FINDING, link="#claim-1", anchor="claim-1")] * len(table)
            display.show_table(
                f"{name}. Accuracy.", table, PERCENT, published=table + 10, notes=notes
            )
        injected = new_code_cell(parameters, metadata={"tags": [notebooks.INJECTED]})
        cells = [new_markdown_cell(FINDING), injected, new_code_cell("run()", outputs=[*outputs])]
        return new_notebook(cells=cells)

    return make


def added_to(stored, executed):
    """What the page gains, as HTML, and the files that it links to."""
    (chapter,) = find_chapters(PROJECT_ROOT, ["4"])
    page = copy.deepcopy(stored)
    files = this_run.add_section(page, chapter, stored, executed)
    assert [cell for cell in page.cells if cell in stored.cells] == stored.cells
    texts = []
    for cell in page.cells:
        if cell not in stored.cells:
            texts += [cell.source, *(one.data["text/html"] for one in cell.get("outputs", []))]
    return BeautifulSoup("".join(texts), "html.parser"), files


def table(values, rows, columns):
    index, header = (pd.MultiIndex.from_tuples(map(tuple, names)) for names in (rows, columns))
    return pd.DataFrame(values, index=index, columns=header, dtype=float)


def test_a_value_that_differs_has_the_stored_one_of_the_same_labels_beneath_it(notebook_of):
    same = table([[7]], ["ax"], ["Ap"])
    stored = notebook_of(Same=same, Other=table([[1, 2], [3, 4]], ["ax", "bx"], ["Ap", "Bp"]))
    fresh = table([[5, 6, 3], [2, 8, 9]], ["bx", "ax"], ["Bp", "Mp", "Ap"])
    section, files = added_to(stored, notebook_of("folds = 2", Same=same, Other=fresh))
    assert [cell.text for cell in section.select("td")] == [
        *["5.0(15.0)[4.0]", "6.0(16.0)", "3.0(13.0)"],
        *["2.0(12.0)", "8.0(18.0)", "9.0(19.0)[1.0]"],
    ]
    assert "folds = 2" in section.text and "tests no claim" in section.text
    assert FINDING not in section.text and "claim-1" not in str(section)
    assert sorted(files) == [
        f"tables/this-run/04-weighted-decoding/other.{one}" for one in ("csv", "tex")
    ]


def test_a_users_words_stay_text(notebook_of):
    words = "<b>`*x*`</b>"
    fresh = notebook_of(f"extra_methods = {words!r}", Mine=table([[1]], ["ax"], [("A", words)]))
    section, _ = added_to(notebook_of(), fresh)
    assert section.text.count(words) == 2 and section.b is None


def test_a_run_of_another_version_or_with_no_data_says_so(notebook_of):
    stored = notebook_of()
    executed = copy.deepcopy(stored)
    assert "another version" not in added_to(stored, executed)[0].text
    executed.cells[-1].source = "pass"
    assert "another version" in added_to(stored, executed)[0].text
    notebooks.notes(executed)[this_run.LACKED_DATA] = True
    text = added_to(stored, executed)[0].text
    assert "Not re-run here" in text and "This run" not in text


def test_in_a_notebook_a_missing_download_is_one_line(tmp_path, monkeypatch):
    monkeypatch.setenv(downloads.FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setenv(downloads.OFFLINE_VARIABLE, "1")
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path)
    with pytest.raises(MissingDownloadError) as caught:
        Run("07-breast-cancer", {})
    (line,) = caught.value._render_traceback_()
    assert "THESISLIB_DATA" in line and "\n" not in line


@pytest.mark.whole_job
def test_a_section_that_lacks_its_downloads_gets_one_line_and_no_table(tmp_path, monkeypatch):
    monkeypatch.setenv(downloads.FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    out = tmp_path / "out"
    arguments = ["12", "--quick", "-p", "seed", "1", "--offline", "--jobs", "1"]
    assert main(["reproduce", *arguments, "--out", str(out)]) == 0

    page = BeautifulSoup(
        (out / "html/chapters/12-sources-that-help.html").read_bytes(), "html.parser"
    )
    section = page.find(id="this-run").extract()
    assert "“Articles and tumours” was not re-run" in section.text
    assert "Wikipedia" not in section.text and "Error" not in section.text
    assert "Distillation and its controls" in section.text and "seed = 1" in section.text
    assert "Wikipedia and the tumours." in page.text
