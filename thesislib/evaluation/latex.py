"""LaTeX tables in which a user's names stay text. pandas' own writer would need Jinja."""

from itertools import groupby
from typing import Any

import pandas as pd

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # After a line break or a rule, LaTeX would read these as options.
    | {"[": "{[}", "]": "{]}", "*": "{*}", "\n": " ", "\r": " "}
    | {"−": "$-$", "±": r"$\pm$", "α": r"$\alpha$", "ε": r"$\epsilon$"}
)
_LONGEST_UNWRAPPED = 60


def escape(text: Any) -> str:
    return str(text).translate(_ESCAPES)


def levels(label: Any) -> tuple:
    return label if isinstance(label, tuple) else (label,)


def header_runs(columns: pd.Index, level: int) -> list[tuple[Any, int]]:
    """The labels of one line of a header, each with the number of columns that it spans."""
    runs = groupby(levels(label)[: level + 1] for label in columns)
    return [(prefix[-1], len(list(run))) for prefix, run in runs]


def _header(cells: pd.DataFrame) -> list[list[str]]:
    lines = []
    for level in range(cells.columns.nlevels):
        last = level == cells.columns.nlevels - 1
        names = [escape(str(name or "").capitalize() * last) for name in cells.index.names]
        spans = [
            escape(name) if width == 1 else rf"\multicolumn{{{width}}}{{c}}{{{escape(name)}}}"
            for name, width in header_runs(cells.columns, level)
        ]
        lines.append(names + spans)
    return lines


def latex_table(cells: pd.DataFrame, caption: str, label: str | None = None) -> str:
    """Lay out ``cells``, which are LaTeX already. The caption and the axes' labels are escaped."""
    body = [[*map(escape, levels(name)), *row] for name, *row in cells.itertuples(name=None)]
    kinds = ["l"] * cells.index.nlevels + ["r"] * cells.shape[1]
    for position, column in enumerate(zip(*body, strict=True)):
        if any(len(cell) > _LONGEST_UNWRAPPED and "tabular" not in cell for cell in column):
            kinds[position] = "p{5.5cm}"
    head, rows = ([" & ".join(line) + r" \\" for line in part] for part in (_header(cells), body))
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{escape(caption)}}}",
        *([rf"\label{{{label}}}"] if label else []),
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join(kinds)}}}",
        *(r"\toprule", *head, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
