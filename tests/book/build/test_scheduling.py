"""Chapters share the jobs: side by side if that keeps every job busy, and else one at a time."""

import pytest

from thesislib.cli import main

# Each chapter waits until so many have started, and then writes down its number of jobs.
CHAPTER = """\
import os, pathlib, time
folder = pathlib.Path({folder!r})
(folder / "{name}").touch()
deadline = time.monotonic() + 60
while len(list(folder.iterdir())) < {at_once}:
    assert time.monotonic() < deadline, "no other chapter has started"
    time.sleep(0.05)
(folder / "{name}").write_text(os.environ["THESISLIB_JOBS"])
"""


@pytest.mark.whole_job
@pytest.mark.usefixtures("no_pages")
@pytest.mark.parametrize(
    ("minutes", "options", "jobs", "at_once"),
    [([5, 5, 5], [], 4, 2), ([12, 1, 1], [], 2, 1), ([12, 1, 1], ["--quick"], 2, 2)],
)
def test_chapters_use_all_jobs_and_no_more(miniature, tmp_path, minutes, options, jobs, at_once):
    folder = tmp_path / "started"
    folder.mkdir()
    for number, length in enumerate(minutes, 1):
        name = f"0{number}-tiny"
        source = CHAPTER.format(folder=str(folder), name=name, at_once=at_once)
        miniature(source, name, minutes=length)
    assert main(["reproduce", *options, "--jobs", str(jobs), "--out", str(tmp_path / "out")]) == 0
    assert [int(path.read_text()) * at_once for path in folder.iterdir()] == [jobs] * 3
