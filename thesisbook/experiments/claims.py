"""A claim of a source, and the two checks that results put it to."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from thesisbook.display.units import PERCENT, Unit
from thesisbook.experiments.rules import Case, Outcome, Rule, combine, judge

# Takes our results and the published ones.
Measure = Callable[[pd.DataFrame, pd.DataFrame], list[Case]]


class Check(NamedTuple):
    """``probably`` measures the same under a reading that appendix B confirms."""

    quantity: str
    measure: Measure
    rule: Rule
    unit: Unit = PERCENT
    probably: Measure | None = None


class Claim(NamedTuple):
    """What a source says, and the titles of the ``exhibits`` in our chapter that bear on it.

    ``number`` checks its reported result. ``reason`` checks the ``explanation`` that it gives, or the
    conclusion that it draws. ``limit`` is shown beside the claim. A claim with a ``qualifier``, which
    puts figures and no verdict into a sentence, is a headline.
    """

    statement: str
    exhibits: list[str]
    number: Check | None = None
    explanation: str = ""
    reason: Check | None = None
    limit: str = ""
    qualifier: Callable[[pd.DataFrame, pd.DataFrame], str] | None = None


class Finding(NamedTuple):
    """One check, under the main variant or as probably run."""

    check: Check
    is_number: bool
    is_probable: bool
    cases: list[Case]

    @property
    def outcomes(self) -> list[Outcome]:
        return [judge(self.check.rule, case) for case in self.cases]

    @property
    def outcome(self) -> Outcome:
        return combine(self.outcomes)

    def words(self, outcome: Outcome) -> str:
        return outcome.value[0 if self.is_number else 1]


class Verdicts(NamedTuple):
    claim: Claim
    findings: list[Finding]
    qualifier: str

    def of(self, is_number: bool) -> list[Finding]:
        """The main finding, and then the one as probably run if there is one."""
        return [one for one in self.findings if one.is_number == is_number]

    def text(self, is_number: bool) -> str:
        if not (findings := self.of(is_number)):
            if is_number:
                return "None given"
            return Outcome.UNTESTED.value[1] if self.claim.explanation else "None given"
        main, *others = (one.words(one.outcome) for one in findings)
        return "".join([main, *(f"; as probably run, {w.lower()}" for w in others if w != main)])


def assess(claim: Claim, results: pd.DataFrame, printed: pd.DataFrame) -> Verdicts:
    findings = [
        Finding(check, is_number, is_probable, measure(results, printed))
        for is_number, check in ((True, claim.number), (False, claim.reason))
        if check
        for is_probable, measure in ((False, check.measure), (True, check.probably))
        if measure
    ]
    return Verdicts(claim, findings, claim.qualifier(results, printed) if claim.qualifier else "")
