"""Running an experiment's independent tasks: here, on several cores, or on a cluster."""

import os
import pickle
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from sklearn.utils.parallel import delayed

from thesislib._parallel import parallel
from thesislib._progress import hiding_bars
from thesislib._sharing import sharing
from thesislib._threads import one_thread
from thesislib.evaluation.cache import Cache
from thesislib.evaluation.cluster import run_on_cluster
from thesislib.evaluation.progress import reporting
from thesislib.evaluation.settings import CACHE, JOBS, SCHEDULER, path_setting
from thesislib.evaluation.user_code import Stamps, file_stamp, forget_edited, pack, users_modules

Task = partial[Any]
Batch = dict[int, Task]


def _run_batch(batch: Batch) -> dict[int, Any]:
    # One thread everywhere: no oversubscription, and the same sums whatever the number of jobs.
    with one_thread(), sharing(), hiding_bars():
        return {number: task() for number, task in batch.items()}


def _run_packed(caller: int, stamps: Stamps, packed: bytes) -> dict[int, Any]:
    # Some of joblib's backends run a task in the calling process, whose modules must stay.
    if os.getpid() != caller:
        forget_edited(stamps)
    return _run_batch(pickle.loads(packed))


def _execute(batches: list[Batch], n_jobs: int, address: str | None) -> Iterator[dict[int, Any]]:
    if not batches or (not address and joblib.effective_n_jobs(n_jobs) == 1):
        # map() would take a task's StopIteration for the end of the batches.
        return (_run_batch(batch) for batch in batches)
    modules = users_modules()
    packed = (pack(batch, modules) for batch in batches)
    work = partial(_run_packed, os.getpid(), {one.__name__: file_stamp(one) for one in modules})
    if address:
        return run_on_cluster(address, work, packed)
    return parallel(n_jobs, "generator_unordered", batch_size=1)(map(delayed(work), packed))


def run_tasks(
    label: str,
    tasks: Sequence[Task],
    *,
    together: Sequence[Hashable] | None = None,
    n_jobs: int | None = None,
    cache: str | os.PathLike | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> list[Any]:
    """Return the result of each task, a ``functools.partial`` that carries its data and seed.

    Tasks with the same entry in ``together`` run in one process, and share equal fits. The options
    left at None come from the environment.
    """
    store = Cache(path_setting(CACHE) if cache is None else Path(cache).expanduser(), tasks)
    results = store.load()
    batches: dict[Hashable, Batch] = {}
    for number, task in enumerate(tasks):
        if number not in results:
            batches.setdefault(together[number] if together else number, {})[number] = task
    n_jobs = int(os.environ.get(JOBS) or 1) if n_jobs is None else n_jobs
    address = scheduler or os.environ.get(SCHEDULER)
    with reporting(label, len(results), len(tasks), progress) as report:
        for finished in _execute(list(batches.values()), n_jobs, address):
            for number, result in finished.items():
                store.store(number, result)
            results |= finished
            report(len(results))
    return [results[number] for number in range(len(tasks))]


def run_table(label: str, tasks: Sequence[Task]) -> pd.DataFrame:
    """Run tasks that each return a list of records, and put all records in one table."""
    return pd.DataFrame([record for records in run_tasks(label, tasks) for record in records])
