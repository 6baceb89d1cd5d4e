"""Chapter 1."""

import numpy as np

from thesislib import RidgeLogistic
from thesislib.codes import ExhaustiveCode
from thesislib.datasets import load_uci
from thesislib.study.exhibits.shared import code_figure, draw_boundary
from thesislib.study.page import new_figure, show_figure


def figure_1_1() -> None:
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [14, 8])
    words = rng.uniform(40, 160, len(y))
    X = np.c_[words, 6 + 0.06 * words + 7 * y + rng.normal(0, 1.5, len(y))]
    figure, ax = new_figure(width=5.2)
    ax.plot(*X[y == 0].T, "o", label="Published in 1995")
    ax.plot(*X[y == 1].T, "s", label="Published in 2015")
    ax.set(xlabel="Words (thousands)", ylabel="Price")
    draw_boundary(ax, RidgeLogistic(0.1).fit(X, y))
    figure.legend(loc="outside upper center", ncols=2)
    show_figure(
        figure,
        "Figure 1.1. Twenty-two made-up books, and the line that logistic regression puts between "
        "the two years.",
        "Price against length for two groups of books. A rising line has the 2015 books above it.",
    )


def figure_1_2() -> None:
    data = load_uci("optdigits")
    figure, axes = new_figure(3, 10, height=2.5)
    for (row, digit), ax in np.ndenumerate(axes):
        ax.imshow(data.X[data.y == digit][row].reshape(8, 8), cmap="gray_r")
        ax.set_axis_off()
        ax.set_title("" if row else str(digit))
    show_figure(
        figure,
        "Figure 1.2. The first three examples of each class in Optdigits, 8 by 8 pixels each. The "
        "thesis also shows photographs of waste, which are not ours to reprint.",
        "Three rows of coarse handwritten digits, from 0 to 9.",
    )


def figure_1_3() -> None:
    show_figure(
        code_figure(ExhaustiveCode().matrix(4)),
        "Figure 1.3. All seven ways to split four classes in two. A row is a class's code word.",
        "A matrix of zeros and ones, with four rows and seven columns.",
    )
