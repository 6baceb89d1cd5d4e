"""Choosing a reading on part of a block's cells, and confirming it on the rest.

A *cell* is one published number, and a *block* is a set of them. A *reading* is a guess at a choice
that the publication did not state. A cell's *gap* is the distance of our value from the published
one, and the cell is *close* if that gap is within ``agreement.CLOSE``.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import pandas as pd

from thesisbook.experiments.agreement import CLOSE, PROBABLY, beside_published
from thesisbook.results import Record, as_results, select
from thesislib.datasets.published_values import KEY

# Selects cells: for each column that it names, a label or a list of labels.
Selection: TypeAlias = Mapping[str, str | Sequence[str]]

# The name under which the chapter's own run is listed among the readings.
AS_DESCRIBED = "As in the chapter"
# The two parts of a block: the cells on which a reading is chosen, and those held back to confirm it.
CHOOSING = "choosing"
CONFIRMING = "confirming"
# What can become of a reading.
CONFIRMED = "Confirmed"
UNCONFIRMED = "Not confirmed"
PASSED_OVER = "Not chosen"
# On the cells held back, a reading may leave at most this share of the chapter's mean gap,
_MAX_SHARE_OF_GAP = 2 / 3
# and at most this many times the gap that counts as close.
_MAX_TIMES_CLOSE = 2


def _mean_gap(cells: pd.DataFrame) -> float:
    return cells["gap"].mean()


def _fit_records(reading: str, part: str, cells: pd.DataFrame) -> list[Record]:
    numbers = {"mean gap": _mean_gap(cells), "close": cells["close"].sum(), "cells": len(cells)}
    return [
        {"setting": reading, "method": name, "variant": part, "value": float(number)}
        for name, number in numbers.items()
    ]


def _is_confirmed(described: pd.DataFrame, probable: pd.DataFrame) -> bool:
    """Whether a reading shrinks the mean gap enough, and leaves at least as many cells close.

    Both arguments are the cells held back: ``described`` as the chapter gives them, and ``probable``
    under the reading.
    """
    close = CLOSE[described["kind"].iloc[0]]
    max_gap = min(_MAX_SHARE_OF_GAP * _mean_gap(described), _MAX_TIMES_CLOSE * close)
    has_as_many_close = probable["close"].sum() >= described["close"].sum()
    return bool(has_as_many_close and _mean_gap(probable) <= max_gap)


def find_reading(
    name: str,
    main: pd.DataFrame,
    *,
    block: Selection,
    choose_on: Selection,
    compute: Callable[..., pd.DataFrame],
    readings: Mapping[str, Mapping[str, object]],
) -> pd.DataFrame:
    """Return how well each reading fits, and the cells of the best one if it is confirmed.

    ``main`` holds the chapters' results. ``compute(cells, **reading)`` returns results that have
    those cells. Only the reading that is best on ``choose_on`` ever sees the rest of the ``block``.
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
    records = _fit_records(AS_DESCRIBED, CHOOSING, choosing)
    records += _fit_records(AS_DESCRIBED, CONFIRMING, held_back)

    tried = {label: under(label, choosing) for label in readings}
    for label, compared in tried.items():
        records += _fit_records(label, CHOOSING, compared)
    # Rounding removes floating-point error, so that a tie goes to the first reading on every machine.
    best = min(tried, key=lambda label: round(_mean_gap(tried[label]), 9))

    confirmed_cells = []
    if _mean_gap(tried[best]) < _mean_gap(choosing):
        tested = under(best, held_back)
        is_confirmed = _is_confirmed(held_back, tested)
        records += _fit_records(best, CONFIRMING, tested)
        key = {"setting": best, "method": "confirmed", "variant": CONFIRMING}
        records.append({**key, "value": float(is_confirmed)})
        if is_confirmed:
            both = pd.concat([tried[best], tested])
            confirmed_cells.append(both[KEY].assign(value=both["ours"], variant=PROBABLY))
    fits = as_results("readings", records, source="thesislib", dataset=name)
    return pd.concat([fits, *confirmed_cells], ignore_index=True)


def stored_reading(name: str, stored: pd.DataFrame, *, block: Selection) -> pd.DataFrame:
    """Return what :func:`find_reading` gave for a block in ``stored``, an earlier run's results."""
    fits = select(stored, table="readings", dataset=name)
    return pd.concat([fits, select(stored, variant=PROBABLY, **block)], ignore_index=True)


def outcomes(results: pd.DataFrame, name: str) -> pd.Series:
    """Say what became of each reading of a block."""
    rows = select(results, table="readings", dataset=name)
    words = dict.fromkeys(rows["setting"], PASSED_OVER)
    words[AS_DESCRIBED] = ""
    for row in select(rows, method="confirmed").itertuples():
        words[row.setting] = CONFIRMED if row.value else UNCONFIRMED
    return pd.Series(words)


def confirmed(results: pd.DataFrame) -> dict[str, str]:
    """Return the confirmed reading of each block that has one."""
    rows = select(results, table="readings", method="confirmed", value=1)
    return dict(zip(rows["dataset"], rows["setting"], strict=True))
