"""How far a re-run may move each value of a results table.

A value has the tolerance with which its chapter shows numbers of that kind. The first rule that
fits a row holds. A row that no rule fits must keep all its stored digits.
"""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import pandas as pd

from thesislib.display import COUNT, EXACT, P_VALUE, PERCENT, RANK, RATE, accuracy_units
from thesislib.display.adaptation import ACCURACY as ADAPTATION

# Results are stored with four decimals.
LAST_DIGIT = 1e-4
# In place of a number: one test row's share of the accuracy, which depends on the data set.
BY_DATASET = None
# In chapter 7, one tumour of the smallest class weighs more than one of the largest.
BALANCED_ACCURACY = 1.5
# WOLC-ECOC's optimal weights are not unique, so another solver may grow another code.
GROWN = 1.0
LOG_LOSS = 0.01


class Rule(NamedTuple):
    """The labels of the rows that have this tolerance, as patterns in which * is any text."""

    tolerance: float | None
    table: str = "*"
    dataset: str = "*"
    method: str = "*"
    variant: str = "*"

    def fits(self, row: Sequence[str]) -> bool:
        patterns = self.table, self.dataset, self.method, self.variant
        return all(map(fnmatchcase, row, patterns))


RULES: dict[str, list[Rule]] = {
    "03-instance-decompositions": [
        Rule(P_VALUE.tolerance, method="p-value"),
        Rule(3, method="Wilcoxon T"),
        Rule(BY_DATASET),
    ],
    "04-weighted-decoding": [
        Rule(P_VALUE.tolerance, method="p-value"),
        Rule(P_VALUE.tolerance, variant="* p-value"),
        Rule(1.0, method="Friedman F*"),
        Rule(0.01, method="critical difference"),
        Rule(RATE.tolerance, table="Eq. 4.6"),
        Rule(RANK.tolerance, table="4.2"),
        Rule(2 * RANK.tolerance, table="4.3"),
        Rule(BY_DATASET),
    ],
    "05-conformal": [
        Rule(0.05, table="set size"),
        Rule(0.001, method="largest gap in p"),
        Rule(EXACT.tolerance, table="fits per query"),
        Rule(EXACT.tolerance, table="section 5.3"),
        Rule(RATE.tolerance),
    ],
    "06-bunching-hda": [
        Rule(ADAPTATION.tolerance),
    ],
    "06b-office-wikipedia": [
        Rule(ADAPTATION.tolerance),
    ],
    "07-breast-cancer": [
        Rule(BALANCED_ACCURACY, table="7.[568]*"),
        Rule(BALANCED_ACCURACY, table="mean lead", method="*balance*"),
        Rule(RATE.tolerance, table="figure 7.1"),
        Rule(ADAPTATION.tolerance),
    ],
    "09-wolc-ecoc": [
        Rule(P_VALUE.tolerance, table="Wilcoxon p-value"),
        Rule(P_VALUE.tolerance, variant="p-value *"),
        Rule(EXACT.tolerance, table="rounds that raise the risk", method="WOLC-ECOC"),
        Rule(1.5, table="ablation"),
        Rule(0.6, table="decoders"),
        Rule(BY_DATASET, table="2", method="[!W]*", variant="main"),
        Rule(GROWN),
    ],
    "10-your-own-data": [
        Rule(LOG_LOSS, table="log-loss"),
        Rule(BY_DATASET),
    ],
    "11-learned-metrics": [
        Rule(LOG_LOSS, table="*log-loss"),
        Rule(RATE.tolerance, table="set *"),
        Rule(0.2, table="* lead"),
        Rule(0.8, table="noise"),
        Rule(0.8, table="expected accuracy"),
        Rule(0.7, table="thresholds"),
        Rule(COUNT.tolerance, table="entries"),
        Rule(BY_DATASET),
    ],
    "12-sources-that-help": [
        Rule(4, table="wrong pairs, used"),
        Rule(RATE.tolerance, table="wrong pairs, trust"),
        Rule(PERCENT.tolerance),
    ],
    "13-changing-classes": [
        Rule(0.02, table="* log-loss"),
        Rule(PERCENT.tolerance),
    ],
    "B-as-probably-run": [
        Rule(COUNT.tolerance, method="close"),
        Rule(EXACT.tolerance, method="cells"),
        Rule(EXACT.tolerance, method="confirmed"),
        Rule(0.01, table="readings", dataset="neighbours"),
        Rule(0.01, table="readings", dataset="plateau"),
        Rule(PERCENT.tolerance, table="readings"),
        Rule(RATE.tolerance, table="5.*"),
        Rule(BALANCED_ACCURACY, table="7.[568]"),
        Rule(ADAPTATION.tolerance, table="[67].*"),
        Rule(BY_DATASET),
    ],
}


def tolerances(chapter: str, results: pd.DataFrame) -> list[float]:
    """Return the tolerance of each row of a chapter's results."""
    rules = [*RULES.get(chapter, []), Rule(LAST_DIGIT)]
    units = accuracy_units(results["dataset"].unique())
    found = []
    for row in results[["table", "dataset", "method", "variant"]].itertuples(index=False):
        tolerance = next(rule for rule in rules if rule.fits(row)).tolerance
        found.append(units[row.dataset].tolerance if tolerance is None else tolerance)
    return found
