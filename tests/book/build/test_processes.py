"""Stopping a run, and running it wherever the user keeps things."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.support import kernels
from thesislib.cli import main

SLEEPS = """\
import time
from functools import partial
from pathlib import Path
from thesislib.evaluation.tasks import run_tasks

def sleep(number):
    Path({folder!r}, f"started{{number}}").touch()
    time.sleep(300)

run_tasks("Sleeping", [partial(sleep, 0), partial(sleep, 1)], progress=False)
"""
COMMAND = """
import sys, pathlib, thesislib.datasets._location as place
place.PROJECT_ROOT = pathlib.Path(sys.argv.pop())
from thesislib.cli import main
sys.exit(main())
"""
needs_signals = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@needs_signals
def test_workers_end_with_a_killed_script(tmp_path):
    script = subprocess.Popen(
        [sys.executable, "-c", SLEEPS.format(folder=str(tmp_path))],
        env=os.environ | {"THESISLIB_JOBS": "2"},
        stderr=subprocess.DEVNULL,
    )
    workers = []
    try:
        wait_until(lambda: len(list(tmp_path.glob("started?"))) == 2, 120)
        workers = psutil.Process(script.pid).children(recursive=True)
        script.kill()
        script.wait()
        wait_until(lambda: not any(map(is_alive, workers)), 60)
    finally:
        for process in [script, *filter(is_alive, workers)]:
            process.kill()
    assert len(workers) >= 2


@pytest.mark.whole_job
@needs_signals
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_stopped_run_says_one_line_and_leaves_no_process(miniature, tmp_path, name):
    root = miniature(SLEEPS.format(folder=str(tmp_path))).parents[1]
    arguments = ["reproduce", "--jobs", "2", "--out", tmp_path / "out", root]
    with (tmp_path / "log").open("w") as log:
        run = subprocess.Popen(
            [sys.executable, "-c", COMMAND, *arguments], stderr=log, start_new_session=True
        )
    helpers = []
    try:
        wait_until(lambda: len(list(tmp_path.glob("started?"))) == 2, 120)
        helpers = psutil.Process(run.pid).children(recursive=True)
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if name == "SIGINT" else os.kill)(run.pid, getattr(signal, name))
        run.wait(60)
        wait_until(lambda: not any(map(is_alive, helpers)), 60)
    finally:
        for process in [run, *filter(is_alive, helpers)]:
            process.kill()
    assert len(helpers) >= 3
    if name != "SIGKILL":
        assert run.returncode == 128 + getattr(signal, name)
        assert (tmp_path / "log").read_text().splitlines() == [
            "01-tiny: running",
            "thesislib: stopped. The same command resumes from the cache.",
        ]


@pytest.mark.parametrize("command", [["render"], ["compare", "a.csv", "--target", "y"]])
def test_only_reproduce_promises_a_cache(monkeypatch, capsys, command):
    monkeypatch.setattr("thesislib.cli._run", lambda **options: signal.raise_signal(signal.SIGINT))
    assert main(command) == 130
    assert capsys.readouterr().err == "thesislib: stopped.\n"


def test_our_interpreter_runs_whatever_jupyter_prefers_and_paths_may_hold_braces(
    miniature, tmp_path, monkeypatch
):
    other = tmp_path / "jupyter/kernels/python3"
    other.mkdir(parents=True)
    spec = {"argv": ["no-such-python"], "language": "python", "display_name": "Other"}
    (other / "kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    folder = tmp_path / "{a} $b"
    folder.mkdir()
    path = miniature("import os, sys; print(sys.executable, os.getcwd())").rename(
        folder / "a.ipynb"
    )
    (output,) = kernels.execute(path, {}, folder, {}).cells[-1].outputs
    assert output.text == f"{sys.executable} {folder}\n"


def test_printed_text_is_one_output_however_the_kernel_cuts_it(miniature, tmp_path):
    path = miniature("for letter in 'abc': print(letter, flush=True)")
    (output,) = kernels.execute(path, {}, tmp_path, {}).cells[-1].outputs
    assert output.text == "a\nb\nc\n"
