"""``thesislib compare``: from a file to a page, its tables and a saved model."""

import os
import sys
from pathlib import Path
from typing import Any

from thesisbook.build.outputs import REPORT, OutputFolder
from thesisbook.build.record import with_record
from thesisbook.build.workspace import workspace
from thesislib._errors import UserError
from thesislib._spreadsheets import csv_bytes
from thesislib.datasets import LabelledTable, PairedTables, read_pairs, read_table
from thesislib.evaluation.provenance import software
from thesislib.prediction.metrics import find_metric
from thesislib.prediction.saved import MODEL_FILE
from thesislib.report import comparison
from thesislib.report.page import cautions, render_page

_PAGE_FILE = "report.html"
_DECIMALS = 4
# With fewer cells times classes, starting further processes takes longer than it saves.
_MIN_PARALLEL_WORK = 400_000


def _say(step: str) -> None:
    print(step, file=sys.stderr, flush=True)


def _read(
    file: Path, source: Path | None, pairs_on: str | None, reading: dict[str, Any]
) -> tuple[LabelledTable, LabelledTable | PairedTables | None]:
    if source is None:
        return read_table(file, **reading), None
    if pairs_on:
        paired = read_pairs(file, source, on=pairs_on, **reading)
        return paired.table, paired
    shared = {name: reading[name] for name in ("target", "encoding", "header")}
    return read_table(file, **reading), read_table(source, **shared)


def _headline(found: comparison.Comparison) -> dict[str, Any]:
    score, low, high = (round(value, _DECIMALS) for value in found.score)
    return {
        "model": found.recommended,
        "metric": found.trial.metric.name,
        "score": score,
        "low": low,
        "high": high,
        "folds": found.trial.folds.kind,
    }


def _summary(found: comparison.Comparison, table: LabelledTable) -> list[str]:
    metric, score = found.trial.metric, found.score
    lines = [
        f"Recommended: {found.recommended}, with {metric.title} {metric.text(score.value)} "
        f"(95% interval {metric.text(score.low, '')} to {metric.text(score.high, '')}).",
        f"That is for {found.trial.folds.scope}.",
    ]
    if found.trial.folds.kind == "blocks":
        lines.append(
            "Neighbouring rows are alike. If the file is merely sorted, pass --independent."
        )
    if found.trial.folds.kind == "groups":
        lines.append("If new rows will have the same values there, name that column in --keep.")
    return lines + [f"Take care: {caution}" for caution in cautions(found, table)]


def compare(
    file: Path,
    source: Path | None,
    pairs_on: str | None,
    metric: str | None,
    sets: str | None,
    independent: bool,
    seed: int,
    jobs: int | None,
    out: Path,
    **reading: Any,
) -> str:
    """Write all outputs under ``out`` once all has gone well, and return the closing message.

    ``reading`` holds the keywords of :func:`read_table`.
    """
    chosen_metric = find_metric(metric) if metric else None
    if pairs_on and not source:
        raise UserError("--pairs-on joins the table to a source. Name that file in --source.")
    parameters = {
        "file": str(file),
        "source": str(source or ""),
        "pairs_on": pairs_on or "",
        "metric": metric or "",
        "sets": sets or "",
        "independent": independent,
        "seed": seed,
        **reading,
    }
    with workspace(out):
        # A file of the user's that is in the way should stop the run before its work is done.
        results = (f"results/{name}.csv" for name in comparison.TABLES)
        OutputFolder(out).check(REPORT, [_PAGE_FILE, MODEL_FILE, *results])
        _say(f"Reading {file.name}")
        table, other = _read(file, source, pairs_on, reading)
        _say(f"Comparing models on {len(table.y):,} rows")
        is_small = other is None and table.X.size * table.y.nunique() < _MIN_PARALLEL_WORK
        found = comparison.compare(
            table,
            other,
            metric=chosen_metric,
            sets=sets,
            independent=independent,
            check_order=not reading["groups"],
            seed=seed,
            n_jobs=jobs or (1 if is_small else -1),
        )
        _say(f"Fitting {found.recommended} on all rows")
        files: dict[str, bytes] = {MODEL_FILE: comparison.final_model(found, table).to_bytes()}
        for name, result in found.tables.items():
            files[f"results/{name}.csv"] = csv_bytes(result.round(_DECIMALS))
        model_path = Path(
            os.path.relpath(out) if out.is_relative_to(Path.cwd()) else out, MODEL_FILE
        )
        page = render_page(found, table, other, file, source, model_path)
        files[_PAGE_FILE] = page.encode(errors="replace")
        record = {
            "headline": _headline(found),
            "parameters": parameters,
            "seed": seed,
            **software(),
        }
        files = with_record(REPORT, record, files)
        inputs = {path.expanduser().resolve() for path in (file, source) if path}
        if clash := {out / name for name in files} & inputs:
            raise UserError(f"The report would overwrite {clash.pop()}. Pass another --out.")
        OutputFolder(out).publish({REPORT: files})
    return "\n".join([*_summary(found, table), f"Open {out / _PAGE_FILE}"])
