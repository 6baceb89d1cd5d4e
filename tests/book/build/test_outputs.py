"""Output folders hold the user's files too, and a write may fail at any point."""

import errno
import io
import json
import os
from itertools import count

import pytest

from thesislib._internal.outputs import OutputFolder
from thesislib.cli import main

BOOK = {"html/index.html": b"one", "html/old.html": b"old", "html/_static/book.css": b"css"}
NEXT = {"html/index.html": b"two", "html/new.html": b"new", "html/_static/book.css": b"css"}
USERS_FILES = {
    "html/.git/HEAD": b"ref",
    "html/CNAME": b"book.example",
    "html/_static/notes.txt": b"n",
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def read(folder):
    """The files, but for the lock and the lists of what we wrote."""
    paths = (path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    return {name: content for name, content in files.items() if "thesislib-" not in name}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def render(out, monkeypatch):
    """Run ``thesislib render``, with the given pages in place of Sphinx's. Return its status."""

    def render(pages):
        monkeypatch.setattr("thesisbook.build.render.build_html", lambda *arguments: pages)
        return main(["render", "--out", str(out)])

    return render


def test_only_our_files_are_replaced_or_removed(out, render):
    write(out, USERS_FILES)
    assert render(BOOK) == render(NEXT) == 0
    assert read(out) == NEXT | USERS_FILES
    OutputFolder(out).clean()
    assert read(out) == USERS_FILES and os.listdir(out) == ["html"]  # noqa: PTH208


@pytest.mark.parametrize("file", ["html/new.html", "html/index.html"])
def test_a_users_file_in_the_way_is_named_and_nothing_changes(out, render, capsys, file):
    render(BOOK)
    write(out, {file: b"mine"})
    assert render(NEXT) == 1
    assert str(out / file) in capsys.readouterr().err
    assert read(out) == BOOK | {file: b"mine"}


def test_a_changed_file_that_is_no_longer_written_stays(out, render):
    render(BOOK)
    write(out, {"html/old.html": b"mine"})
    assert render(NEXT) == 0
    assert read(out) == NEXT | {"html/old.html": b"mine"}


def test_a_folder_with_no_list_loses_nothing_and_blocks_no_later_run(out, render):
    write(out, BOOK | USERS_FILES)
    assert render(NEXT) == 0
    assert read(out) == BOOK | NEXT | USERS_FILES | {"replaced/html/index.html": b"one"}
    assert render(NEXT) == render({"html/old.html": b"again"}) == 0
    files = read(out)
    assert files["html/old.html"] == b"again"
    assert {b"one", b"old", *USERS_FILES.values()} <= set(files.values())


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_fault_at_any_step_leaves_one_whole_book(out, render, monkeypatch, fault):
    steps = []

    def failing(function):
        def call(path, *arguments, **options):
            is_read = function is real_open and "w" not in (*arguments, options.get("mode", "r"))[0]
            if not is_read and str(path).startswith(str(out)):
                steps.append(path)
                if len(steps) == failing_step:
                    raise fault
            return function(path, *arguments, **options)

        return call

    real_open = io.open
    n_undone = 0
    for failing_step in count(1):
        assert render(BOOK) == 0 and read(out) == BOOK
        steps.clear()
        with monkeypatch.context() as patch:
            for module, name in ((io, "open"), (os, "replace"), (os, "rename")):
                patch.setattr(module, name, failing(getattr(module, name)))
            status = render(NEXT)
        # Ctrl-C may come just after the new book is in place.
        allowed = {0: [NEXT], 1: [BOOK], 130: [BOOK, NEXT]}[status]
        assert read(out) in allowed, steps
        n_undone += read(out) == BOOK
        if len(steps) < failing_step:
            break
    assert n_undone >= len(NEXT) and read(out) == NEXT


def test_a_list_cannot_reach_outside_its_folder(out, render):
    render(BOOK)
    write(out.parent, {"other.txt": b"old"})
    path = out / "thesislib-files/html.json"
    listed = json.loads(path.read_bytes())
    listed["files"]["../other.txt"] = listed["files"]["html/old.html"]
    path.write_text(json.dumps(listed))
    assert render(NEXT) == 0
    assert (out.parent / "other.txt").exists()


@pytest.mark.parametrize("file", ["report.html", "results/ranking.csv"])
def test_compare_refuses_at_once_to_replace_a_users_file(out, capsys, file):
    write(out, {file: b"mine"})
    assert main(["compare", "absent.csv", "--target", "y", "--out", str(out)]) == 1
    assert str(out / file) in capsys.readouterr().err
    assert read(out) == {file: b"mine"}


def test_a_failed_write_is_one_line(out, render, capsys):
    users_files = {"html/_static": b"a file where a folder must go"}
    write(out, users_files)
    assert render(BOOK) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert str(out / "html/_static") in line
    assert read(out) == users_files


def test_a_damaged_list_claims_no_file(tmp_path):
    (tmp_path / "thesislib-files").mkdir()
    (tmp_path / "thesislib-files/html.json").write_text('{"files": {"a.html": null}}')
    (tmp_path / "a.html").write_text("mine")
    OutputFolder(tmp_path).clean()
    assert (tmp_path / "a.html").read_text() == "mine"
