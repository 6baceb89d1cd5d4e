"""Worker processes that end with their caller, and control over threads."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from typing import TypeVar

import joblib
from joblib.parallel import LokyBackend, MultiprocessingBackend, get_active_backend
from sklearn.utils.parallel import Parallel
from threadpoolctl import ThreadpoolController

# How often a worker checks that the process it works for is alive.
_SECONDS_BETWEEN_CHECKS = 0.5

# BLAS has one number of threads for the whole process. These record who is holding it at 1.
_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_n_blas_holders = 0

Returned = TypeVar("Returned")


def _exit_when_orphaned(owner_pid: int, parent_pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        while os.getppid() == parent_pid:
            # Signal 0 only asks if the owner exists. It may have died before we began.
            os.kill(owner_pid, 0)
            time.sleep(_SECONDS_BETWEEN_CHECKS)
    os._exit(1)


def exit_with(owner_pid: int) -> None:
    """Make this process end within a second of the process ``owner_pid``.

    On Windows it does nothing, since signal 0 cannot be used there to ask if a process exists.
    """
    if os.name == "posix":
        pids = (owner_pid, os.getppid())
        threading.Thread(target=_exit_when_orphaned, args=pids, daemon=True).start()


def _start_worker(owner_pid: int, initializer: Callable | None, initargs: tuple) -> None:
    exit_with(owner_pid)
    if initializer is not None:
        initializer(*initargs)


def parallel(n_jobs: int | None, return_as: str = "list", **options: object) -> Parallel:
    """Return joblib's ``Parallel``, with workers that do not outlive a killed caller.

    A backend that cannot yield results one by one returns a list of them.
    """
    backend, _ = get_active_backend()
    if isinstance(backend, LokyBackend | MultiprocessingBackend):
        # joblib takes one initializer, so ours calls any that the user gave to parallel_config.
        given = getattr(backend, "backend_kwargs", {})
        options["initializer"] = _start_worker
        options["initargs"] = (os.getpid(), given.get("initializer"), given.get("initargs", ()))
    if not backend.supports_return_generator:
        return_as = "list"
    return Parallel(n_jobs, return_as=return_as, **options)


@lru_cache(maxsize=1)
def _blas_and_openmp(n_modules: int) -> tuple[ThreadpoolController, ThreadpoolController]:
    """Find the loaded BLAS libraries, and the loaded OpenMP ones.

    That takes longer than a small prediction. So it is done again only when ``n_modules`` shows an
    import, which may have loaded one more.
    """
    controller = ThreadpoolController()
    return controller.select(user_api="blas"), controller.select(user_api="openmp")


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread, so that sums come out the same on any number of cores.

    Several threads may be inside at once. The last to leave restores BLAS's setting.
    """
    global _n_blas_holders
    blas, openmp = _blas_and_openmp(len(sys.modules))
    with _blas_lock:
        if any(library["num_threads"] != 1 for library in blas.info()):
            _blas_limit.enter_context(blas.limit(limits=1))
        _n_blas_holders += 1
    try:
        with openmp.limit(limits=1):
            yield
    finally:
        with _blas_lock:
            _n_blas_holders -= 1
            if _n_blas_holders == 0:
                _blas_limit.close()


def in_threads(tasks: Iterable[Callable[[], Returned]], n_jobs: int | None) -> list[Returned]:
    """Call each task, for work that releases the GIL and writes into arrays of this process."""
    n_threads = 1 if n_jobs is None else joblib.effective_n_jobs(n_jobs)
    if n_threads == 1:
        return [task() for task in tasks]
    threads = joblib.Parallel(n_threads, backend="threading")
    return threads(joblib.delayed(task)() for task in tasks)
