"""The exhibits that chapters 6, 6b and 7 have in common, drawn from their results tables."""

import numpy as np
import pandas as pd

from thesisbook.display.figures import COLOURS, MARKERS, legend_above, panels, show_figure
from thesisbook.display.tables import show_table
from thesisbook.display.tidy import grid, select, value
from thesisbook.display.units import Unit, quote
from thesislib.datasets.published import published

PROTOTYPE, NEAREST = "Bunching.HDA.Pr", "Bunching.HDA.NN"
BASELINES = ["kNN.T", "SVM.T", "Bunching.T"]
_METHODS = [*BASELINES, "HFA", "SHFR", NEAREST, PROTOTYPE]
# The smallest test sets have 371 and 405 rows, and one flipped prediction can change the best α.
ACCURACY = Unit(1, 0.6, notable=2)
SHORT = {NEAREST: "NN", PROTOTYPE: "Pr", "Bunching.HDA.RF": "RF", "Bunching.HDA.NB": "NB"}
_TARGETS = {"dslr": "dSLR"}
_CONTROLS = {
    "alpha by test rows": "α chosen on the test rows",
    "alpha by validation": "α chosen on a validation split",
    "source": "α = 1, with the source",
    "all sources": "α = 1, with all sources at once",
    "no source": "α = 1, no source",
    "noise source": "α = 1, noise as the source",
    "genes chosen on all rows": "α = 1, genes chosen on all rows",
    "test items in the source": "Smaller source, with the test items",
    "test items removed": "Smaller source, without them",
    "defaults": "Library defaults, with the source",
    "defaults, no source": "Library defaults, no source",
    "defaults, no penalty": "Library defaults, no source, no penalty",
    "tuned logistic regression": "Tuned logistic regression, target only",
    "tuned kNN": "Tuned kNN, target only",
}
_READINGS = {
    "our reading": "Our reading",
    "other scaling": "The other scaling",
    "intercept": "With an intercept",
    **{f"reference {name}": f"Reference logits {name}" for name in ("0/1", "±1", "±4")},
}
_VERSUS = {
    "no source": "No source",
    "no source, with all sources": "No source\n(against all at once)",
    "noise source": "Noise as the source",
    "test items removed": "A source without\nthe test items",
    "defaults, no source": "No source\n(library defaults)",
    "tuned logistic regression": "Tuned logistic\nregression",
    "tuned kNN": "Tuned kNN",
}


def target_name(dataset: str) -> str:
    return _TARGETS.get(dataset, dataset.capitalize())


def _variants(results: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    table = grid(results, "variant", ["dataset", "method"], table="controls")
    table = table.loc[[name for name in names if name in table.index]].rename(index=names)
    return table.rename(columns=target_name, level=0).rename(columns=SHORT).rename_axis(None)


def control_table(results: pd.DataFrame) -> None:
    show_table(
        "Controls. Mean accuracy (%) on the same splits, under the nearest-neighbour (NN) and "
        "prototype (Pr) rules. The last two rows have no such rule, so their columns agree. The test "
        "rows choose one α for all splits, and validation chooses one in each.",
        _variants(results, _CONTROLS),
        ACCURACY,
    )


def sensitivity_table(results: pd.DataFrame, splits: str, other_scaling: str) -> None:
    show_table(
        "Choices that the thesis leaves open. Mean accuracy (%) at α = 1 over the first "
        f"{splits}, with one choice changed at a time.",
        _variants(results, _READINGS | {"other scaling": other_scaling}),
        ACCURACY,
    )


def gain_plot(results: pd.DataFrame) -> None:
    gains = select(results, table="source gain")
    targets = list(gains["dataset"].unique())
    figure, axes = panels(
        [f"Target: {target_name(name)}" for name in targets],
        "Gain of Bunching.HDA with its source (points)",
        "Compared with",
        columns=len(targets),
        height=2.9,
        sharey=True,
    )
    versus = {k: name for k, name in _VERSUS.items() if f"versus={k}" in set(gains["setting"])}
    rows = np.arange(len(versus))
    for ax, target in zip(axes, targets, strict=True):
        ax.axvline(0, color="0.3", linewidth=0.9)
        for k, rule in enumerate((NEAREST, PROTOTYPE)):
            found = grid(gains, "setting", "variant", dataset=target, method=rule)
            found = found.reindex([f"versus={name}" for name in versus])
            places = rows + 0.26 * k - 0.13
            ax.hlines(places, found["low"], found["high"], color=COLOURS[k])
            ax.plot(
                found["main"], places, MARKERS[k], color=COLOURS[k], label=f"{SHORT[rule]} rule"
            )
        ax.set_yticks(rows, versus.values())
        ax.set_ylim(len(rows) - 0.5, -0.5)
    legend_above(figure, axes[0])
    show_figure(
        figure,
        f"Source gain on {' and '.join(map(target_name, targets))}. Paired differences at α = 1, "
        "with 95% intervals. A source that helps would lie right of zero against no source.",
        "Intervals for the gain from the source, against each control. Against no source they lie "
        "around zero or left of it.",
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
        f"Table {table}. Mean accuracy (%) on {target}. As in the thesis, each Bunching.HDA rule "
        "has the α that is best on the test rows.",
        ours.rename(columns=names),
        ACCURACY,
        published=printed.rename(columns=names),
    )


def lead_table(results: pd.DataFrame) -> None:
    leads = grid(results, "setting", "variant", table="section 6.5.3")
    names = {"main": "Lead", "low": "95% interval, from", "high": "to"}
    show_table(
        "Bunching.HDA against its rivals. The better rule's lead over the better of HFA and SHFR, "
        "in points, from paired draws and before rounding.",
        leads.rename(index=lambda name: name[7:], columns=names).rename_axis("source"),
        ACCURACY,
    )


def quote_target(results: pd.DataFrame, dataset: str, prefix: str) -> None:
    """Quote one target's controls, under names that begin with ``prefix``."""
    controls = select(results, table="controls", dataset=dataset)
    variants = {
        "tested": "alpha by test rows",
        "validated": "alpha by validation",
        "source": "source",
        "all": "all sources",
        "alone": "no source",
        "noise": "noise source",
        "defaults": "defaults",
        "penalised": "defaults, no source",
        "unpenalised": "defaults, no penalty",
        "logistic": "tuned logistic regression",
        "knn": "tuned kNN",
    }
    numbers = {
        name + suffix: value(controls, method=rule, variant=variant)
        for suffix, rule in {"": PROTOTYPE, "_nn": NEAREST}.items()
        for name, variant in variants.items()
        if variant in set(controls["variant"])
    }
    numbers["raw_knn"] = value(
        results, dataset=dataset, method="kNN.T", table=["6.2", "6.3", "6.4", "7.7"]
    )
    quote(ACCURACY, **{f"{prefix}_{name}": number for name, number in numbers.items()})
