"""The section "This run", with which a page ends if its chapter was run here.

A chapter's sentences were written for the *stored* run, and could be false of any other. So the page
keeps the stored run whole, and this section takes no cell of text from the chapter. It holds the
run's notes, and its *exhibits*, the tables and figures, where they differ from the stored ones.
"""

import copy
from collections.abc import Iterator, Mapping
from html import escape
from typing import NamedTuple

from bs4 import BeautifulSoup, Tag
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from thesisbook.build import notebooks
from thesisbook.build.chapters import Chapter, chapter_number
from thesisbook.build.exhibits import html_output, links_output, offer_files
from thesisbook.build.parameters import as_text, changes_of

# This key of a notebook's metadata says that it is the stored one, for lack of the chapter's data.
LACKED_DATA = "lacked_data"
_NOT_RERUN = (
    "Not re-run here, for lack of [its data](../docs/commands.md#downloaded-data). "
    "The page shows the stored full run."
)
_POINTER = (
    "This page shows the stored full run. The tables and figures that were computed here are "
    "under [This run](#this-run), at its end."
)
# MyST-NB reads alt text from a cell's metadata. The chapter's own would describe the stored picture.
_PICTURE_OPTIONS = {"image": {"alt": "The figure that the caption describes, from this run."}}


class _Exhibit(NamedTuple):
    """An output with a caption, and the picture before it if it is a figure's."""

    captioned: NotebookNode
    picture: NotebookNode | None

    @property
    def name(self) -> str:
        """The name of its anchor and files. The notebooks of the first release have none."""
        metadata = (self.picture or self.captioned).metadata
        return metadata.get("figure") or metadata.get("table", "")

    def parsed(self) -> BeautifulSoup:
        return BeautifulSoup(self.captioned.data["text/html"], "html.parser")

    def content(self) -> object:
        """What it shows: the picture's pixels, or the table's values."""
        if self.picture:
            return self.picture.data["image/png"].strip()
        return {labels: _value(cell) for labels, cell in _labelled_cells(self.parsed()).items()}


def _exhibits(notebook: NotebookNode) -> Iterator[_Exhibit]:
    picture = None
    for output in notebooks.all_outputs(notebook):
        forms = output.get("data", {})
        if forms.get("text/html", "").startswith('<p class="exhibit">'):
            yield _Exhibit(output, picture)
        picture = output if "image/png" in forms else None


def _value(cell: Tag) -> str:
    """A cell's own text, without the small print beneath it."""
    return "".join(cell.find_all(string=True, recursive=False))


def _labelled_cells(table: BeautifulSoup) -> dict[tuple[str, ...], Tag]:
    """Return a table's cells, by the names of their group, their row and their column."""
    cells = {}
    group = ""
    header = []
    for row in table.select("tr"):
        if heading := row.select_one('th[scope="rowgroup"]'):
            group = heading.text
        elif row.td is None:
            names = row.select('th[scope="col"]')
            header.append([name.text for name in names for _ in range(int(str(name["colspan"])))])
            # Groups may repeat the lines of headings.
            header = [line for position, line in enumerate(header) if line not in header[:position]]
        else:
            row_name = next(row.stripped_strings)
            for cell, *column in zip(row.select("td"), *header, strict=False):
                cells[group, row_name, *column] = cell
    return cells


def _beside_stored(table: _Exhibit, stored: _Exhibit | None) -> str:
    """Return a table's HTML, with the stored value beneath each value that differs from it."""
    html = table.parsed()
    stored_cells = _labelled_cells(stored.parsed()) if stored else {}
    for labels, cell in _labelled_cells(html).items():
        stored_value = _value(stored_cells.get(labels, cell))
        if stored_value not in ("", _value(cell)):
            beneath = f'<br><small class="stored">[{escape(stored_value)}]</small>'
            cell.append(BeautifulSoup(beneath, "html.parser"))
    # The notes under the rows' names, their links and their anchors are those of the stored run.
    for note in html.select("th small"):
        note.extract()
    for link in html.select("th a"):
        link.unwrap()
    for group in html.select("[id]"):
        del group["id"]
    return str(html)


def _output_cell(outputs: list[NotebookNode]) -> NotebookNode:
    metadata = {"tags": ["remove-input"], "mystnb": _PICTURE_OPTIONS}
    # MyST-NB skips a cell that has no code.
    return new_code_cell("pass", outputs=outputs, metadata=metadata)


def _exhibit_cell(
    exhibit: _Exhibit, stored: _Exhibit | None, chapter: str, files: dict[str, bytes]
) -> NotebookNode:
    """Show one exhibit of the run, and add its CSV and LaTeX to ``files``."""
    if exhibit.picture:
        outputs = [copy.deepcopy(exhibit.picture), exhibit.captioned]
    else:
        outputs = [html_output(_beside_stored(exhibit, stored))]
    addresses = offer_files(exhibit.captioned, f"tables/this-run/{chapter}", files)
    if stored:
        addresses["The stored one"] = f"#{stored.name}"
    return _output_cell([*outputs, links_output(addresses)])


def _opening(chapter: Chapter, stored: NotebookNode, executed: NotebookNode) -> str:
    """Say how the chapter was run. The text is HTML, so that a user's words stay plain text."""
    changes = changes_of(executed)
    if chapter.runs_last:
        text = (
            "This chapter ran here too. It takes a chapter's results from this run only if they "
            "follow the whole published protocol, and otherwise from the stored run."
        )
    elif changes:
        profile = "in the quick profile, " if chapter.is_quick(changes) else ""
        text = f"The chapter ran here {profile}with <code>{escape(as_text(changes))}</code>."
    else:
        text = "The chapter ran here with its default parameters."
    if not chapter.is_full(changes):
        text += " Such a run tests no claim, and a gap to a published or stored value is no miss."
    if notebooks.code_checksum(executed) != notebooks.code_checksum(stored):
        text += " That was under another version of thesislib."
    return f'<p class="said">{text}</p>'


def _aside(markdown: str) -> str:
    return f'<div class="aside">\n\n{markdown}\n\n</div>\n'


def add_section(
    page: NotebookNode, chapter: Chapter, stored: NotebookNode, executed: NotebookNode
) -> dict[str, bytes]:
    """End the ``page`` of a ``stored`` notebook with a run. Return the files that this links to."""
    if notebooks.notes(executed).get(LACKED_DATA):
        page.cells.insert(1, new_markdown_cell(_aside(_NOT_RERUN)))
        return {}

    stored_exhibits = {exhibit.name: exhibit for exhibit in _exhibits(stored)}
    files: dict[str, bytes] = {}
    cells = []
    for exhibit in _exhibits(executed):
        stored_exhibit = stored_exhibits.get(exhibit.name)
        if stored_exhibit is None or exhibit.content() != stored_exhibit.content():
            cells.append(_exhibit_cell(exhibit, stored_exhibit, chapter.name, files))

    page.cells.append(new_markdown_cell(f"## This run\n\n{_opening(chapter, stored, executed)}"))
    if notes := notebooks.outputs_with("note", notebooks.all_outputs(executed)):
        page.cells.append(_output_cell(notes))
    if cells:
        page.cells.insert(1, new_markdown_cell(_aside(_POINTER)))
        legend = (
            "The text above is about the stored run, and not about the exhibits below. Only those "
            "that differ from the stored ones are shown. Where a table's value differs, the stored "
            "one stands beneath it in square brackets."
        )
        page.cells += [new_markdown_cell(legend), *cells]
    else:
        page.cells.append(new_markdown_cell("No table or figure differs from the stored one."))
    return files


def landing_line(executed: Mapping[str, NotebookNode]) -> str:
    """Return the line that tells the landing page's reader where the run is, or "" with no run."""
    links = [
        f'<a href="{name}.html#this-run">{chapter_number(name)}</a>'
        for name in sorted(executed)
        if not notebooks.notes(executed[name]).get(LACKED_DATA)
    ]
    if not links:
        return ""
    return _aside(
        "The book shows the stored full run. What was computed here is at the end of each chapter "
        f"that ran: {', '.join(links)}."
    )
