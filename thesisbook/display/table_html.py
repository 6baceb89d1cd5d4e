"""The HTML around a table's cells. Row names take one column, which stays in view on scrolling."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby
from typing import Any, NamedTuple

import pandas as pd

from thesisbook.display.text import capital
from thesislib.evaluation.latex import header_runs, levels


class RowNote(NamedTuple):
    """Small print under a row's name.

    The name leads to ``link``, and the note ends in the links ``see``, each a text and an address.
    ``anchor`` is the id of the row's group.
    """

    text: str
    link: str = ""
    see: Sequence[tuple[str, str]] = ()
    anchor: str = ""


def _link(text: str, address: str) -> str:
    return f'<a href="{escape(address)}">{escape(text)}</a>' if address else escape(text)


def _header(values: pd.DataFrame) -> Iterator[str]:
    corner = capital(", ".join(filter(None, values.index.names)))
    for level in range(values.columns.nlevels):
        cells = "".join(
            f'<th scope="col" colspan="{width}">{escape(str(name))}</th>'
            for name, width in header_runs(values.columns, level)
        )
        yield f"<tr><th>{escape(corner) * (level == values.columns.nlevels - 1)}</th>{cells}</tr>"


def _row_name(label: Any, note: RowNote) -> str:
    style = ' class="short"' if len(str(label)) < 14 else ""
    see = f" See {' and '.join(_link(*one) for one in note.see)}." if note.see else ""
    small = (escape(note.text) + see).strip()
    small = f"<br><small>{small}</small>" if small else ""
    return f'<th scope="row"{style}>{_link(str(label), note.link)}{small}</th>'


def table_html(
    values: pd.DataFrame,
    cells: Sequence[Sequence[str]],
    notes: Sequence[RowNote] | None,
    style: str,
) -> str:
    """All levels of the index but the last become the headings of groups of rows."""
    rows = zip(map(levels, values.index), notes or [RowNote("")] * len(cells), cells, strict=True)
    lines = ["", f'<div class="{style}" tabindex="0"><table>']
    lines += ["<thead>", *_header(values), "</thead>"]
    for group, members in groupby(rows, lambda row: row[0][:-1]):
        for k, (labels, note, own) in enumerate(members):
            if k == 0:
                lines.append(f'<tbody id="{escape(note.anchor)}">' if note.anchor else "<tbody>")
            if k == 0 and group:
                heading = f"<span>{escape(', '.join(map(str, group)))}</span>"
                lines.append(
                    f'<tr><th scope="rowgroup" colspan="{len(own) + 1}">{heading}</th></tr>'
                )
            lines.append(f"<tr>{_row_name(labels[-1], note)}{''.join(own)}</tr>")
        lines.append("</tbody>")
    return "\n".join([*lines, "</table></div>"])
