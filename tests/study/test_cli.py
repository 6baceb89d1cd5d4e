import re

import pytest
from filelock import FileLock

from thesislib.datasets import downloads
from thesislib.datasets._location import PROJECT_ROOT
from thesislib.study.book.chapters import find_chapters
from thesislib.study.cli import main

SAVES = """\
from functools import partial
from thesislib.study import page, results, tasks
assert repeats != 13, "unlucky"
values = tasks.run_tasks("Powers", [partial(pow, n, 2) for n in range(repeats)])
results.save("01-tiny", results.as_results("1", [{"method": "sum", "value": sum(values)}]))
page.show_figure(page.new_figure()[0], "Figure 1. Empty.", "Bare axes")
"""


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_a_failed_run_and_an_update(miniature, tmp_path, capsys):
    notebook, out = miniature(SAVES, quick={"repeats": 2}), tmp_path / "out"
    stored = snapshot(notebook.parents[1])
    assert main(["reproduce", "--quick", "--out", str(out)]) == 0
    assert "Powers" in capsys.readouterr().err
    page = (out / "html/chapters/01-tiny.html").read_text()
    assert "Quick profile" in page
    assert 'alt="Bare axes"' in page
    assert not re.search(r"<(script|link|img)[^>]*(src|href)=\"(https?:)?//", page)
    assert ",sum,1.0," in (out / "results/01-tiny.csv").read_text()
    assert (out / "figures/figure-1.png").exists()
    assert snapshot(notebook.parents[1]) == stored

    earlier = snapshot(out)
    assert main(["reproduce", "1", "-p", "repeats", "13", "--out", str(out)]) == 1
    assert "01-tiny failed in cell 3 with AssertionError: unlucky" in capsys.readouterr().err
    assert snapshot(out) == earlier

    assert main(["reproduce", "--update", "--out", str(out)]) == 0
    assert "Powers (2 cached)" in capsys.readouterr().err
    assert ",sum,5.0," in (notebook.parents[1] / "data/results/01-tiny.csv").read_text()
    assert "image/png" in notebook.read_text()
    assert "papermill" not in notebook.read_text()


def test_missing_data_keeps_the_stored_page_unless_strict(miniature, tmp_path, monkeypatch, capsys):
    miniature("raise SystemError", downloads=["office"])
    monkeypatch.setenv(downloads.FOLDER, str(tmp_path))
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path)
    command = ["reproduce", "--offline", "--out", str(tmp_path / "out")]
    assert main([*command, "--strict"]) == 1
    assert not (tmp_path / "out/html").exists()
    assert main(command) == 0
    assert "THESISLIB_DATA" in capsys.readouterr().err
    assert "Not re-run here" in (tmp_path / "out/html/chapters/01-tiny.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["77"], "no chapter '77'.*01-tiny"),
        (["-p", "repeat", "2"], "Did you mean repeats?"),
        (["-p", "repeats", "two"], "repeats takes a whole number"),
        (["--update", "--quick"], "takes no --quick"),
    ],
)
def test_a_bad_request_is_one_line(miniature, tmp_path, capsys, arguments, message):
    miniature("pass")
    assert main(["reproduce", *arguments, "--out", str(tmp_path / "out")]) == 1
    assert re.fullmatch(f"thesislib: .*{message}.*\n", capsys.readouterr().err)


def test_a_users_own_html_folder_is_left_alone(tmp_path, capsys):
    (tmp_path / "html").mkdir()
    (tmp_path / "html/index.html").write_text("mine")
    assert main(["render", "--out", str(tmp_path)]) == 1
    assert (tmp_path / "html/index.html").read_text() == "mine"
    assert "no book of ours" in capsys.readouterr().err


def test_two_runs_do_not_share_a_folder(tmp_path, capsys):
    with FileLock(tmp_path / ".thesislib-lock"):
        assert main(["render", "--out", str(tmp_path)]) == 1
    assert "Another run" in capsys.readouterr().err


@pytest.mark.parametrize(
    "name", ["3", "03", "instance-decompositions", "chapters/03-instance-decompositions.ipynb"]
)
def test_ways_to_name_a_chapter(name):
    (chapter,) = find_chapters(PROJECT_ROOT, [name])
    changed = chapter.parameters(False, {"ridges": "[1, 5]", "datasets": "iris,zoo", "folds": "10"})
    assert changed == {"ridges": [1.0, 5.0], "datasets": ["iris", "zoo"]}
