"""``make lab``: copies of the chapters for a reader to run and change, and JupyterLab on them."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from thesisbook.build import notebooks
from thesisbook.build.chapters import Chapter, find_chapters
from thesisbook.build.plain_pages import PlainPages, folded
from thesislib._internal.outputs import OutputFolder, workspace
from thesislib.datasets import downloads
from thesislib.exceptions import UserError

FOLDER = "lab"
_QUICK_COMMENT = (
    "# The quick profile. The text is about the full protocol: delete this cell to run that."
)


def _with_quick_parameters(notebook: NotebookNode, chapter: Chapter) -> NotebookNode:
    for cell in notebooks.code_cells(notebook):
        cell.update(outputs=[], execution_count=None)
    if chapter.quick:
        lines = [f"{name} = {value!r}" for name, value in chapter.quick.items()]
        source = "\n".join([_QUICK_COMMENT, *lines])
        cell = new_code_cell(source, id="quick", metadata={"tags": [notebooks.INJECTED]})
        position = ["parameters" in notebooks.tags(cell) for cell in notebook.cells].index(True)
        notebook.cells.insert(position + 1, cell)
    return notebook


def _without_spoilers(cell: NotebookNode) -> NotebookNode:
    """Make folded text of a solution's code, since JupyterLab unfolds the output of all that it runs."""
    if cell.cell_type != "code" or cell.metadata.get(notebooks.FOLDED) != notebooks.SOLUTION:
        return cell
    return new_markdown_cell(folded("Its code", f"```python\n{cell.source}\n```"), id=cell.id)


def _copies(root: Path) -> dict[str, bytes]:
    """The chapters, and the pages and pictures that they link to."""
    chapters = find_chapters(root)
    plain = PlainPages({chapter.name: notebooks.read(chapter.path) for chapter in chapters}, root)
    files = {}
    for chapter in chapters:
        notebook = _with_quick_parameters(plain.notebook(chapter.name), chapter)
        notebook.cells = list(map(_without_spoilers, notebook.cells))
        files[f"chapters/{chapter.path.name}"] = notebooks.as_bytes(notebook)
    for path in [*root.glob("docs/*.md"), *root.glob("docs/*.png"), root / "chapters/glossary.md"]:
        files[path.relative_to(root).as_posix()] = path.read_bytes()
    return files


def write_copies(root: Path, out: Path) -> Path:
    """Bring the copies in ``out/lab`` up to date, and return that folder. An edited one stays."""
    with workspace(out):
        folder = OutputFolder(out)
        files = {}
        for name, content in _copies(root).items():
            file = f"{FOLDER}/{name}"
            with suppress(UserError):
                folder.check(FOLDER, [file])
                files[file] = content
        folder.publish({FOLDER: files})
    return out / FOLDER


def start_jupyterlab(folder: Path, options: list[str]) -> None:
    """Turn this process into JupyterLab, which makes a token and prints its address."""
    # A kernel starts in its notebook's folder, where a relative path would lead elsewhere.
    if data_folder := downloads.given_folder():
        os.environ[downloads.FOLDER_VARIABLE] = str(data_folder)
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        "--ip=127.0.0.1",
        # In a container, the user is often root.
        "--allow-root",
        f"--ServerApp.root_dir={folder}",
        "--LabApp.default_url=/lab/tree/chapters/01-introduction.ipynb",
        *options,
    ]
    os.execv(sys.executable, command)
