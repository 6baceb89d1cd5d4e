"""The HTML around a table's cells. Its CSS classes are those of ``_static/book.css``.

The names of the rows take one column, which stays in view when a wide table is scrolled. So all
levels of the index but the last become the headings of *groups* of rows.
"""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby
from typing import NamedTuple

import pandas as pd

from thesisbook.display.text import capital, link_html
from thesislib.evaluation.latex import header_runs, levels

# A row's name of up to this many characters is never wrapped.
_MAX_SHORT_NAME = 13


class RowNote(NamedTuple):
    """Small print under a row's name.

    Attributes
    ----------
    text : str
        The note itself.
    link : str
        The address that the row's name leads to.
    see : list of pairs
        The text and the address of each link that ends the note.
    anchor : str
        The id of the row's group. Such a group has its own line of column headings.
    """

    text: str
    link: str = ""
    see: Sequence[tuple[str, str]] = ()
    anchor: str = ""


class _Row(NamedTuple):
    heading: str
    anchor: str
    html: str


def _header(values: pd.DataFrame) -> Iterator[str]:
    index_names = capital(", ".join(filter(None, values.index.names)))
    n_levels = values.columns.nlevels
    for level in range(n_levels):
        corner = escape(index_names) if level == n_levels - 1 else ""
        cells = "".join(
            f'<th scope="col" colspan="{width}">{escape(str(name))}</th>'
            for name, width in header_runs(values.columns, level)
        )
        yield f'<tr class="headings"><th>{corner}</th>{cells}</tr>'


def _row_name(name: str, note: RowNote) -> str:
    content = link_html(name, note.link) if note.link else escape(name)
    small_print = escape(note.text)
    if note.see:
        links = " and ".join(link_html(text, address) for text, address in note.see)
        small_print += f" See {links}."
    if small_print:
        content += f"<br><small>{small_print.strip()}</small>"
    css_class = ' class="short"' if len(name) <= _MAX_SHORT_NAME else ""
    return f'<th scope="row"{css_class}>{content}</th>'


def _body(rows: Sequence[_Row], header: Sequence[str], n_columns: int) -> Iterator[str]:
    for heading, members in groupby(rows, key=lambda row: row.heading):
        group = list(members)
        anchor = group[0].anchor
        yield f'<tbody id="{escape(anchor)}">' if anchor else "<tbody>"
        if heading:
            span = f"<span>{escape(heading)}</span>"
            yield f'<tr><th scope="rowgroup" colspan="{n_columns + 1}">{span}</th></tr>'
        # A link leads to this group, from where the table's top may be out of sight.
        if anchor:
            yield from header
        for row in group:
            yield row.html
        yield "</tbody>"


def table_html(
    values: pd.DataFrame, cells: Sequence[Sequence[str]], notes: Sequence[RowNote] | None
) -> str:
    """Lay out ``cells``, which are HTML already, under the labels of ``values``.

    ``notes`` has one note for each row. None gives a plain table, not styled as one of claims.
    """
    css_class = "results claims"
    if notes is None:
        css_class = "results"
        notes = [RowNote("")] * len(cells)
    rows = []
    for label, note, row_cells in zip(values.index, notes, cells, strict=True):
        *outer_names, name = map(str, levels(label))
        html = f"<tr>{_row_name(name, note)}{''.join(row_cells)}</tr>"
        rows.append(_Row(heading=", ".join(outer_names), anchor=note.anchor, html=html))
    header = list(_header(values))
    has_own_headers = any(row.anchor for row in rows)
    lines = [f'\n<div class="{css_class}" tabindex="0"><table>']
    if not has_own_headers:
        lines += ["<thead>", *header, "</thead>"]
    lines += _body(rows, header, n_columns=len(values.columns))
    lines.append("</table></div>")
    return "\n".join(lines)
