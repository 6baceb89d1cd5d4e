"""Setting our data and values beside those of the publication, or of a peer."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from thesisbook.display.figures import COLOURS
from thesisbook.display.tables import show_table
from thesisbook.display.text import quote
from thesisbook.units import EXACT, PERCENT, Unit, percent_of
from thesislib.datasets import load_uci, uci_names
from thesislib.evaluation.data import PreparedData


def accuracy_units(datasets: Iterable[str]) -> dict[str, Unit]:
    """The unit of each data set's accuracy, by the fewest rows that any chapter tests it on.

    A name that is no bundled set, such as "mean" or a user's file, gets ``PERCENT``.
    """
    units = dict.fromkeys(datasets, PERCENT)
    for name in units.keys() & uci_names():
        data = load_uci(name)
        n_test_rows = len(data.y) if data.is_test is None else data.is_test.sum()
        units[name] = percent_of(n_test_rows)
    return units


def _size_table(sizes: Mapping[str, tuple[int, int, int]]) -> pd.DataFrame:
    return pd.DataFrame(sizes, index=["Rows", "Features", "Classes"]).T.rename_axis("dataset")


def dataset_table(
    caption: str,
    published_sizes: Mapping[str, tuple[int, int, int]],
    datasets: Mapping[str, PreparedData],
) -> None:
    """Show the rows, features and classes of each data set, and the published ones that differ."""
    sizes = _size_table({name: data.size for name, data in datasets.items()})
    published = _size_table(published_sizes).reindex(sizes.index)
    show_table(caption, sizes, EXACT, published=published.where(published != sizes))


def draw_beside_published(ax: Axes, values: pd.Series, published: pd.Series) -> None:
    """Draw a row for each label: a dot for our value, joined to a ring for the published one."""
    rows = np.arange(len(values))
    published = published.reindex(values.index)
    ax.hlines(rows, values, published.fillna(values), color="0.7")
    ax.plot(
        published,
        rows,
        "o",
        color=COLOURS[1],
        markerfacecolor="white",
        markersize=7,
        label="Published",
    )
    ax.plot(values, rows, "o", color=COLOURS[0], label="Ours")
    ax.set_yticks(rows, labels=values.index)
    ax.set_ylim(bottom=len(values) - 0.5, top=-0.5)


def quote_interval(unit: Unit, **intervals: Iterable[float]) -> None:
    """Quote each estimate as ``name``, and the ends of its interval as ``name_low`` and ``name_high``."""
    for name, (estimate, low, high) in intervals.items():
        quote(unit, **{name: estimate, f"{name}_low": low, f"{name}_high": high})
