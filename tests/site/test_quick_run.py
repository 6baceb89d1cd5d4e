"""Every chapter runs through papermill in the quick profile, and gives the stored quick results."""

import re

import pytest

from thesisbook.build.chapters import find_chapters
from thesisbook.build.record import read_outputs
from thesisbook.build.verification import read_run
from thesislib.datasets._location import DATA_FOLDER, PROJECT_ROOT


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
    for chapter in find_chapters(PROJECT_ROOT):
        assert (quick.html.parent / f"results/{chapter.name}.json").exists()
        if (DATA_FOLDER / f"results/{chapter.name}.csv").exists():
            results = read_run(chapter.name, read_outputs(chapter.name, DATA_FOLDER / "quick"))
            n_stored += (~results["copied"]).sum()
    assert counts(quick) == [n_stored, n_stored]
