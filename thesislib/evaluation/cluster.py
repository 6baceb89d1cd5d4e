"""Running tasks on the workers of a Dask scheduler."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import islice
from typing import Any

from thesislib._errors import UserError
from thesislib.evaluation.provenance import installation

CONNECT_SECONDS = 5
WORKER_SECONDS = 60
_TASKS_PER_THREAD = 3
_SAME_INSTALL = "Install the same thesislib on every machine, with the pins of constraints.txt."


def _wait_for_a_worker(client: Any, address: str, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not client.nthreads():
        if time.monotonic() > deadline:
            raise UserError(f"The scheduler has no workers. Start one: dask worker {address}")
        time.sleep(0.2)


def connect(address: str) -> Any:
    """Return a client whose workers all run the same code as this process."""
    try:
        from distributed import Client
    except ImportError:
        raise UserError("A scheduler needs the dask extra: pip install '.[dask]'") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UserError(
            f"No Dask scheduler answers at {address}: {error}. An address looks like tcp://host:8786."
        ) from None
    try:
        _wait_for_a_worker(client, address, 2 * CONNECT_SECONDS)
        answers = client.run(installation, on_error="return")
        # A worker that has just died cannot answer, and will get no tasks either.
        others = [
            worker
            for worker, answer in answers.items()
            if answer != installation() and not isinstance(answer, OSError)
        ]
        if others:
            raise UserError(f"The worker {others[0]} runs other code than this. {_SAME_INSTALL}")
    except BaseException:
        client.close()
        raise
    return client


def _run_checked(expected: str, work: Callable, task: Any) -> Any:
    """A worker that joins late was not checked, and its results would be cached under our key."""
    if installation() != expected:
        raise UserError(f"A worker runs other code than this. {_SAME_INSTALL}")
    return work(task)


@contextmanager
def _naming_a_lost_scheduler(client: Any, address: str) -> Iterator[None]:
    """A task's own error must be raised outside this context, since it can be of any type."""
    try:
        yield
    except Exception as error:
        # What a closed client raises depends on Dask's version.
        if client.status == "running" and not isinstance(error, OSError | CancelledError):
            raise
        raise UserError(
            f"The connection to the Dask scheduler at {address} was lost. Start it and run again: "
            "with a cache, the finished tasks are kept."
        ) from error


def _fetch_finished(running: set[Any]) -> Iterator[Any]:
    """Yield the results that are ready, and take their futures out of ``running``."""
    for future in [one for one in running if one.done() and one.status != "error"]:
        try:
            result = future.result(timeout=CONNECT_SECONDS)
        except TimeoutError:
            # A finished result can still be lost with its worker, and is then computed again.
            continue
        running.remove(future)
        yield result


def run_on_cluster(address: str, work: Callable, tasks: Iterable[Any]) -> Iterator[Any]:
    """Yield ``work(task)`` for each task, as it ends. A task's error follows the finished results.

    The scheduler holds each task with its data, so it can give a lost worker's tasks to another.
    joblib's backend would scatter the data instead, and lose it with the worker.
    """
    waiting = iter(tasks)
    running: set[Any] = set()
    with connect(address) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        while True:
            with _naming_a_lost_scheduler(client, address):
                _wait_for_a_worker(client, address, WORKER_SECONDS)
                capacity = _TASKS_PER_THREAD * sum(client.nthreads().values()) - len(running)
                for task in islice(waiting, max(capacity, 0 if running else 1)):
                    running.add(client.submit(_run_checked, installation(), work, task, pure=False))
                if not running:
                    return
                failed = [future for future in running if future.status == "error"]
                yield from _fetch_finished(running)
            if failed:
                failed[0].result()  # raises the task's error, with the worker's traceback
            time.sleep(0.02)
