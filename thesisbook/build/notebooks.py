"""Reading and writing notebooks, and telling whether their outputs belong to their code."""

import base64
import json
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from thesislib._internal.outputs import checksum

# The tag of the cell in which papermill sets the changed parameters.
INJECTED = "injected-parameters"
# A cell with this key in its metadata is folded away, under the label that the key gives.
FOLDED = "folded"
# The label of an exercise's solution.
SOLUTION = "Solution"


def read(path: Path) -> NotebookNode:
    return nbformat.read(path, as_version=4)


def from_bytes(content: bytes) -> NotebookNode:
    return nbformat.reads(content.decode(), as_version=4)


def as_bytes(notebook: NotebookNode) -> bytes:
    return (nbformat.writes(notebook) + "\n").encode()


def notes(notebook: NotebookNode) -> NotebookNode:
    """Our part of a notebook's metadata."""
    return notebook.metadata.setdefault("thesislib", NotebookNode())


def tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def all_outputs(notebook: NotebookNode) -> list[NotebookNode]:
    return [output for cell in code_cells(notebook) for output in cell.outputs]


def outputs_with(key: str, outputs: list[NotebookNode]) -> list[NotebookNode]:
    """The outputs that have ``key`` in their metadata."""
    return [output for output in outputs if key in output.get("metadata", {})]


def stored_figures(notebook: NotebookNode) -> dict[str, bytes]:
    """The pictures in a notebook, by their paths in an output folder."""
    return {
        f"figures/{output.metadata.figure}.png": base64.b64decode(output.data["image/png"])
        for output in outputs_with("figure", all_outputs(notebook))
    }


def drop_run_details(notebook: NotebookNode) -> None:
    """Drop times and versions, so that equal results give equal files."""
    notebook.metadata.pop("papermill", None)
    notebook.metadata["language_info"] = {"name": "python", "pygments_lexer": "ipython3"}
    for cell in notebook.cells:
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
        if not tags(cell):
            cell.metadata.pop("tags", None)


def code_checksum(notebook: NotebookNode) -> str:
    """Hash the code cells, but for the one that papermill has added."""
    sources = [cell.source for cell in code_cells(notebook) if INJECTED not in tags(cell)]
    return checksum(json.dumps(sources).encode())


def stamp_code(notebook: NotebookNode) -> None:
    """Record in a notebook that has just run which code gave its outputs."""
    notes(notebook)["code_checksum"] = code_checksum(notebook)


def outputs_are_current(notebook: NotebookNode) -> bool:
    """Whether the code cells are still those that gave the outputs."""
    return notes(notebook).get("code_checksum") == code_checksum(notebook)
