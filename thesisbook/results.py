"""A chapter's results table: making one from the scores of folds, and picking values out of it.

A *results table* has a row for each number. Beside its ``value`` and ``std``, a row has *labels*:

- ``source``, the publication whose experiment it is, and ``table``, the exhibit that shows it;
- ``dataset``, ``method`` and ``setting``, such as "ridge=10". A label that does not apply is "";
- ``variant``, which is "main" for the method as the source describes it. Other variants are
  *controls*, which change one thing in the method, or the ends "low" and "high" of an interval.

The published values have the same layout, with no variant.
"""

from typing import Any, TypeAlias

import pandas as pd
from numpy.typing import ArrayLike

from thesislib.datasets.published_values import COLUMNS
from thesislib.evaluation import Result, comparison
from thesislib.stats import corrected_t_test

# One row of a table, by the names of its columns.
Record: TypeAlias = dict[str, Any]

# The separator between a method and its variant, in the name of a control.
VARIANT_MARK = " | "
# The label "source" of every row that a user's method, data or base learner had a part in.
USER = "user"

# The thesis's names for Bunching.HDA under its decision rules, and our headings for them.
PROTOTYPE = "Bunching.HDA.Pr"
NEAREST = "Bunching.HDA.NN"
SHORT = {NEAREST: "NN", PROTOTYPE: "Pr", "Bunching.HDA.RF": "RF", "Bunching.HDA.NB": "NB"}


def control(method: str, variant: str) -> str:
    """Name a variant of a method, for :func:`~thesislib.evaluation.evaluate`."""
    return f"{method}{VARIANT_MARK}{variant}"


def with_variants(scores: pd.DataFrame) -> pd.DataFrame:
    """Split each name that :func:`control` made into the columns "method" and "variant".

    Any other method gets the variant "main".
    """
    parts = scores["method"].str.partition(VARIANT_MARK)
    parts.columns = ["method", "mark", "variant"]
    return scores.assign(method=parts["method"], variant=parts["variant"].replace("", "main"))


def by_fold(result: Result, *metrics: str) -> pd.DataFrame:
    """Return a row for each method's accuracy in each fold. Further ``metrics`` become columns."""
    scores = result.scores.rename(columns={"repeat": "run"})
    keys = ["dataset", "setting", "method", "run", "fold"]
    table = select(scores, metric="accuracy")[[*keys, "value"]]
    for metric in metrics:
        column = select(scores, metric=metric)[[*keys, "value"]]
        table = table.merge(column.rename(columns={"value": metric}), how="left", on=keys)
    return with_variants(table)


def as_results(
    table: str, values: pd.DataFrame | list[Record] | Record, **labels: str
) -> pd.DataFrame:
    """Make a results table of anything that makes a data frame. ``labels`` fill missing columns."""
    frame = pd.DataFrame(values)
    defaults = {"source": "thesis", "dataset": "", "setting": "", "variant": "main", **labels}
    missing = {name: label for name, label in defaults.items() if name not in frame}
    return frame.assign(table=table, **missing).reindex(columns=COLUMNS)


def summarise(table: str, runs: pd.DataFrame, value: str = "value", **labels: str) -> pd.DataFrame:
    """Make a results table of the mean and standard deviation of the column ``value``.

    ``runs`` has a row for each fold or run. ``labels`` fill the columns that it lacks.
    """
    keys = [name for name in ("dataset", "setting", "method", "variant") if name in runs]
    grouped = runs.groupby(keys, sort=False)[value].agg(value="mean", std="std")
    return as_results(table, grouped.reset_index(), **labels)


def estimate_records(labels: Record, estimate: float, low: float, high: float) -> list[Record]:
    """Return an estimate and its interval as three records: the variants "main", "low" and "high"."""
    numbers = {"main": estimate, "low": low, "high": high}
    return [{**labels, "variant": variant, "value": number} for variant, number in numbers.items()]


def interval_records(
    labels: Record, a: ArrayLike, b: ArrayLike, test_to_train: float
) -> list[Record]:
    """Return the mean of the paired ``a - b`` and its 95% interval, as three records.

    The interval is that of the corrected t-test. ``test_to_train`` is as in :func:`paired_lead`.
    """
    test = corrected_t_test(a, b, test_to_train=test_to_train)
    return estimate_records(labels, test.difference, test.low, test.high)


def paired_lead(
    key: Record,
    runs: pd.DataFrame,
    first: str,
    second: str,
    *,
    by: str = "method",
    measure: str = "value",
    paired_on: str = "run",
    test_to_train: float = 0,
) -> list[Record]:
    """Return the lead of ``first`` over ``second`` and its 95% interval, as records under ``key``.

    This is for what ``Result.compare`` does not do: the publications' plain t-test, and scores that
    come from several evaluations or are means over sources.

    ``first`` and ``second`` are values of the column ``by``, and the scores are in the column
    ``measure``. Each value of the column ``paired_on`` gives one pair of means. ``test_to_train`` is
    the number of test rows per training row, which widens the interval for pairs that share rows.
    With 0, the interval is that of the plain paired t-test.
    """
    scores = runs.pivot_table(values=measure, index=paired_on, columns=by)
    return interval_records(key, scores[first], scores[second], test_to_train)


def mean_intervals(differences: pd.DataFrame) -> pd.DataFrame:
    """Return the mean of each column with Student's interval, as "lead", "low" and "high".

    The rows are independent, as data sets are. A single row has no interval.
    """
    rows = {}
    for name, values in differences.items():
        test = comparison.paired_lead(values, 0 * values, test_to_train=0)
        rows[name] = {"lead": test.difference, "low": test.low, "high": test.high}
    return pd.DataFrame(rows).T.rename_axis("method")


def interval_table(table: str, estimates: pd.DataFrame, **labels: str) -> pd.DataFrame:
    """Make a results table from ``Result.compare``, ``Result.source_gain`` or ``mean_intervals``.

    The levels of the index must be named as labels are. Rows with no interval are left out.
    """
    numbers = estimates.rename(columns={"lead": "main", "gain": "main"})[["main", "low", "high"]]
    values = numbers.dropna().rename_axis(columns="variant").stack()
    return as_results(table, values.reset_index(name="value"), **labels)


def leads_by_dataset(
    result: Result, method: str, metric: str | None = None, setting: list[str] | None = None
) -> pd.DataFrame:
    """Return ``result.compare(method)`` on each data set by itself. The rival is the "method"."""
    datasets = result.scores["dataset"].unique()
    leads = {
        name: result.compare(method, metric, dataset=name, setting=setting) for name in datasets
    }
    return pd.concat(leads, names=["dataset", "method"])


def _as_list(items: object) -> list:
    return list(items) if isinstance(items, list | tuple) else [items]


def select(frame: pd.DataFrame, **labels: object) -> pd.DataFrame:
    """Keep the rows that have each label. A list or tuple of labels stands for any of them."""
    for column, wanted in labels.items():
        frame = frame[frame[column].isin(_as_list(wanted))]
    return frame


def value(frame: pd.DataFrame, **labels: object) -> float:
    """Return the mean of the selected values, or NaN if there are none.

    The variant is "main" unless ``labels`` name another.
    """
    if "variant" in frame:
        labels.setdefault("variant", "main")
    return float(select(frame, **labels)["value"].mean())


def grid(
    frame: pd.DataFrame, rows: str | list[str], columns: str | list[str], **labels: object
) -> pd.DataFrame:
    """Pivot the selected values into a table, whose labels keep their order in ``frame``.

    Values that meet in one cell are averaged. The variant is "main", unless ``labels`` name
    another or it is among the ``rows`` or ``columns``.

    Examples
    --------
    >>> from thesisbook.results import as_results, grid
    >>> results = as_results("1", {"method": ["B", "A"], "value": [90.0, 95.0]}, dataset="iris")
    >>> grid(results, "dataset", "method", table="1").loc["iris"].to_dict()
    {'B': 90.0, 'A': 95.0}
    """
    keys = _as_list(rows) + _as_list(columns)
    if "variant" in frame and "variant" not in keys:
        labels.setdefault("variant", "main")
    selected = select(frame, **labels)
    index = selected.set_index(rows).index.unique()
    header = selected.set_index(columns).index.unique()
    if selected["value"].isna().all():
        return pd.DataFrame(index=index, columns=header, dtype=float)
    means = selected.groupby(keys, sort=False)["value"].mean()
    return means.unstack(_as_list(columns)).reindex(index=index, columns=header)
