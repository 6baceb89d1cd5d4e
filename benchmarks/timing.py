"""Timing our code and its peers side by side."""

import time
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median
from typing import Any

Record = dict[str, Any]
HEATS = 5
SOLVERS = ("lbfgs", "newton-cholesky", "newton-cg", "liblinear")


def seconds(work: Callable[[], Any]) -> float:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        start = time.perf_counter()
        work()
        return time.perf_counter() - start


def peak_mebibytes() -> float:
    # On Linux, getrusage would give a new process the peak of its parent.
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 2**10
    import resource  # Windows has no such module

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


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
    """Time ``ours`` against the fastest of ``peers``, in several heats. Compiling is not timed."""
    ours()
    trials = best_times(peers, 1)
    fastest = min(trials, key=trials.__getitem__)
    heats = [best_times({"ours": ours, "peer": peers[fastest]}, 0.4) for _ in range(HEATS)]
    ratios = [heat["peer"] / heat["ours"] for heat in heats]
    times = {side: median(heat[side] for heat in heats) for side in ("ours", "peer")}
    spread = {"ratio": median(ratios), "low": min(ratios), "high": max(ratios)}
    return {"case": case, **times, "fastest": fastest, **spread}
