"""The scores of an evaluation, and the tables that a paper makes of them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from thesislib._parameters import check_choice
from thesislib.evaluation.latex import escape, latex_table
from thesislib.evaluation.metrics import LOWER_IS_BETTER
from thesislib.stats import critical_difference_diagram

SCORES = ["dataset", "setting", "method", "repeat", "fold", "metric", "value"]
OBSERVATIONS = ["dataset", "setting", "method", "repeat", "fold", "value"]
# Scores that differ by rounding error alone are ties.
_DECIMALS = 10


class Result:
    """What :func:`evaluate` returns.

    Wherever ``metric`` is left out, it is the first that was measured.

    Attributes
    ----------
    scores : DataFrame
        A row per score, with the columns dataset, setting, method, repeat, fold, metric and value.
        The setting is "" for a method that the protocol does not vary.
    provenance : dict
        The protocol, seeds, methods, data, source commit and package versions, ready for JSON.
    observations : DataFrame
        What ``observe`` returned, with the same columns but for metric.
    """

    def __init__(
        self,
        scores: pd.DataFrame,
        provenance: dict[str, Any],
        observations: pd.DataFrame,
        fold_weights: Sequence[float] | None = None,
    ) -> None:
        self.scores = scores
        self.provenance = provenance
        self.observations = observations
        self._weights = pd.Series(1.0 if fold_weights is None else fold_weights, scores.index)

    def __repr__(self) -> str:
        return repr(self.table()) if len(self.scores) else "Result with no scores"

    def _metric(self, metric: str | None) -> str:
        measured = list(self.scores["metric"].unique())
        if not measured:
            raise ValueError("No method gave a score for the chosen metric.")
        check_choice("metric", metric or measured[0], measured)
        return metric or measured[0]

    def table(self, metric: str | None = None) -> pd.DataFrame:
        """Return the mean scores: a row per data set and setting, and a column per method.

        A method that has no setting is repeated in each of its data set's rows. If no method has
        one, the rows are the data sets. A fold that scored NaN makes its mean NaN.
        """
        scores = self.scores[self.scores["metric"] == self._metric(metric)]
        weights, keys = self._weights[scores.index], ["dataset", "setting", "method"]
        totals = (
            scores.assign(
                value=scores["value"] * weights, weight=weights, gaps=scores["value"].isna()
            )
            .groupby(keys, sort=False)[["value", "weight", "gaps"]]
            .sum()
        )
        means = (totals["value"] / totals["weight"]).mask(totals["gaps"] > 0).unstack("method")
        rows = pd.MultiIndex.from_frame(scores[keys[:2]].drop_duplicates())
        means = means.reindex(index=rows, columns=scores["method"].unique())
        means = means.rename_axis(columns="method")
        unset = means.index.get_level_values("setting") == ""
        constant = means[unset].droplevel("setting")
        if unset.all():
            return constant
        varied = means[~unset]
        repeated = constant.reindex(varied.index.get_level_values("dataset"))
        return varied.fillna(repeated.set_axis(varied.index))

    def _merits(self, metric: str | None, setting: str | None) -> pd.DataFrame:
        """A row per data set, in which higher is better."""
        if (
            metric is None
            and self._metric(None) == "error"
            and "size" in set(self.scores["metric"])
        ):
            metric = "size"
        table = self.table(metric)
        if setting is not None:
            settings = table.index.unique("setting") if table.index.nlevels > 1 else []
            check_choice("setting", setting, list(settings))
            table = table.xs(setting, level="setting")
        if table.isna().any(axis=None):
            lacking = table.columns[table.isna().any()][0]
            raise ValueError(f"The method {lacking!r} lacks some scores, so it cannot be ranked.")
        table = table.groupby("dataset", sort=False).mean()
        return -table if self._metric(metric) in LOWER_IS_BETTER else table

    def ranks(self, metric: str | None = None, *, setting: str | None = None) -> pd.Series:
        """Return each method's mean rank over the data sets. 1 is best, and ties share their ranks.

        The settings of a data set are no independent trials, so their scores are averaged first,
        unless ``setting`` picks one. Prediction sets are ranked by their size by default, since a
        valid machine errs as often as it is asked to.
        """
        merits = self._merits(metric, setting).round(_DECIMALS)
        return merits.rank(axis=1, ascending=False).mean().rename("rank")

    def diagram(
        self, metric: str | None = None, *, setting: str | None = None, ax: Any = None
    ) -> Any:
        """Draw the critical-difference diagram of :meth:`ranks`, and return its matplotlib Axes.

        It needs matplotlib, and at least two data sets and two methods.
        """
        merits = self._merits(metric, setting)
        if min(merits.shape) < 2:
            raise ValueError("The diagram needs two or more data sets, and two or more methods.")
        return critical_difference_diagram(merits, list(merits.columns), ax=ax)

    def to_latex(
        self,
        metric: str | None = None,
        *,
        decimals: int | None = None,
        caption: str | None = None,
        label: str | None = None,
    ) -> str:
        """Return :meth:`table` as a LaTeX table, with the best of each row in bold.

        It uses the packages booktabs and graphicx. Names and the caption are escaped.
        """
        metric = self._metric(metric)
        if decimals is None:
            decimals = 1 if metric in ("accuracy", "balanced_accuracy") else 3
        table = self.table(metric).round(decimals)
        best = table.min(axis=1) if metric in LOWER_IS_BETTER else table.max(axis=1)
        cells = table.map(
            lambda x: "n/a" if pd.isna(x) else escape(f"{x + 0:.{decimals}f}".replace("-", "−"))
        )
        cells = cells.mask(
            table.eq(best, axis=0) & (metric != "error"), cells.map(r"\textbf{{{}}}".format)
        )
        return latex_table(
            cells, f"Mean {metric.replace('_', ' ')}." if caption is None else caption, label
        )
