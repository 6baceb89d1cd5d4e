"""Choosing a reading on part of a block's cells, and confirming it on the rest."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from thesisbook.display.tidy import select
from thesisbook.experiments.agreement import CLOSE, PROBABLY, beside_published
from thesisbook.experiments.results import Record, as_results
from thesislib.datasets.published import KEY

AS_DESCRIBED = "As in the chapter"
CHOOSING, CONFIRMING = "choosing", "confirming"
CONFIRMED, UNCONFIRMED, PASSED_OVER = "Confirmed", "Not confirmed", "Not chosen"
# A reading must leave at most this share of the chapter's mean gap on the cells held back.
_MOST_GAP_LEFT = 2 / 3

Runner = Callable[..., pd.DataFrame]


def _against(cells: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    found = cells[KEY].merge(beside_published(results), on=KEY)
    if found["ours"].isna().any():
        raise ValueError("A reading must give every cell of its block.")
    return found


def _fit_records(reading: str, part: str, cells: pd.DataFrame) -> list[Record]:
    numbers = {"mean gap": cells["gap"].mean(), "close": cells["close"].sum(), "cells": len(cells)}
    return [
        {"setting": reading, "method": name, "variant": part, "value": float(number)}
        for name, number in numbers.items()
    ]


def confirms(described: pd.DataFrame, probable: pd.DataFrame) -> bool:
    """Whether a reading cuts the mean gap by a third, to at most twice what counts as close."""
    most = min(_MOST_GAP_LEFT * described["gap"].mean(), 2 * CLOSE[described["kind"].iloc[0]])
    no_fewer = probable["close"].sum() >= described["close"].sum()
    return bool(no_fewer and probable["gap"].mean() <= most)


def search(
    name: str,
    main: pd.DataFrame,
    block: Mapping[str, Any],
    choose_on: Mapping[str, Any],
    run: Runner,
    readings: Mapping[str, Mapping[str, Any]],
) -> pd.DataFrame:
    """Return how well each reading fits, and the cells of the best one if it is confirmed.

    ``block`` and ``choose_on`` select published cells by their labels. ``run(cells, **reading)``
    computes those cells. Only the reading that is chosen ever sees the cells held back.
    """
    cells = select(beside_published(main).dropna(subset="ours"), **block)
    choosing = select(cells, **choose_on)
    held_back = cells.drop(choosing.index)
    tried = {label: _against(choosing, run(choosing, **one)) for label, one in readings.items()}
    records = _fit_records(AS_DESCRIBED, CHOOSING, choosing)
    records += _fit_records(AS_DESCRIBED, CONFIRMING, held_back)
    for label, found in tried.items():
        records += _fit_records(label, CHOOSING, found)

    best, kept = min(tried, key=lambda label: round(tried[label]["gap"].mean(), 9)), []
    if tried[best]["gap"].mean() < choosing["gap"].mean():
        tested = _against(held_back, run(held_back, **readings[best]))
        records += _fit_records(best, CONFIRMING, tested)
        confirmed = confirms(held_back, tested)
        records.append(
            {
                "setting": best,
                "method": "confirmed",
                "variant": CONFIRMING,
                "value": 1.0 * confirmed,
            }
        )
        if confirmed:
            both = pd.concat([tried[best], tested])
            kept = [both[KEY].assign(value=both["ours"], variant=PROBABLY)]
    fits = as_results("readings", records, source="thesislib", dataset=name)
    return pd.concat([fits, *kept], ignore_index=True)


def stored_search(stored: pd.DataFrame, name: str, block: Mapping[str, Any]) -> pd.DataFrame:
    """Return what :func:`search` gave for that block in the stored run."""
    fits = select(stored, table="readings", dataset=name)
    return pd.concat([fits, select(stored, variant=PROBABLY, **block)], ignore_index=True)


def outcomes(results: pd.DataFrame, name: str) -> pd.Series:
    """Say what became of each reading of a block."""
    rows = select(results, table="readings", dataset=name)
    confirmed = select(rows, method="confirmed").set_index("setting")["value"]
    words = confirmed.map({1: CONFIRMED, 0: UNCONFIRMED}).to_dict() | {AS_DESCRIBED: ""}
    return pd.Series({label: words.get(label, PASSED_OVER) for label in rows["setting"]})


def confirmed(results: pd.DataFrame) -> dict[str, str]:
    """The confirmed reading of each block that has one."""
    rows = select(results, table="readings", method="confirmed", value=1)
    return dict(zip(rows["dataset"], rows["setting"], strict=True))
