"""What a notebook shows: tables, figures, and numbers quoted in its prose.

An *exhibit* is a table or a figure with its caption. Beside the names below, a chapter may use the
modules ``sketches``, for pictures that explain a method; ``playthings``, for figures that a reader
can change; ``text``, for sentences; and ``adaptation``, for the exhibits that chapters 6 and 7 share.

This package is no part of the library's stable API.
"""

from thesisbook.display import adaptation, playthings, sketches, text
from thesisbook.display.comparisons import (
    accuracy_units,
    dataset_table,
    draw_beside_published,
    quote_interval,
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
from thesisbook.display.table_html import RowNote
from thesisbook.display.tables import show_table
from thesisbook.display.text import dataset_title, quote
from thesisbook.results import grid, select, value
from thesisbook.units import COUNT, EXACT, P_VALUE, PERCENT, RANK, RATE, Unit, percent_of

__all__ = [
    "COLOURS",
    "COUNT",
    "EXACT",
    "MARKERS",
    "PERCENT",
    "P_VALUE",
    "RANK",
    "RATE",
    "RowNote",
    "Unit",
    "accuracy_units",
    "adaptation",
    "dataset_table",
    "dataset_title",
    "draw_beside_published",
    "grid",
    "legend_above",
    "new_figure",
    "panels",
    "percent_of",
    "playthings",
    "quote",
    "quote_interval",
    "select",
    "show_figure",
    "show_table",
    "sketches",
    "styles",
    "text",
    "value",
]
