"""What a new process loads and says, before any kernel is on disk."""

import os
import subprocess
import sys

from thesislib._internal.jit import NOTICE

COMPILE = """
import io, sys
from thesislib._internal.jit import exp_minus_abs, log1p_unit
if "in a notebook" in sys.argv:
    sys.stderr = io.StringIO()
exp_minus_abs(1.0), log1p_unit(1.0)
"""


def run(program, tmp_path, *arguments, **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), **variables}
    command = [sys.executable, "-c", program, *arguments]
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


def test_compiling_is_announced_once_and_a_cached_kernel_is_not(tmp_path):
    assert [run(COMPILE, tmp_path).stderr for _ in range(2)] == [f"{NOTICE}\n", ""]


def test_a_chapters_notice_goes_to_the_terminal_and_not_into_the_page(tmp_path):
    finished = run(COMPILE, tmp_path, "in a notebook", THESISLIB_PROGRESS="terminal")
    assert finished.stderr == f"{NOTICE}\n"
