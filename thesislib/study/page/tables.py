"""HTML tables that set our values beside the published ones."""

from collections.abc import Mapping
from html import escape
from itertools import groupby
from typing import Any

import pandas as pd
from IPython.display import display

from thesislib.study.page.units import EXACT, Unit


def _levels(label: Any) -> tuple:
    return label if isinstance(label, tuple) else (label,)


def _capital(text: Any) -> str:
    return str(text)[:1].upper() + str(text)[1:]


def _header(values: pd.DataFrame) -> str:
    labels = [_levels(label) for label in values.columns]
    rows = []
    for level in range(values.columns.nlevels):
        last = level == values.columns.nlevels - 1
        cells = [
            f"<th>{escape(_capital(name or '')) if last else ''}</th>"
            for name in values.index.names
        ]
        for prefix, run in groupby(label[: level + 1] for label in labels):
            cells.append(
                f'<th scope="col" colspan="{len(list(run))}">{escape(str(prefix[-1]))}</th>'
            )
        rows.append(f"<tr>{''.join(cells)}</tr>")
    return "\n".join(rows)


def _row_label(name: Any, label: Any) -> str:
    text = _capital(label) if name == "dataset" else str(label)
    style = ' class="short"' if len(text) < 14 else ""
    return f'<th scope="row"{style}>{escape(text)}</th>'


def _cell(value: Any, unit: Unit, printed: Any, marked: bool) -> str:
    classes = ["marked"] if marked else []
    if isinstance(value, str):
        classes.append("words")
    beneath = ""
    if not pd.isna(printed):
        # A published number never moves. One given as text is another result of ours.
        leeway = unit.tolerance if isinstance(printed, str) else 0
        beneath = f'<br><small data-tolerance="{leeway:g}">({escape(unit.format(printed))})</small>'
        if (
            not isinstance(value, str)
            and not isinstance(printed, str)
            and abs(value - printed) >= unit.notable
        ):
            classes.append("above" if value > printed else "below")
    style = f' class="{" ".join(classes)}"' if classes else ""
    text = escape(unit.format(value))
    return f'<td{style} data-tolerance="{unit.tolerance:g}">{text}{beneath}</td>'


def table_html(
    caption: str,
    values: pd.DataFrame,
    unit: Unit | Mapping[Any, Unit] = EXACT,
    *,
    published: pd.DataFrame | None = None,
    marked: pd.DataFrame | None = None,
) -> str:
    """Write out every row of ``values``.

    ``unit`` is one for the table, or a mapping from row or column labels. ``published`` values go
    in brackets beneath ours, and ``marked`` cells are bold. Both are aligned by label.
    """
    shape = {"index": values.index, "columns": values.columns}
    printed = pd.DataFrame(**shape) if published is None else published.reindex(**shape)
    bold = pd.DataFrame(**shape) if marked is None else marked.reindex(**shape)
    lines = []
    for i, row in enumerate(values.index):
        cells = list(map(_row_label, values.index.names, _levels(row)))
        for j, column in enumerate(values.columns):
            names = (*_levels(column), *_levels(row))
            own = (
                unit
                if isinstance(unit, Unit)
                else next((unit[n] for n in names if n in unit), EXACT)
            )
            is_marked = not pd.isna(bold.iat[i, j]) and bool(bold.iat[i, j])
            cells.append(_cell(values.iat[i, j], own, printed.iat[i, j], is_marked))
        lines.append(f"<tr>{''.join(cells)}</tr>")
    body = "\n".join(lines)
    return (
        f'{caption_html(caption)}\n<div class="results" tabindex="0"><table>\n'
        f"<thead>{_header(values)}</thead>\n<tbody>\n{body}\n</tbody></table></div>"
    )


def caption_html(caption: str) -> str:
    """Set the caption's first sentence, which names the exhibit, in bold."""
    name, stop, rest = caption.partition(". ")
    return f'<p class="exhibit"><strong>{escape(name + stop)}</strong>{escape(rest)}</p>'


def show_table(caption: str, values: pd.DataFrame, *args: Any, **options: Any) -> None:
    """Display :func:`table_html`."""
    display({"text/html": table_html(caption, values, *args, **options)}, raw=True)
