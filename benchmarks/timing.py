"""Timing our code and its peers side by side."""

import time
import warnings
from collections.abc import Callable, Mapping
from typing import Any

Record = dict[str, Any]
SOLVERS = ("lbfgs", "newton-cholesky", "newton-cg", "liblinear")


def seconds(work: Callable[[], Any]) -> float:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        start = time.perf_counter()
        work()
        return time.perf_counter() - start


def best_times(work: Mapping[str, Callable[[], Any]], budget: float = 3.0) -> dict[str, float]:
    """Take turns, so that a busy spell hits all alike, and keep each one's best time.

    Each runs at least twice, unless one run uses up its budget of seconds.
    """
    times: dict[str, list[float]] = {name: [] for name in work}
    for _ in range(25):
        for name, own in times.items():
            if sum(own) < budget:
                own.append(seconds(work[name]))
    return {name: min(own) for name, own in times.items()}


def race(case: str, ours: Callable[[], Any], peers: Mapping[str, Callable[[], Any]]) -> Record:
    """Time ``ours`` against the fastest of ``peers``. A first call, which may compile, is not timed."""
    ours()
    times = best_times({"": ours, **peers})
    peer = min(peers, key=times.__getitem__)
    return {"case": case, "ours": times[""], "peer": times[peer], "fastest": peer}
