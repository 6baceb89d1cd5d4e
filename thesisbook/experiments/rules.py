"""From an interval to a verdict.

A *case* is our estimate of one quantity, with its 95% interval. A *rule* says where it must lie for a
claim to be true. There are two kinds. A gain or an effect has a *bound*, the least amount that would
matter:

=============================  =========================================================
The interval                   The verdict
=============================  =========================================================
is above zero                  yes if the estimate reaches the bound, and else in part
is not wholly above zero       no if it stays under the bound, and else unclear
=============================  =========================================================

A match or a limit names a range. The verdict is yes if the whole interval is inside that range, no
if it is wholly outside, and otherwise unclear.

So a wider interval around the same estimate never earns a yes, whole or in part, that the narrower
one lacks. The same holds when verdicts are combined. No claim has a bound of its own: each takes one of
the constants that follow the classes, or a limit.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple, TypeAlias

from thesisbook.units import PERCENT, RATE

# An estimate and its interval are rounded to this many decimals, so that rounding error decides nothing.
_DECIMALS = 9


class Verdict(Enum):
    """The outcome of a check. Its value has its wording for a number, and for an explanation."""

    YES = "Replicates", "Holds"
    IN_PART = "Replicates in part", "Holds in part"
    NO = "Does not replicate", "Does not hold"
    UNCLEAR = "Inconclusive", "Inconclusive"
    UNTESTED = "Not tested", "Not tested"

    def words(self, is_number: bool) -> str:
        for_number, for_explanation = self.value
        return for_number if is_number else for_explanation


class Case(NamedTuple):
    """Our estimate of one quantity with its interval, and the published value or NaN.

    If the quantity is a lead over a rival, ``rival_difference`` is how much better our version of the
    rival scores than the published one. It is 0 if they score about alike. It is NaN if the
    publication does not say what it measured, so that its version is unknown.
    """

    label: str
    value: float
    low: float
    high: float
    published: float = math.nan
    rival_difference: float = 0


def _against_bound(case: Case, bound: float) -> Verdict:
    if case.low > 0:
        return Verdict.YES if case.value >= bound else Verdict.IN_PART
    return Verdict.NO if case.high < bound else Verdict.UNCLEAR


def _against_range(case: Case, low: float, high: float) -> Verdict:
    if low <= case.low and case.high <= high:
        return Verdict.YES
    if case.high < low or case.low > high:
        return Verdict.NO
    return Verdict.UNCLEAR


@dataclass(frozen=True)
class Gain:
    """A published gain, whose bound is half of that gain."""

    def __call__(self, case: Case) -> Verdict:
        return _against_bound(case, case.published / 2)

    def __str__(self) -> str:
        return "above 0, with half the published value as the bound"


@dataclass(frozen=True)
class Effect:
    """An effect on which the publication puts no figure. Less than ``bound`` would not matter."""

    bound: float

    def __call__(self, case: Case) -> Verdict:
        return _against_bound(case, self.bound)

    def __str__(self) -> str:
        return f"above 0, with {self.bound:g} as the bound"


@dataclass(frozen=True)
class Matches:
    """The quantity is within ``slack`` of the published value."""

    slack: float

    def __call__(self, case: Case) -> Verdict:
        return _against_range(case, case.published - self.slack, case.published + self.slack)

    def __str__(self) -> str:
        return f"within {self.slack:g} of the published value"


@dataclass(frozen=True)
class Between:
    """The quantity is inside a stated range."""

    low: float = -math.inf
    high: float = math.inf

    def __call__(self, case: Case) -> Verdict:
        return _against_range(case, self.low, self.high)

    def __str__(self) -> str:
        if self.low == self.high:
            return f"exactly {self.low:g}"
        ends = {"at least": self.low, "at most": self.high}
        return " and ".join(f"{words} {end:g}" for words, end in ends.items() if math.isfinite(end))


Rule: TypeAlias = Gain | Effect | Matches | Between

GAIN = Gain()
# One part in a hundred matters: of a percentage, and of a rate or another quantity on a scale of 1.
EFFECT = Effect(bound=1)
EFFECT_ON_RATE = Effect(bound=0.01)
# These are the differences from a published value that the whole book counts as close.
MATCH = Matches(slack=PERCENT.notable)
MATCH_OF_RATE = Matches(slack=RATE.notable)

_WEAKEST_FIRST = (Verdict.NO, Verdict.UNCLEAR, Verdict.IN_PART, Verdict.YES)


def _shifted(case: Case, amount: float) -> Case:
    return case._replace(
        value=round(case.value + amount, _DECIMALS),
        low=round(case.low + amount, _DECIMALS),
        high=round(case.high + amount, _DECIMALS),
    )


def combine(verdicts: Sequence[Verdict]) -> Verdict:
    """Return the weakest verdict, since a claim asserts all its cases. Untested ones do not count."""
    tested = [verdict for verdict in verdicts if verdict is not Verdict.UNTESTED]
    return min(tested, key=_WEAKEST_FIRST.index, default=Verdict.UNTESTED)


def decide(rule: Rule, case: Case) -> Verdict:
    """Return a rule's verdict on a case. A case whose interval is NaN is untested.

    A lead is judged twice: over our version of the rival, and over the published one. A no must stand
    against both versions, and so must a yes.

    >>> from thesisbook.experiments.rules import GAIN, Case, decide
    >>> decide(GAIN, Case("", value=2, low=1, high=3, published=5)).name
    'IN_PART'
    """
    if math.isnan(case.low) or math.isnan(case.high):
        return Verdict.UNTESTED
    if math.isnan(case.rival_difference):
        return Verdict.UNCLEAR
    verdicts = [rule(_shifted(case, amount)) for amount in (0, case.rival_difference)]
    if verdicts.count(Verdict.NO) == 1:
        return Verdict.UNCLEAR
    return combine(verdicts)
