"""The quantities that claims are about, each with its 95% interval.

A *measure* is a function of our results table and the published one. It returns *cases*: estimates
with intervals, beside the published values. Most functions here build a measure, either from another
measure or from a *reader*, which takes one results table and gives a number for each data set.
:mod:`thesisbook.results` describes such a table.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from thesisbook.experiments.claims import Measure
from thesisbook.experiments.rules import Case
from thesisbook.results import grid, value
from thesisbook.units import PERCENT, Unit
from thesislib.stats import corrected_t_test

Reader: TypeAlias = Callable[[pd.DataFrame], pd.Series]


def by_set(results: pd.DataFrame, table: str, **labels: object) -> pd.DataFrame:
    """A row per data set and a column per method, as the mean over any settings."""
    return grid(results, "dataset", "method", table=table, **labels)


def lead(table: str, method: str, *rivals: str, **labels: object) -> Reader:
    """Read the method's value less that of the best of its rivals, on each data set."""

    def read(results: pd.DataFrame) -> pd.Series:
        values = by_set(results, table, **labels).reindex(columns=[method, *rivals])
        return values[method] - values[list(rivals)].max(axis=1)

    return read


def mean_case(label: str, values: ArrayLike, published: float = math.nan) -> Case:
    """The mean of independent values, with Student's interval. Missing values are left out.

    With fewer than two values, the interval is NaN, which gives the verdict "Not tested".
    """
    known = pd.Series(values, dtype=float).dropna()
    if len(known) < 2:
        return Case(label, known.mean(), math.nan, math.nan, published)
    test = corrected_t_test(known, np.zeros(len(known)), test_to_train=0)
    return Case(label, test.difference, test.low, test.high, published)


def mean_of(read: Reader, label: str = "") -> Measure:
    """Measure the mean over the data sets, of something that the publication did not report."""

    def measure(results: pd.DataFrame, _: pd.DataFrame) -> list[Case]:
        return [mean_case(label, read(results))]

    return measure


def mean_beside_published(
    read: Reader, label: str = "", *, read_published: Reader | None = None, paired: bool = False
) -> Measure:
    """Measure the mean over the data sets, beside the published mean over the same sets.

    ``read_published`` reads the published tables, where ``read`` cannot. A ``paired`` interval comes
    from each set's difference from its published value, and so shows how closely we agree.
    """
    read_source = read_published or read

    def measure(results: pd.DataFrame, published: pd.DataFrame) -> list[Case]:
        values = read(results).dropna()
        published_values = read_source(published).reindex(values.index)
        published_mean = float(published_values.mean(skipna=False))
        if paired:
            # The mean stays ours, and only the differences from the published values still vary.
            values = values - published_values + published_mean
        return [mean_case(label, values, published_mean)]

    return measure


def counted(read: Reader, label: str = "") -> Measure:
    """Measure counts. They have no sampling error, so their interval is their range."""

    def measure(results: pd.DataFrame, _: pd.DataFrame) -> list[Case]:
        counts = read(results)
        return [Case(label, counts.mean(), low=counts.min(), high=counts.max())]

    return measure


def stored(
    label: str, read_published: Callable[[pd.DataFrame], float] | None = None, /, **labels: object
) -> Measure:
    """Measure by an estimate and an interval that the results table already holds under ``labels``.

    The chapter computed them from its folds or repeated runs. ``label`` names the case, and
    ``read_published`` reads the published value, if there is one.
    """

    def measure(results: pd.DataFrame, published: pd.DataFrame) -> list[Case]:
        case = Case(
            label,
            value=value(results, **labels),
            low=value(results, variant="low", **labels),
            high=value(results, variant="high", **labels),
            published=read_published(published) if read_published else math.nan,
        )
        return [case]

    return measure


def each(*measures: Measure) -> Measure:
    """Join the cases of several measures."""

    def joined(results: pd.DataFrame, published: pd.DataFrame) -> list[Case]:
        return [case for measure in measures for case in measure(results, published)]

    return joined


def against_rival(
    measure: Measure, rival: Callable[[pd.DataFrame], float], unit: Unit = PERCENT
) -> Measure:
    """Note on each case of a lead if our version of the rival scores notably unlike the published one.

    ``rival`` reads that rival's score from a results table. Every lead in accuracy or in a rate that
    the publication reports goes through here.
    """

    def noted(results: pd.DataFrame, published: pd.DataFrame) -> list[Case]:
        cases = measure(results, published)
        difference = rival(results) - rival(published)
        if abs(difference) >= unit.notable:
            return [case._replace(rival_difference=difference) for case in cases]
        return cases

    return noted


def mean_lead(table: str, methods: list[str], rivals: list[str], label: str = "") -> Measure:
    """Measure the lead in a published table of the mean of the ``methods`` over that of the ``rivals``."""

    def read(results: pd.DataFrame) -> pd.Series:
        scores = by_set(results, table)
        return scores[methods].mean(axis=1) - scores[rivals].mean(axis=1)

    return against_rival(
        mean_beside_published(read, label),
        lambda results: value(results, table=table, method=rivals),
    )


def in_our_version_only(measure: Measure) -> Measure:
    """Note on each case that the publication does not say what it measured."""

    def noted(results: pd.DataFrame, published: pd.DataFrame) -> list[Case]:
        return [case._replace(rival_difference=math.nan) for case in measure(results, published)]

    return noted


def at_most(measure: Measure, maximum: float) -> Measure:
    """Cut the intervals off at the greatest value that the quantity can have."""

    def capped(results: pd.DataFrame, published: pd.DataFrame) -> list[Case]:
        cases = measure(results, published)
        return [case._replace(high=min(case.high, maximum)) for case in cases]

    return capped


def in_words(
    measure: Measure,
    results: pd.DataFrame,
    published: pd.DataFrame,
    *,
    unit: Unit = PERCENT,
    noun: str = "points",
) -> str:
    """Put the measure's first case into words, as in "1.6 points (0.3 to 2.9; published 1.5)"."""
    case = measure(results, published)[0]
    estimate = f"{unit.format(case.value)} {noun}".rstrip()
    details = f"{unit.format(case.low)} to {unit.format(case.high)}"
    if not math.isnan(case.published):
        details += f"; published {unit.format(case.published)}"
    return f"{estimate} ({details})"
