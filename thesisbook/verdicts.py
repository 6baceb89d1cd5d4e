"""Putting the verdicts on the publications' claims into tables and sentences.

The chapters, the scorecard, the landing page and the README all use these. A *card* maps the names
of chapters to their assessed claims, which are numbered from 1 in each chapter. Each claim has up
to two verdicts, one on its reported number and one on its explanation.
:mod:`thesisbook.experiments.claims` defines the terms.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import pandas as pd

from thesisbook.display.export import file_name
from thesisbook.display.table_html import RowNote
from thesisbook.display.tables import show_table
from thesisbook.display.text import Headline
from thesisbook.experiments.claims import Assessment, Claim, Finding
from thesisbook.experiments.rules import Case, Verdict
from thesisbook.units import EXACT, Unit

Card: TypeAlias = Mapping[str, Sequence[Assessment]]

# The line above a list of headlines.
NOTE = (
    "We ask of each claim whether its reported number replicates, and whether its explanation "
    "holds. Each range is a 95% interval."
)
# The headings of a claim's two verdicts, by the flag ``is_number``.
_PARTS = {True: "The number", False: "The explanation"}
# The classes in _static/book.css. Any other text gets the class "unclear".
_CSS_CLASSES = {Verdict.YES: "holds", Verdict.IN_PART: "partly", Verdict.NO: "fails"}
_LEGEND = "Blue marks a yes, orange a no, and grey a yes in part. Italics mark neither."


def _numbered(card: Card) -> Iterator[tuple[str, int, Assessment]]:
    for chapter, assessments in card.items():
        for number, assessment in enumerate(assessments, start=1):
            yield chapter, number, assessment


def _evidence_link(chapter: str, number: int) -> str:
    """The address of a claim's rows in its chapter's table of evidence."""
    return f"{chapter}.html#claim-{number}"


def _css_class(text: str) -> str:
    # Assessment.text() puts any verdict "as probably run" after a semicolon.
    main_verdict, _, _ = text.partition(";")
    for verdict, css_class in _CSS_CLASSES.items():
        if main_verdict in verdict.value:
            return css_class
    return "unclear"


def show_shaded(
    caption: str,
    table: pd.DataFrame,
    notes: Sequence[RowNote],
    *,
    unit: Unit | Mapping[str, Unit] = EXACT,
    published: pd.DataFrame | None = None,
) -> None:
    """Like :func:`~thesisbook.show_table`, where each text is a verdict and is shaded as one."""
    texts = [cell for cell in table.to_numpy().flat if isinstance(cell, str)]
    shading = {text: _css_class(text) for text in texts}
    show_table(
        caption, table, unit, published=published, notes=notes, shading=shading, legend=_LEGEND
    )


def _claim_note(chapter: str, number: int, claim: Claim) -> RowNote:
    text = claim.limit
    if claim.explanation:
        text = f"The publication concludes that {claim.explanation}. {text}".strip()
    exhibits = []
    for title in claim.exhibits:
        name = title if title.startswith(("Table", "Figure")) else f"“{title}”"
        exhibits.append((name, f"{chapter}.html#{file_name(title)}"))
    return RowNote(text, link=_evidence_link(chapter, number), see=exhibits)


def verdict_table(name: str, card: Card, *, is_own_page: bool = False) -> None:
    """Show a row per claim, with links to its evidence and its exhibits.

    On a chapter's own page the claims are numbered, as in the table of evidence beneath.
    """
    statements = []
    rows = []
    notes = []
    for chapter, number, assessment in _numbered(card):
        claim = assessment.claim
        statements.append(f"{number}. {claim.statement}" if is_own_page else claim.statement)
        rows.append({part: assessment.text(is_number) for is_number, part in _PARTS.items()})
        notes.append(_claim_note(chapter, number, claim))
    caption = (
        f"{name}. Whether each reported number replicates, and whether the explanation or "
        "conclusion that goes with it holds. A claim leads to all its cases and their intervals."
    )
    table = pd.DataFrame(rows, index=pd.Index(statements, name="claim"))
    show_shaded(caption, table, notes)


def _quantity(finding: Finding, case: Case) -> str:
    name = finding.check.quantity
    if case.label:
        name += f", {case.label}"
    if finding.is_probable:
        name += ", as probably run"
    return name


def _rule_note(finding: Finding, case: Case) -> str:
    text = f"{_PARTS[finding.is_number]}. Rule: {finding.check.rule}."
    if math.isnan(case.rival_difference):
        text += " The publication's own measure is unknown."
    elif case.rival_difference:
        strength = "stronger" if case.rival_difference > 0 else "weaker"
        text += f" Our rival is {strength} than the published one."
    return text


def evidence_table(assessments: Sequence[Assessment]) -> None:
    """Show a group of rows per claim, and in it a row per case, with its interval and its rule."""
    rows = []
    notes = []
    units = {}
    for number, assessment in enumerate(assessments, start=1):
        for finding in assessment.findings:
            for case, verdict in zip(finding.cases, finding.verdicts, strict=True):
                quantity = _quantity(finding, case)
                rows.append(
                    {
                        "claim": f"{number}. {assessment.claim.statement}",
                        "quantity": quantity,
                        "Ours": case.value,
                        "From": case.low,
                        "To": case.high,
                        "Verdict": verdict.words(finding.is_number),
                        "published": case.published,
                    }
                )
                notes.append(RowNote(_rule_note(finding, case), anchor=f"claim-{number}"))
                # Only the verdicts are shaded.
                units[quantity] = finding.check.unit._replace(notable=math.inf)
    table = pd.DataFrame(rows).set_index(["claim", "quantity"])
    published = table.pop("published").to_frame("Ours")

    caption = (
        "The evidence. Our estimate, and From and To its 95% interval; for counts, their range. "
    )
    # A check with a paired interval must have these words in the name of its quantity.
    if any("paired with" in quantity for quantity in units):
        caption += "A “paired” interval comes from each set's gap to its published value. "
    caption += (
        "Estimates come from unrounded values, so their last digit may differ from a difference "
        "within a table."
    )
    show_shaded(caption, table, notes, unit=units, published=published)


def changes(card: Card, other_card: Card) -> pd.DataFrame:
    """Return a row for each verdict that differs between two cards of the same claims."""
    rows = []
    for chapter, number, assessment in _numbered(card):
        other = other_card[chapter][number - 1]
        link = _evidence_link(chapter, number)
        for is_number, part in _PARTS.items():
            before = assessment.text(is_number)
            after = other.text(is_number)
            if before != after:
                rows.append((assessment.claim.statement, part, link, before, after))
    return pd.DataFrame(rows, columns=["claim", "part", "link", "before", "after"])


def _as_predicate(verdict_text: str) -> str:
    """Make a cell of the verdict table fit after the subject of a sentence."""
    text = re.sub("inconclusive|not tested", r"is \g<0>", verdict_text.lower())
    return text.replace("as probably run, ", "as probably run, it ")


def _verdict_sentences(assessment: Assessment) -> str:
    sentences = []
    if assessment.claim.number:
        predicate = _as_predicate(assessment.text(is_number=True))
        sentences.append(f"The number {predicate}.")
    if assessment.claim.reason:
        predicate = _as_predicate(assessment.text(is_number=False))
        sentences.append(f"The explanation, that {assessment.claim.explanation}, {predicate}.")
    return " ".join(sentences)


def headlines(card: Card) -> list[Headline]:
    """Put the main claims, which are those with a qualifier, into words."""
    return [
        Headline(
            link=_evidence_link(chapter, number),
            claim=f"Claim: {assessment.claim.statement}.",
            verdicts=_verdict_sentences(assessment),
            qualifier=assessment.qualifier,
        )
        for chapter, number, assessment in _numbered(card)
        if assessment.qualifier
    ]


def count_tested(card: Card, is_number: bool) -> Counter[Verdict]:
    """Count the verdicts on the numbers, or on the explanations, that could be tested.

    Verdicts "as probably run" are left out.
    """
    counts = Counter(
        finding.verdict
        for _, _, assessment in _numbered(card)
        for finding in assessment.of(is_number)
        if not finding.is_probable
    )
    del counts[Verdict.UNTESTED]
    return counts


def tally(card: Card, is_number: bool) -> str:
    """Give :func:`count_tested` in two sentences."""
    counts = count_tested(card, is_number)
    nouns = "reported numbers" if is_number else "explanations"
    verb = "replicate" if is_number else "hold"
    text = f"Of {counts.total()} {nouns} that we could test, {counts[Verdict.YES]} {verb}"
    if counts[Verdict.IN_PART]:
        text += f", {counts[Verdict.IN_PART]} do so in part,"
    return (
        f"{text} and {counts[Verdict.NO]} do not. "
        f"For {counts[Verdict.UNCLEAR]}, the evidence is inconclusive."
    )
