"""From the scores of single folds to a chapter's results table."""

from typing import Any

import pandas as pd

from thesislib.datasets.published import COLUMNS
from thesislib.evaluation import Result
from thesislib.stats import corrected_t_test

Record = dict[str, Any]
VARIANT_MARK = " | "
# The source of every row that a user's method, data or base learner had a part in.
USER = "user"


def control(method: str, variant: str) -> str:
    """Name a variant of a method, for :func:`~thesislib.evaluation.evaluate`."""
    return f"{method}{VARIANT_MARK}{variant}"


def with_variants(scores: pd.DataFrame) -> pd.DataFrame:
    """Split each name that :func:`control` made. Any other method is the variant "main"."""
    names = scores["method"].str.partition(VARIANT_MARK)
    return scores.assign(method=names[0], variant=names[2].replace("", "main"))


def by_fold(result: Result, *beside: str) -> pd.DataFrame:
    """Return a row per accuracy. The metrics named in ``beside`` become columns."""
    scores = result.scores.rename(columns={"repeat": "run"})
    keys = ["dataset", "setting", "method", "run", "fold"]
    table = scores.loc[scores["metric"] == "accuracy", [*keys, "value"]]
    for name in beside:
        column = scores.loc[scores["metric"] == name, [*keys, "value"]]
        table = table.merge(column.rename(columns={"value": name}), how="left", on=keys)
    return with_variants(table)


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


def interval_records(place: Record, a: Any, b: Any, test_to_train: float) -> list[Record]:
    """The mean of the paired ``a - b`` and its 95% interval, as the variants main, low and high."""
    found = corrected_t_test(a, b, test_to_train=test_to_train)
    numbers = {"main": found.difference, "low": found.low, "high": found.high}
    return [{**place, "variant": variant, "value": number} for variant, number in numbers.items()]
