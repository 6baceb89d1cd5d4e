"""Tables that set our values beside the published ones, on the page and as files."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from IPython.display import display

from thesisbook.display import export
from thesisbook.display.cells import Cell
from thesisbook.display.table_html import RowNote, table_html
from thesisbook.display.text import caption_html, dataset_title
from thesisbook.display.units import EXACT, Unit
from thesislib._spreadsheets import csv_bytes
from thesislib.evaluation import latex
from thesislib.evaluation.latex import levels

BRACKETS = "Published values are in brackets."


def _unit(unit: Unit | Mapping[Any, Unit], row: Any, column: Any) -> Unit:
    if isinstance(unit, Unit):
        return unit
    return next((unit[name] for name in (*levels(column), *levels(row)) if name in unit), EXACT)


def _spreadsheet(values: pd.DataFrame, printed: pd.DataFrame) -> pd.DataFrame:
    """One line of headings. A published value gets a column of its own."""

    def rounded(cell: Any) -> Any:
        return round(cell, 4) + 0.0 if isinstance(cell, float) else cell

    columns = []
    for j, label in enumerate(values.columns):
        name, beneath = ", ".join(map(str, levels(label))), printed.iloc[:, j]
        columns.append(values.iloc[:, j].rename(name))
        if beneath.notna().any():
            columns.append(beneath.rename(f"{name} (published)"))
    return pd.concat(columns, axis=1).map(rounded)


def _printed_caption(caption: str) -> str:
    """LaTeX gives a table a number of its own."""
    return re.sub(r"^(Table [\d.]*\d(?:, [a-z ]+)?\.) (.*)", r"\2 After \1", caption)


def _gap_legend(cells: Iterable[Cell]) -> str:
    gaps = sorted({cell.unit.notable for cell in cells if cell.may_be_shaded})
    least = " or ".join(f"{gap:g}" for gap in gaps)
    return f"Shaded cells are at least {least} above (blue) or below (orange) them." if gaps else ""


def show_table(
    caption: str,
    values: pd.DataFrame,
    unit: Unit | Mapping[Any, Unit] = EXACT,
    *,
    published: pd.DataFrame | None = None,
    marked: pd.DataFrame | None = None,
    notes: Sequence[RowNote] | None = None,
    shading: Mapping[str, str] | None = None,
    legend: str = "",
) -> None:
    """Display a table, and export it under the name that the caption's first sentence gives.

    ``unit`` is one for the table, or a mapping from row or column labels. ``published`` values go
    in brackets beneath ours, which the caption then says, and ``marked`` cells are bold. Both are
    aligned by label. ``shading`` maps a cell's text to a CSS class. It needs a ``legend``,
    which says what the colours mean.
    """
    if shading and not legend:
        raise ValueError("A shaded table needs a legend.")
    shape = {"index": values.index, "columns": values.columns}
    printed = pd.DataFrame(**shape) if published is None else published.reindex(**shape)
    bold = (pd.DataFrame(**shape) if marked is None else marked.reindex(**shape)).eq(True)
    cells = [
        [
            Cell(
                values.iat[i, j],
                _unit(unit, row, column),
                printed.iat[i, j],
                bold.iat[i, j],
            )
            for j, column in enumerate(values.columns)
        ]
        for i, row in enumerate(values.index)
    ]
    titled = (
        values.rename(index=dataset_title, level="dataset")
        if "dataset" in values.index.names
        else values
    )
    name, title = export.file_name(caption), export.title(caption)
    caption = export.full_caption(caption) + f" {BRACKETS}" * bool(printed.notna().any(axis=None))

    sheet = _spreadsheet(values, printed)
    typeset = pd.DataFrame(
        [[c.latex() for c in row] for row in cells], titled.index, values.columns
    )
    if notes is not None:
        sheet.insert(0, "Note", [note.text for note in notes])
        typeset.insert(0, "Note", [latex.escape(note.text) for note in notes])
    tex = latex.latex_table(typeset, _printed_caption(caption), f"tab:{name}")
    files = {"csv": csv_bytes(sheet), "tex": tex.encode(errors="replace")}
    if export.page.files is not None:
        path = f"{export.page.tables}/{name}"
        export.page.files |= {f"{path}.{suffix}": content for suffix, content in files.items()}

    legends = [caption, _gap_legend(cell for row in cells for cell in row), legend]
    style = "results" if notes is None else "results claims"
    body = [[cell.html(shading or {}) for cell in row] for row in cells]
    html = caption_html(" ".join(filter(None, legends))) + table_html(titled, body, notes, style)
    # The notebook carries the files too, so that a stored page can offer them.
    texts = {suffix: content.decode() for suffix, content in files.items()}
    display({"text/html": html}, raw=True, metadata={"table": name, "title": title, "files": texts})
