"""A Sphinx extension, which ``_config.yml`` loads. It describes the parameters that methods share.

Most methods of the API have a docstring of a line or two, and take the same few parameters. Here each
of those is described once, for every method whose docstring does not list it.
"""

import inspect
from collections.abc import Callable

from sphinx.application import Sphinx

_SHARED = {
    "X": "The table, with a line for each row and a column for each feature.",
    "y": "The class label of each row.",
    "sample_weight": "How much each row counts. By default, all count alike.",
    "classes": "All labels that may come. By default, ``classes_`` has those that are present.",
    "label": "A class, as it is written in ``y``.",
    "other": "A fitted model with the same feature map.",
    "words": "The code words of the queries, with an entry for each column of the code.",
    "rows": "The positions of the wanted rows among the training rows.",
    "code": "A code, the name of one, or a matrix.",
    "decoder": "A decoder, or the name of one.",
    "rule": "How a mapped row gets its class: any value of the parameter ``rule``.",
    "metric": "The name of one of the run's metrics. By default, the first.",
    "setting": 'The setting, such as ``"ridge=10"``, whose scores are used.',
    "ax": "The matplotlib axes to draw on. By default, those of a new figure.",
    "name": "The control's name.",
    "methods": "The names of the methods to run. By default, all.",
    "changes": "New values for any of the protocol's fields.",
}
# After napoleon, which turns a docstring's sections into fields such as ":param X:".
_PRIORITY = 600


def _describe_shared(
    app: Sphinx, kind: str, name: str, function: Callable, options: object, lines: list[str]
) -> None:
    if kind not in ("function", "method"):
        return
    fields = [
        f":param {parameter}: {_SHARED[parameter]}"
        for parameter in inspect.signature(function).parameters
        if parameter in _SHARED
        and not any(line.startswith(f":param {parameter}:") for line in lines)
    ]
    # The parameters stand before what is returned, and before any notes or examples.
    starts = (
        row for row, line in enumerate(lines) if line.startswith((":param", ":return", ".. rubric"))
    )
    position = next(starts, len(lines))
    if fields:
        lines[position:position] = ["", *fields, ""]


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("autodoc-process-docstring", _describe_shared, priority=_PRIORITY)
    return {"parallel_read_safe": True}
