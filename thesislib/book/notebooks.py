"""Executing one notebook with papermill, and keeping what it shows."""

import base64
import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from thesislib._errors import UserError
from thesislib._files import write_whole
from thesislib.evaluation import progress, settings


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables, which a kernel inherits, for the length of a block."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def execute(path: Path, parameters: Mapping[str, Any], scratch: Path) -> NotebookNode:
    """Run a notebook in this interpreter's environment. The file itself is only read."""
    log = scratch / "progress.jsonl"
    variables = {settings.PROGRESS: str(log), "JUPYTER_PREFER_ENV_PATH": "1"}
    logging.getLogger("papermill").setLevel(logging.ERROR)
    try:
        with environment(variables), progress.following(log):
            notebook = papermill.execute_notebook(
                str(path),
                None,
                dict(parameters),
                kernel_name="python3",
                cwd=str(scratch),
                progress_bar=False,
                extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
            )
    except papermill.PapermillExecutionError as error:
        if error.ename in ("UserError", "TableError"):
            raise UserError(error.evalue) from None
        trace = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback[-3:]))
        raise UserError(
            f"{path.stem} failed in cell {error.exec_count} with {error.ename}: {error.evalue}\n\n{trace}"
        ) from None
    except DeadKernelError:
        raise UserError(f"The kernel of {path.stem} died. Is memory short?") from None
    return _without_run_details(notebook)


def _without_run_details(notebook: NotebookNode) -> NotebookNode:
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


def add_notice(notebook: NotebookNode, title: str, text: str) -> None:
    """Put a warning box under the notebook's title, which is its first cell."""
    notice = nbformat.v4.new_markdown_cell(
        f":::{{admonition}} {title}\n:class: warning\n{text}\n:::"
    )
    notice.id = "run-notice"
    notebook.cells.insert(1, notice)


def write(notebook: NotebookNode, path: Path) -> None:
    write_whole(path, (nbformat.writes(notebook) + "\n").encode())


def figure_outputs(cell: NotebookNode) -> list[NotebookNode]:
    return [output for output in cell.get("outputs", []) if "figure" in output.get("metadata", {})]


def stored_figures(notebook: NotebookNode) -> dict[str, bytes]:
    return {
        f"figures/{output.metadata.figure}.png": base64.b64decode(output.data["image/png"])
        for cell in notebook.cells
        for output in figure_outputs(cell)
    }
