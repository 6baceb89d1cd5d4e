"""What a notebook shows: tables, figures, and numbers quoted in its prose.

The chapters call this package. It is no part of the library's stable API.
"""

from thesisbook.display.comparisons import (
    accuracy_units,
    dataset_table,
    draw_beside_published,
)
from thesisbook.display.figures import (
    COLOURS,
    MARKERS,
    legend_above,
    new_figure,
    panels,
    show_figure,
    styles,
)
from thesisbook.display.tables import show_table
from thesisbook.display.text import dataset_title
from thesisbook.display.tidy import grid, select, value
from thesisbook.display.units import (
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
    "accuracy_units",
    "dataset_table",
    "dataset_title",
    "draw_beside_published",
    "grid",
    "legend_above",
    "new_figure",
    "panels",
    "percent_of",
    "quote",
    "select",
    "show_figure",
    "show_table",
    "styles",
    "value",
]
