"""Chapter 9."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from thesislib.codes import SparseCode
from thesislib.datasets import load_uci
from thesislib.study.exhibits import shared
from thesislib.study.experiments.wolc import ABLATIONS, EQ_3, METHODS, SHUFFLED, WOLC
from thesislib.study.page import (
    COLOURS,
    COUNT,
    EXACT,
    MARKERS,
    P_VALUE,
    PERCENT,
    Unit,
    new_figure,
    quote,
    show_figure,
    show_table,
)
from thesislib.study.results import grid, published, select, value

_PRINTED_SIZES = {
    "ecoli": (336, 7, 8),
    "thyroid": (215, 5, 3),
    "vowel": (990, 10, 11),
    "balance": (625, 4, 3),
    "yeast": (1484, 8, 10),
    "segment": (2310, 19, 7),
    "optdigits": (5620, 64, 10),
    "vehicle": (846, 18, 4),
}
# The optimal weights are not unique. Another solver may pick others, and so grow another code.
_GROWN = Unit(1, 1.0, notable=2)
_LENGTH = Unit(1, 1.0, notable=3)
_DECODER_NAMES = {
    "hamming": "Hamming",
    "loss": "Loss",
    "instance": "IDS",
    "performance": "Perf",
    "separability": "Sep",
    "fractional": "FP",
    "graph-centroid": "BGP",
    "optimized": "OW",
}


def _with_mean(table: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table, table.mean().to_frame("mean").T]).rename_axis("dataset")


def _units(table: pd.DataFrame) -> dict[str, Unit]:
    grown = dict.fromkeys([WOLC, EQ_3, "OW"], _GROWN)
    return grown | shared.accuracy_units(table.index.drop("mean")) | {"mean": PERCENT}


def _by_method(frame: pd.DataFrame, table: str, variant: str = "main") -> pd.DataFrame:
    chosen = select(frame, variant=variant) if "variant" in frame else frame
    return chosen[chosen["table"] == table].pivot_table("value", "dataset", "method", sort=False)


def figure_1() -> None:
    show_figure(
        shared.code_figure(SparseCode(7, random_state=0).matrix(4), ternary=True),
        "Figure 1. A ternary code for four classes, of the same size as the paper's example.",
        "A matrix of four rows and seven columns, with the entries −1, 0 and +1.",
    )


def table_1(datasets: Sequence[str]) -> None:
    loaded = {name: load_uci(name) for name in datasets}
    shared.dataset_table(
        "Table 1. The data sets, which have the sizes that the paper gives.",
        _PRINTED_SIZES,
        {name: (data.X, data.y) for name, data in loaded.items()},
    )


def paper_table(results: pd.DataFrame, table: str) -> None:
    ours = _by_method(results, table)[METHODS]
    printed = _with_mean(_by_method(published(), table).reindex(ours.index))
    ours[EQ_3] = _by_method(results, table, EQ_3)[WOLC]
    ours = _with_mean(ours)
    captions = {
        "2": "Accuracy (%) on unshuffled folds, with the published value in brackets. As in the "
        "paper, each code has the decoder that is best on the test rows. The last column is "
        "WOLC-ECOC with Eq. 3 as published. " + shared.SHADING.format(gap="2 points"),
        "3": "The mean number of columns. " + shared.SHADING.format(gap="3"),
    }
    unit = _units(ours) if table == "2" else _LENGTH
    show_table(f"Table {table}. {captions[table]}", ours, unit, published=printed)


def pair_table(results: pd.DataFrame) -> None:
    table = grid(results, ["method", "setting"], "dataset", table="all pairs").loc[METHODS]
    table["mean"] = table.mean(axis=1)
    units = {name.capitalize(): unit for name, unit in _units(table.T).items()}
    show_table(
        "All sixteen pairs. Accuracy (%) on unshuffled folds, with nothing chosen on test rows.",
        table.rename(
            index=lambda name: name.removeprefix("decoder="), columns=str.capitalize
        ).rename_axis(["code", "decoder"]),
        {name: unit._replace(tolerance=1.0) for name, unit in units.items()},
    )


def shuffled_table(results: pd.DataFrame) -> None:
    table = _with_mean(_by_method(results, "2", SHUFFLED)[METHODS])
    show_table(
        "Table 2 on shuffled folds. Accuracy (%), with our value on unshuffled folds in brackets.",
        table,
        {name: unit._replace(tolerance=1.0) for name, unit in _units(table).items()},
        published=_with_mean(_by_method(results, "2")).round(1).map("{:.1f}".format),
    )


def lead_plot(results: pd.DataFrame) -> None:
    printed = _by_method(published(), "2")
    figure, axes = shared.panels(
        [f"against {name}" for name in METHODS[:-1]],
        "Lead of WOLC-ECOC (points)",
        "",
        height=1.9,
        sharey=True,
    )
    for ax, rival in zip(axes, METHODS, strict=False):
        leads = grid(results, "dataset", "variant", table="lead of WOLC", method=rival)
        theirs = (printed[WOLC] - printed[rival]).rename(str.capitalize)
        ax.axvline(0, color="0.3", linewidth=0.9)
        ax.hlines(np.arange(len(leads)), leads["low"], leads["high"], color=COLOURS[0], zorder=3)
        shared.draw_beside_published(ax, leads["main"].rename(str.capitalize), theirs)
    shared.legend_above(figure, axes[0])
    show_figure(
        figure,
        "Table 2 as leads. Blue bars are 95% intervals from the corrected t-test over the folds.",
        "WOLC-ECOC leads Random and DECOC on most sets. Against one-vs-one it is level or behind.",
    )


def figure_2(results: pd.DataFrame) -> None:
    curves = grid(results, "setting", "method", table="figure 2", dataset="vehicle")
    if curves.empty:
        return
    figure, (left, right) = new_figure(1, 2, height=2.6)
    left.plot(curves["risk"].to_numpy())
    left.set(xlabel="Round", ylabel="Training risk", ylim=(0, None))
    for name in ("training", "test"):
        right.plot(curves[name].to_numpy(), label=f"{name.capitalize()} rows")
    right.set(xlabel="Round", ylabel="Accuracy (%)")
    right.legend()
    show_figure(
        figure,
        "Figure 2. WOLC-ECOC growing on Vehicle, as the mean over the folds of the first run.",
        "The risk falls and the training accuracy rises, while the test accuracy hardly moves.",
    )


def length_plot(results: pd.DataFrame) -> None:
    accuracy, length = _by_method(results, "2"), _by_method(results, "3")
    figure, axes = shared.panels(accuracy.index, "Columns", "Accuracy (%)", columns=4, height=1.7)
    for ax, dataset in zip(axes, accuracy.index, strict=True):
        curve = select(results, table="figure 2", dataset=dataset, method="test")["value"]
        columns = length.loc[dataset, "1vsALL"] + np.arange(len(curve))
        ax.plot(columns, curve, color="0.6", label="WOLC-ECOC as it grows")
        for marker, method in zip(MARKERS, METHODS, strict=False):
            place = length.loc[dataset, method], accuracy.loc[dataset, method]
            ax.plot(*place, marker, markersize=6, label=method)
        ax.set_xlim(left=0)
    shared.legend_above(figure, axes[0])
    show_figure(
        figure,
        "Accuracy against length. A clustered layer counts as one column, as in the paper, though "
        "it may hold two learners.",
        "On sets with many classes, WOLC-ECOC comes near one-vs-one with far fewer columns.",
    )


def _ablations(results: pd.DataFrame) -> pd.DataFrame:
    return _with_mean(grid(results, "dataset", "variant", table="ablation")[["main", *ABLATIONS]])


def ablation_table(results: pd.DataFrame) -> None:
    show_table(
        "Ablation. Accuracy (%) in the first run, with one part of WOLC-ECOC taken out.",
        _ablations(results).rename(columns={"main": "whole"}).rename(columns=str.capitalize),
        _GROWN._replace(tolerance=1.5),
    )


def _decoders(results: pd.DataFrame) -> pd.DataFrame:
    table = grid(results, "method", "setting", table="decoders").rename_axis("code")
    return table.rename(columns=lambda name: _DECODER_NAMES[name.removeprefix("decoder=")])


def decoder_table(results: pd.DataFrame) -> None:
    table = _decoders(results)
    show_table(
        "The decoders of both sources. Mean accuracy (%) over the data sets. Each row decodes the "
        "same trained columns, and its best entry is bold.",
        table,
        _GROWN._replace(tolerance=0.6),
        marked=table.eq(table.max(axis=1), axis=0),
    )


def quote_findings(results: pd.DataFrame) -> None:
    ours, shuffled = _by_method(results, "2"), _by_method(results, "2", SHUFFLED)
    lengths, ablated = _by_method(results, "3").mean(), _ablations(results).loc["mean"]
    decoders = _decoders(results).mean()
    quote(
        _GROWN._replace(tolerance=0.6),
        wolc_mean=ours[WOLC].mean(),
        printed_mean=_by_method(published(), "2")[WOLC].mean(),
        pairs_mean=ours["1vs1"].mean(),
        hamming_pairs=value(results, table="all pairs", method="1vs1", setting="decoder=HD"),
        one_vs_all_mean=ours["1vsALL"].mean(),
        eq3_mean=_by_method(results, "2", EQ_3)[WOLC].mean(),
        shuffled_wolc=shuffled[WOLC].mean(),
        shuffled_pairs=shuffled["1vs1"].mean(),
        clustering_worth=ablated["main"] - ablated["no clustering"],
        weights_worth=ablated["main"] - ablated["no optimised weights"],
        growth_worth=ablated["main"] - ablated["no growth"],
        wolc_length=lengths[WOLC],
        pairs_length=lengths["1vs1"],
        **{
            f"{name.lower()}_decoding": decoders[name]
            for name in ("OW", "FP", "IDS", "Perf", "Loss")
        },
    )
    leads = grid(results, "dataset", "variant", table="lead of WOLC", method="1vs1")
    by_runs = leads.reindex(columns=["p-value over runs"]).iloc[:, 0] < 0.05
    quote(EXACT, n_sets=len(ours))
    quote(
        COUNT,
        wolc_best=(ours[WOLC] >= ours.max(axis=1)).sum(),
        run_wins=(by_runs & (leads["main"] > 0)).sum(),
        run_losses=(by_runs & (leads["main"] < 0)).sum(),
        fold_wins=(leads["low"] > 0).sum(),
        fold_losses=(leads["high"] < 0).sum(),
    )
    quote(
        P_VALUE._replace(decimals=2, tolerance=0.15),
        wilcoxon=value(results, table="Wilcoxon p-value", method="1vs1"),
    )
