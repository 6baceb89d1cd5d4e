import json
import re

import numpy as np
import pytest
from filelock import FileLock

from thesisbook.build.chapters import find_chapters
from thesisbook.build.record import results_to_store
from thesislib._internal.files import write_whole
from thesislib._internal.outputs import with_record
from thesislib.cli import main
from thesislib.datasets import downloads
from thesislib.datasets._location import PROJECT_ROOT

SAVES = """\
from functools import partial
from thesisbook import display
from thesisbook.build.run import Run
from thesislib.evaluation.tasks import run_tasks
from thesisbook.results import as_results
run = Run("01-tiny", globals())
values = run_tasks("Powers", [partial(pow, n, 2) for n in range(min(repeats, 3))])
run.save(as_results("1", [{"method": "sum", "value": sum(values)}]))
display.show_figure(display.new_figure()[0], f"Figure {repeats}. Empty.", "Bare axes")
assert repeats != 13, "unlucky"
run.finish()
"""


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.whole_job
def test_a_run_a_failed_run_and_an_update(miniature, tmp_path, capfd, request):
    notebook = miniature(SAVES, quick={"repeats": 2})
    out = tmp_path / "out"
    stored = snapshot(notebook.parents[1])
    assert main(["reproduce", "--quick", "--out", str(out)]) == 0
    assert len(list(out.glob("cache/*"))) == 2
    page = (out / "html/chapters/01-tiny.html").read_text()
    assert "in the quick profile" in page
    assert "Figure 2." in page
    assert not re.search(r"<(script|link|img)[^>]*(src|href)=\"(https?:)?//", page)
    assert ",sum,1.0," in (out / "results/01-tiny.csv").read_text()
    assert (out / "figures/figure-2.png").exists()
    assert (out / "figures/figure-2.pdf").read_bytes().startswith(b"%PDF")
    record = json.loads((out / "results/01-tiny.json").read_text())
    assert record["parameters"] == {"repeats": 2, "names": ["a"]}
    assert record["versions"]["numpy"] == np.__version__
    assert snapshot(notebook.parents[1]) == stored

    request.getfixturevalue("no_pages")
    earlier = snapshot(out)
    assert main(["reproduce", "1", "-p", "repeats", "13", "--out", str(out)]) == 1
    assert "01-tiny failed in cell 3 with AssertionError: unlucky" in capfd.readouterr().err
    cached = snapshot(out / "cache")
    assert snapshot(out) == earlier | cached

    (out / "figures/figure-2.pdf").write_text("retouched")

    assert main(["reproduce", "--update", "--out", str(out)]) == 0
    assert snapshot(out / "cache") == cached
    assert ",sum,5.0," in (notebook.parents[1] / "data/results/01-tiny.csv").read_text()
    assert "image/png" in notebook.read_text()
    assert '"papermill"' not in notebook.read_text()
    assert not (out / "figures/figure-2.png").exists()
    assert (out / "figures/figure-2.pdf").read_text() == "retouched"
    assert (notebook.parents[1] / "data/results/01-tiny.json").exists()


def test_the_stored_record_changes_only_with_the_results(tmp_path):
    def store(commit, table):
        record = {"parameters": {"seed": 0}, "source": {"commit": commit}}
        files = with_record("a", record, {"results/a.csv": table})
        for path, content in results_to_store("a", files, tmp_path / "data").items():
            write_whole(tmp_path / "data" / path, content)
        return json.loads((tmp_path / "data/results/a.json").read_text())["source"]["commit"]

    assert [store("one", b"1"), store("two", b"1"), store("three", b"2")] == ["one", "one", "three"]


def test_missing_data_keeps_the_stored_page_unless_strict(miniature, tmp_path, monkeypatch, capfd):
    miniature("raise SystemError", downloads=["office"])
    monkeypatch.setenv(downloads.FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path)
    command = ["reproduce", "--offline", "--out", str(tmp_path / "out")]
    assert main([*command, "--strict"]) == 1
    assert not (tmp_path / "out/html").exists()
    assert main(command) == 0
    assert "THESISLIB_DATA" in capfd.readouterr().err
    assert "Not re-run here" in (tmp_path / "out/html/chapters/01-tiny.html").read_text()


def test_strict_needs_the_data_of_a_single_section_too(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv(downloads.FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path)
    assert main(["reproduce", "12", "--offline", "--strict", "--out", str(tmp_path / "out")]) == 1
    assert "THESISLIB_DATA" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["77"], "no chapter '77'.*01-tiny"),
        (["-p", "repeat", "2"], "Did you mean repeats?"),
        (["-p", "repeats", "two"], "repeats takes a whole number"),
        (["-p", "out", "here"], "as --out DIR"),
        (["--update", "-p", "repeats", "2"], "takes no -p"),
    ],
)
def test_a_bad_request_is_one_line(miniature, tmp_path, capfd, arguments, message):
    miniature("pass")
    assert main(["reproduce", *arguments, "--out", str(tmp_path / "out")]) == 1
    assert re.fullmatch(f"thesislib: .*{message}.*\n", capfd.readouterr().err)


def test_a_users_own_site_is_refused_before_any_work(tmp_path, capfd):
    (tmp_path / "html").mkdir()
    (tmp_path / "html/index.html").write_text("mine")
    assert main(["render", "--out", str(tmp_path)]) == 1
    assert (tmp_path / "html/index.html").read_text() == "mine"
    (line,) = capfd.readouterr().err.splitlines()
    assert "index.html" in line


def test_two_runs_do_not_share_a_folder(tmp_path, capfd):
    with FileLock(tmp_path / ".thesislib-lock"):
        assert main(["render", "--out", str(tmp_path)]) == 1
    assert "Another run" in capfd.readouterr().err


@pytest.mark.parametrize(
    "name", ["3", "03", "instance-decompositions", "chapters/03-instance-decompositions.ipynb"]
)
def test_ways_to_name_a_chapter(name):
    (chapter,) = find_chapters(PROJECT_ROOT, [name])
    changed = chapter.parameters(
        quick=False, overrides={"ridges": "[1, 5]", "datasets": "iris,zoo", "folds": "10"}
    )
    assert changed == {"ridges": [1.0, 5.0], "datasets": ["iris", "zoo"]}
