"""The checks that the claims of chapters 6, 6b and 7 have in common.

A measure takes our ``results`` and the ``published`` ones, and returns cases: our estimate, its
interval, and the published value. ``transfer`` defines the terms of the experiment, such as *target*,
*source* and *rule*. The type ``Rule`` is another thing, a rule for a verdict. *Points* are percentage
points of accuracy.
"""

import pandas as pd

from thesisbook.experiments.claims import Check, Measure
from thesisbook.experiments.measures import against_rival, each, in_words, stored
from thesisbook.experiments.rules import EFFECT, GAIN, Case, Rule
from thesisbook.experiments.transfer import RIVALS
from thesisbook.experiments.transfer_controls import RULES
from thesisbook.results import NEAREST, PROTOTYPE, SHORT, grid, select, value
from thesisbook.units import ADAPTATION_ACCURACY, Unit

POINTS = ADAPTATION_ACCURACY
# The caveat beside each claim about HFA and SHFR.
REBUILT = (
    "Both rivals are our own builds. HFA's authors publish code, but we had no paper for SHFR."
)
_TABLES = ["6.2", "6.3", "6.4"]
# How a case's label begins, where a chapter has several targets.
_PREFIXES = {"dslr": "Office, ", "text": "Wikipedia, ", "protein": "proteins, ", "gene": "genes, "}


def _accuracy(results: pd.DataFrame, target: str, method: str) -> float:
    """Return a method's mean accuracy on a target over its sources, except webcam, which we lack."""
    cells = select(results, table=_TABLES, dataset=target, method=method)
    return value(cells[cells["setting"] != "source=webcam"])


def rule_lead(target: str, rule: str, rival: str, *, reverse: bool = False) -> Measure:
    """Measure a rule's lead over ``rival``, which is a baseline or the other rule.

    With ``reverse``, measure the lead of ``rival`` over ``rule``.
    """
    first, second = (rival, rule) if reverse else (rule, rival)
    lead = stored(
        f"{_PREFIXES.get(target, '')}{SHORT[first]} over {SHORT.get(second, second)}",
        lambda published: (
            _accuracy(published, target, first) - _accuracy(published, target, second)
        ),
        table="leads",
        dataset=target,
        method=rule,
        setting=f"versus={rival}",
    )

    def reversed_lead(results: pd.DataFrame, published: pd.DataFrame) -> list[Case]:
        (case,) = lead(results, published)
        return [case._replace(value=-case.value, low=-case.high, high=-case.low)]

    measure = reversed_lead if reverse else lead
    return against_rival(measure, lambda results: _accuracy(results, target, second))


def lead_check(quantity: str, *leads: Measure, unit: Unit = POINTS) -> Check:
    """Check that each lead is real, and at least half as large as the published one."""
    return Check(quantity, each(*leads), GAIN, unit)


def _lead_over_rivals(source: str) -> Measure:
    setting = f"source={source}"

    def best_of(results: pd.DataFrame, methods: list[str]) -> float:
        accuracies = grid(results, "setting", "method", table=_TABLES, setting=setting)
        return float(accuracies[methods].max(axis=None))

    lead = stored(
        f"from {source}",
        lambda published: best_of(published, list(RULES)) - best_of(published, RIVALS),
        table="section 6.5.3",
        setting=setting,
    )
    return against_rival(lead, lambda results: best_of(results, RIVALS))


def rival_check(rule: Rule, *sources: str) -> Check:
    """Check the lead of Bunching.HDA, at its best, over the better of HFA and SHFR."""
    leads = [_lead_over_rivals(source) for source in sources]
    return Check("Lead over the better rival", each(*leads), rule, POINTS)


def source_gain(target: str, rule: str, *, versus: str = "no source", suffix: str = "") -> Measure:
    """A rule's gain over the control ``versus``. The ``suffix`` ends the case's label."""
    return stored(
        f"{_PREFIXES.get(target, '')}{SHORT[rule]}{suffix}",
        table="source gain",
        dataset=target,
        method=rule,
        setting=f"versus={versus}",
    )


def source_check(*gains: Measure) -> Check:
    return Check("Gain over no source (points)", each(*gains), EFFECT, POINTS)


def source_gains_in_words(target: str, results: pd.DataFrame, published: pd.DataFrame) -> str:
    """Give the gain from the source under both rules, so that neither is quoted alone."""
    nearest = in_words(source_gain(target, NEAREST), results, published)
    prototype = in_words(source_gain(target, PROTOTYPE), results, published)
    return f"{nearest} under the nearest-neighbour rule, and {prototype} under the prototype rule"
