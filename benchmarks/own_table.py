"""``compare`` and ``predict`` from start to end, beside those of the last release."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.release import ROOT, released_source
from benchmarks.timing import Record
from tests.support.tables import dense_table

_COMMAND = """
from benchmarks.timing import peak_mebibytes
from thesislib.cli import main

assert main() == 0
print(peak_mebibytes())
"""
# Rows and features.
_SIZES = ((800, 40), (5000, 50))
_N_TRAINING_ROWS = 5000
_N_NEW_ROWS = 1_000_000
_N_TURNS = 2
Arguments = list[str | Path]


class _Cost(NamedTuple):
    seconds: float
    mebibytes: float


def _run(source: Path, arguments: Arguments) -> _Cost:
    """Run a command with the library taken from ``source``."""
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (source, ROOT)))}
    command = [sys.executable, "-c", _COMMAND, *arguments]
    start = time.perf_counter()
    run = subprocess.run(command, cwd=source, env=variables, check=True, capture_output=True)
    return _Cost(time.perf_counter() - start, float(run.stdout.split()[-1]))


def _best_runs(commands: dict[Path, Arguments]) -> Record:
    """The release and today's library take turns, and each keeps its best time."""
    turns = [[_run(*command) for command in commands.items()] for _ in range(_N_TURNS)]
    released, today = (min(runs) for runs in zip(*turns, strict=True))
    return {"released": released.seconds, **today._asdict()}


def _comparing(table: Path, out: Path) -> Arguments:
    return ["compare", table, "--target", "label", "--out", out]


def table_commands() -> Iterator[Record]:
    with released_source() as released, tempfile.TemporaryDirectory() as folder:
        outs = {Path(released): Path(folder, "released"), ROOT: Path(folder, "today")}
        training, new = Path(folder, "training.csv"), Path(folder, "new.csv")

        # The classes are curved, so that the saved model is Kernel ECOC with its kernels in use.
        n_rows = _N_TRAINING_ROWS + _N_NEW_ROWS
        X, y = make_classification(n_rows, 20, n_informative=10, n_classes=10, random_state=0)
        table = pd.DataFrame(X.round(4)).add_prefix("x")
        table.assign(label=y)[:_N_TRAINING_ROWS].to_csv(training, index=False)
        table[_N_TRAINING_ROWS:].to_csv(new, index=False)
        for source, out in outs.items():
            # This also compiles the kernels.
            _run(source, _comparing(training, out))
        commands: dict[Path, Arguments] = {
            source: ["predict", out, new, "--output", out / "predictions.csv"]
            for source, out in outs.items()
        }
        yield {"case": f"`predict` on {_N_NEW_ROWS:,} × 20", **_best_runs(commands)}

        for n_rows, n_features in _SIZES:
            X, y = dense_table(n_rows, n_features, classes=10, spread=2.5)
            pd.DataFrame(X).assign(label=y).to_csv(training, index=False)
            commands = {source: _comparing(training, out) for source, out in outs.items()}
            yield {"case": f"`compare` on {n_rows:,} × {n_features}", **_best_runs(commands)}
