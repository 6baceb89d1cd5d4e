"""What a new process loads and says, before any kernel is on disk."""

import json
import os
import subprocess
import sys

from thesislib._compile_notice import NOTICE
from thesislib.evaluation import progress

COMPILE = """
import thesislib._compile_notice as notice
from thesislib._compiled import exp_minus_abs
notice.PATIENCE_SECONDS = {}
exp_minus_abs(1.0)
"""


def run(program, tmp_path, **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), **variables}
    command = [sys.executable, "-c", program]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def test_kernel_models_and_the_default_on_small_tables_never_load_numba(tmp_path):
    program = """
import sys
from sklearn.datasets import load_digits, load_iris
from thesislib import *
for X, y in load_iris(return_X_y=True), load_digits(return_X_y=True):
    assert ECOCClassifier().fit(X, y).score(X, y) > 0.95
for model in KernelECOCClassifier(), ECOCClassifier(KernelLeastSquares()):
    assert model.fit(X[:200], y[:200]).score(X, y) > 0.7
print("numba" in sys.modules)
"""
    assert run(program, tmp_path).stdout == "False\n"


def test_a_long_compile_says_so_and_a_short_or_cached_one_does_not(tmp_path):
    assert [run(COMPILE.format(0), tmp_path).stderr for _ in range(2)] == [f"{NOTICE}\n", ""]
    assert not run(COMPILE.format(1000), tmp_path / "another cache").stderr


def test_a_chapters_notice_goes_to_the_command_and_not_into_the_page(tmp_path, capsys):
    log = tmp_path / "progress.jsonl"
    with progress.following(log):
        assert not run(COMPILE.format(0), tmp_path, THESISLIB_PROGRESS=str(log)).stderr
        with log.open("a") as file:
            print(json.dumps(NOTICE), file=file)  # a second worker's
    assert capsys.readouterr().err == f"{NOTICE}\n"
