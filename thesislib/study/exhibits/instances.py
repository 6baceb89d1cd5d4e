"""Chapter 3."""

import numpy as np
import pandas as pd

from thesislib import RidgeLogistic
from thesislib.codes import BalancedCode, OneVsAllCode, separation
from thesislib.study.exhibits import shared
from thesislib.study.experiments import theorem
from thesislib.study.experiments.instances import WRONG_BITS
from thesislib.study.experiments.protocol import thesis_rows
from thesislib.study.page import (
    COLOURS,
    COUNT,
    EXACT,
    MARKERS,
    PERCENT,
    RATE,
    Unit,
    new_figure,
    percent_of,
    quote,
    show_figure,
    show_table,
)
from thesislib.study.results import grid, published, select, value

TABLE_3_1 = {
    "balance": (625, 4, 3),
    "iris": (150, 4, 3),
    "thyroid": (215, 5, 4),
    "car": (1728, 6, 4),
    "vehicle": (846, 18, 4),
    "dermatology": (366, 34, 6),
    "glass": (214, 9, 7),
    "segment": (2310, 19, 7),
    "zoo": (101, 16, 7),
    "ecoli": (336, 8, 8),
    "mfeat-mor": (2000, 6, 10),
    "optdigits": (3823, 64, 10),
    "pendigits": (7494, 16, 10),
}
_METHODS = ["IDS", "eECOC"]
_RIVALS = {
    "main": "Hamming, ties to the first class",
    "random ties": "Hamming, random ties",
    "loss decoding": "Loss decoding",
}
_WILCOXON_CRITICAL_T = 13


def _short(setting: str) -> str:
    return setting.replace("ridge=", "r = ")


def figure_3_1() -> None:
    X, y = shared.clouds([(0, 0), (0, 1.9), (-1.7, -1), (1.7, -1)])
    figure, axes = new_figure(1, 2, height=3)
    for k, (ax, title) in enumerate(zip(axes, ("Hard", "Easy"), strict=True)):
        shared.draw_classes(ax, X, y, ["A", "B", "C", "D"])
        model = RidgeLogistic(0.1).fit(X, y == k)
        shared.draw_boundary(ax, model)
        ax.set_title(f"{title}: {'AB'[k]} against the rest, {model.score(X, y == k):.0%} right")
    shared.legend_above(figure, axes[0])
    show_figure(
        figure,
        "Figure 3.1. Two columns of one code, on made-up points. No line cuts off the middle class, "
        "so its classifier answers 'rest' everywhere.",
        "Four clouds of points, with A in the middle. B is cut off by a line; A is not.",
    )


def figure_3_2() -> None:
    y = np.array([0, 0, 0, 1, 1, 2, 3, 3])
    figure, ax = new_figure(height=3.1, width=3.2)
    shared.draw_code(
        ax, OneVsAllCode().matrix(4)[y], [f"{n + 1} ({k + 1})" for n, k in enumerate(y)]
    )
    ax.set_ylabel("Training row (class)")
    show_figure(
        figure,
        "Figure 3.2. An instance code has a line per training row. This one copies each row's "
        "one-vs-all word.",
        "A matrix of eight rows and four columns, in which rows of one class are equal.",
    )


def figure_3_3() -> None:
    encoding, decoding = theorem.figure_3_3()
    rows = [f"{n + 1} ({k + 1})" for n, k in enumerate(theorem.FIGURE_3_3_CLASSES)]
    figure, axes = new_figure(1, 2, height=3.5)
    for ax, matrix, title in zip(
        axes, (encoding, decoding), ("Encoding, $M^e$", "Decoding, $M^d$"), strict=True
    ):
        shared.draw_code(ax, 2 * matrix - 1, rows)
        ax.set(title=title, ylabel="Training row (class)")
    down, across = np.nonzero(encoding != decoding)
    axes[1].plot(
        across + 0.5, down + 0.5, "o", markersize=18, fillstyle="none", color=COLOURS[1], mew=1.8
    )
    show_figure(
        figure,
        "Figure 3.3. The thesis's example. The left matrix holds the training targets, and the right "
        "one what the classifiers answer. Their errors are ringed.",
        "Two matrices of eight rows and seven columns, with the entries that differ ringed.",
    )


def examples_table() -> None:
    def braces(members: set[int]) -> str:
        return "{" + ", ".join(sorted(map(str, members))) + "}"

    encoding, decoding = theorem.figure_3_3()
    lines = {}
    for name, (pair, stated) in theorem.EXAMPLES.items():
        rows = np.subtract(pair, 1)
        sets = theorem.row_sets(encoding[rows], decoding[rows])
        agrees = all(sets[key] == set(map(int, members)) for key, members in stated.items())
        shown = {key: braces(members) for key, members in sets.items() if key != "RS in Me"}
        lines[f"{name}: rows {pair[0]} and {pair[1]}"] = {
            **shown,
            "As printed": "yes" if agrees else "no",
        }
    show_table("Examples 1 to 3. The sets, computed from Figure 3.3.", pd.DataFrame(lines))
    failures, cases = theorem.count_counterexamples(3)
    balanced = BalancedCode().matrix(10)
    apart = separation(balanced).row_distance
    quote(EXACT, failures=failures, cases=cases, apart=apart, alike=balanced.shape[1] - apart)


def table_3_1() -> None:
    shared.dataset_table(
        "Table 3.1. The data sets. Where the thesis prints another number, it stands in brackets.",
        TABLE_3_1,
        {name: thesis_rows(name) for name in TABLE_3_1},
    )


def figure_3_4(results: pd.DataFrame) -> None:
    figure, axes = new_figure(1, 2, sharey=True)
    codings = {"car": "Categories as ranks", "car, one-hot": "Categories one-hot"}
    for ax, (dataset, title) in zip(axes, codings.items(), strict=True):
        curves = grid(
            results, "setting", ["method", "variant"], table="figure 3.4", dataset=dataset
        )
        beyond = curves["eECOC", WRONG_BITS] / 100
        for method, marker in zip(_METHODS, MARKERS, strict=False):
            ax.plot(beyond, curves[method, "main"], marker=marker, label=method)
        ax.set(title=title, xlabel="Share of rows with over one wrong bit")
        lead = curves["IDS", "main"] - curves["eECOC", "main"]
        key = "one_hot" if "one-hot" in dataset else "ranks"
        quote(PERCENT, **{f"{key}_lead": lead.max()})
        quote(RATE, **{f"{key}_least": beyond.min()})
    quote(Unit(2, 0.1), car_floor=curves["IDS", "main"].iloc[-1])
    axes[0].set_ylabel("Accuracy (%)")
    axes[0].legend()
    show_figure(
        figure,
        "Figure 3.4. Car, as the ridge grows from 1e-12 (left) to 10,000 (right).",
        "Accuracy falls as more rows have several wrong bits. IDS stays above eECOC until both meet "
        "at the share of the largest class.",
    )


def _accuracies(frame: pd.DataFrame) -> pd.DataFrame:
    return grid(frame, "dataset", ["setting", "method"], table="3.2", method=_METHODS)


def _lead_and_significance(results: pd.DataFrame, rival: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    def cells(method: str, variant: str) -> pd.DataFrame:
        return grid(results, "dataset", "setting", table="3.2", method=method, variant=variant)

    lead = (cells("IDS", "main") - cells("eECOC", rival)).round(6)
    return lead, cells("p-value", f"IDS against {rival}") < 0.05


def accuracy_curves(results: pd.DataFrame) -> None:
    ours, printed = _accuracies(results), _accuracies(published())
    figure, axes = shared.panels(ours.index, "Ridge r", "Accuracy (%)", height=1.55)
    for ax, name in zip(axes, ours.index, strict=True):
        for method, colour, marker in zip(_METHODS, COLOURS, MARKERS, strict=False):
            for table, style, label in ((ours, "-", "ours"), (printed, ":", "published")):
                if name in table.index:
                    curve = table.loc[name].xs(method, level="method")
                    ridges = [float(setting.partition("=")[2]) for setting in curve.index]
                    face = colour if label == "ours" else "white"
                    ax.plot(
                        ridges,
                        curve,
                        style,
                        marker=marker,
                        color=colour,
                        mfc=face,
                        label=f"{method}, {label}",
                    )
    shared.legend_above(figure, axes[0])
    show_figure(
        figure,
        "Table 3.2 as curves. Solid lines are ours, and dotted ones the thesis's. Each panel has its "
        "own scale.",
        "Accuracy against the ridge for each data set. IDS lies above eECOC on most, and the gap "
        "widens with the ridge.",
    )


def table_3_2(results: pd.DataFrame) -> None:
    ours = _accuracies(results)
    lead, significant = _lead_and_significance(results, "main")
    winners = pd.concat(
        {"IDS": significant & (lead > 0), "eECOC": significant & (lead < 0)}, axis=1
    )
    show_table(
        "Table 3.2. Accuracy (%), with the published value in brackets. Bold marks the better of a "
        f"pair, by the corrected t-test at 5%. {shared.SHADING.format(gap='2 points')}",
        ours.rename(columns=_short),
        shared.accuracy_units(ours.index),
        published=_accuracies(published()).rename(columns=_short),
        marked=winners.swaplevel(axis=1).rename(columns=_short),
    )


def table_3_3(results: pd.DataFrame) -> None:
    names = _RIVALS | {"from the published Table 3.2": "Hamming, from the published Table 3.2"}
    ours = grid(results, "variant", "setting", table="3.3", method="Wilcoxon T")
    ours = ours.rename(index=names, columns=_short).rename_axis("IDS against")
    printed = grid(published(), "method", "setting", table="3.3").rename(columns=_short)
    pvalues = grid(results, "variant", "setting", table="3.3", method="p-value")
    show_table(
        "Table 3.3. Wilcoxon's T over the data sets, with the published value in brackets. Bold is "
        f"significant at 5%, which for 12 sets means at most {_WILCOXON_CRITICAL_T}.",
        ours,
        Unit(0, 3, notable=6),
        published=printed.rename(index={"Wilcoxon T": names["main"]}),
        marked=pvalues.rename(index=names, columns=_short) < 0.05,
    )


def controls_table(results: pd.DataFrame, ridge: float) -> None:
    columns = {
        ("IDS", "main"): "IDS",
        ("IDS", "random ties"): "IDS, random ties",
        ("eECOC", "tied rows"): "Rows tied (%)",
        ("eECOC", "main"): "Hamming, ties to first",
        ("eECOC", "ties to the second class"): "Hamming, ties to second",
        ("eECOC", "random ties"): "Hamming, random ties",
        ("eECOC", "loss decoding"): "Loss decoding",
        ("multinomial", "control"): "Multinomial",
    }
    cells = grid(results, "dataset", ["method", "variant"], table="3.2", setting=f"ridge={ridge:g}")
    table = cells[list(columns)].set_axis(list(columns.values()), axis=1).dropna()
    accuracies = table.drop(columns="Rows tied (%)").round(1)
    show_table(
        f"Controls at r = {ridge:g}. Accuracy (%) of other ways to decode the same columns, and of "
        "multinomial regression on the first run's folds. The best of each row is bold.",
        table,
        shared.accuracy_units(table.index),
        marked=accuracies.eq(accuracies.max(axis=1), axis=0),
    )


def tally_table(results: pd.DataFrame) -> None:
    lines = {}
    for rival, name in _RIVALS.items():
        lead, significant = (table.to_numpy() for table in _lead_and_significance(results, rival))
        lines[name] = {
            "Wins": (lead > 0).sum(),
            "Significant wins": (significant & (lead > 0)).sum(),
            "Losses": (lead < 0).sum(),
            "Significant losses": (significant & (lead < 0)).sum(),
            "Mean lead (points)": lead.mean(),
        }
    table = pd.DataFrame(lines).T.rename_axis("IDS against")
    units = dict.fromkeys(table.columns, COUNT) | {"Mean lead (points)": PERCENT}
    show_table("Wins and losses of IDS. Counted over all data sets and ridges.", table, units)
    quote(COUNT, wins=table.iloc[0, 0], significant=table.iloc[0, 1], losses=table.iloc[0, 2])
    quote(
        PERCENT, lead=table.iloc[0, -1], random_lead=table.iloc[1, -1], loss_lead=table.iloc[2, -1]
    )
    quote(EXACT, settings=lead.size)


def quote_findings(results: pd.DataFrame) -> None:
    cells = select(results, table="3.2")
    weakest, *_, strongest = [*cells["setting"].unique()] * 2
    printed = _accuracies(published())
    printed_lead = printed.xs("IDS", axis=1, level=1) - printed.xs("eECOC", axis=1, level=1)
    quote(
        EXACT,
        printed_wins=(printed_lead > 0).sum().sum(),
        printed_losses=(printed_lead < 0).sum().sum(),
    )
    gaps = (_accuracies(results) - printed).abs().stack([0, 1]).dropna()
    quote(EXACT, n_cells=len(gaps))
    quote(Unit(0, 4), close_cells=(gaps < 2).sum())
    for key, setting in {"weak": weakest, "strong": strongest}.items():
        ids = value(cells, setting=setting, method="IDS")
        lead = ids - value(cells, setting=setting, method="eECOC")
        rival = value(cells, setting=setting, method="multinomial", variant="control")
        quote(PERCENT, **{f"lead_{key}": lead, f"ids_{key}": ids, f"multinomial_{key}": rival})
    balance, iris = (select(cells, dataset=name, setting=weakest) for name in ("balance", "iris"))
    thyroid = select(cells, dataset="thyroid", setting=strongest, method="IDS")
    quote(
        percent_of(150),
        balance_ids=value(balance, method="IDS"),
        balance_second=value(balance, variant="ties to the second class"),
        iris_ids=value(iris, method="IDS"),
        iris_first=value(iris, method="eECOC"),
        iris_tied=value(iris, variant="tied rows"),
        iris_random=value(iris, method="eECOC", variant="random ties"),
        iris_loss=value(iris, variant="loss decoding"),
        thyroid_scaled=value(thyroid),
        thyroid_unscaled=value(thyroid, variant="unscaled"),
        thyroid_printed=value(
            published(), table="3.2", dataset="thyroid", setting=strongest, method="IDS"
        ),
    )
