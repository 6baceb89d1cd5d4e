"""The scores of an evaluation, and the tables and tests that a paper makes of them.

A *setting* is a value that the protocol varies, such as ``ridge=10``. A *split* is one choice of
training and test rows. :mod:`thesislib.evaluation.sources` defines the *controls*.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from thesislib._internal.parameters import check_choice
from thesislib.evaluation.comparison import against_rivals, paired_lead
from thesislib.evaluation.metrics import LOWER_IS_BETTER
from thesislib.evaluation.paper_table import SIGNIFICANCE, TableParts
from thesislib.evaluation.sources import CONTROLS, NO_SOURCE
from thesislib.stats import critical_difference_diagram
from thesislib.stats.significance import DECIMALS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The columns of Result.scores and Result.observations.
SCORES = ["dataset", "setting", "method", "repeat", "fold", "metric", "value", "fit_time"]
OBSERVATIONS = ["dataset", "setting", "method", "repeat", "fold", "value"]
# The key in the provenance that names the metric by which the settings were chosen, if they were.
_AT_BEST_SETTING = "at_best_setting"

# Runs the named methods again under a control.
Rerun: TypeAlias = Callable[[str, Sequence[str]], "Result"]
# One name, or several.
Names: TypeAlias = str | Sequence[str]


def _chosen(kind: str, given: Names | None, choices: Sequence[str]) -> list[str]:
    """Check the names that a user gave, and return them as a list. None stands for all."""
    if given is None:
        return list(choices)
    names = [given] if isinstance(given, str) else list(given)
    for name in names or [""]:
        check_choice(kind, name, list(choices))
    return names


def _in_every_setting(values: pd.Series) -> pd.DataFrame:
    """Lay out values by data set, setting and method as :meth:`Result.table` does, in their order."""
    rows = values.index.droplevel("method").unique()
    table = values.unstack("method").reindex(index=rows, columns=values.index.unique("method"))
    has_setting = table.index.get_level_values("setting") != ""
    without_settings = table[~has_setting].droplevel("setting")
    if not has_setting.any():
        return without_settings
    with_settings = table[has_setting]
    repeated = without_settings.reindex(with_settings.index.get_level_values("dataset"))
    return with_settings.fillna(repeated.set_axis(with_settings.index))


class Result:
    """What :func:`evaluate` returns.

    Wherever ``metric`` is left out, it is the first that was measured. It may also be "fit_time".

    Attributes
    ----------
    scores : DataFrame
        A row per score, with the columns dataset, setting, method, repeat, fold, metric, value and
        fit_time. The setting is "" for a method that the protocol does not vary. The fit_time is in
        seconds, on one thread. Work that methods or settings share counts in full for each, and a
        cached score has the time of its first run. A process's first fit also loads compiled code.
    provenance : dict
        The protocol, seeds, methods, data, source commit and package versions, ready for JSON.
    observations : DataFrame
        What ``observe`` returned, with the same columns but for metric and fit_time.
    """

    def __init__(
        self,
        scores: pd.DataFrame,
        provenance: dict[str, Any],
        observations: pd.DataFrame,
        *,
        splits: pd.DataFrame,
        test_to_train: float,
        rerun: Rerun | None = None,
    ) -> None:
        self.scores = scores
        self.provenance = provenance
        self.observations = observations
        # For each score, the number of its split, and its weight in a mean.
        self._splits = splits
        self._test_to_train = test_to_train
        self._rerun = rerun
        self._controls: dict[tuple[str, ...], Result] = {}

    def __repr__(self) -> str:
        return repr(self.table()) if len(self.scores) else "Result with no scores"

    def _metric(self, metric: str | None) -> str:
        measured = list(self.scores["metric"].unique())
        if not measured:
            raise ValueError("No method gave a score for the chosen metric.")
        check_choice("metric", metric or measured[0], [*measured, "fit_time"])
        return metric or measured[0]

    def _metric_to_rank(self, metric: str | None) -> str:
        is_of_sets = self._metric(None) == "error" and "size" in set(self.scores["metric"])
        return "size" if metric is None and is_of_sets else self._metric(metric)

    def _scores_of(self, metric: str) -> pd.DataFrame:
        """Return the rows of one metric, with their splits and weights."""
        scores = self.scores.join(self._splits)
        if metric == "fit_time":
            fits = scores.drop_duplicates(["dataset", "setting", "method", "repeat", "fold"])
            return fits.assign(value=fits["fit_time"])
        return scores[scores["metric"] == metric]

    def _means(self, metric: str) -> pd.Series:
        """Weighted means over the folds, by data set, setting and method."""
        scores = self._scores_of(metric)
        terms = scores.assign(
            weighted=scores["value"] * scores["weight"], n_missing=scores["value"].isna()
        )
        cells = terms.groupby(["dataset", "setting", "method"], sort=False)
        totals = cells[["weighted", "weight", "n_missing"]].sum()
        return (totals["weighted"] / totals["weight"]).mask(totals["n_missing"] > 0)

    def table(self, metric: str | None = None) -> pd.DataFrame:
        """Return the mean scores: a row per data set and setting, and a column per method.

        A method that has no setting is repeated in each of its data set's rows. If no method has
        one, the rows are the data sets. A fold that scored NaN makes its mean NaN.
        """
        return _in_every_setting(self._means(self._metric(metric)))

    def at_best_setting(self, metric: str | None = None) -> "Result":
        """Return the result with each method's best setting on each data set, and no other.

        The tables of chapters 6, 7 and 9 were published in that way. The test rows make the choice,
        so it flatters the methods that have settings.
        """
        metric = self._metric_to_rank(metric)
        means = self._means(metric).round(DECIMALS)
        if metric in LOWER_IS_BETTER:
            means = -means
        best = means.groupby(["dataset", "method"], sort=False).idxmax()

        def kept(rows: pd.DataFrame) -> pd.DataFrame:
            cells = pd.MultiIndex.from_frame(rows[means.index.names])
            return rows[cells.isin(best)].assign(setting="")

        return Result(
            kept(self.scores),
            self.provenance | {_AT_BEST_SETTING: metric},
            kept(self.observations),
            splits=self._splits,
            test_to_train=self._test_to_train,
        )

    def _settings(self, setting: Names | None) -> list[str]:
        return _chosen(
            "setting", setting, [name for name in self.scores["setting"].unique() if name]
        )

    def _to_compare(self, table: pd.DataFrame, metric: str) -> pd.DataFrame:
        """Turn scores so that higher is better, and refuse them if some are missing."""
        incomplete = table.columns[table.isna().any()]
        if len(incomplete):
            raise ValueError(
                f"The method {incomplete[0]!r} lacks some scores, so it cannot be ranked or compared."
            )
        return -table if metric in LOWER_IS_BETTER else table

    def _by_dataset(self, metric: str, setting: Names | None) -> pd.DataFrame:
        """A row per data set and a column per method, with the mean over the settings."""
        table = self.table(metric)
        if setting is not None:
            settings = self._settings(setting)
            table = table[table.index.isin(settings, level="setting")]
        return self._to_compare(table, metric).groupby("dataset", sort=False).mean()

    def _by_split(self, metric: str, dataset: str, setting: Names | None = None) -> pd.DataFrame:
        """A row per split of one data set, with the mean over the settings.

        Repeats on the same rows are no new evidence about other rows, so they are averaged too.
        """
        scores = self._scores_of(metric)
        is_chosen = scores["setting"].isin(["", *self._settings(setting)])
        scores = scores[is_chosen & (scores["dataset"] == dataset)]
        cells = scores.groupby(["split", "method"])["value"]
        means = cells.mean().mask(cells.count() < cells.size())
        return self._to_compare(means.unstack()[scores["method"].unique()], metric)

    def ranks(self, metric: str | None = None, *, setting: Names | None = None) -> pd.Series:
        """Return each method's mean rank over the data sets. 1 is best, and ties share their ranks.

        The settings of a data set are no independent trials, so their scores are averaged first,
        unless ``setting`` picks some. Prediction sets are ranked by their size by default, since a
        valid conformal method errs as often as its significance level asks.
        """
        scores = self._by_dataset(self._metric_to_rank(metric), setting).round(DECIMALS)
        return scores.rank(axis=1, ascending=False).mean().rename("rank")

    def diagram(
        self, metric: str | None = None, *, setting: Names | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the critical-difference diagram of :meth:`ranks`, and return its matplotlib Axes.

        It needs matplotlib, and at least two data sets and two methods.
        """
        scores = self._by_dataset(self._metric_to_rank(metric), setting)
        if min(scores.shape) < 2:
            raise ValueError("The diagram needs two or more data sets, and two or more methods.")
        return critical_difference_diagram(scores, list(scores.columns), ax=ax)

    def compare(
        self,
        method: str,
        metric: str | None = None,
        *,
        dataset: Names | None = None,
        setting: Names | None = None,
    ) -> pd.DataFrame:
        """Test one method against each of the others.

        Over several data sets, each gives one pair of scores, and the test is
        :func:`~thesislib.stats.wilcoxon_test`. On one, each fold gives a pair, and the test is
        :func:`~thesislib.stats.corrected_t_test`. The draws of protocol "6" need no correction.

        Parameters
        ----------
        method : str
            The method's name.
        metric, setting : str, optional
            The metric and the setting whose scores are compared. Settings are averaged, unless
            ``setting`` or :meth:`at_best_setting` picks one.
        dataset : str or list of str, optional
            The data sets to use. The default is all.

        Returns
        -------
        comparison : DataFrame
            A row for each rival. ``lead`` is the mean difference, positive where ``method`` is
            better, and ``low`` and ``high`` are its 95% interval. ``wins``, ``ties`` and ``losses``
            count the pairs. ``p`` is two-sided, and ``p_holm`` allows for the number of rivals by
            Holm's method. A data set with a single split has no interval and no test, and gets NaN.

        Notes
        -----
        Over data sets, the interval is Student's. It rests on the sizes of the differences and the
        test on their ranks, so the two can disagree. With under six sets, p is never below 0.05.
        """
        metric = self._metric_to_rank(metric)
        datasets = _chosen("dataset", dataset, self.scores["dataset"].unique())
        if len(datasets) > 1:
            scores = self._by_dataset(metric, setting).loc[datasets]
            test_to_train = None
        else:
            scores = self._by_split(metric, datasets[0], setting)
            test_to_train = self._test_to_train
        check_choice("method", method, list(scores.columns))
        if len(scores.columns) == 1:
            raise ValueError(f"There is no rival for {method!r}. Evaluate two or more methods.")
        return against_rivals(scores, method, test_to_train)

    def control(self, name: str, *, methods: Names | None = None) -> "Result":
        """Run the ``methods`` again under one control of :meth:`source_gain`, and return that result.

        It is run once, and kept.
        """
        if self._rerun is None:
            raise ValueError(
                "This result has no sources to change. Use the one that evaluate returns for data "
                "with sources, such as Domains(target=(X, y), sources=[(X_source, y_source)])."
            )
        check_choice("control", name, CONTROLS)
        chosen = _chosen("method", methods, self.provenance["methods"])
        key = (name, *chosen)
        if key not in self._controls:
            self._controls[key] = self._rerun(name, chosen)
        return self._controls[key]

    def source_gain(
        self, metric: str | None = None, *, methods: Names | None = None, controls: Names = CONTROLS
    ) -> pd.DataFrame:
        """Measure what each method gains from its sources, by fitting it again with useless ones.

        Each control has the same target rows and seeds, and the options that :func:`evaluate` had.
        So each takes about as long as that call, though an SVM can be far slower on shuffled labels.

        "no source"
            ``fit`` gets no ``sources``, or an empty list if that parameter has no default.
        "noise source"
            Each feature becomes normal noise, with the same mean and standard deviation. The labels
            stay. In a sparse source, each feature is shuffled by itself.
        "shuffled labels"
            The features stay, and the labels are dealt to the rows at random.

        Parameters
        ----------
        metric : str, optional
            The metric of the gains, by default the first. Settings are averaged.
        methods, controls : str or list of str, optional
            The ones to run. The default is all.

        Returns
        -------
        gains : DataFrame
            A row for each data set that has sources, each method and each control. ``gain`` is the
            mean lead over the control, and ``low`` and ``high`` are its 95% interval.

        Notes
        -----
        A method whose ``fit`` has no parameter named ``sources`` gets none, and gains exactly 0.

        A source helps if it beats all three. One that beats the last two only may merely do less
        harm than they do.

        The interval is that of :meth:`compare`. Against noise and shuffled labels it is wider,
        because those are drawn anew in each split, while all splits have the same real source. Even
        a source of noise is lucky or unlucky, and further splits do not average that out. So the
        variance of one split's gain is added in full.
        """
        metric = self._metric_to_rank(metric)
        chosen = _chosen("control", controls, CONTROLS)
        results = {name: self.control(name, methods=methods) for name in chosen}
        rows = {}
        for dataset in results[chosen[0]].scores["dataset"].unique():
            real = self._by_split(metric, dataset)
            others = {name: results[name]._by_split(metric, dataset) for name in chosen}  # noqa: SLF001
            for method, name in product(others[chosen[0]], chosen):
                widening = self._test_to_train if name == NO_SOURCE else 1
                test = paired_lead(real[method], others[name][method], widening)
                rows[dataset, method, name] = (test.difference, test.low, test.high)
        index = pd.MultiIndex.from_tuples(rows, names=["dataset", "method", "control"])
        return pd.DataFrame(rows.values(), index=index, columns=["gain", "low", "high"])

    def _significant_leads(self, method: str, metric: str) -> pd.DataFrame:
        """For each cell of :meth:`table`, the lead of ``method`` if it is significant, and else 0."""
        table = self.table(metric)
        rows = []
        for labels in table.index.to_frame().to_dict("records"):
            tests = self.compare(method, metric, **labels)
            rows.append(tests["lead"].where(tests["p_holm"] < SIGNIFICANCE, 0))
        return pd.DataFrame(rows, index=table.index).reindex(columns=table.columns, fill_value=0)

    def to_latex(
        self,
        metric: str | None = None,
        *,
        decimals: int | None = None,
        caption: str | None = None,
        label: str | None = None,
        spread: bool = False,
        ranks: bool = False,
        versus: str | None = None,
        escape: bool = True,
    ) -> str:
        """Return :meth:`table` as a LaTeX table, with the best of each row in bold.

        It needs the package booktabs. If graphicx is loaded too, a wide table shrinks to fit.

        Parameters
        ----------
        metric, decimals, caption, label : optional
            What to show, to how many places, and under which caption and LaTeX label. The default
            caption explains all that the table holds.
        spread : bool, default=False
            Whether each mean is followed by the standard deviation over the folds.
        ranks : bool, default=False
            Whether a last row has the :meth:`ranks`.
        versus : str, optional
            A method to :meth:`compare` with the others in each row. A filled circle marks a rival
            that is significantly worse, and an open one a rival that is better, at 5% after Holm's
            correction within the row. With several data sets, two last rows have the method's wins,
            ties and losses, and the corrected p of Wilcoxon's test.
        escape : bool, default=True
            False takes the names and the caption as LaTeX, such as ``$k$-NN``.
        """
        metric = self._metric(metric)
        parts = TableParts(self.table(metric), metric, versus, _AT_BEST_SETTING in self.provenance)
        if spread:
            cells = self._scores_of(metric).groupby(["dataset", "setting", "method"], sort=False)
            parts.spreads = _in_every_setting(cells["value"].std())
        if ranks:
            parts.ranks = self.ranks(metric)
        if versus is not None:
            parts.significant_leads = self._significant_leads(versus, metric)
            if self.scores["dataset"].nunique() > 1:
                parts.comparison = self.compare(versus, metric)
        return parts.to_latex(decimals, caption, label, escape=escape)
