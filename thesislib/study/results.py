"""Results tables: ours and the published ones, in one tidy format."""

from pathlib import Path
from typing import Any

import pandas as pd

from thesislib.datasets._location import DATA_FOLDER
from thesislib.study.files import write_whole
from thesislib.study.settings import OUT, path_setting

KEY = ["source", "table", "dataset", "setting", "method"]
COLUMNS = [*KEY, "value", "std", "variant"]
STORED_RESULTS = DATA_FOLDER / "results"


def _read(path: Path) -> pd.DataFrame:
    labels = dict.fromkeys([*KEY, "variant"], str)
    return pd.read_csv(
        path, dtype=labels, keep_default_na=False, na_values={"value": "", "std": ""}
    )


def published() -> pd.DataFrame:
    """Return every result cell of the thesis and the paper."""
    return _read(DATA_FOLDER / "published.csv")


def stored(chapter: str) -> pd.DataFrame:
    """Return a chapter's results from the current run, or else from the stored full protocol."""
    out = path_setting(OUT)
    fresh = out / "results" / f"{chapter}.csv" if out else None
    return _read(fresh if fresh and fresh.exists() else STORED_RESULTS / f"{chapter}.csv")


def as_results(table: str, values: Any, **labels: str) -> pd.DataFrame:
    """Give records the columns of a results file. ``labels`` fill those that they lack."""
    frame = pd.DataFrame(values)
    defaults = {"source": "thesis", "dataset": "", "setting": "", "variant": "main", **labels}
    missing = {name: label for name, label in defaults.items() if name not in frame}
    return frame.assign(table=table, **missing).reindex(columns=COLUMNS)


def summarise(table: str, runs: pd.DataFrame, value: str = "value", **labels: str) -> pd.DataFrame:
    """Return the mean and standard deviation of per-fold values, as a results table."""
    keys = [name for name in ("dataset", "setting", "method", "variant") if name in runs]
    grouped = runs.groupby(keys, sort=False)[value].agg(value="mean", std="std")
    return as_results(table, grouped.reset_index(), **labels)


def save(chapter: str, results: pd.DataFrame, **per_fold: pd.DataFrame) -> None:
    """Write a chapter's results under the output folder, if the run has one."""
    if results.duplicated([*KEY, "variant"]).any():
        raise ValueError(f"The results of {chapter} give some cell twice.")
    out = path_setting(OUT)
    if out is None:
        return
    tables = {f"folds/{chapter}-{name}": frame for name, frame in per_fold.items()}
    numbers = results[["value", "std"]].astype(float).round(4) + 0.0
    tables[f"results/{chapter}"] = results.assign(**numbers)[COLUMNS]
    for name, frame in tables.items():
        write_whole(out / f"{name}.csv", frame.to_csv(index=False, lineterminator="\n").encode())


def select(frame: pd.DataFrame, **labels: Any) -> pd.DataFrame:
    """Keep the rows that have each label, or one of a list of labels."""
    for name, wanted in labels.items():
        frame = frame[frame[name].isin(wanted if isinstance(wanted, list | tuple) else [wanted])]
    return frame


def _main(frame: pd.DataFrame, labels: dict[str, Any], *spread: Any) -> pd.DataFrame:
    implied = "variant" in frame and not any("variant" in names for names in spread)
    return select(frame, **({"variant": "main"} if implied else {}) | labels)


def value(frame: pd.DataFrame, **labels: Any) -> float:
    """Return the mean of the chosen values: of the main variant unless named, NaN if none."""
    return float(_main(frame, labels)["value"].mean())


def grid(
    frame: pd.DataFrame, rows: Any, columns: Any, of: str = "value", **labels: Any
) -> pd.DataFrame:
    """Spread the chosen values into a table, in order of first appearance."""
    chosen = _main(frame, labels, rows, columns)
    table = chosen.pivot_table(of, rows, columns, sort=False)
    return table.reindex(index=_order(chosen, rows), columns=_order(chosen, columns))


def _order(frame: pd.DataFrame, names: Any) -> pd.Index:
    return frame.set_index(names).index.unique()
