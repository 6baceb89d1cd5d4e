import subprocess
import sys
from functools import partial

import pandas as pd
import pytest

from thesislib.study import settings, tasks
from thesislib.study.experiments import instances

KILLED_MIDWAY = """
import os, signal, sys
from functools import partial
from thesislib.study.tasks import run_tasks

def square(n):
    print(n, end=" ", flush=True)
    if n == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
    return n * n

print(run_tasks("", [partial(square, n) for n in range(5)]))
"""


def test_a_killed_run_resumes(tmp_path, monkeypatch):
    monkeypatch.setenv(settings.CACHE, str(tmp_path))
    killed, resumed = (
        subprocess.run(
            [sys.executable, "-c", KILLED_MIDWAY, victim], capture_output=True, text=True
        )
        for victim in ("3", "-1")
    )
    assert killed.stdout == "0 1 2 3 "
    assert resumed.stdout == "3 4 [0, 1, 4, 9, 16]\n"


CALLS = []


def record_call(argument):
    CALLS.append(argument)
    return argument


def test_changed_arguments_code_or_damaged_files_miss_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv(settings.CACHE, str(tmp_path))
    for argument in (1, 1, 2):
        tasks.run_tasks("", [partial(record_call, argument)])
    assert CALLS == [1, 2]
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes()[:-2])
    tasks.run_tasks("", [partial(record_call, 1)])
    monkeypatch.setattr(tasks, "code_fingerprint", lambda: "edited")
    tasks.run_tasks("", [partial(record_call, 1)])
    assert CALLS == [1, 2, 1, 1]


def test_the_numbers_do_not_depend_on_the_jobs(monkeypatch):
    one = instances.cross_validate(["iris", "ecoli"], [1.0], 2, 3, 0)
    monkeypatch.setenv(settings.JOBS, "2")
    two = instances.cross_validate(["iris", "ecoli"], [1.0], 2, 3, 0)
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_a_failing_task_fails_the_run():
    with pytest.raises(ZeroDivisionError):
        tasks.run_tasks("", [partial(divmod, 1, 0)])
