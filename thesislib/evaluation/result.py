"""The scores of an evaluation, and the tables that a paper makes of them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from thesislib._internal.parameters import check_choice
from thesislib.evaluation.latex import escape, latex_table
from thesislib.evaluation.metrics import LOWER_IS_BETTER
from thesislib.stats import critical_difference_diagram

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The columns of Result.scores and Result.observations.
SCORES = ["dataset", "setting", "method", "repeat", "fold", "metric", "value"]
OBSERVATIONS = ["dataset", "setting", "method", "repeat", "fold", "value"]
# Scores are ranked to this many decimals, so that those which differ by rounding error are ties.
_DECIMALS = 10


def _latex_number(value: float, decimals: int) -> str:
    if pd.isna(value):
        return "n/a"
    # Adding 0 turns -0.0 into 0.0.
    text = f"{value + 0:.{decimals}f}"
    return escape(text.replace("-", "−"))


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
        means = self._means(self._metric(metric))
        has_setting = means.index.get_level_values("setting") != ""
        without_settings = means[~has_setting].droplevel("setting")
        if not has_setting.any():
            return without_settings
        with_settings = means[has_setting]
        repeated = without_settings.reindex(with_settings.index.get_level_values("dataset"))
        return with_settings.fillna(repeated.set_axis(with_settings.index))

    def _means(self, metric: str) -> pd.DataFrame:
        """Weighted means over the folds, with the rows and columns in order of first appearance."""
        scores = self.scores[self.scores["metric"] == metric]
        weights = self._weights[scores.index]
        terms = scores.assign(
            weighted=scores["value"] * weights, weight=weights, n_missing=scores["value"].isna()
        )
        cells = terms.groupby(["dataset", "setting", "method"], sort=False)
        totals = cells[["weighted", "weight", "n_missing"]].sum()
        means = (totals["weighted"] / totals["weight"]).mask(totals["n_missing"] > 0)
        rows = pd.MultiIndex.from_frame(scores[["dataset", "setting"]].drop_duplicates())
        table = means.unstack("method").reindex(index=rows, columns=scores["method"].unique())
        return table.rename_axis(columns="method")

    def _scores_to_rank(self, metric: str | None, setting: str | None) -> pd.DataFrame:
        """A row per data set, in which higher is better."""
        is_of_sets = self._metric(None) == "error" and "size" in set(self.scores["metric"])
        if metric is None and is_of_sets:
            metric = "size"
        table = self.table(metric)
        if setting is not None:
            settings = table.index.unique("setting") if table.index.nlevels > 1 else []
            check_choice("setting", setting, list(settings))
            table = table.xs(setting, level="setting")
        incomplete = table.columns[table.isna().any()]
        if len(incomplete):
            raise ValueError(
                f"The method {incomplete[0]!r} lacks some scores, so it cannot be ranked."
            )
        table = table.groupby("dataset", sort=False).mean()
        return -table if self._metric(metric) in LOWER_IS_BETTER else table

    def ranks(self, metric: str | None = None, *, setting: str | None = None) -> pd.Series:
        """Return each method's mean rank over the data sets. 1 is best, and ties share their ranks.

        The settings of a data set are no independent trials, so their scores are averaged first,
        unless ``setting`` picks one. Prediction sets are ranked by their size by default, since a
        valid conformal method errs as often as its significance level asks.
        """
        scores = self._scores_to_rank(metric, setting).round(_DECIMALS)
        return scores.rank(axis=1, ascending=False).mean().rename("rank")

    def diagram(
        self, metric: str | None = None, *, setting: str | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the critical-difference diagram of :meth:`ranks`, and return its matplotlib Axes.

        It needs matplotlib, and at least two data sets and two methods.
        """
        scores = self._scores_to_rank(metric, setting)
        if min(scores.shape) < 2:
            raise ValueError("The diagram needs two or more data sets, and two or more methods.")
        return critical_difference_diagram(scores, list(scores.columns), ax=ax)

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
        cells = table.map(_latex_number, decimals=decimals)
        # A valid conformal method errs as often as it is asked to, so no error rate is the best.
        if metric != "error":
            is_best = table.eq(best, axis=0)
            cells = cells.mask(is_best, cells.map(lambda cell: rf"\textbf{{{cell}}}"))
        if caption is None:
            caption = f"Mean {metric.replace('_', ' ')}."
        return latex_table(cells, caption, label)
