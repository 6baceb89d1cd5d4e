"""Threads: holding BLAS and OpenMP to one, and running our own work in several."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import ThreadpoolController

_LOCK = threading.Lock()
_blas_limit, _blas_holders = ExitStack(), 0


@lru_cache(maxsize=1)
def _libraries(n_modules: int) -> tuple[ThreadpoolController, ThreadpoolController]:
    """The loaded BLAS and OpenMP libraries.

    Finding them takes longer than a small prediction, so it is done again only after an import,
    which may have loaded one more.
    """
    controller = ThreadpoolController()
    return controller.select(user_api="blas"), controller.select(user_api="openmp")


@contextmanager
def one_thread() -> Iterator[None]:
    """In this context, sums come out the same on any number of cores.

    BLAS has one setting for the whole process, so the last thread to leave restores it.
    """
    global _blas_holders
    blas, openmp = _libraries(len(sys.modules))
    with _LOCK:
        if any(library["num_threads"] != 1 for library in blas.info()):
            _blas_limit.enter_context(blas.limit(limits=1))
        _blas_holders += 1
    try:
        with openmp.limit(limits=1):
            yield
    finally:
        with _LOCK:
            _blas_holders -= 1
            if not _blas_holders:
                _blas_limit.close()


def in_threads(tasks: Iterable[Callable[[], Any]], n_jobs: int | None) -> list[Any]:
    """Call each task, for work that releases the GIL and writes into arrays of this process."""
    if n_jobs is None or (n_threads := effective_n_jobs(n_jobs)) == 1:
        return [task() for task in tasks]
    return Parallel(n_threads, backend="threading")(delayed(task)() for task in tasks)
