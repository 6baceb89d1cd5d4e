"""Showing verdicts. The chapters, the scorecard, the landing page and the README all use these."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from thesisbook.display.export import file_name, unmarked
from thesisbook.display.table_html import RowNote
from thesisbook.display.tables import show_table
from thesisbook.display.text import Headline
from thesisbook.experiments.claims import Claim, Verdicts
from thesisbook.experiments.rules import Outcome

STORED = "From the stored full run, since this run is no test of the claims."
_PAIRED = "A “paired” interval comes from each set's gap to its published value. "
_COLUMNS = {True: "The number", False: "The explanation"}
_STYLES = {Outcome.YES: "holds", Outcome.IN_PART: "partly", Outcome.NO: "fails"}
_SHADING = {word: _STYLES.get(outcome, "unclear") for outcome in Outcome for word in outcome.value}
_LEGEND = "Blue marks a yes, orange a no, and grey a yes in part. Italics mark neither."


def note(is_stored: bool) -> str:
    """The line above a list of headlines."""
    return (
        "We ask of each claim whether its reported number replicates, and whether its explanation "
        f"holds. Each range is a 95% interval. {STORED * is_stored}"
    ).strip()


def _shading(table: pd.DataFrame) -> dict[str, str]:
    texts = {cell for cell in table.to_numpy().ravel() if isinstance(cell, str)}
    return {text: _SHADING.get(text.partition(";")[0], "unclear") for text in texts}


def _evidence_link(chapter: str, number: int) -> str:
    """The address of a claim's rows in its chapter's table of evidence."""
    return f"{chapter}.html#claim-{number}"


def _numbered(card: Mapping[str, Sequence[Verdicts]]) -> list[tuple[str, int, Verdicts]]:
    return [(name, k, one) for name, scored in card.items() for k, one in enumerate(scored, 1)]


def _note(chapter: str, number: int, claim: Claim) -> RowNote:
    explanation = (
        f"The publication concludes that {claim.explanation}." if claim.explanation else ""
    )
    see = [
        (name if name.startswith(("Table", "Figure")) else f"“{name}”", file_name(name))
        for name in claim.exhibits
    ]
    return RowNote(
        f"{explanation} {claim.limit}".strip(),
        _evidence_link(chapter, number),
        [(text, f"{chapter}.html#{anchor}") for text, anchor in see],
    )


def verdict_table(
    name: str, card: Mapping[str, Sequence[Verdicts]], is_stored: bool, *, is_own_page: bool = False
) -> None:
    """A row per claim of the chapters in ``card``. Each links to its evidence and its exhibits."""
    rows = _numbered(card)
    table = pd.DataFrame(
        {title: [one.text(is_number) for *_, one in rows] for is_number, title in _COLUMNS.items()},
        pd.Index(
            [f"{k}. " * is_own_page + one.claim.statement for _, k, one in rows], name="claim"
        ),
    )
    with unmarked():
        show_table(
            f"{name}. Whether each reported number replicates, and whether the explanation or "
            "conclusion that goes with it holds. A claim leads to all its cases and their "
            f"intervals. {STORED * is_stored}".strip(),
            table,
            notes=[_note(chapter, k, one.claim) for chapter, k, one in rows],
            shading=_shading(table),
            legend=_LEGEND,
        )


def evidence_table(scored: Sequence[Verdicts], is_stored: bool) -> None:
    """A group of rows per claim, and in it a row per case, with its interval and its rule."""
    labels, lines, notes, units = [], [], [], {}
    for number, verdicts in enumerate(scored, 1):
        for finding in verdicts.findings:
            check = finding.check
            for case, outcome in zip(finding.cases, finding.outcomes, strict=True):
                parts = [check.quantity, case.label, "as probably run" * finding.is_probable]
                quantity = ", ".join(filter(None, parts))
                labels.append((f"{number}. {verdicts.claim.statement}", quantity))
                lines.append((*case[1:5], finding.words(outcome)))
                units[quantity] = check.unit
                side = "stronger" if case.rival_gap > 0 else "weaker"
                doubt = f" Our rival is {side} than the published one." if case.rival_gap else ""
                text = f"{_COLUMNS[finding.is_number]}. Rule: {check.rule}.{doubt}"
                notes.append(RowNote(text, anchor=f"claim-{number}"))
    index = pd.MultiIndex.from_tuples(labels, names=["claim", "quantity"])
    table = pd.DataFrame(lines, index, ["Ours", "From", "To", "published", "Verdict"])
    with unmarked():
        show_table(
            "The evidence. Our estimate, and From and To its 95% interval; for counts, their range. "
            f"{_PAIRED * any('paired with' in quantity for quantity in units)}"
            "Estimates come from unrounded values, so their last digit may differ from a "
            f"difference within a table. {STORED * is_stored}".strip(),
            table.drop(columns="published"),
            {label: unit._replace(notable=float("inf")) for label, unit in units.items()},
            published=table[["published"]].set_axis(["Ours"], axis=1),
            notes=notes,
            shading=_shading(table),
            legend=_LEGEND,
        )


def changes(
    card: Mapping[str, Sequence[Verdicts]], again: Mapping[str, Sequence[Verdicts]]
) -> pd.DataFrame:
    """A row per verdict that differs between two scorecards of the same claims."""
    rows = [
        (chapter, k, one.claim.statement, title, one.text(is_number), other.text(is_number))
        for chapter, scored in card.items()
        for k, (one, other) in enumerate(zip(scored, again[chapter], strict=True), 1)
        for is_number, title in _COLUMNS.items()
        if one.text(is_number) != other.text(is_number)
    ]
    return pd.DataFrame(rows, columns=["chapter", "number", "claim", "part", "before", "after"])


def change_table(caption: str, changed: pd.DataFrame, titles: tuple[str, str]) -> None:
    table = changed.set_index("claim")[["before", "after"]].set_axis(list(titles), axis=1)
    with unmarked():
        show_table(
            caption,
            table,
            notes=[
                RowNote(f"{row.part}.", _evidence_link(row.chapter, row.number))
                for row in changed.itertuples()
            ],
            shading=_shading(table),
            legend=_LEGEND,
        )


def _sentence(verdicts: Verdicts) -> str:
    number, reason = (verdicts.text(is_number).lower() for is_number in (True, False))
    said = [f"The number {number}."] if verdicts.of(True) else []
    if verdicts.of(False):
        said.append(f"The explanation, that {verdicts.claim.explanation}, {reason}.")
    return re.sub(r"inconclusive|not tested", r"is \g<0>", " ".join(said)).replace(
        "run, ", "run, it "
    )


def headlines(card: Mapping[str, Sequence[Verdicts]]) -> list[Headline]:
    return [
        Headline(
            _evidence_link(chapter, k),
            f"Claim: {one.claim.statement}.",
            _sentence(one),
            one.qualifier,
        )
        for chapter, k, one in _numbered(card)
        if one.qualifier
    ]


def tally(card: Mapping[str, Sequence[Verdicts]], is_number: bool) -> str:
    """Count the main verdicts on the numbers, or on the explanations, in two sentences."""
    findings = [one.of(is_number) for scored in card.values() for one in scored]
    outcomes = [found[0].outcome for found in findings if found]
    yes, partly, no, unclear = (outcomes.count(outcome) for outcome in list(Outcome)[:4])
    nouns, verb = ("reported numbers", "replicate") if is_number else ("explanations", "hold")
    return (
        f"Of {yes + partly + no + unclear} {nouns} that we could test, {yes} {verb}"
        + f", {partly} do so in part," * bool(partly)
        + f" and {no} do not. For {unclear}, the evidence is inconclusive."
    )
