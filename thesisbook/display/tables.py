"""Tables that set our values beside the published ones: on the page, as CSV and as LaTeX."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from html import escape
from typing import NamedTuple

import pandas as pd
from IPython.display import display

from thesisbook.display import export
from thesisbook.display.table_html import RowNote, table_html
from thesisbook.display.text import caption_html, dataset_title
from thesisbook.units import EXACT, Unit
from thesislib._internal.spreadsheets import csv_bytes
from thesislib.evaluation import latex
from thesislib.evaluation.latex import levels

BRACKETS = "Published values are in brackets."
# A CSV file has as many decimals as a results file: see _DECIMALS in build/run.py.
_CSV_DECIMALS = 4


class _Cell(NamedTuple):
    """One entry of a table: our value, and the published one in brackets beneath it.

    ``published`` is NaN if there is no published value.
    """

    value: float | str
    published: float | str
    unit: Unit
    is_bold: bool

    def difference(self) -> float:
        """Our value less the published one, or NaN if no difference could shade this cell."""
        if isinstance(self.value, str) or isinstance(self.published, str):
            return math.nan
        if pd.isna(self.value) or pd.isna(self.published):
            return math.nan
        if math.isinf(self.unit.notable):
            return math.nan
        return self.unit.difference(self.value, self.published)

    def html(self, shading: Mapping[str, str]) -> str:
        css_classes = ["marked"] if self.is_bold else []
        if isinstance(self.value, str) and self.value:
            css_classes.append(shading.get(self.value, "words"))
        difference = self.difference()
        if abs(difference) >= self.unit.notable:
            css_classes.append("above" if difference > 0 else "below")
        attribute = f' class="{" ".join(css_classes)}"' if css_classes else ""

        text = escape(self.unit.format(self.value))
        if not pd.isna(self.published):
            beneath = escape(self.unit.format(self.published))
            text += f'<br><small data-tolerance="0">({beneath})</small>'
        tolerance = self.unit.tolerance_in_table(self.value)
        return f'<td{attribute} data-tolerance="{tolerance:g}">{text}</td>'

    def latex(self) -> str:
        text = latex.escape(self.unit.format(self.value))
        if self.is_bold:
            text = rf"\textbf{{{text}}}"
        if pd.isna(self.published):
            return text
        beneath = latex.escape(self.unit.format(self.published))
        return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text}\\({beneath})\end{{tabular}}"


def _aligned(table: pd.DataFrame | None, values: pd.DataFrame) -> pd.DataFrame:
    """Give a table the rows and columns of ``values``, with NaN wherever it has no entry."""
    if table is None:
        return pd.DataFrame(index=values.index, columns=values.columns)
    return table.reindex(index=values.index, columns=values.columns)


def _unit_of(row: Hashable, column: Hashable, units: Unit | Mapping[str, Unit]) -> Unit:
    if isinstance(units, Unit):
        return units
    for name in levels(column) + levels(row):
        if name in units:
            return units[name]
    return EXACT


def _cells(
    values: pd.DataFrame,
    published: pd.DataFrame,
    is_bold: pd.DataFrame,
    units: Unit | Mapping[str, Unit],
) -> list[list[_Cell]]:
    return [
        [
            _Cell(
                value=values.iat[i, j],
                published=published.iat[i, j],
                unit=_unit_of(row, column, units),
                is_bold=is_bold.iat[i, j],
            )
            for j, column in enumerate(values.columns)
        ]
        for i, row in enumerate(values.index)
    ]


def _rounded(entry: object) -> object:
    # Adding zero turns -0.0 into 0.0.
    return round(entry, _CSV_DECIMALS) + 0.0 if isinstance(entry, float) else entry


def _as_csv(
    values: pd.DataFrame, published: pd.DataFrame, notes: Sequence[RowNote] | None
) -> bytes:
    """Return the table as a CSV file with one line of headings.

    Published values get columns of their own.
    """
    columns = []
    for position, label in enumerate(values.columns):
        name = ", ".join(map(str, levels(label)))
        columns.append(values.iloc[:, position].rename(name))
        published_column = published.iloc[:, position]
        if published_column.notna().any():
            columns.append(published_column.rename(f"{name} (published)"))
    sheet = pd.concat(columns, axis=1).map(_rounded)
    if notes is not None:
        sheet.insert(0, "Note", [note.text for note in notes])
    return csv_bytes(sheet)


def _as_latex(
    values: pd.DataFrame,
    cells: list[list[_Cell]],
    notes: Sequence[RowNote] | None,
    caption: str,
    label: str,
) -> bytes:
    texts = [[cell.latex() for cell in row] for row in cells]
    table = pd.DataFrame(texts, index=values.index, columns=values.columns)
    if notes is not None:
        table.insert(0, "Note", [latex.escape(note.text) for note in notes])
    # LaTeX gives a table a number of its own, so the published number moves to the end of the caption.
    caption = re.sub(r"^(Table [\d.]*\d\.) (.*)", r"\2 After \1", caption)
    return latex.latex_table(table, latex.escape(caption), label).encode(errors="replace")


def _difference_legend(cells: list[list[_Cell]]) -> str:
    thresholds = {
        cell.unit.notable for row in cells for cell in row if not math.isnan(cell.difference())
    }
    if not thresholds:
        return ""
    amounts = " or ".join(f"{threshold:g}" for threshold in sorted(thresholds))
    return f"Shaded cells are at least {amounts} above (blue) or below (orange) them."


def show_table(
    caption: str,
    values: pd.DataFrame,
    unit: Unit | Mapping[str, Unit] = EXACT,
    *,
    published: pd.DataFrame | None = None,
    marked: pd.DataFrame | None = None,
    notes: Sequence[RowNote] | None = None,
    shading: Mapping[str, str] | None = None,
    legend: str = "",
) -> None:
    """Display a table, and export it as CSV and LaTeX.

    Parameters
    ----------
    caption : str
        Its first sentence names the table's files and its anchor. What brackets and shaded
        differences mean is added to it.
    values : DataFrame
        Numbers or text. The labels in an index level named "dataset" get capitals.
    unit : Unit or dict, default=EXACT
        One for the whole table, or a mapping from the labels of columns or rows. A column's comes
        before a row's, and a cell with neither is ``EXACT``.
    published : DataFrame, optional
        The published values, aligned by label. Each stands in brackets beneath ours.
    marked : DataFrame of bool, optional
        The cells to set in bold, aligned by label.
    notes : list of RowNote, optional
        The small print of each row.
    shading : dict, optional
        From a cell's text to its CSS class.
    legend : str
        What the colours of ``shading`` mean.
    """
    if shading and not legend:
        raise ValueError(
            "A shaded table needs a legend. Pass legend= to say what the colours mean."
        )
    name = export.file_name(caption)
    title = export.title(caption)
    published = _aligned(published, values)
    if published.notna().any(axis=None):
        caption += f" {BRACKETS}"

    is_bold = _aligned(marked, values).eq(True)
    cells = _cells(values, published, is_bold, unit)
    titled = values
    if "dataset" in values.index.names:
        titled = values.rename(index=dataset_title, level="dataset")

    files = {
        "csv": _as_csv(values, published, notes),
        "tex": _as_latex(titled, cells, notes, caption, label=f"tab:{name}"),
    }
    if export.page.files is not None:
        for suffix, content in files.items():
            export.page.files[f"{export.page.tables}/{name}.{suffix}"] = content

    sentences = filter(None, [caption, _difference_legend(cells), legend])
    body = [[cell.html(shading or {}) for cell in row] for row in cells]
    html = caption_html(" ".join(sentences)) + table_html(titled, body, notes)
    # The notebook carries the files too, so that a stored page can offer them.
    texts = {suffix: content.decode() for suffix, content in files.items()}
    display({"text/html": html}, raw=True, metadata={"table": name, "title": title, "files": texts})
