"""Output folders hold the user's files too, and a write may fail at any point."""

import errno
from pathlib import Path

import pytest

from thesislib._errors import UserError
from thesislib.book.outputs import PAGES, REPORT, OutputFolder
from thesislib.cli import main

BOOK = {"html/index.html": b"one", "html/old.html": b"old", "html/_static/book.css": b"css"}
NEXT = {"html/index.html": b"two", "html/new.html": b"new", "html/_static/book.css": b"css"}
THEIRS = {"html/.git/HEAD": b"ref", "html/CNAME": b"book.example", "html/_static/notes.txt": b"n"}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def read(folder, ledgers=False):
    files = {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }
    return {k: v for k, v in files.items() if ledgers or "thesislib-" not in k}


def publish(folder, files, name=PAGES):
    OutputFolder(folder).publish({name: files})


def test_only_our_files_are_replaced_or_removed(tmp_path):
    write(tmp_path, THEIRS)
    publish(tmp_path, BOOK)
    publish(tmp_path, NEXT)
    assert read(tmp_path) == NEXT | THEIRS
    OutputFolder(tmp_path).clean()
    assert read(tmp_path, ledgers=True) == THEIRS


@pytest.mark.parametrize(
    ("file", "message"), [("html/new.html", "is not ours"), ("html/index.html", "has been changed")]
)
def test_a_users_file_in_the_way_stops_the_whole_write(tmp_path, file, message):
    publish(tmp_path, BOOK)
    write(tmp_path, {file: b"mine"})
    before = read(tmp_path, ledgers=True)
    with pytest.raises(UserError, match=message):
        publish(tmp_path, NEXT)
    assert read(tmp_path, ledgers=True) == before


def test_a_changed_file_that_is_no_longer_written_stays(tmp_path):
    publish(tmp_path, BOOK)
    write(tmp_path, {"html/old.html": b"mine"})
    publish(tmp_path, NEXT)
    assert read(tmp_path) == NEXT | {"html/old.html": b"mine"}


def test_a_folder_of_the_first_release_serves_and_loses_nothing(tmp_path):
    results = {"results/04-a.csv": b"source,table,dataset,setting,method,value,std,variant\n1"}
    write(tmp_path, BOOK | THEIRS | results | {"report.html": b"mine"})
    publish(tmp_path, NEXT)
    assert OutputFolder(tmp_path).earlier("04-a", "results/04-a.csv") == results
    publish(tmp_path, {"results/04-a.csv": b"2"}, "04-a")
    kept = {
        "replaced/html/index.html": b"one",
        "replaced-2/results/04-a.csv": results["results/04-a.csv"],
    }
    assert read(tmp_path) == BOOK | NEXT | THEIRS | kept | {
        "results/04-a.csv": b"2",
        "report.html": b"mine",
    }
    with pytest.raises(UserError, match="is not ours"):
        publish(tmp_path, {"report.html": b"ours"}, REPORT)


def test_what_the_first_release_left_over_does_not_block_a_later_run(tmp_path):
    write(tmp_path, BOOK)
    for files in (NEXT, NEXT, {"html/old.html": b"again"}):
        publish(tmp_path, files)
    assert read(tmp_path)["replaced-2/html/old.html"] == b"old"
    assert read(tmp_path)["html/old.html"] == b"again"


@pytest.mark.parametrize("step", ["write_bytes", "replace"])
@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize("successes", range(3))
def test_a_write_that_fails_midway_leaves_the_old_output(
    tmp_path, monkeypatch, step, fault, successes
):
    publish(tmp_path, BOOK)
    before, real, calls = read(tmp_path, ledgers=True), getattr(Path, step), []

    def failing(*arguments):
        calls.append(1)
        if len(calls) == 1 + successes * (1 if step == "write_bytes" else 2):
            raise fault
        return real(*arguments)

    monkeypatch.setattr(Path, step, failing)
    with pytest.raises(type(fault)):
        publish(tmp_path, NEXT)
    assert read(tmp_path, ledgers=True) == before


def test_a_list_cannot_reach_outside_its_folder(tmp_path):
    publish(tmp_path / "out", {"../other.txt": b"x"})
    publish(tmp_path / "out", BOOK)
    assert (tmp_path / "other.txt").exists()


@pytest.mark.parametrize("file", ["report.html", "results/ranking.csv"])
def test_compare_refuses_at_once_to_replace_a_users_file(tmp_path, capsys, file):
    write(tmp_path, {file: b"mine"})
    assert main(["compare", "absent.csv", "--target", "y", "--out", str(tmp_path)]) == 1
    assert "is not ours" in capsys.readouterr().err
    assert read(tmp_path) == {file: b"mine"}


def test_a_failed_write_is_one_line(miniature, tmp_path, capsys):
    miniature("pass")
    write(tmp_path / "out", {"html/chapters": b"a file where a folder must go"})
    assert main(["render", "--out", str(tmp_path / "out")]) == 1
    assert capsys.readouterr().err.splitlines()[-1].startswith("thesislib: ")
    assert list(read(tmp_path / "out")) == ["html/chapters"]
