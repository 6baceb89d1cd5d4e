"""Figures that a reader can change, with no server.

A *plaything* is a form with some controls, and with *slots* of text that depend on them. Python
works out the slots' texts for every *state* of the controls, so ``_static/playthings.js`` computes
nothing. It looks the state up by the controls' values, written one after another. Give the HTML to
``show_figure``, with a still figure that stands in for it.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import compress, product

import numpy as np

from thesislib.decoders import Decoder

# How far a re-run may move a slot's number. It covers one flipped row in 400, and no whole count.
_TOLERANCE = 0.25
_SLOT = "<span data-slot></span>"
# Scores that are this close are tied.
_TIE = 1e-9


def _form(name: str, content: str, states: Mapping[str, Sequence[str]]) -> str:
    """``states`` lists the texts in the order in which their slots stand in ``content``."""
    table = json.dumps(states, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c")
    script = f'<script type="application/json" data-tolerance="{_TOLERANCE}">{table}</script>'
    return f'<form class="plaything" aria-label="{name}" hidden>{content}{script}</form>'


def _row(name: str, cells: Iterable[str]) -> str:
    entries = "".join(f"<td>{cell}</td>" for cell in cells)
    return f'<tr><th scope="row">{escape(name)}</th>{entries}</tr>'


def _headings(names: Iterable[str]) -> str:
    cells = "".join(f'<th scope="col">{escape(name)}</th>' for name in names)
    return f"<tr>{cells}</tr>"


def choice(decoder: Decoder, word: np.ndarray, class_names: Sequence[str]) -> str:
    """Name the class that a fitted decoder picks for a word, or the classes that tie."""
    (scores,) = decoder.decision_function([word])
    best = list(compress(class_names, scores >= scores.max() - _TIE))
    return best[0] if len(best) == 1 else f"a tie: {', '.join(best)}"


def flip_the_answers(
    code: np.ndarray,
    word: np.ndarray,
    decoders: Mapping[str, Decoder],
    class_names: Sequence[str],
) -> str:
    """Let the reader flip each answer in a query's ``word``, and see what the decoders pick.

    A flipped answer is as sure as it was. The decoders are fitted, on classes numbered from 0.
    """
    columns = range(1, len(word) + 1)
    switches = [
        f'<label><input type="checkbox" aria-label="Flip answer {column}">{_SLOT}</label>'
        for column in columns
    ]
    rows = [_headings(["", *map(str, columns), "Differ"])]
    rows += [_row(name, [_SLOT] * (len(word) + 1)) for name in class_names]
    rows.append(_row("Answer", switches))
    rows.append(_row("Sure, %", [f"{50 + 50 * abs(output):.0f}" for output in word]))
    choices = "".join(f"<li>{escape(name)} picks <b>{_SLOT}</b></li>" for name in decoders)
    content = (
        "<p>Press an answer to flip it. A cross marks where a class differs from it.</p>"
        f'<table class="code">{"".join(rows)}</table>'
        f'<ul aria-live="polite">{choices}</ul><button type="reset">Start again</button>'
    )

    states = {}
    for flips in product([0, 1], repeat=len(word)):
        flipped = np.where(flips, -word, word)
        answers = (flipped > 0).astype(int)
        texts = []
        for bits in (code > 0).astype(int):
            differs = bits != answers
            texts += [f"{bit}×" if differs[column] else str(bit) for column, bit in enumerate(bits)]
            texts.append(str(differs.sum()))
        texts += map(str, answers)
        texts += [choice(decoder, flipped, class_names) for decoder in decoders.values()]
        states["".join(map(str, flips))] = texts
    return _form("Flip the answers", content, states)


def move_the_significance(
    sets_by_percent: Mapping[int, np.ndarray],
    y: np.ndarray,
    class_names: Sequence[str],
    *,
    start: int,
    n_shown: int,
) -> str:
    """Let the reader move the significance from ``start``, and see the sets and their error.

    ``sets_by_percent`` has the prediction sets of the test rows at each whole percentage, with a
    column for each class. ``y`` has the rows' classes. The first ``n_shown`` sets are listed.
    """
    slider = (
        f'<input type="range" min="{min(sets_by_percent)}" max="{max(sets_by_percent)}" '
        f'value="{start}" aria-label="Significance in percent">'
    )
    rows = [_headings(["True class", *class_names, "The set"])]
    rows += [_row(class_names[label], [_SLOT] * (len(class_names) + 1)) for label in y[:n_shown]]
    content = (
        f"<p>Significance: <b>{_SLOT}</b></p>{slider}"
        f'<ul aria-live="polite"><li>Of {len(y)} sets, <b>{_SLOT}</b> miss the true class.</li>'
        f"<li>A set holds <b>{_SLOT}</b> labels on average.</li>"
        f"<li><b>{_SLOT}</b> of the sets are empty.</li></ul>"
        f"<p>The sets of {n_shown} of those rows:</p><table>{''.join(rows)}</table>"
    )

    states = {}
    for percent, sets in sets_by_percent.items():
        is_covered = sets[np.arange(len(y)), y]
        sizes = sets.sum(axis=1)
        texts = [
            f"{percent}%",
            f"{np.mean(~is_covered):.1%}",
            f"{sizes.mean():.2f}",
            f"{np.mean(sizes == 0):.1%}",
        ]
        for row in range(n_shown):
            texts += ["in" if is_in else "–" for is_in in sets[row]]
            texts.append("covers" if is_covered[row] else "misses ×")
        states[str(percent)] = texts
    return _form("Move the significance", content, states)
