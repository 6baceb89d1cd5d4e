"""Tidying an executed notebook, and reading what it shows."""

import base64
import hashlib
import json

import nbformat
from nbformat import NotebookNode


def without_run_details(notebook: NotebookNode) -> NotebookNode:
    """Drop times and versions, so that the same results give the same file."""
    notebook.metadata.pop("papermill", None)
    notebook.metadata["language_info"] = {"name": "python", "pygments_lexer": "ipython3"}
    for cell in notebook.cells:
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
        if not cell.metadata.get("tags"):
            cell.metadata.pop("tags", None)
        if cell.cell_type == "code":
            cell.outputs = _joined_streams(cell.outputs)
    return notebook


def _joined_streams(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """The kernel cuts printed text into pieces by the clock."""
    joined: list[NotebookNode] = []
    for output in outputs:
        if joined and output.output_type == "stream" and joined[-1].get("name") == output.name:
            joined[-1].text += output.text
        else:
            joined.append(output)
    return joined


def code_checksum(notebook: NotebookNode) -> str:
    """Hash the code cells, but for the parameters that papermill has added."""
    sources = [
        cell.source
        for cell in notebook.cells
        if cell.cell_type == "code" and "injected-parameters" not in cell.metadata.get("tags", [])
    ]
    return hashlib.sha256(json.dumps(sources).encode()).hexdigest()


def stamp_code(notebook: NotebookNode) -> None:
    """Record in a notebook that has just run which code gave its outputs."""
    notebook.metadata.setdefault("thesislib", {})["code_checksum"] = code_checksum(notebook)


def outputs_are_current(notebook: NotebookNode) -> bool:
    """Whether the code cells are still those that gave the outputs."""
    return notebook.metadata.get("thesislib", {}).get("code_checksum") == code_checksum(notebook)


def as_bytes(notebook: NotebookNode) -> bytes:
    return (nbformat.writes(notebook) + "\n").encode()


def figure_outputs(cell: NotebookNode) -> list[NotebookNode]:
    return [output for output in cell.get("outputs", []) if "figure" in output.get("metadata", {})]


def stored_figures(notebook: NotebookNode) -> dict[str, bytes]:
    return {
        f"figures/{output.metadata.figure}.png": base64.b64decode(output.data["image/png"])
        for cell in notebook.cells
        for output in figure_outputs(cell)
    }
