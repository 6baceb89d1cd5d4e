"""How far a re-run may move each value of a results table.

A value has the unit, and so the tolerance, with which its chapter shows numbers of that kind.
The first rule that fits a row holds. A row that no rule fits must keep all its stored digits.
"""

from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import pandas as pd

from thesisbook.display import COUNT, EXACT, P_VALUE, PERCENT, RANK, RATE, Unit, accuracy_units
from thesisbook.display.adaptation import ACCURACY as ADAPTATION

# Results are stored with four decimals.
LAST_DIGIT = Unit(4, 1e-4)
# In place of a unit: one test row's share of the accuracy depends on the data set.
BY_DATASET = None
# In chapter 7, one tumour of the smallest class weighs more than one of the largest.
BALANCED_ACCURACY = Unit(1, 1.5)
# WOLC-ECOC's optimal weights are not unique, so another solver may grow another code.
GROWN = Unit(1, 1.0)
LOG_LOSS = Unit(3, 0.01)


class Rule(NamedTuple):
    """The labels of the rows that have this unit, as patterns in which * is any text."""

    unit: Unit | None
    table: str = "*"
    dataset: str = "*"
    method: str = "*"
    variant: str = "*"

    def fits(self, row: Any) -> bool:
        labels = row.table, row.dataset, row.method, row.variant
        patterns = self.table, self.dataset, self.method, self.variant
        return all(map(fnmatchcase, labels, patterns))


RULES: dict[str, list[Rule]] = {
    "03-instance-decompositions": [
        Rule(LAST_DIGIT, variant="from the published *"),
        Rule(P_VALUE, method="p-value"),
        Rule(Unit(0, 3), method="Wilcoxon T"),
        Rule(BY_DATASET),
    ],
    "04-weighted-decoding": [
        Rule(LAST_DIGIT, variant="from the published *"),
        Rule(LAST_DIGIT, table="section 4.4.2", method="p-value"),
        Rule(P_VALUE, variant="* p-value"),
        Rule(Unit(2, 1.0), method="Friedman F*"),
        Rule(Unit(2, 0.01), method="critical difference"),
        Rule(RATE, table="Eq. 4.6"),
        Rule(RANK, table="4.2"),
        Rule(Unit(2, 2 * RANK.tolerance), table="4.3"),
        Rule(BY_DATASET),
    ],
    "05-conformal": [
        Rule(Unit(2, 0.05), table="set size"),
        Rule(Unit(3, 0.001), method="largest gap in p"),
        Rule(EXACT, table="fits per query"),
        Rule(EXACT, table="section 5.3"),
        Rule(RATE),
    ],
    "06-bunching-hda": [
        Rule(ADAPTATION),
    ],
    "06b-office-wikipedia": [
        Rule(ADAPTATION),
    ],
    "07-breast-cancer": [
        Rule(BALANCED_ACCURACY, table="7.[568]*"),
        Rule(BALANCED_ACCURACY, table="mean lead", method="*balance*"),
        Rule(RATE, table="figure 7.1"),
        Rule(ADAPTATION),
    ],
    "09-wolc-ecoc": [
        Rule(P_VALUE, table="Wilcoxon p-value"),
        Rule(P_VALUE, variant="p-value *"),
        Rule(Unit(1, 0), table="rounds that raise the risk", method="WOLC-ECOC"),
        Rule(Unit(3, 0.01), table="figure 2", method="risk"),
        Rule(Unit(1, 1.5), table="ablation"),
        Rule(Unit(1, 0.6), table="decoders"),
        Rule(BY_DATASET, table="2", method="[!W]*", variant="main"),
        Rule(GROWN),
    ],
    "10-your-own-data": [
        Rule(LOG_LOSS, table="log-loss"),
        Rule(BY_DATASET),
    ],
    "11-learned-metrics": [
        Rule(LOG_LOSS, table="*log-loss"),
        Rule(RATE, table="set *"),
        Rule(Unit(1, 0.2), table="* lead"),
        Rule(Unit(1, 0.8), table="noise"),
        Rule(Unit(1, 0.8), table="expected accuracy"),
        Rule(Unit(1, 0.7), table="thresholds"),
        Rule(COUNT, table="entries"),
        Rule(BY_DATASET),
    ],
    "12-sources-that-help": [
        Rule(Unit(0, 4), table="wrong pairs, used"),
        Rule(Unit(1, 0), table="downloads used"),
        Rule(RATE, table="wrong pairs, trust"),
        Rule(PERCENT),
    ],
    "13-changing-classes": [
        Rule(Unit(2, 0.02), table="* log-loss"),
        Rule(PERCENT),
    ],
    "B-as-probably-run": [
        Rule(COUNT, method="close"),
        Rule(EXACT, method="cells"),
        Rule(EXACT, method="confirmed"),
        Rule(Unit(3, 0.01), table="readings", dataset="neighbours"),
        Rule(Unit(3, 0.01), table="readings", dataset="plateau"),
        Rule(PERCENT, table="readings"),
        Rule(RATE, table="5.*"),
        Rule(BALANCED_ACCURACY, table="7.[568]"),
        Rule(ADAPTATION, table="[67].*"),
        Rule(BY_DATASET),
    ],
}


def tolerances(chapter: str, results: pd.DataFrame) -> list[float]:
    """Return the tolerance of each row of a chapter's results."""
    rules = [*RULES.get(chapter, []), Rule(LAST_DIGIT)]
    by_dataset = accuracy_units(results["dataset"].unique())
    found = []
    for row in results.itertuples():
        rule = next(rule for rule in rules if rule.fits(row))
        unit = by_dataset[row.dataset] if rule.unit is BY_DATASET else rule.unit
        found.append(unit.tolerance_in_table(row.value))
    return found
