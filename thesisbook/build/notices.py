"""Saying on a page which of its numbers come from this run, and which from the stored one.

The *stored* run is the one whose outputs are kept in ``chapters/``. It follows the *full protocol*,
the experiment as it was published. A page has at most one *notice*, a box under its title. A page
that was run with its default parameters needs none.
"""

from collections.abc import Mapping

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from thesisbook.build import notebooks
from thesisbook.build.chapters import Chapter, chapter_number
from thesisbook.build.parameters import Parameters

# The notebooks in users' output folders hold both of these, so they must not change.
_CELL_ID = "run-notice"
_FULL_RUN_TITLE = "A full run of your own"


def _box(title: str, text: str) -> str:
    return f":::{{admonition}} {title}\n:class: warning\n{text}\n:::"


def _notice_of(notebook: NotebookNode) -> str:
    return "".join(cell.source for cell in notebook.cells if cell.get("id") == _CELL_ID)


def set_notice(notebook: NotebookNode, box: str) -> None:
    """Put a box under the notebook's title, which is its first cell, in place of any other."""
    notebook.cells = [cell for cell in notebook.cells if cell.get("id") != _CELL_ID]
    notebook.cells.insert(1, new_markdown_cell(box, id=_CELL_ID))


def _as_code(text: str) -> str:
    """A Markdown code span, whatever backticks a user's text holds."""
    fence = "`" * (text.count("`") + 1)
    return f"{fence}{text}{fence}"


def _restore_quoted_numbers(notebook: NotebookNode, stored: NotebookNode) -> None:
    """Replace the numbers that the prose quotes by those of the ``stored`` notebook.

    The sentences were written for the stored numbers, and could be false of any others. Each quoted
    number is an output of its own, which is known by the tolerance in its metadata.
    """
    stored_outputs = {cell.id: cell.outputs for cell in notebooks.code_cells(stored)}
    for cell in notebooks.code_cells(notebook):
        if cell.id in stored_outputs:
            quoted = notebooks.outputs_with("tolerance", cell.outputs)
            cell.outputs = [output for output in cell.outputs if output not in quoted]
            cell.outputs += notebooks.outputs_with("tolerance", stored_outputs[cell.id])


def mark_changed(
    notebook: NotebookNode, chapter: Chapter, changes: Parameters, *, quick: bool
) -> None:
    """Mark a page that was run with other parameters than its defaults."""
    listed = ", ".join(_as_code(f"{name} = {value!r}") for name, value in changes.items())
    if chapter.is_full(changes):
        title = _FULL_RUN_TITLE
        text = (
            f"This page follows the published protocol, with {listed}. Its numbers and verdicts "
            "come from this run. The sentences around them were written for the stored one."
        )
    else:
        _restore_quoted_numbers(notebook, notebooks.read(chapter.path))
        title = "Quick profile" if quick else "Changed parameters"
        text = (
            f"The tables and figures of this page were computed here, with {listed}. That is not "
            "the published protocol, and no test of a claim. So **the verdicts, the text and the "
            "numbers in it are those of the stored full run**, and may differ from the tables. "
            "`thesislib render` shows that run with its own tables."
        )
    set_notice(notebook, _box(title, text))


def mark_not_rerun(notebook: NotebookNode) -> None:
    text = (
        "The data of this chapter were not at hand, so the page shows the stored results of the "
        "full protocol. [The commands page](../docs/commands.md) says how to get the data."
    )
    set_notice(notebook, _box("Not re-run here", text))


def mark_if_outdated(notebook: NotebookNode, stored: NotebookNode, name: str) -> None:
    """Mark an earlier run's page, if its code is not that of the stored chapter."""
    if notebooks.code_checksum(notebook) == notebooks.code_checksum(stored):
        return
    text = (
        "Another version of thesislib wrote this page, so its verdicts may differ from the "
        f"scorecard's. `thesislib reproduce {name}` runs it again."
    )
    if box := _notice_of(notebook):
        set_notice(notebook, f"{box.removesuffix(':::')}\n{text}\n:::")
    else:
        set_notice(notebook, _box("From another version", text))


def has_other_text(notebook: NotebookNode, stored: NotebookNode) -> bool:
    """Whether a page has text, apart from its notice, that the stored chapter lacks."""
    stored_sources = {cell.source for cell in stored.cells}
    return any(
        cell.cell_type == "markdown"
        and cell.get("id") != _CELL_ID
        and cell.source not in stored_sources
        for cell in notebook.cells
    )


def summary_notice(chapters: Mapping[str, NotebookNode]) -> str:
    """Return the box for the pages that sum up these chapters, or "" if none has a notice."""
    full = []
    not_full = []
    for name in sorted(chapters):
        notice = _notice_of(chapters[name])
        if _FULL_RUN_TITLE in notice:
            full.append(chapter_number(name))
        elif notice:
            not_full.append(chapter_number(name))
    sentences = []
    if not_full:
        sentences.append(
            f"Chapters that this run shortened, changed or could not repeat: {', '.join(not_full)}. "
            "**Their verdicts and values on this page were not recomputed here.** "
            "They come from the stored full run."
        )
    if full:
        sentences.append(
            f"Chapters that were run in full with another seed or more repeats: {', '.join(full)}. "
            "Their verdicts and values on this page follow that run."
        )
    return _box("About this build", " ".join(sentences)) if sentences else ""
