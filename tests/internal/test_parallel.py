"""Threads and worker processes."""

import os
import subprocess
import sys
from functools import partial

import joblib
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from thesislib import ConformalECOCClassifier
from thesislib._internal.parallel import one_thread
from thesislib.evaluation.tasks import run_tasks

# A second copy of OpenMP stands for a library that a user's method imports.
LATE_IMPORT = """
import ctypes, shutil, sys
from threadpoolctl import threadpool_info, threadpool_limits
from thesislib._internal.parallel import one_thread

with one_thread():
    before = threadpool_info()
openmp = next(pool for pool in before if pool["user_api"] == "openmp")
ctypes.CDLL(shutil.copy(openmp["filepath"], sys.argv[1]))
import colorsys as any_new_module
threadpool_limits(2)
with one_thread():
    print(len(threadpool_info()) > len(before), {pool["num_threads"] for pool in threadpool_info()})
"""


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_fits_that_overlap_leave_blas_as_it_was():
    first, second = one_thread(), one_thread()
    with threadpool_limits(2):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {2}


def test_a_library_that_is_imported_later_is_held_to_one_thread_too(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", LATE_IMPORT, tmp_path], text=True)
    assert printed == "True {1}\n"


def set_variable(value):
    os.environ["SET_BY_THE_INITIALIZER"] = value


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_workers_run_the_users_initializer(backend):
    tasks = [partial(os.getenv, "SET_BY_THE_INITIALIZER")] * 2
    with joblib.parallel_config(backend, initializer=set_variable, initargs=("mine",)):
        assert run_tasks("", tasks, n_jobs=2) == ["mine", "mine"]
    assert "SET_BY_THE_INITIALIZER" not in os.environ


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
def test_any_joblib_backend_serves(iris, backend):
    model = ConformalECOCClassifier(method="transductive", cv=2, random_state=0)
    expected = model.fit(*iris).predict_p(iris[0][:4])
    with joblib.parallel_config(backend):
        found = model.set_params(n_jobs=2).fit(*iris).predict_p(iris[0][:4])
    assert_array_equal(found, expected)
