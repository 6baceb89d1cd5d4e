"""What only the book needs. A chapter imports from here, in one statement.

- ``Run`` reads a chapter's parameters, and writes its files.
- ``experiments`` has a module for each chapter, with its special measurements and its claims.
- ``summarise`` makes a table of results, and ``select``, ``value`` and ``grid`` read it.
  ``control`` names a variant of a method, which differs from the published method in one thing.
  ``mean_intervals`` gives leads over data sets, and ``interval_table`` makes results of them.
- ``show_table``, ``show_figure`` and ``quote`` put results on the page, each number in a ``Unit``.
  ``display`` has further help with drawing.

This package follows the book, and is no part of the library's stable API.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thesisbook import display, experiments
    from thesisbook.build.run import Run
    from thesisbook.display import new_figure, quote, show_figure, show_table
    from thesisbook.results import (
        control,
        grid,
        interval_table,
        mean_intervals,
        select,
        summarise,
        value,
    )
    from thesisbook.units import COUNT, EXACT, P_VALUE, PERCENT, RANK, RATE, Unit, percent_of

__all__ = [
    "COUNT",
    "EXACT",
    "PERCENT",
    "P_VALUE",
    "RANK",
    "RATE",
    "Run",
    "Unit",
    "control",
    "display",
    "experiments",
    "grid",
    "interval_table",
    "mean_intervals",
    "new_figure",
    "percent_of",
    "quote",
    "select",
    "show_figure",
    "show_table",
    "summarise",
    "value",
]

# The modules that define the names in __all__. The quickest to import is searched first.
_MODULES = ("units", "results", "display", "build.run")


def __getattr__(name: str) -> object:
    """Import on first use, so that a worker which runs an experiment loads no Jupyter."""
    if name in ("display", "experiments"):
        return import_module(f"thesisbook.{name}")
    if name in __all__:
        for module_name in _MODULES:
            module = import_module(f"thesisbook.{module_name}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'thesisbook' has no attribute {name!r}")
