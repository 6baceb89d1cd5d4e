"""A notebook's parameters: reading them as the type of their defaults, and checking their range."""

import ast
import math
from collections.abc import Mapping
from typing import Any

from nbformat import NotebookNode

from thesislib._errors import UserError
from thesislib.datasets import uci_names

# Any other whole number is at least 1, and any other number is above 0.
_LEAST = {"seed": 0, "folds": 2, "inner_folds": 2}
_MOST = {"seed": 2**31 - 1, "source_share": 1}


def defaults_of(notebook: NotebookNode) -> dict[str, Any]:
    return {
        ast.unparse(line.targets[0]): ast.literal_eval(line.value)
        for cell in notebook.cells
        if "parameters" in cell.metadata.get("tags", [])
        for line in ast.parse(cell.source).body
        if isinstance(line, ast.Assign)
    }


def _number(name: str, given: Any, kind: type) -> Any:
    least, most = _LEAST.get(name, 1), _MOST.get(name, math.inf)
    try:
        value = kind(str(given))
    except ValueError:
        value = math.nan
    if not (
        math.isfinite(value) and (value >= least if kind is int else value > 0) and value <= most
    ):
        wanted = f"a whole number of at least {least}" if kind is int else "a number above 0"
        limit = f", and at most {most}" if most < math.inf else ""
        raise UserError(f"The parameter {name} takes {wanted}{limit}; got {given!r}.")
    return value


def _read(name: str, given: Any, default: Any) -> Any:
    if isinstance(default, list):
        if isinstance(given, str):
            given = [item.strip(" '\"") for item in given.strip("[] ").split(",") if item.strip()]
        items = given if isinstance(given, list | tuple) else [given]
        if not items:
            raise UserError(f"The parameter {name} needs at least one value.")
        return list(dict.fromkeys(_read(name, item, default[0]) for item in items))
    if isinstance(default, bool):
        if str(given).lower() not in ("true", "false"):
            raise UserError(f"The parameter {name} takes true or false; got {given!r}.")
        return str(given).lower() == "true"
    if isinstance(default, int | float):
        return _number(name, given, type(default))
    # papermill makes a number of any text that looks like one. Other objects are the user's own.
    return str(given) if isinstance(given, int | float) else given


def _check_names(name: str, value: Any, defaults: Mapping[str, Any]) -> None:
    """Where a parameter names data sets, or one of them, it must name sets that exist."""
    usual, given = (one if isinstance(one, list) else [one] for one in (defaults[name], value))
    if name in ("sources", "blocks"):
        known = usual
    elif all(one in uci_names() for one in usual):
        known = list(uci_names())
    else:
        return
    takes_files = name == "datasets" and "extra_methods" in defaults
    for item in given:
        if item not in known and not (takes_files and ":" in item):
            own = "FILE:COLUMN for a file and its column of labels, or " if takes_files else ""
            kind = "block" if name == "blocks" else "data set"
            raise UserError(
                f"Unknown {kind} {item!r}. The parameter {name} takes {own}one of "
                f"{', '.join(known)}."
            )


def read_parameters(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values of those that are parameters. A list may come as text with commas."""
    values = {name: _read(name, given[name], defaults[name]) for name in defaults if name in given}
    for name, value in values.items():
        _check_names(name, value, defaults)
    return values
