"""Chapter 2."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from thesislib import RidgeLogistic
from thesislib.codes import ExhaustiveCode, MinimalCode, OneVsAllCode, separation
from thesislib.codes.base import FixedCode
from thesislib.decoders import HammingDecoder
from thesislib.study.exhibits import shared
from thesislib.study.page import COLOURS, EXACT, new_figure, show_figure, show_table

# Section 2.4's row distance, correction number and column distance for K classes.
_STATED: dict[str, tuple[FixedCode, Callable[[int], tuple[float, float, float]]]] = {
    "One-vs-all": (OneVsAllCode(), lambda k: (2, 0, 2)),
    "Exhaustive": (ExhaustiveCode(), lambda k: (2 ** (k - 2), (2 ** (k - 2) - 1) // 2, 1)),
    "Minimal": (MinimalCode(), lambda k: (1, 0, k / 2)),
}


def figure_2_1() -> None:
    figure, ax = new_figure(height=2.5)
    ax.set(xlim=(0, 10), ylim=(-1.6, 1.9))
    ax.set_axis_off()
    shared.draw_box(ax, 0.55, 0, "Query\n$x$")
    for height, label in ((1, "$f_1$"), (0, "$f_2$"), (-1.2, "$f_B$")):
        shared.draw_box(ax, 2.3, height, label, "#cfe5f2")
        shared.draw_arrow(ax, (1.05, 0), (2.0, height))
        shared.draw_arrow(ax, (2.6, height), (3.45, 0.2 * height))
    ax.text(2.3, -0.6, "⋮", ha="center", va="center")
    shared.draw_box(ax, 4.3, 0, "Code word\n$f(x)$")
    shared.draw_arrow(ax, (5.1, 0), (5.8, 0))
    shared.draw_box(ax, 6.85, 0, "Distance to\neach row of $M$", "#f6dcc3")
    shared.draw_arrow(ax, (7.9, 0), (8.65, 0))
    shared.draw_box(ax, 9.3, 0, "Nearest\nclass")
    for x, step in ((2.3, "Encoding"), (6.85, "Decoding")):
        ax.text(x, 1.65, step, ha="center", weight="bold")
    show_figure(
        figure,
        "Figure 2.1. From a query to a class, in two steps.",
        "A flow chart: a query goes to B binary classifiers, their outputs form a code word, and "
        "the nearest row of the coding matrix gives the class.",
    )


def _code_and_boundary(code: np.ndarray, column: int, caption: str, alt: str) -> None:
    X, y = shared.clouds([(-1, 1), (1, 1), (1, -1), (-1, -1)])
    figure, (left, right) = new_figure(1, 2, height=2.9)
    shared.draw_code(left, code)
    shared.draw_classes(right, X, y, [f"Class {k}" for k in range(1, 5)])
    shared.draw_boundary(right, RidgeLogistic(0.1).fit(X, code[y, column - 1]))
    right.set_title(f"Binary problem {column}")
    shared.legend_above(figure, right)
    show_figure(figure, f"{caption} The points are made up; the side marked 1 is grey.", alt)


def figures_2_2_and_2_3() -> None:
    _code_and_boundary(
        OneVsAllCode().matrix(4),
        1,
        "Figures 2.2 and 2.3. The one-vs-all code, and the classifier of its first column.",
        "A four by four identity matrix, and a line that cuts class 1 off from three others.",
    )


def figures_2_4_and_2_5() -> None:
    _code_and_boundary(
        ExhaustiveCode().matrix(4),
        5,
        "Figures 2.4 and 2.5. The exhaustive code, and the classifier of its fifth column.",
        "A four by seven matrix, and a line with classes 1 and 2 above it and 3 and 4 below.",
    )


def figures_2_6_and_2_7() -> None:
    _code_and_boundary(
        MinimalCode().matrix(4),
        2,
        "Figures 2.6 and 2.7. The minimal code, and the classifier of its second column.",
        "A four by two matrix, and a line with classes 2 and 3 on its right and 1 and 4 on its left.",
    )


def figure_2_8() -> None:
    code = ExhaustiveCode().matrix(4)
    word = code[2].copy()
    word[[0, 2]] *= -1
    apart = -HammingDecoder().fit(code, np.arange(4), code).decision_function([word])[0]
    figure, ax = new_figure(height=2.6, width=5.6)
    shared.draw_code(ax, np.vstack([code, word]), ["1", "2", "3", "4", "Query"])
    ax.axhline(4, color="black")
    ax.plot([0.5, 2.5], [4.5, 4.5], "o", markersize=21, fillstyle="none", color=COLOURS[1], mew=2)
    for row, distance in enumerate(apart):
        weight = "bold" if distance == apart.min() else "normal"
        ax.text(7.2, row + 0.5, f"distance {distance:.0f}", va="center", weight=weight)
    show_figure(
        figure,
        "Figure 2.8. A query of class 3 with two wrong bits, ringed, is still nearest to class 3.",
        "The exhaustive code with a query word beneath it. The query differs from class 3 in two "
        "bits, and from each other class in four.",
    )


def separation_table(class_counts: range = range(3, 9)) -> None:
    measures = ["Row distance", "Correction number", "Column distance"]
    ours, stated = {}, {}
    for name, (code, formula) in _STATED.items():
        for k in class_counts:
            found = separation(code.matrix(k))
            numbers = found.row_distance, found.correction_number, found.column_distance
            for measure, number, claim in zip(measures, numbers, formula(k), strict=True):
                ours[name, measure, f"K = {k}"] = number
                stated[name, measure, f"K = {k}"] = np.nan if claim == number else claim
    computed, printed = (pd.Series(cells).unstack(sort=False) for cells in (ours, stated))
    show_table(
        "Section 2.4's figures. Computed from each matrix. Where the thesis's formula gives another "
        "value, that stands in brackets.",
        computed.rename_axis(["Code", "Measure"]),
        EXACT,
        published=printed.map(lambda claim: claim if pd.isna(claim) else f"{claim:g}"),
    )
