"""Saying on a page which of its numbers come from this run, and which from the stored one."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from thesisbook.build.chapters import Chapter
from thesisbook.build.notebooks import code_checksum
from thesisbook.build.outputs import Files

STORED_MARK = "*(Stored full run.)*"
_ID, _FULL = "run-notice", "A full run of your own"


def _box(title: str, text: str) -> str:
    return f":::{{admonition}} {title}\n:class: warning\n{text}\n:::"


def add_notice(notebook: NotebookNode, box: str) -> None:
    """Put a box under the notebook's title, which is its first cell, in place of any other."""
    notice = nbformat.v4.new_markdown_cell(box)
    notice.id = _ID
    title, *rest = (cell for cell in notebook.cells if cell.get("id") != _ID)
    notebook.cells = [title, notice, *rest]


def _as_code(text: str) -> str:
    """A Markdown code span, whatever backticks a user's text holds."""
    fence = "`" * (text.count("`") + 1)
    return f"{fence}{text}{fence}"


def _quotes(cell: NotebookNode) -> list[NotebookNode]:
    outputs = cell.get("outputs", [])
    return [one for one in outputs if "tolerance" in one.get("metadata", {})]


def _keep_stored_text(notebook: NotebookNode, stored: NotebookNode) -> None:
    """The sentences were written for the stored numbers, and could be false of any others."""
    originals = {cell.id: cell for cell in stored.cells}
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = "\n\n".join(
                f"{paragraph.rstrip()} {STORED_MARK}" if "{glue:text}" in paragraph else paragraph
                for paragraph in cell.source.split("\n\n")
            )
        elif cell.id in originals:
            own = _quotes(cell)
            shown = [one for one in cell.get("outputs", []) if one not in own]
            cell.outputs = shown + _quotes(originals[cell.id])


def mark_changed(
    notebook: NotebookNode, chapter: Chapter, parameters: Mapping[str, Any], quick: bool
) -> None:
    changes = ", ".join(_as_code(f"{name} = {value!r}") for name, value in parameters.items())
    if chapter.is_full(parameters):
        text = (
            f"This page follows the published protocol, with {changes}. Its numbers and verdicts "
            "come from this run. The sentences around them were written for the stored one."
        )
        add_notice(notebook, _box(_FULL, text))
        return
    _keep_stored_text(notebook, nbformat.read(chapter.path, as_version=4))
    text = (
        f"The tables and figures of this page were computed here, with {changes}. That is not the "
        "published protocol, and no test of a claim. So **the verdicts, the text and the numbers "
        "in it are those of the stored full run**, which `thesislib render` shows with its tables."
    )
    add_notice(notebook, _box("Quick profile" if quick else "Changed parameters", text))


def mark_not_rerun(notebook: NotebookNode) -> None:
    text = (
        "The data of this chapter were not at hand, so the page shows the stored results of the "
        "full protocol. [The commands page](../docs/commands.md) says how to get the data."
    )
    add_notice(notebook, _box("Not re-run here", text))


def mark_if_outdated(notebook: NotebookNode, chapter: Chapter) -> None:
    """Mark an earlier run's page, if another version of the chapter made it."""
    if code_checksum(notebook) == code_checksum(nbformat.read(chapter.path, as_version=4)):
        return
    earlier = [cell.source for cell in notebook.cells if cell.get("id") == _ID]
    title = "From another version"
    if not any(title in box for box in earlier):
        text = (
            "Another version of thesislib wrote this page, so its verdicts may differ from the "
            f"scorecard's. `thesislib reproduce {chapter.name}` runs it again."
        )
        add_notice(notebook, "\n\n".join([_box(title, text), *earlier]))


def summary_notice(executed: Files) -> str:
    """Return the box for the pages that sum up the chapters, or "" if none has a notice."""
    pages: dict[bool, list[str]] = {True: [], False: []}
    for file, content in sorted(executed.items()):
        for cell in nbformat.reads(content.decode(), as_version=4).cells:
            if cell.get("id") == _ID:
                pages[_FULL in cell.source].append(re.sub(r"^0|-.*", "", Path(file).stem))
    texts = {
        False: "Chapters that this run shortened, changed or could not repeat: {}. **Their verdicts "
        "and values on this page were not recomputed here.** They come from the stored full run.",
        True: "Chapters that were run in full with another seed or more repeats: {}. Their verdicts "
        "and values on this page follow that run.",
    }
    said = [text.format(", ".join(pages[full])) for full, text in texts.items() if pages[full]]
    return _box("About this build", " ".join(said)) if said else ""
