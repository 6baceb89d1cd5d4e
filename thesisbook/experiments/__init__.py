"""What only the replication needs: each chapter's special experiments, and its claims.

A chapter's module has the chapter's name without the number, such as ``wolc_ecoc`` for 09-wolc-ecoc.
Experiments return tables, and draw nothing.
"""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    """Let a chapter reach its module as ``experiments.name``, with no import of its own."""
    if name.isidentifier() and find_spec(f"{__name__}.{name}"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
