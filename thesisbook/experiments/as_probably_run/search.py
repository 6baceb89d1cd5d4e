"""Choosing a reading on part of a block's cells, and testing every reading on the rest.

A *cell* is one published number, and a *block* is a set of them. A *reading* is a guess at a choice
that the publication did not state. A cell's *gap* is the distance of our value from the published
one, and the cell is *close* if that gap is within ``agreement.CLOSE``.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeAlias

import pandas as pd

from thesisbook.experiments.agreement import CLOSE, CONFIRMED_CELLS, PROBABLY, beside_published
from thesisbook.results import Record, as_results, select
from thesislib.datasets.published_values import KEY

# Selects cells: for each column that it names, a label or a list of labels.
Selection: TypeAlias = Mapping[str, str | Sequence[str]]

# The name under which the chapter's own run is listed among the readings.
AS_DESCRIBED = "As in the chapter"
# The two parts of a block: the cells on which a reading is chosen, and those held back to test it.
CHOOSING = "choosing"
HELD_BACK = "held back"
# What can become of a reading on the cells held back.
FAILS = "Fails"
BEATEN = "Beaten"
COMPATIBLE = "Compatible"
CONFIRMED = "Confirmed"
# In the results, this stands for an outcome where a reading is the best on the cells that choose.
CHOSEN = "Chosen"
# A gap is clearly smaller than another if it is at most this share of it.
_MAX_SHARE_OF_GAP = 2 / 3
# These two are multiples of the gap that counts as close. A reading may leave at most the first ...
_MAX_GAP = 2
# ... and beats another only by more than the second, since less may be the luck of the folds.
_MIN_MARGIN = 0.25


def _mean_gap(cells: pd.DataFrame) -> float:
    return cells["gap"].mean()


def _fit_records(reading: str, part: str, cells: pd.DataFrame) -> list[Record]:
    numbers = {"mean gap": _mean_gap(cells), "close": cells["close"].sum(), "cells": len(cells)}
    return [
        {"setting": reading, "method": name, "variant": part, "value": float(number)}
        for name, number in numbers.items()
    ]


def _outcome(tested: pd.DataFrame, described: pd.DataFrame, least_gap: float) -> str:
    """Judge a reading by the cells held back.

    ``tested`` has them under the reading, and ``described`` as the chapter gives them. ``least_gap``
    is the smallest mean gap that any reading leaves on them.
    """
    close = CLOSE[described["kind"].iloc[0]]
    gap = _mean_gap(tested)
    max_gap = min(_MAX_SHARE_OF_GAP * _mean_gap(described), _MAX_GAP * close)
    if gap > max_gap or tested["close"].sum() < described["close"].sum():
        return FAILS
    if least_gap <= _MAX_SHARE_OF_GAP * gap and gap - least_gap > _MIN_MARGIN * close:
        return BEATEN
    return COMPATIBLE


def _mark(reading: str, outcome: str) -> Record:
    return {"setting": reading, "method": outcome, "variant": "outcome", "value": 1.0}


def find_reading(
    name: str,
    main: pd.DataFrame,
    *,
    block: Selection,
    choose_on: Selection,
    compute: Callable[..., pd.DataFrame],
    readings: Mapping[str, Mapping[str, object]],
    with_outside_evidence: Collection[str] = (),
) -> pd.DataFrame:
    """Return how well each reading fits, and the cells of the chosen one if it passes its test.

    ``main`` holds the chapters' results. ``compute(cells, **reading)`` returns results that have
    those cells. The choice rests on the cells ``choose_on`` alone, and the test on the rest of the
    ``block``. A reading that passes is confirmed if it is among those ``with_outside_evidence``, and
    is otherwise only compatible.
    """

    def under(label: str, cells: pd.DataFrame) -> pd.DataFrame:
        results = compute(cells, **readings[label])
        compared = cells[KEY].merge(beside_published(results), on=KEY)
        if compared["ours"].isna().any():
            raise ValueError("A reading must give every cell of its block.")
        return compared

    cells = select(beside_published(main).dropna(subset="ours"), **block)
    choosing = select(cells, **choose_on)
    held_back = cells.drop(choosing.index)
    tried = {AS_DESCRIBED: choosing} | {label: under(label, choosing) for label in readings}
    tested = {AS_DESCRIBED: held_back} | {label: under(label, held_back) for label in readings}
    # Rounding removes floating-point error, so that a tie goes to the first reading on every machine.
    best = min(tried, key=lambda label: round(_mean_gap(tried[label]), 9))
    least_gap = min(map(_mean_gap, tested.values()))

    outcome_of = {label: _outcome(tested[label], held_back, least_gap) for label in readings}
    for label in with_outside_evidence:
        if outcome_of.get(label) == COMPATIBLE:
            outcome_of[label] = CONFIRMED

    fits = []
    for label in tried:
        fits += _fit_records(label, CHOOSING, tried[label])
        fits += _fit_records(label, HELD_BACK, tested[label])
    marks = [_mark(label, outcome) for label, outcome in outcome_of.items()]
    marks.append(_mark(best, CHOSEN))
    parts = [as_results("readings", fits + marks, source="thesislib", dataset=name)]

    both = pd.concat([tried[best], tested[best]])
    values = both[KEY].assign(value=both["ours"])
    if outcome_of.get(best) in (COMPATIBLE, CONFIRMED):
        parts.append(values.assign(variant=PROBABLY))
    if outcome_of.get(best) == CONFIRMED:
        parts.append(values.assign(variant=CONFIRMED_CELLS))
    return pd.concat(parts, ignore_index=True)


def stored_reading(name: str, stored: pd.DataFrame, *, block: Selection) -> pd.DataFrame:
    """Return what :func:`find_reading` gave for a block in ``stored``, an earlier run's results."""
    fits = select(stored, table="readings", dataset=name)
    cells = select(stored, variant=[PROBABLY, CONFIRMED_CELLS], **block)
    return pd.concat([fits, cells], ignore_index=True)


def _marked(results: pd.DataFrame, *outcomes: str) -> pd.DataFrame:
    return select(results, table="readings", variant="outcome", method=outcomes)


def outcomes(results: pd.DataFrame) -> pd.Series:
    """Say what became of each reading, by block and reading."""
    rows = _marked(results, FAILS, BEATEN, COMPATIBLE, CONFIRMED)
    return rows.set_index(["dataset", "setting"])["method"]


def chosen(results: pd.DataFrame) -> dict[str, str]:
    """Name the reading that each block chose. It may be the chapter's own."""
    return _marked(results, CHOSEN).set_index("dataset")["setting"].to_dict()


def adopted(results: pd.DataFrame) -> dict[str, str]:
    """Name the chosen reading of each block where it passed its test."""
    passed = _marked(results, COMPATIBLE, CONFIRMED).set_index(["dataset", "setting"]).index
    return {block: label for block, label in chosen(results).items() if (block, label) in passed}
