"""One cell of a results table: our value, and the published one beneath it."""

from collections.abc import Mapping
from html import escape
from math import isfinite
from typing import Any, NamedTuple

import pandas as pd

from thesisbook.display import export
from thesisbook.display.units import Unit
from thesislib.evaluation import latex


class Cell(NamedTuple):
    value: Any
    unit: Unit
    printed: Any
    marked: bool

    @property
    def may_be_shaded(self) -> bool:
        """Whether a large gap to the published value would be marked."""
        numeric = not any(
            isinstance(one, str) or pd.isna(one) for one in (self.value, self.printed)
        )
        return numeric and export.page.shading and isfinite(self.unit.notable)

    def html(self, shading: Mapping[str, str]) -> str:
        value, unit, printed, marked = self
        classes = ["marked"] if marked else []
        if isinstance(value, str) and value:
            classes.append(shading.get(value, "words"))
        if self.may_be_shaded and abs(unit.difference(value, printed)) >= unit.notable:
            classes.append("above" if value > printed else "below")
        style = f' class="{" ".join(classes)}"' if classes else ""
        text = escape(unit.format(value))
        if not pd.isna(printed):
            text += f'<br><small data-tolerance="0">({escape(unit.format(printed))})</small>'
        tolerance = unit.tolerance_in_table(value)
        return f'<td{style} data-tolerance="{tolerance:g}">{text}</td>'

    def latex(self) -> str:
        text = latex.escape(self.unit.format(self.value))
        text = rf"\textbf{{{text}}}" if self.marked else text
        if pd.isna(self.printed):
            return text
        beneath = latex.escape(self.unit.format(self.printed))
        return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text}\\({beneath})\end{{tabular}}"
