"""The commands from start to end, with a cold cache, and the first use that compiles the kernels."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.scale import dense_table
from benchmarks.timing import Record, seconds

_COMMAND = "import sys; from thesislib.cli import main; sys.exit(main())"
_FIRST_FIT = """
import time, thesislib
from sklearn.datasets import load_iris
start = time.perf_counter()
getattr(thesislib, {name!r})().fit(*load_iris(return_X_y=True))
print(time.perf_counter() - start)
"""


def _thesislib(*arguments: str) -> tuple[float, dict[str, float]]:
    """Return the seconds of a command, and those that it reports for each chapter."""
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, "-c", _COMMAND, *arguments, "--out", out]
        taken = seconds(lambda: subprocess.run(command, stdout=log, stderr=log, check=True))
        log.seek(0)
        reported = re.findall(r"([\w-]+): done in (\d+) s", log.read())
    return taken, {name: float(time) for name, time in reported}


def book() -> Iterator[Record]:
    (full, by_chapter), (quick, quickly) = (
        _thesislib("reproduce", "--strict", *profile) for profile in ([], ["--quick"])
    )
    for name in sorted(by_chapter):
        yield {"case": name, "seconds": by_chapter[name], "small": quickly[name]}
    yield {"case": "All, with rendering", "seconds": full, "small": quick}


def jobs() -> Iterator[Record]:
    for count in ("1", "2"):
        (taken,) = _thesislib("reproduce", "3", "--jobs", count)[1].values()
        yield {"case": f"Chapter 3 with --jobs {count}", "seconds": taken}


def report() -> Iterator[Record]:
    X, y = dense_table(5000, 50, 10, 2.5)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        pd.DataFrame(X).assign(label=y).to_csv(path, index=False)
        taken, _ = _thesislib("compare", str(path), "--target", "label")
    yield {"case": "compare, on 5,000 × 50 with 10 classes", "seconds": taken}


def compiling() -> Iterator[Record]:
    for name in ("ECOCClassifier", "WOLCClassifier", "BunchingClassifier"):
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-c", _FIRST_FIT.format(name=name)]
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            cold, warm = (
                float(subprocess.check_output(command, env=environment)) for _ in range(2)
            )
        yield {"case": name, "seconds": cold, "small": warm}
