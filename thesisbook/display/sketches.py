"""Drawing codes, made-up classes and flow charts, for the figures that explain a method."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from thesisbook.display.figures import COLOURS, MARKERS, new_figure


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
