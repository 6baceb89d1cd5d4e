"""The output folder of each release opens, and a later run goes on from it.

Each holds chapter 4 and a report on ``loans.csv``. The first is a quick run, and the second a full
one on the seed 1. To keep them small, the cache and most pages and figures were taken out.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from thesisbook.experiments import scorecard
from thesisbook.results import value
from thesislib._internal.files import replace_together
from thesislib._internal.outputs import PAGES, REPORT, OutputFolder
from thesislib.cli import main
from thesislib.datasets.published_values import read_results
from thesislib.exceptions import UserError
from thesislib.prediction import load_model

CASES = Path(__file__).parents[1] / "datasets/cases"
CHAPTER = "04-weighted-decoding"
RESULTS = f"results/{CHAPTER}.csv"
USERS_FILES = {"html/CNAME": b"book.example", "results/notes.txt": b"mine"}


def read(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture(params=["73c9e14", "3d2f944"])
def release(request):
    return request.param


@pytest.fixture
def out(unpack, release):
    folder = unpack(f"{release}/output-folder.tar.xz")
    for name, content in USERS_FILES.items():
        (folder / name).write_bytes(content)
    return folder


def assert_nothing_is_lost(release, before, out):
    after = read(out)
    assert USERS_FILES.items() <= after.items()
    # Without a list, any file might be the user's. So each must survive, if under another name.
    if release == "73c9e14":
        assert set(before.values()) <= set(after.values())
    else:
        assert not list(out.glob("replaced*"))


def test_the_results_open_and_only_a_full_run_is_scored(release, out):
    results = read_results(out / RESULTS)
    assert 90 < value(results, table="4.1", dataset="iris", method="Unweighted") < 100
    expected = results if release == "3d2f944" else scorecard.chapter_results(CHAPTER)
    assert not results.equals(scorecard.chapter_results(CHAPTER))
    pd.testing.assert_frame_equal(scorecard.chapter_results(CHAPTER, out), expected)


def test_cleaning_removes_only_listed_files(release, out):
    before = read(out)
    del before[".thesislib-lock"]
    OutputFolder(out).clean()
    assert read(out) == (USERS_FILES if release == "3d2f944" else before)


def test_one_set_never_removes_a_file_that_another_has_taken_over(out):
    for name, file in [(CHAPTER, RESULTS), (REPORT, "results/ranking.csv"), (CHAPTER, RESULTS)]:
        OutputFolder(out).publish({name: {file: b"new"}})
    assert (out / "results/ranking.csv").read_bytes() == b"new"


@pytest.mark.parametrize("release", ["73c9e14"])
class TestFirstRelease:
    def test_each_set_is_taken_over_in_its_turn_and_then_guarded(self, out):
        before = read(out)
        files = {PAGES: "html/index.html", CHAPTER: RESULTS, REPORT: "report.html"}
        backups = ["replaced", "replaced-2", "replaced-3"]
        for (name, file), backup in zip(files.items(), backups, strict=True):
            assert OutputFolder(out).read(file) == before[file]
            OutputFolder(out).publish({name: {file: b"new"}})
            assert read(out / backup) == {file: before[file]}
            (out / file).write_bytes(b"edited")
            with pytest.raises(UserError, match="changed since we wrote it"):
                OutputFolder(out).publish({name: {file: b"newer"}})

    def test_a_file_that_the_user_adds_later_is_refused(self, out):
        OutputFolder(out).publish({PAGES: {"html/index.html": b"new"}})
        (out / "figures/figure-5.1.png").write_bytes(b"mine")
        with pytest.raises(UserError, match="not ours to replace"):
            OutputFolder(out).publish({"05-conformal": {"figures/figure-5.1.png": b"new"}})

    def test_a_folder_that_the_second_release_took_over_in_part(self, out):
        """That release listed the files of the first, with no checksum, in its own manifests."""
        before = read(out)
        listed = {"html/index.html": [], "html/_static/book.css": []}
        (out / "thesislib-files").mkdir()
        (out / "thesislib-files/html.json").write_text(json.dumps({"version": 1, "files": listed}))
        OutputFolder(out).publish({PAGES: {"html/index.html": b"new"}, CHAPTER: {RESULTS: b"new"}})
        OutputFolder(out).publish({PAGES: {"html/_static/book.css": b"new"}})
        assert set(before.values()) <= set(read(out).values())

    def test_a_run_that_is_killed_after_its_manifests_blocks_no_later_run(self, out, monkeypatch):
        def write_manifests_and_die(files):
            replace_together({path: files[path] for path in files if path.suffix == ".json"})
            raise SystemExit

        before = read(out)
        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setattr("thesislib._internal.outputs.replace_together", write_manifests_and_die)
            OutputFolder(out).publish({CHAPTER: {RESULTS: b"new"}})
        OutputFolder(out).publish({CHAPTER: {RESULTS: b"newer"}})
        assert read(out / "replaced") == {RESULTS: before[RESULTS]}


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
    page = page.find(id="this-run")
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
