"""Running an experiment's independent tasks, with a cache that the calling process keeps."""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from thesislib._threads import one_thread
from thesislib.study import progress
from thesislib.study.cluster import run_on_cluster
from thesislib.study.files import write_whole
from thesislib.study.settings import CACHE, JOBS, SCHEDULER, path_setting

Task = partial[Any]
_DEPENDENCIES = ("numpy", "scipy", "scikit-learn", "numba", "pandas")
_PACKAGE = Path(__file__).resolve().parents[1]
_PRESENTATION = [_PACKAGE / "study" / name for name in ("book", "page", "exhibits")]


@cache
def code_fingerprint() -> str:
    """Hash the versions of the numerical packages, and all source that a task could run."""
    digest = hashlib.sha256(repr([sys.version_info[:2], *map(version, _DEPENDENCIES)]).encode())
    for path in sorted(_PACKAGE.rglob("*.py")):
        if not any(path.is_relative_to(folder) for folder in _PRESENTATION):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _run_numbered(number: int, task: Callable[[], Any]) -> tuple[int, Any]:
    # One thread everywhere: no oversubscription, and the same sums whatever the number of jobs.
    with one_thread():
        return number, task()


def _execute(tasks: dict[int, Task]) -> Iterator[tuple[int, Any]]:
    if not tasks:
        return
    if address := os.environ.get(SCHEDULER):
        yield from run_on_cluster(address, _run_numbered, tasks, code_fingerprint)
        return
    n_jobs = int(os.environ.get(JOBS) or -1)
    pool = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    yield from pool(joblib.delayed(_run_numbered)(*item) for item in tasks.items())


def _cache_file(folder: Path, task: Task) -> Path:
    # Hashing each argument alone makes the key blind to which of them share memory.
    arguments = [*map(joblib.hash, task.args), joblib.hash(task.keywords)]
    name = f"{task.func.__module__}.{task.func.__qualname__}"
    return folder / f"{joblib.hash([code_fingerprint(), name, arguments])}.pickle"


def run_tasks(label: str, tasks: Sequence[Task]) -> list[Any]:
    """Return the result of each task, a ``functools.partial`` that carries its data and seed."""
    folder = path_setting(CACHE)
    files = [_cache_file(folder, task) for task in tasks] if folder else []
    results = {}
    for number, file in enumerate(files):
        try:
            results[number] = pickle.loads(file.read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            continue
    progress.report(label, len(results), len(tasks))
    waiting = {number: task for number, task in enumerate(tasks) if number not in results}
    for number, result in _execute(waiting):
        results[number] = result
        if files:
            write_whole(files[number], pickle.dumps(result))
        progress.report(label, len(results), len(tasks))
    return [results[number] for number in range(len(tasks))]


def run_table(label: str, tasks: Sequence[Task]) -> pd.DataFrame:
    """Run tasks that each return a list of records, and put all records in one table."""
    return pd.DataFrame([record for records in run_tasks(label, tasks) for record in records])
