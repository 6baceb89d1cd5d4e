"""Drawing codes, made-up classes and flow charts, for the figures that explain a method."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from thesisbook.display.figures import COLOURS, MARKERS, new_figure
from thesislib._internal.typing import Classifier

# Backgrounds on which black text can be read.
PALE_BLUE = "#cfe5f2"
PALE_ORANGE = "#f6dcc3"

# How the thesis writes an entry of a code, which is a matrix with a row per class.
_BINARY_TEXTS = {-1: "0", 0: "0", 1: "1"}
# How Zhang and Wu's paper, the subject of chapter 9, writes an entry.
_TERNARY_TEXTS = {-1: "−1", 0: "0", 1: "+1"}
# A boundary is traced on a grid with this many points along each axis.
_GRID_POINTS = 60
# The standard deviation of a made-up class, along each axis.
_CLOUD_SPREAD = 0.3


def _counting_from_one(n_labels: int) -> list[str]:
    return [str(number + 1) for number in range(n_labels)]


def draw_code(
    ax: Axes, code: np.ndarray, rows: Sequence[str] | None = None, *, ternary: bool = False
) -> None:
    """Draw a matrix over {-1, 0, +1}, in the thesis's 0/1 notation unless it is ``ternary``.

    ``rows`` names the rows. Each entry fills a unit square, from the top left.
    """
    shades = ListedColormap([PALE_ORANGE, "white", COLOURS[0]])
    ax.pcolormesh(code, cmap=shades, vmin=-1, vmax=1, edgecolors="0.8", linewidth=0.8)
    texts = _TERNARY_TEXTS if ternary else _BINARY_TEXTS
    for (row, column), entry in np.ndenumerate(code):
        colour = "white" if entry > 0 else "black"
        ax.text(column + 0.5, row + 0.5, texts[entry], ha="center", va="center", color=colour)
    n_rows, n_columns = code.shape
    ax.set_xticks(np.arange(n_columns) + 0.5, labels=_counting_from_one(n_columns))
    ax.set_yticks(np.arange(n_rows) + 0.5, labels=rows or _counting_from_one(n_rows))
    ax.set(xlabel="Binary problem", ylabel="Class", ylim=(n_rows, 0), aspect="equal")
    ax.tick_params(length=0)
    ax.spines[:].set(visible=False)
    ax.grid(visible=False)


def draw_rings(
    ax: Axes, rows: ArrayLike, columns: ArrayLike, *, size: float, thickness: float = 2
) -> None:
    """Ring some entries of the matrix that :func:`draw_code` drew. Sizes are in printer's points."""
    ax.plot(
        np.add(columns, 0.5),
        np.add(rows, 0.5),
        "o",
        color=COLOURS[1],
        fillstyle="none",
        markersize=size,
        markeredgewidth=thickness,
    )


def code_figure(code: np.ndarray, *, ternary: bool = False) -> Figure:
    """Return a figure of one small code, as wide as its columns need."""
    n_columns = code.shape[1]
    # In inches: a fixed part for the labels and a part for each column, with a least width.
    figure, _ = new_figure(height=2.0, width=max(2.4, 0.8 + 0.42 * n_columns))
    draw_code(figure.gca(), code, ternary=ternary)
    return figure


def clouds(centres: Sequence[tuple[float, float]], size: int = 15) -> tuple[np.ndarray, np.ndarray]:
    """Return ``X`` and ``y`` for a made-up class of ``size`` points around each centre."""
    y = np.repeat(np.arange(len(centres)), size)
    noise = np.random.default_rng(0).normal(scale=_CLOUD_SPREAD, size=(len(y), 2))
    return np.array(centres)[y] + noise, y


def draw_classes(ax: Axes, X: np.ndarray, y: np.ndarray, names: Sequence[str]) -> None:
    """Draw points with two features, with a colour and a marker for each class."""
    for label, name in enumerate(names):
        points = X[y == label]
        ax.plot(points[:, 0], points[:, 1], MARKERS[label], color=COLOURS[label], label=name)
    ax.set(xlabel="Feature 1", ylabel="Feature 2", xticks=[], yticks=[])


def draw_boundary(ax: Axes, model: Classifier) -> None:
    """Draw a fitted binary classifier's decision boundary, and tint its positive side."""
    across, up = np.meshgrid(
        np.linspace(*ax.get_xlim(), num=_GRID_POINTS),
        np.linspace(*ax.get_ylim(), num=_GRID_POINTS),
    )
    points = np.column_stack([across.ravel(), up.ravel()])
    scores = model.decision_function(points).reshape(up.shape)
    ax.contourf(across, up, scores, levels=[0, np.inf], colors=["0.9"], zorder=0)
    if scores.min() < 0 < scores.max():
        ax.contour(across, up, scores, levels=[0], colors="black", linewidths=1.2)


def draw_box(ax: Axes, x: float, y: float, text: str, colour: str = "0.95") -> None:
    """Draw a box of a flow chart, with its centre at ``x`` and ``y``."""
    style = {"boxstyle": "round,pad=0.45", "facecolor": colour, "edgecolor": "0.5"}
    ax.text(x, y, text, ha="center", va="center", bbox=style)


def draw_arrow(ax: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    """Draw an arrow of a flow chart."""
    ax.annotate("", xy=end, xytext=start, arrowprops={"arrowstyle": "->", "color": "0.3"})
