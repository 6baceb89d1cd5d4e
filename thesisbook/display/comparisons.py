"""Setting our data and values beside the source's."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from thesisbook.display.figures import COLOURS
from thesisbook.display.tables import show_table
from thesisbook.display.units import EXACT, PERCENT, Unit, percent_of
from thesislib.datasets import load_uci, uci_names
from thesislib.evaluation.data import Problem


def accuracy_units(datasets: Iterable[str]) -> dict[str, Unit]:
    """The unit of each set's accuracy, by the fewest rows that any chapter tests it on."""
    units = dict.fromkeys(datasets, PERCENT)
    for name in units.keys() & uci_names():
        data = load_uci(name)
        units[name] = percent_of(len(data.y) if data.is_test is None else data.is_test.sum())
    return units


def dataset_table(
    caption: str,
    printed: Mapping[str, tuple[int, int, int]],
    measured: Mapping[str, Problem],
) -> None:
    """Show the size of each of our tables, and beneath it the source's wherever they differ."""
    sizes = {name: data.size for name, data in measured.items()}
    ours, theirs = (
        pd.DataFrame(table, index=["Rows", "Features", "Classes"]).T.rename_axis("dataset")
        for table in (sizes, printed)
    )
    theirs = theirs.reindex(ours.index)
    show_table(caption, ours, EXACT, published=theirs.where(theirs != ours))


def draw_beside_published(ax: Any, ours: pd.Series, printed: pd.Series) -> None:
    """One row per label: a dot for our value, joined to a ring for the published one."""
    rows = np.arange(len(ours))
    printed = printed.reindex(ours.index)
    ax.hlines(rows, ours, printed.fillna(ours), color="0.7")
    ax.plot(
        printed,
        rows,
        "o",
        color=COLOURS[1],
        markerfacecolor="white",
        markersize=7,
        label="Published",
    )
    ax.plot(ours, rows, "o", color=COLOURS[0], label="Ours")
    ax.set_yticks(rows, ours.index)
    ax.set_ylim(len(ours) - 0.5, -0.5)
