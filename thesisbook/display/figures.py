"""One style for all figures, and showing one with its caption and alt text."""

import base64
import io
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import matplotlib as mpl
from cycler import cycler
from IPython.display import display
from matplotlib.figure import Figure

from thesisbook.display import export
from thesisbook.display.text import caption_html

# Okabe and Ito's colour-blind-safe palette.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
MARKERS = ["o", "s", "^", "D", "v", "P", "X", "*"]
_STYLE: dict[Any, Any] = {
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
    **options: Any,
) -> tuple[Figure, Any]:
    """Return a figure and its axes. pyplot never sees it, so a notebook shows it only once.

    Dollar signs are plain text, as a user's names need, unless ``math`` is set.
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
    **options: Any,
) -> tuple[Figure, list[Any]]:
    """Return a grid with one titled panel per name, and shared axis labels."""
    rows = -(-len(titles) // columns)
    figure, axes = new_figure(rows, columns, height=0.8 + height * rows, squeeze=False, **options)
    for ax, title in zip(axes.flat, titles, strict=False):
        ax.set_title(title)
    for ax in axes.flat[len(titles) :]:
        ax.remove()
    figure.supxlabel(xlabel, fontsize="medium")
    figure.supylabel(ylabel, fontsize="medium")
    return figure, list(axes.flat[: len(titles)])


def legend_above(figure: Figure, ax: Any, columns: int = 4) -> None:
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=columns)


def styles() -> Iterator[tuple[str, str]]:
    """Yield a colour and a marker for any number of series."""
    return zip(cycle(COLOURS), cycle(MARKERS))


def show_figure(figure: Figure, caption: str, alt: str) -> None:
    """Display a figure, and export it under the name that the caption's first sentence gives."""
    name, picture = export.file_name(caption), io.BytesIO()
    figure.savefig(picture, format="png", dpi=130, facecolor="white", metadata={"Software": None})
    encoded = base64.b64encode(picture.getvalue()).decode()
    display(
        {"image/png": encoded},
        raw=True,
        metadata={"figure": name, "title": export.title(caption), "image/png": {"alt": alt}},
    )
    display({"text/html": caption_html(export.full_caption(caption))}, raw=True)
    if export.page.files is not None:
        path, drawing = f"figures/{name}", io.BytesIO()
        figure.savefig(drawing, format="pdf", metadata={"CreationDate": None})
        export.page.files |= {f"{path}.png": picture.getvalue(), f"{path}.pdf": drawing.getvalue()}
