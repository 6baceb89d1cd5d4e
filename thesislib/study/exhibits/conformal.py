"""Chapter 5."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from thesislib.datasets import load_uci
from thesislib.study.exhibits import shared
from thesislib.study.experiments.conformal import COARSE, LEVELS, ROUNDED, SMOOTHED, TABLES
from thesislib.study.page import (
    COLOURS,
    COUNT,
    EXACT,
    RATE,
    Unit,
    new_figure,
    quote,
    show_figure,
    show_table,
)
from thesislib.study.results import grid, published, select, value

_MACHINES = ["MCCD", "PCCD", "CNN"]
_SETTINGS = [f"epsilon={level}" for level in LEVELS]
_PRINTED_SIZES = {
    "iris": (150, 4, 3),
    "vehicle": (846, 18, 4),
    "dermatology": (366, 34, 6),
    "glass": (214, 9, 7),
    "zoo": (101, 16, 7),
    "mfeat-mor": (2000, 6, 10),
}
_RATES = {"5.2": "Error", "5.3": "Empty sets", "5.4": "Several labels", "5.5": "One label"}
_SIZE = Unit(2, 0.05)


def table_5_1(datasets: Sequence[str]) -> None:
    shared.dataset_table(
        "Table 5.1. The data sets, with the thesis's count in brackets where it differs.",
        _PRINTED_SIZES,
        {
            name: (data.X, data.y)
            for name, data in zip(datasets, map(load_uci, datasets), strict=True)
        },
    )


def _curve(frame: pd.DataFrame, **labels: str) -> np.ndarray:
    return np.array([value(frame, setting=setting, **labels) for setting in _SETTINGS])


def rate_figure(results: pd.DataFrame, dataset: str) -> None:
    """Draw the one of Figures 5.1 to 5.6 that belongs to a data set, if it was run."""
    if dataset not in set(results["dataset"]):
        return
    figure, axes = shared.panels(_MACHINES, "Significance ε", "Share of test rows", sharey=True)
    printed = published()
    for ax, method in zip(axes, _MACHINES, strict=True):
        ax.plot([0, 1], [0, 1], color="0.8", linewidth=0.8)
        for colour, (table, name) in zip(COLOURS, _RATES.items(), strict=False):
            labels = {"table": table, "dataset": dataset, "method": method}
            # On easy sets the error equals the share of empty sets, and would be hidden.
            width = 3.5 if table == "5.2" else 1.4
            ax.plot(LEVELS, _curve(results, **labels), color=colour, linewidth=width, label=name)
            ax.plot(LEVELS, _curve(printed, **labels), "o", color=colour, markerfacecolor="none")
    shared.legend_above(figure, axes[0])
    show_figure(
        figure,
        f"Figure 5.{list(_PRINTED_SIZES).index(dataset) + 1}. {dataset.capitalize()}. Lines are "
        "ours, and rings are the published rates.",
        f"Four rates against the significance on {dataset}. Our error lies on the diagonal for all "
        "three machines.",
    )


def rate_table(results: pd.DataFrame, table: str) -> None:
    ours, printed = (
        grid(frame, ["dataset", "method"], "setting", table=table, method=_MACHINES)[_SETTINGS]
        .rename(columns=lambda setting: setting.removeprefix("epsilon="))
        .rename_axis(["dataset", "machine"])
        for frame in (results, published())
    )
    subject = {"error": "miss the true label", "empty": "are empty", "single": "have one label"}
    show_table(
        f"Table {table}. The share of sets that {subject.get(TABLES[table], 'have several labels')}, "
        "at each significance. " + shared.SHADING.format(gap="0.05"),
        ours,
        RATE,
        published=printed,
    )


def figure_5_7(results: pd.DataFrame) -> None:
    found = select(results, table="figure 5.7").set_index("dataset")["value"]
    figure, ax = new_figure(height=2.2, width=5.5)
    bars = ax.barh(found.index.str.capitalize(), found)
    ax.bar_label(bars, fmt="%.2f", padding=3)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set(xlabel="Mean correlation of two columns' errors", xlim=(-0.1, 0.45))
    ax.invert_yaxis()
    show_figure(
        figure,
        "Figure 5.7. How much the columns err together on held-out rows. The thesis reports "
        "negative values for Dermatology and Zoo.",
        "The correlation is positive on every set, and highest on Dermatology and Zoo.",
    )


def plateau_figure(results: pd.DataFrame) -> None:
    names = {
        "main": "Exact scores",
        ROUNDED: "Rounded to 6 places",
        COARSE: "Rounded to 2 places",
        SMOOTHED: "6 places, ties drawn by lot",
    }
    cases = [(name, method) for method in ("PCCD", "MCCD") for name in ("dermatology", "zoo")]
    titles = [f"{method} on {name.capitalize()}" for name, method in cases]
    figure, axes = shared.panels(titles, "Significance ε", "Error", columns=2, sharey=True)
    for ax, (dataset, method) in zip(axes, cases, strict=True):
        labels = {"table": "5.2", "dataset": dataset, "method": method}
        for style, (variant, name) in zip(("-", "-", "--", ":"), names.items(), strict=True):
            ax.plot(LEVELS, _curve(results, variant=variant, **labels), style, label=name)
        ax.plot(LEVELS, _curve(published(), **labels), "ko", fillstyle="none", label="Published")
    shared.legend_above(figure, axes[0], columns=3)
    show_figure(
        figure,
        "The plateau. The same refits give every line; only the precision of the scores changes.",
        "Exact scores follow the diagonal. Rounded PCCD scores level off like the published ones, "
        "and drawing ties by lot restores the diagonal.",
    )


def fit_table(results: pd.DataFrame) -> None:
    codes = {"code=one-vs-all": "One-vs-all", "code=long": "This chapter's code"}
    table = grid(results, "dataset", ["setting", "method"], table="fits per query")
    show_table(
        "Binary fits per query. Counted while one query runs with and without pooling.",
        table.rename(columns=codes, level=0).rename(columns=str.capitalize, level=1),
        {"Largest gap in p": Unit(3, 0.001)},
    )


def mode_table(results: pd.DataFrame, level: float) -> None:
    modes = {"main": "transductive", "z-scores": "transductive, z-scores"}
    shown = ["main", "cross", "split", "as printed", "z-scores"]
    errors, sizes = (
        grid(
            results,
            ["method", "variant"],
            "dataset",
            table=table,
            setting=f"epsilon={level}",
            variant=shown,
        )
        for table in ("5.2", "set size")
    )
    summary = {
        ("Coverage", "Mean"): 1 - errors.mean(axis=1),
        ("Coverage", "Least"): 1 - errors.max(axis=1),
    }
    by_set = {("Labels per set", name.capitalize()): sizes[name] for name in sizes}
    table = pd.DataFrame(summary | by_set).sort_index(level=0, sort_remaining=False, kind="stable")
    show_table(
        f"Modes and scores at significance {level}. Coverage over the data sets should be near "
        f"{1 - level:.2f}; given that, fewer labels are better.",
        table.rename(index=modes, level=1).rename_axis(["score", "mode"]),
        {"Coverage": RATE, "Labels per set": _SIZE},
    )


def quote_findings(results: pd.DataFrame) -> None:
    errors = grid(results, ["dataset", "method"], "setting", table="5.2", method=_MACHINES)
    at_tenth = select(results, setting="epsilon=0.1")
    sizes = grid(at_tenth, "dataset", ["method", "variant"], table="set size")
    singles = grid(at_tenth, "dataset", ["method", "variant"], table="5.5")
    plateau = select(
        results, table="5.2", dataset="dermatology", method="PCCD", setting="epsilon=0.7"
    )
    correlation = select(results, table="figure 5.7")
    quote(
        RATE,
        most_excess=(errors[_SETTINGS] - LEVELS).max().max(),
        exact_plateau=value(plateau),
        rounded_plateau=value(plateau, variant=ROUNDED),
        printed_vovk=value(
            at_tenth, table="5.2", dataset="mfeat-mor", method="Vovk", variant="as printed"
        ),
        own_vovk=value(at_tenth, table="5.2", dataset="mfeat-mor", method="Vovk"),
        dermatology_correlation=value(correlation, dataset="dermatology"),
        zoo_correlation=value(correlation, dataset="zoo"),
    )
    quote(
        _SIZE,
        transductive_size=sizes["MCCD", "main"].mean(),
        cross_size=sizes["MCCD", "cross"].mean(),
        split_size=sizes["MCCD", "split"].mean(),
        default_size=sizes["MCCD, default code", "cross"].mean(),
        multinomial_size=sizes["Multinomial", "cross"].mean(),
    )
    quote(EXACT, n_sets=len(sizes))
    quote(
        COUNT,
        beats_raw=(singles["MCCD", "main"] > singles["CNN", "main"] + 0.02).sum(),
        beats_scaled=(singles["MCCD", "main"] > singles["CNN", "z-scores"] + 0.02).sum(),
    )
    fits = grid(results, ["dataset", "setting"], "method", table="fits per query")
    saving = fits["unpooled"] / fits["pooled"]
    quote(Unit(1, 0), least_saving=saving.min(), most_saving=saving.max())
