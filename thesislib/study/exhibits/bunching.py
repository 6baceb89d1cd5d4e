"""Chapters 6 and 6b."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from thesislib.study.exhibits import shared
from thesislib.study.exhibits.transfer import ACCURACY, SHORT, gain, target_name
from thesislib.study.experiments.bunching import BASELINES, CODES
from thesislib.study.experiments.transfer import NEAREST, PROTOTYPE, VALIDATED
from thesislib.study.page import COLOURS, COUNT, Unit, new_figure, quote, show_figure, show_table
from thesislib.study.results import grid, published, select, value

Curves = Mapping[tuple[str, float], tuple[np.ndarray, np.ndarray]]
_METHODS = [*BASELINES, "HFA", "SHFR", NEAREST, PROTOTYPE]


def figure_6_1() -> None:
    figure, ax = new_figure(height=2.7, width=6)
    inputs = {
        2: ("Target row $x^T$", r"$\sigma(T^T x^T)$", "#cfe5f2"),
        1: ("Class $y$", r"$\sigma(Cy)$", "0.95"),
        0: ("Source row $x^S$", r"$\sigma(T^S x^S)$", "#f6dcc3"),
    }
    for height, (name, formula, colour) in inputs.items():
        end = 0.55 + 0.45 * height
        shared.draw_box(ax, 0, height, name, colour)
        shared.draw_arrow(ax, (0.65, height), (2.35, end))
        ax.text(1.5, (height + end) / 2 + 0.12, formula, ha="center", va="bottom")
    shared.draw_box(ax, 3, 1, "\nCode space\n$(0, 1)^B$\n")
    ax.set(xlim=(-0.7, 3.7), ylim=(-0.3, 2.3))
    ax.set_axis_off()
    show_figure(
        figure,
        "Figure 6.1. Three maps lead into one space, where the rows of both domains should gather "
        "around the code word of their class.",
        "Arrows from a target row, a class and a source row into a common code space.",
    )


def step_figure(curves: Curves, domain: str) -> None:
    """Figure 6.2 for the target, or 6.3 for the source: the first ten rounds, step by step."""
    number = ("target", "source").index(domain)
    alphas = sorted({alpha for _, alpha in curves})
    figure, axes = shared.panels(
        [f" α = {alpha:g}" for alpha in alphas], "Gradient step", "Loss per column", height=1.5
    )
    for ax, alpha in zip(axes, alphas, strict=True):
        for style, name in zip(("--", "-"), CODES, strict=True):
            losses = curves[name, alpha][0][number, :10]
            n_steps = losses.shape[1] - 1
            steps = n_steps * np.arange(len(losses))[:, None] + np.arange(n_steps + 1)
            ax.plot(steps.ravel(), losses.ravel(), style, color=COLOURS[0], label=name)
            ax.vlines(steps[1:, 0], losses[:-1, -1], losses[1:, 0], color=COLOURS[1], zorder=3)
        ax.set_ylim(bottom=0)
    axes[0].plot([], [], color=COLOURS[1], label="Change from IMPROVE-C")
    shared.legend_above(figure, axes[0])
    show_figure(
        figure,
        f"Figure 6.{number + 2}. The {domain}'s loss on Segment. Blue is IMPROVE-T at work, and "
        "each orange drop is one IMPROVE-C.",
        f"The {domain}'s loss falls steeply in the first steps. The drops between rounds are large "
        "for a small α and vanish for a large one.",
    )


def figure_6_4(curves: Curves) -> None:
    figure, axes = shared.panels(
        [f" {name}" for name in CODES],
        "Round",
        "Eq. 6.4 per column",
        columns=2,
        height=2.1,
        sharey=True,
    )
    for (name, alpha), (_, total) in curves.items():
        axes[list(CODES).index(name)].plot(total, label=f"α = {alpha:g}")
    shared.legend_above(figure, axes[0], columns=6)
    show_figure(
        figure,
        "Figure 6.4. The whole objective on Segment, for the minimal and the exhaustive code.",
        "Every curve falls, and is nearly flat after ten rounds.",
    )


def _accuracies(frame: pd.DataFrame, table: str) -> pd.DataFrame:
    """One row per source. The baselines have no source, and are repeated in every row."""
    found = grid(frame, "setting", "method", table=table).reindex(columns=_METHODS)
    found = found.fillna(found.reindex([""]).iloc[0]).drop("", errors="ignore")
    return found.rename(index=lambda name: name.removeprefix("source=")).rename_axis("source")


def accuracy_table(results: pd.DataFrame, table: str) -> None:
    if table not in set(results["table"]):
        return
    printed = _accuracies(published(), table)
    ours = _accuracies(results, table).reindex(printed.index)
    ours[BASELINES] = ours[BASELINES].ffill().bfill()
    target = target_name(select(results, table=table)["dataset"].iloc[0])
    names = {rule: f"HDA.{short}" for rule, short in SHORT.items()}
    show_table(
        f"Table {table}. Mean accuracy (%) on {target}, with the published value in brackets. As in "
        "the thesis, each Bunching.HDA rule has the α that is best on the test rows. "
        + shared.SHADING.format(gap="2 points"),
        ours.rename(columns=names),
        ACCURACY,
        published=printed.rename(columns=names),
    )


def lead_table(results: pd.DataFrame) -> None:
    leads = grid(results, "setting", "variant", table="section 6.5.3")
    names = {"main": "Lead", "low": "95% interval, from", "high": "to"}
    show_table(
        "Bunching.HDA against its rivals. The better rule's lead over the better of HFA and SHFR, "
        "in points, from paired draws.",
        leads.rename(index=lambda name: name[7:], columns=names).rename_axis("source"),
        ACCURACY,
    )


def quote_target(results: pd.DataFrame, dataset: str, prefix: str) -> None:
    """Quote one target's controls, under names that begin with ``prefix``."""
    controls = select(results, table="controls", dataset=dataset, method=PROTOTYPE)
    variants = {
        "tested": "alpha by test rows",
        "validated": VALIDATED,
        "source": "source",
        "alone": "no source",
        "defaults": "defaults",
        "penalised": "defaults, no source",
        "unpenalised": "defaults, no penalty",
        "logistic": "tuned logistic regression",
        "knn": "tuned kNN",
    }
    numbers = {name: value(controls, variant=variant) for name, variant in variants.items()}
    numbers |= {
        "gain_pr": gain(results, dataset, PROTOTYPE),
        "gain_nn": gain(results, dataset, NEAREST),
        "noise": gain(results, dataset, PROTOTYPE, "noise source"),
        "leak": gain(results, dataset, PROTOTYPE, "test items removed"),
        "raw_knn": value(
            results, dataset=dataset, method="kNN.T", table=["6.2", "6.3", "6.4", "7.7"]
        ),
    }
    quote(ACCURACY, **{f"{prefix}_{name}": number for name, number in numbers.items()})


def quote_convergence(results: pd.DataFrame) -> None:
    found = select(results, table="figure 6.4")
    final = grid(found, "setting", "method")
    quote(
        Unit(0, 1),
        early_fall=select(found, variant="percent of the fall in 10 rounds")["value"].min(),
    )
    quote(COUNT, exhaustive_lower=(final["eECOC"] < final["mECOC"]).sum(), n_alphas=len(final))
