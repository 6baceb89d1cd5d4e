"""Running an experiment's independent tasks: here, on several cores, or on a cluster.

A *task* is a ``functools.partial`` that carries all its data and seeds. A *batch* is the tasks
that run in one process, and so can share equal fits.
"""

import os
import pickle
import warnings
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from sklearn.utils.parallel import delayed

from thesislib._internal.parallel import one_thread, parallel
from thesislib._internal.progress import hiding_bars, progress_bar
from thesislib._internal.sharing import sharing
from thesislib.evaluation import user_code
from thesislib.evaluation.cache import Cache
from thesislib.evaluation.cluster import run_on_cluster
from thesislib.evaluation.settings import CACHE, JOBS, SCHEDULER, path_setting

Task = partial[Any]
# Tasks and their results, by their positions in the whole list.
_Batch = dict[int, Task]
_Results = dict[int, object]

# A shorter run shows no progress bar.
_SECONDS_BEFORE_BAR = 2


def _run_batch(batch: _Batch) -> _Results:
    # One thread everywhere: no oversubscription, and the same sums whatever the number of jobs.
    with one_thread(), sharing(), hiding_bars():
        return {position: task() for position, task in batch.items()}


def _run_pickled_batch(caller_pid: int, states: user_code.FileStates, pickled: bytes) -> _Results:
    # Some of joblib's backends run a task in the calling process, whose modules must stay.
    if os.getpid() != caller_pid:
        user_code.forget_edited(states)
    return _run_batch(pickle.loads(pickled))


def _run_batches(batches: list[_Batch], n_jobs: int, address: str | None) -> Iterator[_Results]:
    runs_here = not address and joblib.effective_n_jobs(n_jobs) == 1
    if runs_here or not batches:
        # map() would take a task's StopIteration for the end of the batches.
        return (_run_batch(batch) for batch in batches)
    modules = user_code.users_modules()
    pickles = (user_code.pickle_with_code(batch, modules) for batch in batches)
    work = partial(_run_pickled_batch, os.getpid(), user_code.file_states())
    if address:
        return run_on_cluster(address, work, pickles)
    workers = parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    return workers(delayed(work)(pickled) for pickled in pickles)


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
    """Return the result of each task, under a progress bar with that ``label``.

    Tasks with the same entry in ``together`` form a batch. The other options are those of
    :func:`~thesislib.evaluation.evaluate`.
    """
    folder = path_setting(CACHE) if cache is None else Path(cache).expanduser()
    if n_jobs is None:
        n_jobs = int(os.environ.get(JOBS) or 1)
    address = scheduler or os.environ.get(SCHEDULER)

    store = Cache(folder, tasks)
    results = store.load()
    batches: dict[Hashable, _Batch] = {}
    for position, task in enumerate(tasks):
        if position not in results:
            key = together[position] if together else position
            batches.setdefault(key, {})[position] = task

    bar = progress_bar(
        f"{label} ({len(results)} cached)" if results else label,
        unit="task",
        total=len(tasks),
        initial=len(results),
        delay=_SECONDS_BEFORE_BAR,
        show=progress,
    )
    with bar, warnings.catch_warnings():
        # joblib replaces a worker whose memory has grown, as it does on compiling. No task is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
        for finished in _run_batches(list(batches.values()), n_jobs, address):
            for position, result in finished.items():
                store.store(position, result)
            results |= finished
            bar.update(len(finished))
    return [results[position] for position in range(len(tasks))]


def run_table(label: str, tasks: Sequence[Task]) -> pd.DataFrame:
    """Run tasks that each return a list of records, and put all records in one table."""
    results = run_tasks(label, tasks)
    return pd.DataFrame([record for records in results for record in records])
