"""A quick or changed run shows the stored verdicts, and says so."""

import re

import nbformat
import pytest

from thesisbook.build import notices
from thesisbook.build.chapters import find_chapters
from thesisbook.experiments.verdicts import STORED
from thesislib.cli import main
from thesislib.datasets._location import PROJECT_ROOT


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
    assert chapter.is_full(chapter.parameters(False, overrides)) == is_full


def test_a_page_from_another_version_is_marked_once_and_keeps_its_notice():
    (chapter,) = find_chapters(PROJECT_ROOT, ["4"])
    notebook = nbformat.read(chapter.path, 4)
    notices.mark_not_rerun(notebook)
    notices.mark_if_outdated(notebook, chapter)
    assert "another version" not in notebook.cells[1].source
    notebook.cells[-1].source = "pass"
    for _ in range(2):
        notices.mark_if_outdated(notebook, chapter)
    assert re.findall(r"admonition} (.*)", notebook.cells[1].source) == [
        "From another version",
        "Not re-run here",
    ]


def outputs(path, wanted):
    cells = nbformat.read(path, 4).cells
    return [
        one for cell in cells for one in cell.get("outputs", []) if wanted(one.get("metadata", {}))
    ]


@pytest.mark.whole_job
def test_a_quick_run_on_two_sets(tmp_path):
    arguments = ["4", "--quick", "-p", "datasets", "iris,glass", "--jobs", "1"]
    assert main(["reproduce", *arguments, "--out", str(tmp_path)]) == 0

    for name in ("04-weighted-decoding.ipynb", "08-conclusions.ipynb"):
        paths = tmp_path / "notebooks" / name, PROJECT_ROOT / "chapters" / name
        quoted, stored = (outputs(path, lambda notes: "tolerance" in notes) for path in paths)
        assert [one.data for one in quoted] == [one.data for one in stored]
        (table,), (stored,) = (
            outputs(path, lambda notes: notes.get("table") in ("what-holds", "chapters-3-and-4"))
            for path in paths
        )
        assert table.data["text/html"] == stored.data["text/html"].replace(
            "their intervals.", f"their intervals. {STORED}"
        )
        assert STORED in table.data["text/html"]

    chapter, landing = (
        (tmp_path / f"html/chapters/{name}.html").read_text(encoding="utf-8")
        for name in ("04-weighted-decoding", "index")
    )
    assert "(Stored full run.)" in chapter and chapter.count(STORED) == 3
    assert "Run with folds = 2, inner_folds = 2" in chapter and 'class="below"' not in chapter
    assert "were not recomputed here" in landing and STORED in landing
    # The published ranks are over 13 sets.
    assert "published" not in (tmp_path / "tables/04-weighted-decoding/table-4.2.csv").read_text()
