"""From an interval to a verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple


class Outcome(Enum):
    """Each value holds the words for a number, and those for an explanation."""

    YES = "Replicates", "Holds"
    IN_PART = "Replicates in part", "Holds in part"
    NO = "Does not replicate", "Does not hold"
    UNCLEAR = "Inconclusive", "Inconclusive"
    UNTESTED = "Not tested", "Not tested"


class Case(NamedTuple):
    """Our estimate of one quantity with its interval, and the source's value if it gives one.

    If it is a lead over a rival that we rebuilt, ``rival_gap`` is how far ours is above the source's.
    """

    label: str
    value: float
    low: float
    high: float
    published: float = math.nan
    rival_gap: float = 0


def _effect(case: Case, least: float) -> Outcome:
    is_real, may_reach = case.low > 0, case.high >= least
    if is_real:
        return Outcome.YES if may_reach else Outcome.IN_PART
    return Outcome.UNCLEAR if may_reach else Outcome.NO


def _region(case: Case, low: float, high: float) -> Outcome:
    if low <= case.low and case.high <= high:
        return Outcome.YES
    return Outcome.NO if case.high < low or case.low > high else Outcome.UNCLEAR


@dataclass(frozen=True)
class Gain:
    """A published gain: the interval is above zero, and comes within ``slack`` of that gain."""

    slack: float

    def __call__(self, case: Case) -> Outcome:
        return _effect(case, case.published - self.slack)

    def __str__(self) -> str:
        return f"above 0, and may be as large as the published value less {self.slack:g}"


@dataclass(frozen=True)
class Effect:
    """An effect: the interval is above zero. It is ruled out if the interval is under ``bound``."""

    bound: float

    def __call__(self, case: Case) -> Outcome:
        return _effect(case, self.bound)

    def __str__(self) -> str:
        return f"above 0; less than {self.bound:g} would not matter"


@dataclass(frozen=True)
class Matches:
    """The whole interval is within ``slack`` of the published value."""

    slack: float

    def __call__(self, case: Case) -> Outcome:
        return _region(case, case.published - self.slack, case.published + self.slack)

    def __str__(self) -> str:
        return f"within {self.slack:g} of the published value"


@dataclass(frozen=True)
class Between:
    """The whole interval is inside a stated range."""

    low: float = -math.inf
    high: float = math.inf

    def __call__(self, case: Case) -> Outcome:
        return _region(case, self.low, self.high)

    def __str__(self) -> str:
        if self.low == self.high:
            return f"exactly {self.low:g}"
        ends = {"at least": self.low, "at most": self.high}
        return " and ".join(f"{word} {end:g}" for word, end in ends.items() if math.isfinite(end))


Rule = Gain | Effect | Matches | Between


def judge(rule: Rule, case: Case) -> Outcome:
    if math.isnan(case.low) or math.isnan(case.high):
        return Outcome.UNTESTED
    # A verdict must not depend on whose version of the rival we take.
    ours, theirs = (
        rule(case._replace(low=round(case.low + gap, 9), high=round(case.high + gap, 9)))
        for gap in (0, case.rival_gap)
    )
    return ours if ours is theirs else Outcome.UNCLEAR


def combine(outcomes: Sequence[Outcome]) -> Outcome:
    """Inconclusive if half the cases are. Otherwise what the rest share, or else "in part"."""
    tested = [one for one in outcomes if one is not Outcome.UNTESTED]
    if not tested:
        return Outcome.UNTESTED
    if 2 * tested.count(Outcome.UNCLEAR) >= len(tested):
        return Outcome.UNCLEAR
    decided = set(tested) - {Outcome.UNCLEAR}
    return decided.pop() if len(decided) == 1 else Outcome.IN_PART
