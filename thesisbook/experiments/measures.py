"""The quantities that claims are about, each with its interval."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from thesisbook.display.tidy import grid
from thesisbook.display.units import PERCENT, Unit
from thesisbook.experiments.claims import Measure
from thesisbook.experiments.rules import Case
from thesislib.stats import corrected_t_test

# Takes a results table, and gives a number for each data set or other unit.
Values = Callable[[pd.DataFrame], pd.Series]


def by_set(results: pd.DataFrame, table: Any, **labels: Any) -> pd.DataFrame:
    """A row per data set and a column per method, as the mean over any settings."""
    return grid(results, "dataset", "method", table=table, **labels)


def lead(table: Any, ours: Sequence[str], theirs: Sequence[str], **labels: Any) -> Values:
    """The best of ``ours`` less the best of ``theirs``, on each data set."""

    def values(results: pd.DataFrame) -> pd.Series:
        found = by_set(results, table, **labels).reindex(columns=[*ours, *theirs])
        return found[list(ours)].max(axis=1) - found[list(theirs)].max(axis=1)

    return values


def mean_case(label: str, values: Any, published: float = math.nan) -> Case:
    """The mean of independent values, with Student's 95% interval."""
    known = pd.Series(values, dtype=float).dropna()
    if len(known) < 2:
        return Case(label, known.mean(), math.nan, math.nan, published)
    found = corrected_t_test(known, np.zeros(len(known)), test_to_train=0)
    return Case(label, found.difference, found.low, found.high, published)


def over_sets(
    values: Values, label: str = "", *, printed: Values | None = None, paired: bool = False
) -> Measure:
    """The mean over data sets, beside the published mean over the same sets.

    ``printed`` reads the source's tables, where ``values`` cannot. A ``paired`` interval comes from
    each set's gap to its published value, and so asks how closely we agree.
    """

    def measure(results: pd.DataFrame, source: pd.DataFrame) -> list[Case]:
        ours = values(results).dropna()
        theirs = (printed or values)(source).reindex(ours.index)
        published = float(theirs.mean(skipna=False))
        return [mean_case(label, ours - theirs + published if paired else ours, published)]

    return measure


def ours_over_sets(values: Values, label: str = "") -> Measure:
    """The mean over data sets, of something that the source did not measure."""
    return lambda results, _: [mean_case(label, values(results))]


def counted(values: Values, label: str = "") -> Measure:
    """Counts have no sampling error, so their interval runs from the least to the greatest."""

    def measure(results: pd.DataFrame, _: pd.DataFrame) -> list[Case]:
        counts = values(results)
        return [Case(label, counts.mean(), counts.min(), counts.max())]

    return measure


def stored(
    label: str, printed: Callable[[pd.DataFrame], float] | None = None, /, **labels: Any
) -> Measure:
    """An interval that the chapter worked out from its folds or draws."""

    def measure(results: pd.DataFrame, source: pd.DataFrame) -> list[Case]:
        found = grid(results, "table", "variant", **labels).reindex(columns=["main", "low", "high"])
        value, low, high = found.mean()
        return [Case(label, value, low, high, printed(source) if printed else math.nan)]

    return measure


def each(*measures: Measure) -> Measure:
    return lambda results, source: [case for one in measures for case in one(results, source)]


def against_rebuilt(measure: Measure, rival: Callable[[pd.DataFrame], float]) -> Measure:
    """Note on each case if our version of the ``rival`` is 2 points or more from the source's."""

    def marked(results: pd.DataFrame, source: pd.DataFrame) -> list[Case]:
        gap = rival(results) - rival(source)
        gap = gap if abs(gap) >= PERCENT.notable else 0
        return [case._replace(rival_gap=gap) for case in measure(results, source)]

    return marked


def at_most(measure: Measure, most: float) -> Measure:
    """Cut the intervals off at the greatest value that the quantity can have."""
    return lambda *tables: [case._replace(high=min(case.high, most)) for case in measure(*tables)]


def in_words(
    measure: Measure, *tables: pd.DataFrame, unit: Unit = PERCENT, noun: str = "points"
) -> str:
    """The first case, as in "1.6 points (0.3 to 2.9; published 1.5)"."""
    case = measure(*tables)[0]
    value, low, high, published = map(unit.format, case[1:5])
    beside = "" if math.isnan(case.published) else f"; published {published}"
    return f"{value} {noun} ({low} to {high}{beside})".replace("  ", " ")
