"""Every chapter runs through papermill in the quick profile, and gives the stored quick results."""

import re

import pytest
from bs4 import BeautifulSoup

from thesisbook.build import notebooks
from thesisbook.build.chapters import find_chapters
from thesisbook.build.record import read_outputs
from thesisbook.build.tolerance import differences
from thesisbook.build.verification import read_run
from thesislib.datasets._location import DATA_FOLDER, PROJECT_ROOT

CHAPTERS = find_chapters(PROJECT_ROOT)
for_each_chapter = pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda chapter: chapter.name)


def counts(build):
    match = re.search(r"([\d,]+) of ([\d,]+) values match", build.closing_message)
    return [int(number.replace(",", "")) for number in match.groups()]


def test_every_value_that_was_compared_matches(quick):
    n_matches, n_values = counts(quick)
    assert n_matches == n_values > 0, quick.closing_message


def test_every_chapter_ran_and_every_stored_value_was_compared(quick, missing_data):
    if missing_data:
        pytest.skip(missing_data)
    n_stored = 0
    for chapter in CHAPTERS:
        assert (quick.html.parent / f"results/{chapter.name}.json").exists()
        if (DATA_FOLDER / f"results/{chapter.name}.csv").exists():
            results = read_run(chapter.name, read_outputs(chapter.name, DATA_FOLDER / "quick"))
            n_stored += (~results["copied"]).sum()
    assert counts(quick) == [n_stored, n_stored]


def article(build, chapter):
    return BeautifulSoup(
        (build.html / f"chapters/{chapter.name}.html").read_bytes(), "html.parser"
    ).article


@for_each_chapter
def test_a_page_is_the_stored_one_and_then_a_section_with_none_of_its_text(stored, quick, chapter):
    page = article(quick, chapter)
    added = [element.extract() for element in page.select("div.aside, #this-run")]
    assert page.text.split() == article(stored, chapter).text.split()
    assert added
    section = added[-1]
    if chapter.quick and "Not re-run" not in section.text:
        assert "in the quick profile" in section.text and section.select("div.results")
    prose = {paragraph.text for paragraph in page.select("section > p, section > ul > li")}
    assert not [paragraph for paragraph in prose if paragraph and paragraph in section.text]
    assert not section.select("span.pasted-text, td.unclear")


def test_solutions_and_playthings_give_their_stored_outputs(quick):
    """They take no parameter, so this checks them in the heavy chapters too."""
    n_checked = 0
    for chapter in CHAPTERS:
        executed = notebooks.read(quick.html.parent / "notebooks" / chapter.path.name)
        fresh = {cell.id: cell.outputs for cell in notebooks.code_cells(executed)}
        for cell in notebooks.code_cells(notebooks.read(chapter.path)):
            if cell.metadata.get(notebooks.FOLDED) == "Solution" or "plaything=" in cell.source:
                assert cell.outputs and not differences(cell.outputs, fresh[cell.id]), cell.source
                n_checked += 1
    assert n_checked >= 26
