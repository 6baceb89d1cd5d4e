"""A notebook's parameters: giving each value the type of its default, and checking it.

The defaults are the literals in the cell tagged ``parameters``. A value comes as text from the
command line, as a guessed type from papermill, or as any object in a notebook that a user edits.
"""

import ast
import math
from collections.abc import Mapping
from typing import Any, TypeAlias

from nbformat import NotebookNode

from thesisbook.build.notebooks import INJECTED, code_cells, tags
from thesislib.datasets import uci_names
from thesislib.exceptions import UserError

# The parameters' values, by name. Each has the type of its default, or is an object of the user's.
Parameters: TypeAlias = dict[str, Any]

# Lower limits. Any other whole number must be at least 1, and a float must be above 0.
_MIN_VALUES = {"seed": 0, "folds": 2, "inner_folds": 2, "n_vowels": 2}
# A seed must fit in a 32-bit integer.
_MAX_VALUES = {"seed": 2**31 - 1, "source_share": 1}


def _literals(notebook: NotebookNode, tag: str) -> Parameters:
    source = "\n".join(cell.source for cell in code_cells(notebook) if tag in tags(cell))
    return {
        ast.unparse(statement.targets[0]): ast.literal_eval(statement.value)
        for statement in ast.parse(source).body
        if isinstance(statement, ast.Assign)
    }


def defaults_of(notebook: NotebookNode) -> Parameters:
    return _literals(notebook, "parameters")


def changes_of(notebook: NotebookNode) -> Parameters:
    """The parameters with which papermill ran a notebook, apart from the output folder."""
    return {name: value for name, value in _literals(notebook, INJECTED).items() if name != "out"}


def as_text(parameters: Parameters) -> str:
    """List the parameters on one line."""
    text = ", ".join(f"{name} = {value!r}" for name, value in parameters.items())
    return " ".join(text.split())


def _as_list(value: object) -> list:
    return list(value) if isinstance(value, list | tuple) else [value]


def _as_number(name: str, given: object, number_type: type[float]) -> float:
    try:
        value = number_type(str(given))
    except ValueError:
        # NaN fails every comparison below, and so leads to the error message.
        value = math.nan
    if number_type is int:
        minimum = _MIN_VALUES.get(name, 1)
        is_valid = value >= minimum
        expected = f"a whole number of at least {minimum}"
    else:
        is_valid = 0 < value < math.inf
        expected = "a number above 0"
    if name in _MAX_VALUES:
        is_valid &= value <= _MAX_VALUES[name]
        expected += f", and at most {_MAX_VALUES[name]}"
    if not is_valid:
        raise UserError(f"The parameter {name} takes {expected}; got {given!r}.")
    return value


def _convert(name: str, given: object, default: object) -> object:
    if isinstance(default, list):
        if isinstance(given, str):
            given = [item.strip(" '\"") for item in given.strip("[] ").split(",") if item.strip()]
        # The default's first item gives the type of all items, so a default list is never empty.
        items = [_convert(name, item, default[0]) for item in _as_list(given)]
        if not items:
            raise UserError(f"The parameter {name} needs at least one value.")
        return list(dict.fromkeys(items))
    if isinstance(default, bool):
        word = str(given).lower()
        if word not in ("true", "false"):
            raise UserError(f"The parameter {name} takes true or false; got {given!r}.")
        return word == "true"
    if isinstance(default, int | float):
        return _as_number(name, given, type(default))
    # papermill makes a number of any text that looks like one. Other objects are the user's own.
    return str(given) if isinstance(given, int | float) else given


def _check_choices(name: str, value: object, defaults: Parameters) -> None:
    """Refuse an unknown name in a parameter that picks from a fixed list.

    ``sources``, the source domains of an adaptation, and ``blocks``, the parts of appendix B, may
    name only items of their defaults. A parameter whose default names bundled data sets may name any
    of them. Other parameters are not checked.
    """
    choices = _as_list(defaults[name])
    if name not in ("sources", "blocks"):
        if any(choice not in uci_names() for choice in choices):
            return
        choices = list(uci_names())
    takes_files = name == "datasets" and "extra_methods" in defaults
    expected = f"one of {', '.join(choices)}"
    if takes_files:
        expected = f"FILE:COLUMN for a file and its column of labels, or {expected}"
    noun = "block" if name == "blocks" else "data set"
    for item in _as_list(value):
        if item not in choices and not (takes_files and ":" in item):
            raise UserError(f"Unknown {noun} {item!r}. The parameter {name} takes {expected}.")


def read_parameters(given: Mapping[str, object], defaults: Parameters) -> Parameters:
    """Convert and check those of ``given`` that are parameters. A list may be text with commas."""
    values = {}
    for name, default in defaults.items():
        if name in given:
            values[name] = _convert(name, given[name], default)
            _check_choices(name, values[name], defaults)
    return values
