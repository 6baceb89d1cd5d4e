"""The controls of chapters 6 and 7, which ask whether the source helps."""

import numpy as np
import pandas as pd

from thesislib.study.exhibits import shared
from thesislib.study.experiments import transfer
from thesislib.study.experiments.transfer import NEAREST, PROTOTYPE, RULES
from thesislib.study.page import COLOURS, MARKERS, Unit, show_figure, show_table
from thesislib.study.results import grid, select

# The smallest test sets have 371 and 405 rows, and one flipped prediction can change the best α.
ACCURACY = Unit(1, 0.6, notable=2)
SHORT = {NEAREST: "NN", PROTOTYPE: "Pr", "Bunching.HDA.RF": "RF", "Bunching.HDA.NB": "NB"}
_TARGETS = {"dslr": "dSLR"}
_CONTROLS = {
    "alpha by test rows": "α chosen on the test rows",
    transfer.VALIDATED: "α chosen on a validation split",
    "source": "α = 1, with the source",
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
    "other scaling": "The other choice of scaling",
    "intercept": "With an intercept",
    **{f"reference {name}": f"Reference logits {name}" for name in transfer.REFERENCES},
}
_VERSUS = {
    "no source": "No source",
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
        "Controls. Mean accuracy (%) on the same draws, under the nearest-neighbour (NN) and "
        "prototype (Pr) rules. The last two rows have no such rule, so their columns agree.",
        _variants(results, _CONTROLS),
        ACCURACY,
    )


def sensitivity_table(results: pd.DataFrame) -> None:
    show_table(
        "Choices that the thesis leaves open. Mean accuracy (%) at α = 1 over the first "
        f"{transfer.SENSITIVITY_RUNS} draws, with one choice changed at a time.",
        _variants(results, _READINGS),
        ACCURACY,
    )


def gain_plot(results: pd.DataFrame) -> None:
    gains = select(results, table="source gain")
    targets = list(gains["dataset"].unique())
    figure, axes = shared.panels(
        [f"Target: {target_name(name)}" for name in targets],
        "Gain of Bunching.HDA with its source (points)",
        "Compared with",
        columns=len(targets),
        height=2.9,
        sharey=True,
    )
    rows = np.arange(len(_VERSUS))
    for ax, target in zip(axes, targets, strict=True):
        ax.axvline(0, color="0.3", linewidth=0.9)
        for k, rule in enumerate(RULES):
            found = grid(gains, "setting", "variant", dataset=target, method=rule)
            found = found.reindex([f"versus={name}" for name in _VERSUS])
            places = rows + 0.26 * k - 0.13
            ax.hlines(places, found["low"], found["high"], color=COLOURS[k])
            ax.plot(
                found["main"], places, MARKERS[k], color=COLOURS[k], label=f"{SHORT[rule]} rule"
            )
        ax.set_yticks(rows, _VERSUS.values())
        ax.set_ylim(len(rows) - 0.5, -0.5)
    shared.legend_above(figure, axes[0])
    show_figure(
        figure,
        f"Source gain on {' and '.join(map(target_name, targets))}. Paired differences at α = 1, "
        "with 95% intervals. A source that helps would put the first two rows right of zero.",
        "Intervals for the gain from the source, against six controls. Against no source they lie "
        "around zero or left of it.",
    )


def gain(results: pd.DataFrame, dataset: str, rule: str, versus: str = "no source") -> float:
    chosen = select(results, table="source gain", dataset=dataset, method=rule, variant="main")
    return float(select(chosen, setting=f"versus={versus}")["value"].mean())
