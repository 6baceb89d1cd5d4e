"""Running tasks on the workers of a Dask scheduler."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from thesislib.evaluation.provenance import installation
from thesislib.exceptions import UserError

if TYPE_CHECKING:
    from distributed import Client

# We wait this long for the scheduler to answer, and then twice as long for its first worker.
CONNECT_SECONDS = 5
# The scheduler holds each task with its data, so it gets this many at a time for each thread.
_TASKS_PER_THREAD = 25
_REMEDY = "Install the same thesislib on every machine, with the pins of constraints.txt."

Returned = TypeVar("Returned")


def _check_workers(client: "Client", address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=2 * CONNECT_SECONDS)
    except TimeoutError:
        raise UserError(f"The scheduler has no workers. Start one: dask worker {address}") from None
    for worker, answer in client.run(installation, on_error="return").items():
        # A worker that has just died cannot answer, and will get no tasks either.
        if answer != installation() and not isinstance(answer, OSError):
            raise UserError(f"The worker {worker} has a different installation. {_REMEDY}")


def connect(address: str) -> "Client":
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
        _check_workers(client, address)
    except BaseException:
        client.close()
        raise
    return client


def _run_checked(expected: str, work: Callable[[bytes], Returned], task: bytes) -> Returned:
    """Run a task, unless this worker's installation differs from the ``expected`` one.

    A worker that joins late was not checked on connecting, and its results would be cached as if our
    code had produced them.
    """
    if installation() != expected:
        raise UserError(f"A worker has a different installation. {_REMEDY}")
    return work(task)


def _run_at_once(
    client: "Client", address: str, work: Callable[[bytes], Returned], tasks: list[bytes]
) -> Iterator[Returned]:
    from distributed import as_completed

    futures = []
    try:
        futures = client.map(work, tasks, key="thesislib", pure=False)
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
    except Exception as error:
        # A task can raise any type of error, and the client notices a lost connection late. So only
        # the tasks' own status tells the two apart.
        if any(future.status == "error" for future in futures):
            raise
        raise UserError(
            f"The connection to the Dask scheduler at {address} was lost. Start it and run "
            "again: with a cache, the finished tasks are kept."
        ) from error


def run_on_cluster(
    address: str, work: Callable[[bytes], Returned], tasks: Iterator[bytes]
) -> Iterator[Returned]:
    """Yield ``work(task)`` for each pickled task, in the order in which they end.

    The scheduler gives a lost worker's tasks to another. joblib's backend for Dask would scatter
    the data instead, and lose it with the worker.
    """
    with connect(address) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        checked_work = partial(_run_checked, installation(), work)
        n_threads = sum(client.nthreads().values())
        # If the workers have just been lost, the tasks wait for a new one.
        n_at_once = _TASKS_PER_THREAD * max(n_threads, 1)
        while next_tasks := list(islice(tasks, n_at_once)):
            yield from _run_at_once(client, address, checked_work, next_tasks)
