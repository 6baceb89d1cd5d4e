"""Chapter 7."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from thesislib.datasets import load_tcga
from thesislib.datasets.tcga import SUBTYPES, subtype
from thesislib.study.exhibits import shared
from thesislib.study.exhibits.bunching import quote_target
from thesislib.study.exhibits.transfer import ACCURACY, SHORT
from thesislib.study.experiments.cancer import ALL_ROWS, PAIRS
from thesislib.study.experiments.transfer import PROTOTYPE
from thesislib.study.page import COLOURS, COUNT, EXACT, Unit, quote, show_figure, show_table
from thesislib.study.results import grid, published, select, value

_DOMAINS = ("protein", "gene")
_PRINTED_COUNTS = {"Protein": (349, 98, 95, 36), "Gene": (257, 78, 60, 24)}
# One flipped tumour of the rarest subtype moves a mean recall by over a point.
_BALANCED = Unit(1, 1.5, notable=2)
_MEASURES = {"Accuracy": ("7.3", "7.4", "7.7"), "Balanced accuracy": ("7.5", "7.6", "7.8")}


def _measure(table: str) -> tuple[str, Unit]:
    balanced = table in _MEASURES["Balanced accuracy"]
    return ("Balanced accuracy", _BALANCED) if balanced else ("Accuracy", ACCURACY)


def table_7_1() -> None:
    rows = {
        SUBTYPES[subtype(hormone, False, her2)]: (
            "either is positive" if hormone else "both are negative",
            "positive" if her2 else "negative",
        )
        for hormone in (True, False)
        for her2 in (False, True)
    }
    table = pd.DataFrame(rows, index=["Oestrogen and progesterone receptors", "HER2"]).T
    show_table("Table 7.1. The subtypes, by three staining tests.", table.rename_axis("subtype"))


def table_7_2(all_arrays: bool) -> None:
    ours = {
        name.capitalize(): np.bincount(load_tcga(name, all_arrays=all_arrays).y)
        for name in _DOMAINS
    }
    ours["Gene, all arrays"] = np.bincount(load_tcga("gene", all_arrays=True).y)
    printed = _PRINTED_COUNTS | {"Gene, all arrays": _PRINTED_COUNTS["Gene"]}
    show_table(
        "Table 7.2. Rows of each subtype, with the thesis's count in brackets.",
        pd.DataFrame(ours, index=SUBTYPES).T,
        EXACT._replace(notable=5),
        published=pd.DataFrame(printed, index=SUBTYPES).T,
    )


def alpha_table(results: pd.DataFrame, table: str) -> None:
    ours, printed = (
        grid(frame, "method", "setting", table=table)
        .rename(index=SHORT, columns=lambda setting: setting.replace("alpha=", "α = "))
        .rename_axis("rule")
        for frame in (results, published())
    )
    measure, unit = _measure(table)
    target = select(results, table=table)["dataset"].iloc[0]
    show_table(
        f"Table {table}. {measure} (%) with the {target}s as the target, and the published value in "
        "brackets. " + shared.SHADING.format(gap="2 points"),
        ours,
        unit,
        published=printed,
    )


def _leads(results: pd.DataFrame, table: str, variant: str) -> pd.DataFrame:
    return grid(results, "dataset", "method", table=f"{table}, leads", variant=variant)


def baseline_table(results: pd.DataFrame, table: str) -> None:
    order = [name for rule, baseline in PAIRS.items() for name in (baseline, rule)]
    names = {rule: f"HDA.{short}" for rule, short in SHORT.items()}
    ours, printed = (
        grid(frame, "dataset", "method", table=table)[order].rename(columns=names)
        for frame in (results, published())
    )
    winners = [
        (_leads(results, table, "low") > 0).rename(columns=names),
        (_leads(results, table, "high") < 0).rename(columns=PAIRS),
    ]
    measure, unit = _measure(table)
    show_table(
        f"Table {table}. {measure} (%) of each baseline, and of its rule at the α that is best on "
        "the test rows. Bold wins its pair by the thesis's paired t-test at 5%.",
        ours,
        unit,
        published=printed,
        marked=pd.concat(winners, axis=1),
    )


def figure_7_1(model: Any, all_arrays: bool) -> None:
    pca = PCA(2).fit(np.concatenate(model.projections_))
    figure, axes = shared.panels(
        SUBTYPES,
        "First component",
        "Second component",
        columns=2,
        height=2,
        sharex=True,
        sharey=True,
    )
    for name, words, marker, colour in zip(
        _DOMAINS, model.projections_, "o+", COLOURS, strict=False
    ):
        points, y = pca.transform(words), load_tcga(name, all_arrays=all_arrays).y
        for k, ax in enumerate(axes):
            style = {"color": colour, "fillstyle": "none", "alpha": 0.6}
            ax.plot(*points[y == k].T, marker, label=f"{name.capitalize()} rows", **style)
    shared.legend_above(figure, axes[0])
    show_figure(
        figure,
        "Figure 7.1. The training rows of both domains in the code space, on two principal components.",
        "In each subtype's panel, the protein and gene rows gather at the same place.",
    )
    quote(Unit(0, 1), kept_variance=100 * pca.explained_variance_ratio_.sum())


def quote_findings(results: pd.DataFrame) -> None:
    for name in _DOMAINS:
        quote_target(results, name, name)
    leads = _leads(results, "7.7", "main").to_numpy()
    genes = select(results, table="controls", dataset="gene", method=PROTOTYPE)
    quote(
        ACCURACY,
        least_lead=leads.min(),
        most_lead=leads.max(),
        selection_leak=value(genes, variant=ALL_ROWS) - value(genes, variant="source"),
    )
    quote(COUNT, significant=(_leads(results, "7.7", "low") > 0).to_numpy().sum())
