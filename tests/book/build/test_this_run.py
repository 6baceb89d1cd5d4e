"""A quick or changed run shows the stored verdicts, and says so."""

import copy
import re

import nbformat
import pytest
from bs4 import BeautifulSoup

from thesisbook.build import notebooks, notices
from thesisbook.build.chapters import find_chapters
from thesisbook.verdicts import STORED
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
    assert chapter.is_full(chapter.parameters(quick=False, overrides=overrides)) == is_full


@pytest.mark.parametrize("title", ["Not re-run here", "From another version"])
def test_a_page_from_another_version_says_so_in_its_one_notice(title):
    (chapter,) = find_chapters(PROJECT_ROOT, ["4"])
    notebook = nbformat.read(chapter.path, 4)
    stored = nbformat.read(chapter.path, 4)
    if title == "Not re-run here":
        notices.mark_not_rerun(notebook)
    notices.mark_if_outdated(notebook, stored, chapter.name)
    assert "Another version" not in notebook.cells[1].source
    notebook.cells[-1].source = "pass"
    notices.mark_if_outdated(notebook, stored, chapter.name)
    assert re.findall(r"admonition} (.*)", notebook.cells[1].source) == [title]
    assert re.search(r"Another version.*\n:::$", notebook.cells[1].source)


def outputs(path, key):
    return notebooks.outputs_with(key, notebooks.all_outputs(notebooks.read(path)))


def quoted_numbers(path):
    return [output.data for output in outputs(path, "tolerance")]


def verdict_table(path):
    names = ("what-holds", "chapters-3-and-4")
    (table,) = [output for output in outputs(path, "table") if output.metadata.table in names]
    return table.data["text/html"]


@pytest.mark.whole_job
def test_a_quick_run_on_two_sets(tmp_path):
    arguments = ["4", "--quick", "-p", "datasets", "iris,glass", "--jobs", "1"]
    assert main(["reproduce", *arguments, "--out", str(tmp_path)]) == 0

    for name in ("04-weighted-decoding.ipynb", "08-conclusions.ipynb"):
        fresh = tmp_path / "notebooks" / name
        stored = PROJECT_ROOT / "chapters" / name
        assert quoted_numbers(fresh) == quoted_numbers(stored)
        expected = verdict_table(stored).replace("their intervals.", f"their intervals. {STORED}")
        assert verdict_table(fresh) == expected
        assert STORED in expected

    chapter = (tmp_path / "html/chapters/04-weighted-decoding.html").read_text(encoding="utf-8")
    landing = (tmp_path / "html/chapters/index.html").read_text(encoding="utf-8")
    (notice,) = BeautifulSoup(chapter, "html.parser").select("div.admonition.warning")
    assert "the text and the numbers in it are those of the stored full run" in notice.text
    assert chapter.count(STORED) == 3
    assert "Run with folds = 2, inner_folds = 2" in chapter and 'class="below"' not in chapter
    assert "were not recomputed here" in landing
    # The published ranks are over 13 sets.
    assert "published" not in (tmp_path / "tables/04-weighted-decoding/table-4.2.csv").read_text()


def test_only_another_versions_text_excuses_a_broken_link():
    stored = nbformat.read(PROJECT_ROOT / "chapters/04-weighted-decoding.ipynb", as_version=4)
    page = copy.deepcopy(stored)
    notices.set_notice(page, "A notice of this run")
    assert not notices.has_other_text(page, stored)
    page.cells[0].source += " [Gone](../docs/guide.md#gone)"
    assert notices.has_other_text(page, stored)
