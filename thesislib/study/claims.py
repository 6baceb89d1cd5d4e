"""An empirical claim of a source, as cases that results make true or false.

A measure takes a results table and returns one margin per case. A case holds if that is above zero.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from thesislib.display.tidy import grid, select

Measure = Callable[[pd.DataFrame], Any]


class Claim(NamedTuple):
    """``reported`` describes the source's evidence, where its tables cannot be put to our rule.

    A guarantee must hold ``always``. If ``inclusive``, a margin of zero holds too.
    """

    statement: str
    section: str
    rule: str
    measure: Measure | None
    reported: str = ""
    always: bool = False
    inclusive: bool = False


def by_case(results: pd.DataFrame, table: Any, **labels: Any) -> pd.DataFrame:
    return grid(results, ["dataset", "setting"], "method", table=table, **labels)


def lead(table: Any, ours: list[str], theirs: list[str], by: float = 0, **labels: Any) -> Measure:
    """The best of ``ours`` over the best of ``theirs``, beyond a margin."""

    def measure(results: pd.DataFrame) -> pd.Series:
        found = by_case(results, table, **labels).reindex(columns=[*ours, *theirs])
        return found[ours].max(axis=1) - found[theirs].max(axis=1) - by

    return measure


def values(table: str, above: float = 0, sign: int = 1, **labels: Any) -> Measure:
    return lambda results: (
        sign * (select(results, table=table, **{"variant": "main"} | labels)["value"] - above)
    )


def source_gain(datasets: list[str]) -> Measure:
    return values("source gain", variant="low", setting="versus=no source", dataset=datasets)
