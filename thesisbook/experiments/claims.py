"""A claim of a publication, and how results are set against it.

A claim has up to two *checks*: whether its reported number replicates, and whether its explanation
holds. A check has a *measure*, which turns results into *cases*, each an estimate with its interval.
It also has a *rule*, which turns each case into a verdict. The modules ``measures`` and ``rules``
provide them.

A chapter's module lists its claims in ``CLAIMS``, where the scorecard finds them. The notebook calls
``run.show_verdicts()`` under the heading "What holds", and puts the directive ``{glue} headlines``
in its opening. Never type a verdict into a chapter's prose. Each check needs an entry in
``tests/book/experiments/test_claims.py``: a table on which it holds, and a change that refutes it.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import pandas as pd

from thesisbook.experiments.rules import Case, Rule, Verdict, combine, decide
from thesisbook.units import PERCENT, Unit

# A measure takes our results table and the published one.
Measure: TypeAlias = Callable[[pd.DataFrame, pd.DataFrame], list[Case]]


class Check(NamedTuple):
    """A test of one part of a claim.

    Attributes
    ----------
    quantity : str
        The name of what is measured, for the table of evidence.
    measure : function
        The function that gives the cases, with the method as the publication describes it.
    rule : Rule
        The rule that gives the verdict on each case.
    unit : Unit
        How the cases are printed.
    probably : function, optional
        A measure of the quantity *as probably run*: under a guess at an unstated choice, which
        has passed the test of appendix B. Its verdict stands beside the main one, and never replaces it.
    """

    quantity: str
    measure: Measure
    rule: Rule
    unit: Unit = PERCENT
    probably: Measure | None = None


class Claim(NamedTuple):
    """What a publication says.

    Attributes
    ----------
    statement : str
        The claim, in our words.
    exhibits : list of str
        The titles of the tables and figures in our chapter that bear on it.
    number : Check, optional
        The check of the reported result.
    explanation : str
        The cause that the publication gives, or the conclusion that it draws, as a clause.
    reason : Check, optional
        The check of that explanation.
    limit : str
        A caveat, which is shown beside the claim.
    qualifier : function, optional
        A function of our results and the published ones, which puts figures into a sentence, with
        no word of a verdict. A claim that has one is a *headline*, and opens its chapter.
    """

    statement: str
    exhibits: list[str]
    number: Check | None = None
    explanation: str = ""
    reason: Check | None = None
    limit: str = ""
    qualifier: Callable[[pd.DataFrame, pd.DataFrame], str] | None = None


class Finding(NamedTuple):
    """The cases that one measure of a check gave.

    ``is_number`` is true for the check of the reported number, and false for that of the
    explanation. ``is_probable`` is true if the measure is the one as probably run.
    """

    check: Check
    cases: list[Case]
    is_number: bool
    is_probable: bool

    @property
    def verdicts(self) -> list[Verdict]:
        """The verdict on each case."""
        return [decide(self.check.rule, case) for case in self.cases]

    @property
    def verdict(self) -> Verdict:
        """The verdict on all cases together."""
        return combine(self.verdicts)


class Assessment(NamedTuple):
    """A claim, what its checks found, and the sentence that its qualifier made.

    ``qualifier`` is "" for a claim that has none.
    """

    claim: Claim
    findings: list[Finding]
    qualifier: str

    def of(self, is_number: bool) -> list[Finding]:
        """The findings on the number or the explanation: the main one, then any as probably run."""
        return [finding for finding in self.findings if finding.is_number == is_number]

    def text(self, is_number: bool) -> str:
        """The verdict on the number or the explanation, in words."""
        words = [finding.verdict.words(is_number) for finding in self.of(is_number)]
        if not words:
            is_untested = not is_number and self.claim.explanation
            return Verdict.UNTESTED.words(is_number) if is_untested else "None given"
        main = words[0]
        probable = words[-1]
        return main if probable == main else f"{main}; as probably run, {probable.lower()}"


def assess(claim: Claim, results: pd.DataFrame, published: pd.DataFrame) -> Assessment:
    """Run a claim's checks on our results table and the published one."""
    findings = []
    for is_number, check in {True: claim.number, False: claim.reason}.items():
        if check is None:
            continue
        for is_probable, measure in {False: check.measure, True: check.probably}.items():
            if measure is not None:
                findings.append(Finding(check, measure(results, published), is_number, is_probable))
    qualifier = claim.qualifier(results, published) if claim.qualifier else ""
    return Assessment(claim, findings, qualifier)
