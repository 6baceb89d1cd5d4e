"""Giving each *exhibit*, a table or a figure of a page, its anchor and its links.

``thesisbook.display`` puts an exhibit's name, its title and its files in the metadata of its output.
"""

import re
from collections.abc import Iterable, Mapping
from html import escape, unescape
from typing import NamedTuple

from nbformat import NotebookNode
from nbformat.v4 import new_output

from thesisbook.build.notebooks import code_cells
from thesisbook.display.figures import PLAYTHING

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


def html_output(html: str) -> NotebookNode:
    return new_output("display_data", {"text/html": html})


def links_output(addresses: Mapping[str, str]) -> NotebookNode:
    """The line under an exhibit, from each link's text and address."""
    links = []
    for text, address in addresses.items():
        download = " download" if text in _FORMAT_NAMES.values() else ""
        links.append(f'<a href="{escape(address)}"{download}>{text}</a>')
    return html_output(f'<p class="exhibit-links">{" ".join(links)}</p>')


def offer_files(output: NotebookNode, folder: str, files: dict[str, bytes]) -> dict[str, str]:
    """Add a table's CSV and LaTeX to the site's ``files``, and return the links to them."""
    addresses = {}
    for suffix, text in output.metadata.get("files", {}).items():
        file = f"{folder}/{output.metadata.table}.{suffix}"
        files[file] = text.encode()
        addresses[_FORMAT_NAMES[suffix]] = f"../{file}"
    return addresses


def add_links(notebook: NotebookNode, chapter: str) -> dict[str, bytes]:
    """Put an anchor above each exhibit and links below it. Return the files that they lead to."""
    files: dict[str, bytes] = {}
    for number, cell in enumerate(code_cells(notebook), start=1):
        outputs = []
        addresses = {}
        for output in cell.outputs:
            for exhibit in exhibits_of([output]):
                outputs.append(html_output(exhibit.all_anchors()))
                addresses = offer_files(output, f"tables/{chapter}", files)
                addresses["Source"] = f"../code/{chapter}.html#cell-{number}"
                addresses["Link"] = f"#{exhibit.name}"
            if plaything := output.get("data", {}).pop(PLAYTHING, None):
                outputs.append(html_output(plaything))
            outputs.append(output)
            # A figure's links wait for its caption, which show_figure always puts next.
            if addresses and "text/html" in output.get("data", {}):
                outputs.append(links_output(addresses))
                addresses = {}
        cell.outputs = outputs
    return files
