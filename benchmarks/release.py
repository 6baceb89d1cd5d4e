"""The time of each default fit, as a ratio to that of the last release."""

import io
import multiprocessing
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.release_worker import import_from, time_fit
from benchmarks.timing import Record
from thesislib.datasets import load_uci

RELEASE = "3d2f944"
ROOT = Path(__file__).resolve().parents[1]
# Each side's time is the best of this many turns. The first may load compiled kernels.
TURNS = 4
TABLES = ("glass", "vehicle", "yeast", "segment", "optdigits", "pendigits")
# Each is a target and a source.
VIEWS = (("mor", "zer"), ("fou", "kar"), ("zer", "fac"))
ON_TABLES = (
    "KernelECOCClassifier",
    "ECOCClassifier",
    "OnlineECOCClassifier",
    "ConformalWrapper",
    "ConformalECOCClassifier",
    "ConformalKNNClassifier",
    "WOLCClassifier",
    "ECOCOneClassifier",
)
ON_VIEWS = ("DistillationClassifier", "BunchingClassifier", "HFAClassifier", "SHFRClassifier")


def _worker(folder: Path | str) -> ProcessPoolExecutor:
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, context, initializer=import_from, initargs=(str(folder),))


@contextmanager
def released_source() -> Iterator[str]:
    command = ["git", "archive", RELEASE, "thesislib", "_static"]
    content = subprocess.run(command, cwd=ROOT, check=True, capture_output=True).stdout
    with (
        tempfile.TemporaryDirectory() as folder,
        tarfile.open(fileobj=io.BytesIO(content)) as archive,
    ):
        archive.extractall(folder, filter="data")
        yield folder


def _cases() -> Iterator[tuple[str, str, tuple[Any, ...]]]:
    """Yield an estimator's name, a table's name, and the arguments of ``fit``."""
    for name in ON_TABLES:
        for table in TABLES:
            data = load_uci(table)
            yield name, table, (data.X, data.y)
    for name in ON_VIEWS:
        for views in VIEWS:
            target, source = (load_uci(f"mfeat-{view}") for view in views)
            arguments: tuple[Any, ...] = (target.X[::20], target.y[::20])
            if name == "DistillationClassifier":
                pairs = [(target.X[2::3], source.X[2::3])]
                arguments += ([(source.X[1::3], source.y[1::3])], pairs)
            else:
                arguments += ([(source.X, source.y)],)
            yield name, " from ".join(views), arguments


def against_release() -> Iterator[Record]:
    with released_source() as folder, _worker(folder) as released, _worker(ROOT) as today:
        for name, table, arguments in _cases():
            turns = [
                [side.submit(time_fit, name, arguments).result() for side in (released, today)]
                for _ in range(TURNS)
            ]
            before, after = np.min(turns, axis=0).tolist()
            yield {"case": name, "dataset": table, "released": before, "seconds": after}
