"""From an interval to a verdict.

A *case* is our estimate of one quantity, with its 95% interval. A *rule* says where that interval
must lie for a claim to be true. There are two kinds. A gain or an effect has a *bound*, the least
amount that would matter:

==========================  =================  ==============
The interval                reaches the bound  stays under it
==========================  =================  ==============
is above zero               yes                in part
is not wholly above zero    unclear            no
==========================  =================  ==============

A match or a limit names a range. The verdict is yes if the whole interval is inside that range, no
if it is wholly outside, and otherwise unclear.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple, TypeAlias

# The ends of an interval are rounded to this many decimals, so that rounding error decides no verdict.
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

    If the quantity is a lead over a rival that we had to rebuild, ``rival_difference`` is how much
    better our version of the rival scores than the published one. It is 0 if they score about alike.
    """

    label: str
    value: float
    low: float
    high: float
    published: float = math.nan
    rival_difference: float = 0


def _against_bound(case: Case, bound: float) -> Verdict:
    reaches_bound = case.high >= bound
    if case.low > 0:
        return Verdict.YES if reaches_bound else Verdict.IN_PART
    return Verdict.UNCLEAR if reaches_bound else Verdict.NO


def _against_range(case: Case, low: float, high: float) -> Verdict:
    if low <= case.low and case.high <= high:
        return Verdict.YES
    if case.high < low or case.low > high:
        return Verdict.NO
    return Verdict.UNCLEAR


@dataclass(frozen=True)
class Gain:
    """A published gain, whose bound is that gain less ``slack``."""

    slack: float

    def __call__(self, case: Case) -> Verdict:
        return _against_bound(case, case.published - self.slack)

    def __str__(self) -> str:
        return f"above 0, and may be as large as the published value less {self.slack:g}"


@dataclass(frozen=True)
class Effect:
    """An effect on which the publication puts no figure. Less than ``bound`` would not matter."""

    bound: float

    def __call__(self, case: Case) -> Verdict:
        return _against_bound(case, self.bound)

    def __str__(self) -> str:
        return f"above 0; less than {self.bound:g} would not matter"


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


def _shifted(case: Case, amount: float) -> Case:
    low = round(case.low + amount, _DECIMALS)
    high = round(case.high + amount, _DECIMALS)
    return case._replace(low=low, high=high)


def decide(rule: Rule, case: Case) -> Verdict:
    """Return a rule's verdict on a case. A case whose interval is NaN is untested.

    A lead over a rebuilt rival is judged twice: over our version, and over the published one. If the
    two verdicts differ, the result is unclear.

    >>> from thesisbook.experiments.rules import Case, Gain, decide
    >>> decide(Gain(slack=1), Case("", value=2, low=1, high=3, published=5)).name
    'IN_PART'
    """
    if math.isnan(case.low) or math.isnan(case.high):
        return Verdict.UNTESTED
    against_our_rival = rule(_shifted(case, 0))
    against_published_rival = rule(_shifted(case, case.rival_difference))
    return against_our_rival if against_our_rival is against_published_rival else Verdict.UNCLEAR


def combine(verdicts: Sequence[Verdict]) -> Verdict:
    """Return one verdict for several cases. Untested cases do not count.

    It is unclear if at least half of the tested cases are. Otherwise it is the verdict on which all
    the clear cases agree, or "in part" if they disagree.
    """
    tested = [verdict for verdict in verdicts if verdict is not Verdict.UNTESTED]
    if not tested:
        return Verdict.UNTESTED
    if tested.count(Verdict.UNCLEAR) >= len(tested) / 2:
        return Verdict.UNCLEAR
    decided = set(tested) - {Verdict.UNCLEAR}
    return decided.pop() if len(decided) == 1 else Verdict.IN_PART
