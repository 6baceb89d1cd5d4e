"""Giving each *exhibit*, a table or a figure of a page, its anchor and its links.

``thesisbook.display`` puts an exhibit's name, its title and its files in the metadata of its output.
"""

import re
from collections.abc import Iterable
from html import escape, unescape
from typing import NamedTuple

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_output

from thesisbook.build.notebooks import all_outputs, code_cells

# For an algorithm or a theorem, an author writes such an anchor by hand in a Markdown cell.
_ANCHOR = re.compile(r'<span id="([^"]+)" data-exhibit="([^"]+)">')
_FORMAT_NAMES = {"csv": "CSV", "tex": "LaTeX"}


class Exhibit(NamedTuple):
    """A table or a figure that a link can lead to.

    The ``name``, such as "table-3.2", is that of the anchor and of the files.
    """

    name: str
    title: str

    def anchor(self) -> str:
        return f'<span id="{escape(self.name)}" data-exhibit="{escape(self.title)}"></span>'

    def all_anchors(self) -> str:
        """Return the exhibit's anchor.

        A title such as "Figures 2.2 and 2.3" gets an anchor for each figure too.
        """
        html = self.anchor()
        if pair := re.fullmatch(r"Figures ([\d.]+) and ([\d.]+)", self.title):
            for number in pair.groups():
                html += Exhibit(f"figure-{number}", f"Figure {number}").anchor()
        return html


def exhibits_of(outputs: Iterable[NotebookNode]) -> list[Exhibit]:
    exhibits = []
    for output in outputs:
        metadata = output.get("metadata", {})
        if name := metadata.get("table") or metadata.get("figure"):
            exhibits.append(Exhibit(name, metadata.get("title", name)))
    return exhibits


def anchors_in(html: str) -> list[Exhibit]:
    return [Exhibit(unescape(name), unescape(title)) for name, title in _ANCHOR.findall(html)]


def _html_output(html: str) -> NotebookNode:
    return new_output("display_data", {"text/html": html})


def add_links(notebook: NotebookNode, chapter: str) -> dict[str, bytes]:
    """Put an anchor above each exhibit and links below it. Return the files that they lead to."""
    files = {}
    for number, cell in enumerate(code_cells(notebook), start=1):
        outputs = []
        links = []
        for output in cell.outputs:
            for exhibit in exhibits_of([output]):
                outputs.append(_html_output(exhibit.all_anchors()))
                for suffix, text in output.metadata.get("files", {}).items():
                    file = f"tables/{chapter}/{exhibit.name}.{suffix}"
                    files[file] = text.encode()
                    links.append(f'<a href="../{file}" download>{_FORMAT_NAMES[suffix]}</a>')
                links.append(f'<a href="../code/{chapter}.html#cell-{number}">Source</a>')
                links.append(f'<a href="#{exhibit.name}">Link</a>')
            outputs.append(output)
            # A figure's links wait for its caption, which show_figure always puts next.
            if links and "text/html" in output.get("data", {}):
                outputs.append(_html_output(f'<p class="exhibit-links">{" ".join(links)}</p>'))
                links.clear()
        cell.outputs = outputs
    return files


def _anchored(notebook: NotebookNode) -> dict[str, Exhibit]:
    """Everything on the page that a link can lead to, by its name."""
    texts = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
    texts += [exhibit.all_anchors() for exhibit in exhibits_of(all_outputs(notebook))]
    return {exhibit.name: exhibit for exhibit in anchors_in("".join(texts))}


def add_missing_anchors(notebook: NotebookNode, stored: NotebookNode) -> None:
    """Add a note with the anchors of the exhibits that only the ``stored`` notebook has.

    A run with other parameters may lack an exhibit, and other pages still link to it.
    """
    present = _anchored(notebook)
    missing = [
        exhibit.anchor() + escape(exhibit.title)
        for name, exhibit in _anchored(stored).items()
        if name not in present
    ]
    if missing:
        html = (
            f'<p class="stored">This run has no {", ".join(missing)}. '
            "<code>thesislib render</code> shows the stored full run, which does.</p>"
        )
        notebook.cells.append(new_markdown_cell(html))
