"""``thesislib compare``: from a file to a page, its tables and a saved model.

It writes these files, all together, and only once all has gone well:

``report.html``
    One self-contained page.
``model.joblib``
    The recommended model, fitted on all rows.
``results/report.json``
    The run's record. Its ``headline`` has the ``model``, the ``metric``, the ``score`` with its ``low``
    and ``high`` ends, and the kind of ``folds``. All metrics but the log-loss are in percent.
``results/*.csv``
    The tables of :class:`~thesislib.report.comparison.Comparison`.

The *target* is the column of labels. A *source* and its *pairs* are defined in :mod:`.source`.
"""

import sys
from pathlib import Path
from typing import Unpack

from thesislib._internal.outputs import REPORT, OutputFolder, with_record, workspace
from thesislib._internal.spreadsheets import csv_bytes
from thesislib.datasets import LabelledTable, PairedTables, read_pairs, read_table
from thesislib.datasets.tables.labelled import ReadOptions
from thesislib.evaluation.provenance import software
from thesislib.exceptions import UserError
from thesislib.prediction.metrics import find_metric
from thesislib.prediction.saved import MODEL_FILE
from thesislib.report.comparison import TABLES, Comparison, final_model
from thesislib.report.comparison import compare as compare_models
from thesislib.report.page import cautions, render_page

_PAGE_FILE = "report.html"
# The numbers in the tables and the record have this many decimals.
_DECIMALS = 4
# Below this product of rows, features and classes, starting further processes takes longer than it
# saves.
_MIN_PARALLEL_WORK = 400_000


def _say(step: str) -> None:
    print(step, file=sys.stderr, flush=True)


def _table_file(name: str) -> str:
    return f"results/{name}.csv"


def _read(
    file: Path, target: str, source: Path | None, pairs_on: str | None, options: ReadOptions
) -> tuple[LabelledTable, LabelledTable | PairedTables | None]:
    """Return the table, and the source with any pairs."""
    if source and pairs_on:
        paired = read_pairs(file, source, target, on=pairs_on, **options)
        return paired.table, paired
    table = read_table(file, target, **options)
    if source is None:
        return table, None
    return table, read_table(source, target, encoding=options["encoding"], header=options["header"])


def _default_jobs(table: LabelledTable, *, has_source: bool) -> int:
    """Return -1, which means a process for each core, or 1 for a small job."""
    work = table.X.size * table.y.nunique()
    return -1 if has_source or work >= _MIN_PARALLEL_WORK else 1


def _headline(comparison: Comparison) -> dict[str, str | float]:
    score = comparison.score
    return {
        "model": comparison.recommended,
        "metric": comparison.validation.metric.name,
        "score": round(score.value, _DECIMALS),
        "low": round(score.low, _DECIMALS),
        "high": round(score.high, _DECIMALS),
        "folds": comparison.validation.folds.kind,
    }


def _summary(comparison: Comparison, table: LabelledTable) -> list[str]:
    metric = comparison.validation.metric
    folds = comparison.validation.folds
    score = comparison.score
    lines = [
        f"Recommended: {comparison.recommended}, with {metric.title} {metric.text(score.value)} "
        f"({metric.interval_text(score.low, score.high)}).",
        f"That is for {folds.scope}.",
    ]
    if folds.kind == "blocks":
        lines.append(
            "Neighbouring rows are alike. If the file is merely sorted, pass --independent."
        )
    if folds.kind == "groups":
        lines.append("If new rows will have the same values there, name that column in --keep.")
    return lines + [f"Take care: {caution}" for caution in cautions(comparison, table)]


def _output_files(
    comparison: Comparison,
    table: LabelledTable,
    other: LabelledTable | PairedTables | None,
    *,
    file: Path,
    source: Path | None,
    out: Path,
) -> dict[str, bytes]:
    """Fit the final model, and return the content of every file but the record."""
    files: dict[str, bytes] = {MODEL_FILE: final_model(comparison, table).to_bytes()}
    for name, result in comparison.tables.items():
        files[_table_file(name)] = csv_bytes(result.round(_DECIMALS))
    # The page shows a command to paste, so keep its path short where possible.
    model_path = out / MODEL_FILE
    if model_path.is_relative_to(Path.cwd()):
        model_path = model_path.relative_to(Path.cwd())
    page = render_page(
        comparison, table, other, file=file, source_file=source, model_path=model_path
    )
    files[_PAGE_FILE] = page.encode(errors="replace")
    return files


def _publish(files: dict[str, bytes], out: Path, inputs: list[Path | None]) -> None:
    for path in filter(None, inputs):
        path = path.expanduser().resolve()
        if any(path == out / name for name in files):
            raise UserError(f"The report would overwrite {path}. Pass another --out.")
    OutputFolder(out).publish({REPORT: files})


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
    target: str,
    **options: Unpack[ReadOptions],
) -> str:
    """Run the command with its options, write everything under ``out``, and return the summary."""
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
        "target": target,
        **options,
    }
    with workspace(out):
        # A file of the user's that is in the way should stop the run before its work is done.
        tables = [*TABLES, "source-gain"] if source else TABLES
        OutputFolder(out).check(REPORT, [_PAGE_FILE, MODEL_FILE, *map(_table_file, tables)])
        _say(f"Reading {file.name}")
        table, other = _read(file, target, source, pairs_on, options)

        _say(f"Comparing models on {len(table.y):,} rows")
        comparison = compare_models(
            table,
            other,
            metric=chosen_metric,
            sets=sets,
            independent=independent,
            check_order=not options["groups"],
            seed=seed,
            n_jobs=jobs or _default_jobs(table, has_source=other is not None),
        )

        _say(f"Fitting {comparison.recommended} on all rows")
        files = _output_files(comparison, table, other, file=file, source=source, out=out)
        record = {
            "headline": _headline(comparison),
            "parameters": parameters,
            "seed": seed,
            **software(),
        }
        _publish(with_record(REPORT, record, files), out, inputs=[file, source])
    return "\n".join([*_summary(comparison, table), f"Open {out / _PAGE_FILE}"])
