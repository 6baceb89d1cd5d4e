"""One style for all figures, and showing one with its caption and alt text."""

import base64
import io
import re
from typing import Any

import matplotlib as mpl
from cycler import cycler
from IPython.display import display
from matplotlib.figure import Figure

from thesislib.study.page.tables import caption_html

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
}


def new_figure(
    rows: int = 1, columns: int = 1, *, height: float = 3.2, width: float = 7.2, **options: Any
) -> tuple[Figure, Any]:
    """Return a figure and its axes. pyplot never sees it, so a notebook shows it only once."""
    mpl.rcdefaults()
    mpl.rcParams.update(_STYLE)
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def show_figure(figure: Figure, caption: str, alt: str) -> None:
    """Display a figure. The caption's first sentence names its file under ``figures/``."""
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130, facecolor="white", metadata={"Software": None})
    name = re.sub(r"[^a-z0-9.]+", "-", caption.partition(". ")[0].lower()).strip("-.")
    display(
        {"image/png": base64.b64encode(picture.getvalue()).decode()},
        raw=True,
        metadata={"figure": name, "image/png": {"alt": alt}},
    )
    display({"text/html": caption_html(caption)}, raw=True)
