"""Giving each table and figure of a page its anchor, and the links to its files and its code."""

import re
from html import escape, unescape

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_output

# An author writes the same by hand, for an algorithm or a theorem.
ANCHOR = re.compile(r'<span id="([^"]+)" data-exhibit="([^"]+)">')
_FORMATS = {"csv": "CSV", "tex": "LaTeX"}


def _anchor(name: str, title: str) -> str:
    return f'<span id="{escape(name)}" data-exhibit="{escape(title)}"></span>'


def name_and_title(output: NotebookNode) -> tuple[str, str] | None:
    """Return those of the table or figure that an output shows, if it shows one."""
    notes = output.get("metadata", {})
    name = notes.get("table") or notes.get("figure")
    return (name, notes.get("title", name)) if name else None


def _anchors(name: str, title: str) -> str:
    """One picture may hold two figures of the source, and each is then found by its own number."""
    both = re.fullmatch(r"Figures ([\d.]+) and ([\d.]+)", title)
    single = [_anchor(f"figure-{n}", f"Figure {n}") for n in (both.groups() if both else ())]
    return "".join([_anchor(name, title), *single])


def _html(text: str) -> NotebookNode:
    return new_output("display_data", {"text/html": text})


def add_links(notebook: NotebookNode, chapter: str) -> dict[str, bytes]:
    """Change the notebook's outputs, and return the files that the links lead to."""
    files = {}
    for cell in (cell for cell in notebook.cells if cell.get("outputs")):
        outputs, pending = [], ""
        for output in cell.outputs:
            if found := name_and_title(output):
                name, links = found[0], []
                for suffix, text in output.metadata.get("files", {}).items():
                    files[path := f"tables/{chapter}/{name}.{suffix}"] = text.encode()
                    links.append(f'<a href="../{path}" download>{_FORMATS[suffix]}</a>')
                links.append(f'<a href="../code/{chapter}.html#{name}">Source</a>')
                links.append(f'<a href="#{name}">Link</a>')
                pending = f'<p class="exhibit-links">{" ".join(links)}</p>'
                outputs.append(_html(_anchors(*found)))
            outputs.append(output)
            # A figure's caption is the output after it.
            if pending and "text/html" in output.get("data", {}):
                outputs.append(_html(pending))
                pending = ""
        cell.outputs = outputs
    return files


def _titles(notebook: NotebookNode) -> dict[str, str]:
    texts = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    texts += [_anchors(*found) for found in map(name_and_title, outputs) if found]
    return {name: unescape(title) for name, title in ANCHOR.findall("".join(texts))}


def add_missing_anchors(notebook: NotebookNode, stored: NotebookNode) -> None:
    """A changed run may lack an exhibit that other pages link to. Such a link then says so."""
    present = _titles(notebook)
    if missing := {name: title for name, title in _titles(stored).items() if name not in present}:
        listed = ", ".join(_anchor(*one) + escape(one[1]) for one in missing.items())
        command = "<code>thesislib render</code>"
        text = f"This run has no {listed}. {command} shows the stored full run, which does."
        notebook.cells.append(new_markdown_cell(f'<p class="stored">{text}</p>'))
