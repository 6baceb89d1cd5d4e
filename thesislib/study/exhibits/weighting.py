"""Chapter 4."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from thesislib.codes import ExhaustiveCode
from thesislib.decoders import GraphDecoder
from thesislib.stats import critical_difference_diagram
from thesislib.study.exhibits import shared
from thesislib.study.experiments.weighting import GRAPH_METHODS, METHODS
from thesislib.study.page import (
    COLOURS,
    COUNT,
    EXACT,
    P_VALUE,
    PERCENT,
    RANK,
    Unit,
    new_figure,
    quote,
    show_figure,
    show_table,
)
from thesislib.study.results import grid, published, select, value

_DERIVED = "derived Eq. 4.17"
_RECOMPUTED = "from the published Table 4.1"


def _short(method: str) -> str:
    return method.removeprefix("versus=").removesuffix(".Weighted").replace("BGP.", "BGP ")


def _accuracies(frame: pd.DataFrame) -> pd.DataFrame:
    return grid(frame, "dataset", "method", table="4.1")[METHODS]


def figure_4_1() -> None:
    places = np.array([(0, 2.0), (3.4, 2.6), (4.2, 0.2), (1.0, -0.4)])
    code = ExhaustiveCode().matrix(4)
    decoder = GraphDecoder().fit(code, np.arange(4), code, X=places)
    figure, ax = new_figure(height=3, width=5)
    for a, b in combinations(range(4), 2):
        style = {"color": COLOURS[1], "linewidth": 2.2} if a == 0 else {"color": "0.7"}
        ax.plot(*places[[a, b]].T, **style)
        length = f"{decoder.class_distances_[a, b]:.1f}"
        backing = {"color": "white", "pad": 1}
        ax.text(
            *(0.65 * places[a] + 0.35 * places[b]), length, ha="center", va="center", bbox=backing
        )
    for k, (x, y) in enumerate(places):
        shared.draw_box(ax, x, y, f"$y_{k + 1}$", "#cfe5f2" if k == 0 else "#f6dcc3")
    ax.set(title=f"Normalised cost of the cut: {decoder.cut_costs_[0]:.2f}", aspect="equal")
    ax.margins(0.12)
    ax.set_axis_off()
    show_figure(
        figure,
        "Figure 4.1. Four classes at made-up distances. The first column of the exhaustive code cuts "
        "the three thick edges, and their mean length is its weight.",
        "A complete graph on four classes, with the three edges from class 1 highlighted.",
    )


def figure_4_2() -> None:
    X, y = shared.clouds([(0, 0), (2, 0.4)], size=5)
    left, right = X[y == 0], X[y == 1]
    apart = cdist(left, right)
    pairs = np.array([(a, b) for a in left for b in right])
    links = {
        "Single: the closest pair": pairs[[apart.argmin()]],
        "Complete: the farthest pair": pairs[[apart.argmax()]],
        "Average: all pairs": pairs,
        "Centroid: the two means": np.array([(left.mean(axis=0), right.mean(axis=0))]),
    }
    figure, axes = new_figure(2, 2, height=3.6)
    for ax, (title, lines) in zip(axes.flat, links.items(), strict=True):
        ax.plot(*lines.transpose(2, 1, 0), color="0.25", linewidth=0.5 if len(lines) > 1 else 1.8)
        shared.draw_classes(ax, X, y, ["A", "B"])
        length = np.linalg.norm(lines[:, 0] - lines[:, 1], axis=1).mean()
        ax.set_title(f"{title} ({length:.2f})")
    show_figure(
        figure,
        "Figure 4.2. Four distances between the same two made-up classes.",
        "Two groups of points, joined in turn by their closest pair, their farthest pair, all pairs, "
        "and their means.",
    )


def gain_plot(results: pd.DataFrame) -> None:
    def gains(frame: pd.DataFrame) -> pd.DataFrame:
        table = _accuracies(frame).rename(index=str.capitalize)
        table["BGP, mean of four"] = table[list(GRAPH_METHODS)].mean(axis=1)
        return table.sub(table["Unweighted"], axis=0).drop(columns=["Unweighted", *GRAPH_METHODS])

    ours, printed = gains(results), gains(published())
    figure, axes = shared.panels(
        ours.columns,
        "Gain over unweighted decoding (points)",
        "",
        columns=4,
        height=3.4,
        sharex=True,
        sharey=True,
    )
    for ax, method in zip(axes, ours.columns, strict=True):
        ax.axvline(0, color="0.4", linewidth=0.8)
        shared.draw_beside_published(ax, ours[method], printed[method])
    shared.legend_above(figure, axes[0])
    show_figure(
        figure,
        "Table 4.1 as gains. What each weighting adds to unweighted decoding of the same columns.",
        "FP, Perf and Sep gain up to several points on Balance, Mfeat-mor and Pendigits. The graph "
        "weights stay near zero.",
    )


def table_4_1(results: pd.DataFrame) -> None:
    ours = _accuracies(results)
    pvalues = grid(results, "dataset", "method", table="4.1", variant="paired p-value")
    show_table(
        "Table 4.1. Accuracy (%), with the published value in brackets. Bold marks a winner that "
        "beats the runner-up by the paired t-test at 5%; the two hold-out sets are not tested. "
        + shared.SHADING.format(gap="2 points"),
        ours.rename(columns=_short),
        shared.accuracy_units(ours.index),
        published=_accuracies(published()).rename(columns=_short),
        marked=(pvalues < 0.05).rename(columns=_short),
    )


def table_4_2(results: pd.DataFrame) -> None:
    names = {
        "main": "Ours",
        _DERIVED: "Ours, Eq. 4.17 as derived",
        _RECOMPUTED: "From the published Table 4.1",
    }
    ranks = grid(results, "variant", "method", table="4.2").rename(index=names, columns=_short)
    printed = grid(published(), "setting", "method", table="4.2").rename(
        index={"": "Ours"}, columns=_short
    )
    show_table(
        "Table 4.2. Mean rank over the data sets (1 is best), with the published rank in brackets.",
        ranks.rename_axis(None),
        RANK,
        published=printed,
    )


def rank_diagram(results: pd.DataFrame) -> None:
    figure, ax = new_figure(width=6)
    critical_difference_diagram(_accuracies(results), METHODS, ax=ax)
    show_figure(
        figure,
        "Critical differences. Nemenyi's test at 5% cannot tell apart the methods under one bar.",
        "FP, Perf and Sep have the best mean ranks, the graph weights follow, and unweighted "
        "decoding is last.",
    )


def table_4_3(results: pd.DataFrame) -> None:
    ours, printed = (
        grid(frame, "method", "setting", table="4.3").rename(index=_short, columns=_short)
        for frame in (results, published())
    )
    show_table(
        "Table 4.3. Gaps between mean ranks, with the published gap in brackets. Bold exceeds the "
        "critical difference.",
        ours,
        Unit(2, 2 * RANK.tolerance, notable=1),
        published=printed,
        marked=ours > value(results, table="section 4.4.2", method="critical difference"),
    )


def fractional_table(results: pd.DataFrame) -> None:
    variants = grid(results, "dataset", "variant", table="4.1", method="FP.Weighted")
    fixed = {
        name: ("Fixed h, printed form", name[2:]) for name in variants if name.startswith("h=")
    }
    columns = {"main": ("Tuned h", "Printed"), _DERIVED: ("Tuned h", "Derived"), **fixed}
    table = variants[list(columns)].set_axis(pd.MultiIndex.from_tuples(columns.values()), axis=1)
    units = shared.accuracy_units(table.index) | {"mean": PERCENT}
    table.loc["mean"] = table.mean()
    show_table(
        "Controls for FP.Weighted. Accuracy (%) under both readings of Eq. 4.17, and without tuning.",
        table,
        units,
    )


def quote_findings(results: pd.DataFrame) -> None:
    ours, printed = _accuracies(results), _accuracies(published())
    gains = ours.sub(ours["Unweighted"], axis=0)
    held_out = (ours - printed).reindex(["pendigits", "optdigits"])
    fractional = select(results, table="4.1", method="FP.Weighted")
    quote(
        PERCENT,
        fp_gain=gains["FP.Weighted"].mean(),
        fp_most=gains["FP.Weighted"].max(),
        perf_gain=gains["Perf.Weighted"].mean(),
        sep_gain=gains["Sep.Weighted"].mean(),
        graph_gain=gains[list(GRAPH_METHODS)].to_numpy().mean(),
        derived_gain=value(fractional, variant=_DERIVED) - ours["Unweighted"].mean(),
        held_out_gap=held_out[["Unweighted", "Perf.Weighted", "Sep.Weighted"]].abs().max().max(),
    )
    best = ours.round(6).eq(ours.round(6).max(axis=1), axis=0)
    pvalues = grid(results, "dataset", "variant", table="4.1", method="FP.Weighted")
    significant = pvalues.reindex(columns=["paired p-value", "corrected p-value"]) < 0.05
    quote(EXACT, n_sets=len(ours))
    quote(
        COUNT,
        fp_best=(best["FP.Weighted"] & (best.sum(axis=1) == 1)).sum(),
        fp_significant=significant["paired p-value"].sum(),
        fp_corrected=significant["corrected p-value"].sum(),
    )
    tests = select(results, table="section 4.4.2")
    quote(Unit(2, 1.0), friedman=value(tests, method="Friedman F"))
    quote(P_VALUE._replace(decimals=4), friedman_p=value(tests, method="p-value"))
    quote(
        Unit(2, 0.01),
        critical=value(tests, method="critical difference"),
        friedman_printed=value(tests, method="Friedman F", variant=_RECOMPUTED),
        friedman_ties=value(tests, method="Friedman F, corrected for ties", variant=_RECOMPUTED),
    )
