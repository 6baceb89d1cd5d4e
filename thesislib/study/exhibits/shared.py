"""Exhibits that several chapters have in common."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from thesislib.datasets import load_uci
from thesislib.study.page import COLOURS, EXACT, MARKERS, Unit, new_figure, percent_of, show_table

SHADING = "Shaded cells are {gap} or more above (blue) or below (orange) the published value."


def accuracy_units(datasets: Iterable[str]) -> dict[str, Unit]:
    """The unit of each set's accuracy, by the fewest rows that any chapter tests it on."""
    loaded = {name: load_uci(name) for name in datasets}
    return {
        name: percent_of(len(data.y) if data.is_test is None else data.is_test.sum())
        for name, data in loaded.items()
    }


def dataset_table(
    caption: str,
    printed: Mapping[str, tuple[int, int, int]],
    measured: Mapping[str, tuple[np.ndarray, np.ndarray]],
) -> None:
    """Show the size of each of our tables, and beneath it the source's wherever they differ."""
    sizes = {name: (*X.shape, len(np.unique(y))) for name, (X, y) in measured.items()}
    ours, theirs = (
        pd.DataFrame(table, index=["Rows", "Features", "Classes"]).T.rename_axis("dataset")
        for table in (sizes, printed)
    )
    theirs = theirs.reindex(ours.index)
    show_table(caption, ours, EXACT, published=theirs.where(theirs != ours))


def draw_code(
    ax: Any, code: np.ndarray, rows: Sequence[str] | None = None, *, ternary: bool = False
) -> None:
    """Draw a matrix over {-1, 0, +1}, in the thesis's 0/1 notation unless it is ternary."""
    shades = ListedColormap(["#f6dcc3", "white", COLOURS[0]])
    ax.pcolormesh(code, cmap=shades, vmin=-1, vmax=1, edgecolors="0.8", linewidth=0.8)
    for (row, column), entry in np.ndenumerate(code):
        text = ("−1", "0", "+1")[entry + 1] if ternary else str(int(entry > 0))
        colour = "white" if entry > 0 else "black"
        ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour)
    n_rows, n_columns = code.shape
    ax.set_xticks(np.arange(n_columns) + 0.5, map(str, range(1, n_columns + 1)))
    ax.set_yticks(np.arange(n_rows) + 0.5, rows or map(str, range(1, n_rows + 1)))
    ax.set(xlabel="Binary problem", ylabel="Class", ylim=(n_rows, 0), aspect="equal")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.grid(False)


def code_figure(code: np.ndarray, *, ternary: bool = False) -> Figure:
    figure, ax = new_figure(height=2.0, width=max(2.4, 0.8 + 0.42 * code.shape[1]))
    draw_code(ax, code, ternary=ternary)
    return figure


def draw_classes(ax: Any, X: np.ndarray, y: np.ndarray, names: Sequence[str]) -> None:
    for k, name in enumerate(names):
        ax.plot(*X[y == k].T, MARKERS[k], color=COLOURS[k], label=name)
    ax.set(xlabel="Feature 1", ylabel="Feature 2", xticks=[], yticks=[])


def draw_boundary(ax: Any, model: Any) -> None:
    """Draw where a fitted binary classifier is undecided, and tint its positive side."""
    across, up = np.meshgrid(*(np.linspace(a, b, 60) for a, b in (ax.get_xlim(), ax.get_ylim())))
    scores = model.decision_function(np.c_[across.ravel(), up.ravel()]).reshape(up.shape)
    ax.contourf(across, up, scores, [0, np.inf], colors=["0.9"], zorder=0)
    if scores.min() < 0 < scores.max():
        ax.contour(across, up, scores, [0], colors="black", linewidths=1.2)


def clouds(centres: Sequence[tuple[float, float]], size: int = 15) -> tuple[np.ndarray, np.ndarray]:
    """Made-up points around each centre, for the figures that are sketches in the thesis too."""
    y = np.repeat(np.arange(len(centres)), size)
    return np.array(centres)[y] + np.random.default_rng(0).normal(0, 0.3, (len(y), 2)), y


def draw_box(ax: Any, x: float, y: float, text: str, colour: str = "0.95") -> None:
    style = {"boxstyle": "round,pad=0.45", "facecolor": colour, "edgecolor": "0.5"}
    ax.text(x, y, text, ha="center", va="center", bbox=style)


def draw_arrow(ax: Any, start: tuple[float, float], end: tuple[float, float]) -> None:
    ax.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": "0.3"})


def panels(
    titles: Sequence[str],
    xlabel: str,
    ylabel: str,
    *,
    columns: int = 3,
    height: float = 1.75,
    **options: Any,
) -> tuple[Figure, list[Any]]:
    """Return a grid with one titled panel per name, and shared axis labels."""
    rows = -(-len(titles) // columns)
    figure, axes = new_figure(rows, columns, height=0.8 + height * rows, squeeze=False, **options)
    for ax, title in zip(axes.flat, titles, strict=False):
        ax.set_title(title[:1].upper() + title[1:])
    for ax in axes.flat[len(titles) :]:
        ax.remove()
    figure.supxlabel(xlabel, fontsize="medium")
    figure.supylabel(ylabel, fontsize="medium")
    return figure, list(axes.flat[: len(titles)])


def legend_above(figure: Figure, ax: Any, columns: int = 4) -> None:
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=columns)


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
