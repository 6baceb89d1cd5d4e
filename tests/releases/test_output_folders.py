"""The output folder of each release opens, and a later run goes on from it.

Each holds chapter 4 and a report on ``loans.csv``. The first is a quick run, and the second a full
one on the seed 1. To keep them small, the cache and most pages and figures were taken out.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from thesisbook.build.outputs import OutputFolder
from thesisbook.display import value
from thesisbook.experiments import scorecard
from thesislib.cli import main
from thesislib.datasets.published import read_results
from thesislib.prediction import load_model

CASES = Path(__file__).parents[1] / "datasets/cases"
CHAPTER = "04-weighted-decoding"
RESULTS = f"results/{CHAPTER}.csv"
THEIRS = {"html/CNAME": b"book.example", "results/notes.txt": b"mine"}


def read(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture(params=["73c9e14", "3d2f944"])
def release(request):
    return request.param


@pytest.fixture
def out(unpack, release):
    folder = unpack(f"{release}/output-folder.tar.xz")
    for name, content in THEIRS.items():
        (folder / name).write_bytes(content)
    return folder


def assert_nothing_is_lost(release, before, out):
    after = read(out)
    assert THEIRS.items() <= after.items()
    # Without a list, any file might be the user's. So each must survive, if under another name.
    if release == "73c9e14":
        assert set(before.values()) <= set(after.values())
    else:
        assert not list(out.glob("replaced*"))


def test_the_results_open_and_only_a_full_run_is_scored(release, out):
    theirs = read_results(out / RESULTS)
    assert 90 < value(theirs, table="4.1", dataset="iris", method="Unweighted") < 100
    expected = theirs if release == "3d2f944" else scorecard.chapter_results(CHAPTER)
    assert not theirs.equals(scorecard.chapter_results(CHAPTER))
    pd.testing.assert_frame_equal(scorecard.chapter_results(CHAPTER, out), expected)


def test_cleaning_removes_only_listed_files(release, out):
    before = read(out)
    del before[".thesislib-lock"]
    OutputFolder(out).clean()
    assert read(out) == (THEIRS if release == "3d2f944" else before)


@pytest.mark.usefixtures("released_scikit_learn")
def test_the_model_in_the_folder_predicts(unpack):
    model = load_model(unpack("3d2f944/output-folder.tar.xz"))
    predicted = model.predict(CASES / "loans-new.csv")["prediction"]
    assert predicted.tolist() == ["grant", "review", "refuse", "refuse"]


@pytest.mark.whole_job
def test_a_chapter_that_is_left_out_keeps_its_page_and_its_results(release, out):
    before = read(out)
    assert main(["reproduce", "8", "--out", str(out)]) == 0
    after = read(out)
    for name in (RESULTS, f"notebooks/{CHAPTER}.ipynb", "figures/figure-4.1.png", "report.html"):
        assert after[name] == before[name]
    page = BeautifulSoup(after[f"html/chapters/{CHAPTER}.html"], "html.parser")
    assert ("seed = 1" if release == "3d2f944" else "folds = 2") in page.text
    accuracy = value(read_results(out / RESULTS), table="4.1", dataset="glass", method="Unweighted")
    row = page.find("th", string="Glass").parent
    assert row.td.text.startswith(f"{accuracy:.1f}")
    assert_nothing_is_lost(release, before, out)


@pytest.mark.whole_job
@pytest.mark.usefixtures("no_pages")
def test_a_chapter_and_the_report_run_again_in_the_folder(release, out, tmp_path):
    before = read(out)
    assert main(["reproduce", "4", "--quick", "-p", "datasets", "iris", "--out", str(out)]) == 0
    assert set(read_results(out / RESULTS).query("table == '4.1'")["dataset"]) == {"iris"}
    table = shutil.copy(CASES / "loans.csv", tmp_path / "renamed.csv")
    assert main(["compare", str(table), "--target", "decision", "--out", str(out)]) == 0
    assert "renamed.csv" in (out / "report.html").read_text(encoding="utf-8")
    assert_nothing_is_lost(release, before, out)
