"""The commands from start to end, with a cold cache, and the first use that compiles the kernels."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from statistics import median
from unittest import mock

from benchmarks.timing import Record, seconds
from thesisbook.build.chapters import chapter_number

_COMMAND = "import sys; from thesislib.cli import main; sys.exit(main())"
_FIRST_FIT = """
from {module} import {names}
from sklearn.datasets import load_{data}
{model}.fit(*load_{data}(return_X_y=True))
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
    taken, by_chapter = _thesislib("reproduce", "--strict")
    slowest = sorted(by_chapter, key=by_chapter.__getitem__, reverse=True)
    listed = (f"{chapter_number(name)}: {by_chapter[name]:.0f}" for name in slowest)
    yield {"case": "The full protocol", "seconds": taken, "parts": ", ".join(listed)}


def quick_book() -> Iterator[Record]:
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        taken, _ = _thesislib("reproduce", "--strict", "--quick")
    yield {"case": "The quick profile, with compiling", "seconds": taken, "parts": ""}


def jobs() -> Iterator[Record]:
    for count in ("1", "2"):
        taken = _thesislib("reproduce", "3", "--jobs", count)[1]["03-instance-decompositions"]
        yield {"case": f"Chapter 3 with `--jobs {count}`", "seconds": taken}


def compiling() -> Iterator[Record]:
    cases = [
        ("sklearn.linear_model", "LogisticRegression()", "iris"),
        ("thesislib", "ECOCClassifier()", "iris"),
        ("thesislib", "ECOCClassifier()", "digits"),
        ("thesislib", "KernelECOCClassifier()", "iris"),
        ("thesislib", "ECOCClassifier(RidgeLogistic())", "iris"),
        ("thesislib", "WOLCClassifier()", "iris"),
        ("thesislib", "BunchingClassifier()", "iris"),
    ]
    for module, model, data in cases:
        names = ", ".join(re.findall(r"\w+", model))
        program = _FIRST_FIT.format(module=module, names=names, model=model, data=data)
        run = partial(
            subprocess.run, [sys.executable, "-c", program], check=True, capture_output=True
        )
        times = []
        for _ in range(3):
            with tempfile.TemporaryDirectory() as cache:
                fresh = partial(run, env=os.environ | {"NUMBA_CACHE_DIR": cache})
                times.append([seconds(fresh), seconds(fresh)])
        cold, warm = map(median, zip(*times, strict=True))
        yield {"case": f"`{model}` on {data.title()}", "seconds": cold, "small": warm}
