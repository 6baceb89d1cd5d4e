"""One style for all figures, and showing a figure with its caption and alt text."""

import base64
import io
import math
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import matplotlib as mpl
import numpy as np
from cycler import cycler
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from thesisbook.display import export
from thesisbook.display.text import caption_html, show_html

# Okabe and Ito's colour-blind-safe palette.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
# One marker for each colour, so that the two lists pair up.
MARKERS = ["o", "s", "^", "D", "v", "P", "X", "*"]
# The MIME type of a plaything's HTML. Jupyter does not know it, and so shows the picture.
PLAYTHING = "application/x-plaything+text/html"
# The resolution of a picture on the page, in dots per inch.
_DPI = 130
# The inches that a grid of panels needs for its legend and its shared label.
_GRID_MARGIN = 0.8
_STYLE: dict = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 11,
    "grid.color": "0.92",
    "font.size": 10.5,
    "legend.frameon": False,
    "legend.fontsize": 10,
    "lines.markersize": 4.5,
    "savefig.bbox": "tight",  # the layout alone may cut labels off an axes of fixed aspect
    "savefig.pad_inches": 0.05,
    "pdf.fonttype": 42,  # TrueType, since many publishers refuse the default Type 3
}


def new_figure(
    rows: int = 1,
    columns: int = 1,
    *,
    height: float = 3.2,
    width: float = 7.2,
    math: bool = False,
    **options: Any,  # noqa: ANN401 (matplotlib takes many types)
) -> tuple[Figure, Axes | np.ndarray]:
    """Return a figure in the book's style, and its axes.

    pyplot never sees the figure, so a notebook shows it only once.

    Parameters
    ----------
    rows, columns : int, default=1
        The shape of the grid of axes.
    height, width : float
        The size of the whole figure, in inches.
    math : bool, default=False
        Whether dollar signs enclose formulas. Otherwise they are plain text, as a user's names need.
    **options
        Passed to ``Figure.subplots``.
    """
    mpl.rcdefaults()
    mpl.rcParams.update(_STYLE | {"text.parse_math": math})
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def panels(
    titles: Sequence[str],
    xlabel: str,
    ylabel: str,
    *,
    columns: int = 3,
    height: float = 1.75,
    **options: Any,  # noqa: ANN401 (matplotlib takes many types)
) -> tuple[Figure, list[Axes]]:
    """Return a figure with a panel for each title, and one label for each direction.

    ``height`` is that of one row of panels, in inches. ``options`` go to :func:`new_figure`.
    """
    rows = math.ceil(len(titles) / columns)
    figure, _ = new_figure(rows, columns, height=_GRID_MARGIN + height * rows, **options)
    for unused in figure.axes[len(titles) :]:
        unused.remove()
    for ax, title in zip(figure.axes, titles, strict=True):
        ax.set_title(title)
    figure.supxlabel(xlabel, fontsize="medium")
    figure.supylabel(ylabel, fontsize="medium")
    return figure, figure.axes


def legend_above(figure: Figure, ax: Axes, columns: int = 4) -> None:
    """Put the legend of one axes above the whole figure."""
    handles, labels = ax.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)


def styles() -> Iterator[tuple[str, str]]:
    """Yield a colour and a marker for any number of series."""
    return zip(cycle(COLOURS), cycle(MARKERS))


def show_figure(figure: Figure, caption: str, alt: str, *, plaything: str = "") -> None:
    """Display a figure, and export it under the name that the caption's first sentence gives.

    ``alt`` describes the picture for a reader who cannot see it. A ``plaything``, from the module
    ``playthings``, takes the picture's place on the book's page, but not in Jupyter or on paper.
    """
    name = export.file_name(caption)
    # Neither file names a version or a date, so an unchanged figure has unchanged bytes.
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=_DPI, facecolor="white", metadata={"Software": None})
    forms = {"image/png": base64.b64encode(png.getvalue()).decode()}
    if plaything:
        forms[PLAYTHING] = plaything
    metadata = {"figure": name, "title": export.title(caption), "image/png": {"alt": alt}}
    display(forms, raw=True, metadata=metadata)
    show_html(caption_html(caption))
    if export.page.files is not None:
        # The layout is slow, and already done.
        figure.set_layout_engine("none")
        pdf = io.BytesIO()
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        export.page.files[f"figures/{name}.png"] = png.getvalue()
        export.page.files[f"figures/{name}.pdf"] = pdf.getvalue()
