import os
import subprocess
import sys
from functools import partial

import pytest

from thesislib._internal import sharing
from thesislib.evaluation import fingerprint
from thesislib.evaluation.tasks import run_tasks

SQUARES = """
import os, signal, sys

def square(n):
    print(n, end=" ", flush=True)
    if n == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGTERM)
    return n * n
"""
KILLED_MIDWAY = """
from functools import partial
from thesislib.evaluation.tasks import run_tasks
from squares import square

print(run_tasks("", [partial(square, n) for n in range(5)], cache="cache"))
"""


def test_a_killed_run_resumes(tmp_path):
    (tmp_path / "squares.py").write_text(SQUARES)
    os.utime(tmp_path / "squares.py", (0, 1))

    def run(victim):
        command = [sys.executable, "-c", KILLED_MIDWAY, victim]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    assert run("3") == "0 1 2 3 "
    assert run("-1") == "3 4 [0, 1, 4, 9, 16]\n"


def test_changed_arguments_library_or_entries_miss_the_cache(tmp_path, monkeypatch, capsys):
    def run(argument):
        run_tasks("", [partial(print, argument)], cache=tmp_path)
        return capsys.readouterr().out.strip()

    assert [run(1), run(1), run(2)] == ["1", "", "2"]
    for damage in (lambda entry: entry[:-2], lambda entry: entry[:-2] + b"\x88."):
        for file in tmp_path.iterdir():
            file.write_bytes(damage(file.read_bytes()))
        assert [run(1), run(1)] == ["1", ""]
    monkeypatch.setattr(fingerprint, "_files_checksum", lambda paths: "edited")
    assert run(1) == "1"


def test_a_failing_task_fails_the_run():
    with pytest.raises(ZeroDivisionError):
        run_tasks("", [partial(divmod, 1, 0)])


def test_a_tasks_stop_iteration_is_not_taken_for_the_end_of_the_run():
    with pytest.raises(RuntimeError) as caught:
        run_tasks("", [partial(next, iter(()))])
    assert isinstance(caught.value.__cause__, StopIteration)


def test_sharing_ends_with_its_block_and_at_its_size_limit(monkeypatch):
    fresh = sharing.shared(lambda size: bytearray(size))
    monkeypatch.setattr(sharing, "MAX_BYTES", 1000)
    with sharing.sharing():
        assert fresh(10) is fresh(10)
        assert fresh(2000) is not fresh(2000)
    assert fresh(10) is not fresh(10)


def test_many_frozen_sets_do_not_stop_a_shared_call():
    # The encoder of a wide table holds one for each column.
    many = [*(frozenset([k]) for k in range(60)), [1]]
    copy = sharing.shared(lambda values: list(values))
    with sharing.sharing():
        assert copy(many) == many
        copy = sharing.shared(lambda: list(many))
        assert copy() is copy()
