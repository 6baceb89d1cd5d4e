"""The checks that the claims of chapters 6, 6b and 7 have in common."""

import pandas as pd

from thesisbook.display.adaptation import ACCURACY, SHORT
from thesisbook.display.tidy import grid, select, value
from thesisbook.experiments.claims import Check, Measure
from thesisbook.experiments.measures import against_rebuilt, each, stored
from thesisbook.experiments.rules import Case, Effect, Rule
from thesisbook.experiments.transfer import RULES

POINTS = ACCURACY
REBUILT = "We had no code for either rival, and no paper for SHFR."
_TABLES = ["6.2", "6.3", "6.4"]
_NAMES = {"dslr": "Office, ", "text": "Wikipedia, "}


def _accuracy(results: pd.DataFrame, target: str, method: str) -> float:
    cells = select(results, table=_TABLES, dataset=target, method=method)
    return value(cells[cells["setting"] != "source=webcam"])


def rule_lead(target: str, rule: str, rival: str, *, reverse: bool = False) -> Measure:
    """A rule's lead over a baseline or the other rule, as the mean over the sources that we have."""
    first, second = (rival, rule) if reverse else (rule, rival)
    lead = stored(
        f"{_NAMES.get(target, '')}{SHORT[first]} over {SHORT.get(second, second)}",
        lambda printed: _accuracy(printed, target, first) - _accuracy(printed, target, second),
        table="leads",
        dataset=target,
        method=rule,
        setting=f"versus={rival}",
    )

    def reversed_lead(results: pd.DataFrame, printed: pd.DataFrame) -> list[Case]:
        (case,) = lead(results, printed)
        return [case._replace(value=-case.value, low=-case.high, high=-case.low)]

    if rival == "Bunching.T":
        return against_rebuilt(lead, lambda results: _accuracy(results, target, rival))
    return reversed_lead if reverse else lead


def _over_rivals(source: str) -> Measure:
    def best(results: pd.DataFrame, methods: list[str]) -> float:
        found = grid(results, "setting", "method", table=_TABLES, setting=f"source={source}")
        return float(found[methods].max(axis=None))

    def rival(results: pd.DataFrame) -> float:
        return best(results, ["HFA", "SHFR"])

    lead = stored(
        f"from {source}",
        lambda printed: best(printed, list(RULES)) - rival(printed),
        table="section 6.5.3",
        setting=f"source={source}",
    )
    return against_rebuilt(lead, rival)


def rival_check(rule: Rule, *sources: str) -> Check:
    return Check("Lead over the better rival", each(*map(_over_rivals, sources)), rule, POINTS)


def source_gain(target: str, rule: str, versus: str = "no source", label: str = "") -> Measure:
    name = _NAMES.get(target, f"{target}s, " if target in ("protein", "gene") else "")
    return stored(
        ", ".join(filter(None, (name + SHORT[rule], label))),
        table="source gain",
        dataset=target,
        method=rule,
        setting=f"versus={versus}",
    )


def source_check(bound: float, *gains: Measure) -> Check:
    return Check("Gain over no source (points)", each(*gains), Effect(bound), POINTS)
