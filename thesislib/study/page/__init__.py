"""What a notebook shows: tables, figures, and numbers quoted in its prose."""

from thesislib.study.page.figures import COLOURS, MARKERS, new_figure, show_figure
from thesislib.study.page.tables import show_table
from thesislib.study.page.units import (
    COUNT,
    EXACT,
    P_VALUE,
    PERCENT,
    RANK,
    RATE,
    Unit,
    percent_of,
    quote,
)

__all__ = [
    "COLOURS",
    "COUNT",
    "EXACT",
    "MARKERS",
    "PERCENT",
    "P_VALUE",
    "RANK",
    "RATE",
    "Unit",
    "new_figure",
    "percent_of",
    "quote",
    "show_figure",
    "show_table",
]
