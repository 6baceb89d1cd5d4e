"""How far a re-run may move each value of a chapter's results file.

A *unit* says how a kind of number is printed, and has a tolerance: its last printed digit, and one
prediction that another processor flips. A results file names no units, so the rules here give each
row the unit with which its chapter shows such numbers. The first rule that fits a row holds, and a
row that none fits must keep all its stored digits. Never widen a tolerance to make a check pass.
"""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

import pandas as pd

from thesisbook.display import accuracy_units
from thesisbook.units import ADAPTATION_ACCURACY, COUNT, EXACT, P_VALUE, PERCENT, RANK, RATE, Unit

# Results are stored with four decimals. Change this together with _DECIMALS in run.py.
LAST_DIGIT = Unit(4, tolerance=1e-4)
# In a rule, this stands for the unit of an accuracy on the row's own data set. That unit depends on
# how many test rows the set has.
BY_DATASET = None
# In chapter 7, one tumour of the smallest class weighs more than one of the largest.
BALANCED_ACCURACY = Unit(1, tolerance=1.5)
# WOLC-ECOC's optimal weights are not unique, so another solver may grow another code.
GROWN_CODE_ACCURACY = Unit(1, tolerance=1.0)
# The log-loss, with the unit in which chapters 10 and 11 show it.
LOG_LOSS = Unit(3, tolerance=0.01)


class Rule(NamedTuple):
    """A unit, and the labels of the rows that have it, as patterns in which * is any text."""

    unit: Unit | None
    table: str = "*"
    dataset: str = "*"
    method: str = "*"
    variant: str = "*"

    def fits(self, row: Mapping[str, str]) -> bool:
        labels = ("table", "dataset", "method", "variant")
        return all(fnmatchcase(row[label], getattr(self, label)) for label in labels)


# Each chapter's rules, in the order in which they are tried. The patterns must follow the labels
# that the chapter gives its results, which thesisbook.results defines.
RULES: dict[str, list[Rule]] = {
    "03-instance-decompositions": [
        Rule(LAST_DIGIT, variant="from the published *"),
        Rule(P_VALUE, method="p-value"),
        Rule(Unit(0, tolerance=3), method="Wilcoxon T"),
        Rule(BY_DATASET),
    ],
    "04-weighted-decoding": [
        Rule(LAST_DIGIT, variant="from the published *"),
        Rule(LAST_DIGIT, table="section 4.4.2", method="p-value"),
        Rule(P_VALUE, variant="* p-value"),
        Rule(Unit(2, tolerance=1.0), method="Friedman F*"),
        Rule(Unit(2, tolerance=0.01), method="critical difference"),
        Rule(RATE, table="Eq. 4.6"),
        Rule(RANK, table="4.2"),
        # Table 4.3 holds differences of two mean ranks, and both may move.
        Rule(Unit(2, tolerance=2 * RANK.tolerance), table="4.3"),
        Rule(BY_DATASET),
    ],
    "05-conformal": [
        Rule(Unit(2, tolerance=0.05), table="set size"),
        Rule(Unit(3, tolerance=0.001), method="largest gap in p"),
        Rule(EXACT, table="fits per query"),
        Rule(EXACT, table="section 5.3"),
        Rule(RATE),
    ],
    "06-bunching-hda": [
        Rule(ADAPTATION_ACCURACY),
    ],
    "06b-office-wikipedia": [
        Rule(ADAPTATION_ACCURACY),
    ],
    "07-breast-cancer": [
        Rule(BALANCED_ACCURACY, table="7.[568]*"),
        Rule(BALANCED_ACCURACY, table="mean lead", method="*balance*"),
        Rule(RATE, table="figure 7.1"),
        Rule(ADAPTATION_ACCURACY),
    ],
    "09-wolc-ecoc": [
        Rule(P_VALUE, table="Wilcoxon p-value"),
        Rule(P_VALUE, variant="p-value *"),
        Rule(Unit(1, tolerance=0), table="rounds that raise the risk", method="WOLC-ECOC"),
        Rule(Unit(3, tolerance=0.01), table="figure 2", method="risk"),
        Rule(Unit(1, tolerance=1.5), table="ablation"),
        Rule(Unit(1, tolerance=0.6), table="decoders"),
        # "[!W]*" is any method whose name does not start with W, and so leaves out WOLC-ECOC.
        Rule(BY_DATASET, table="2", method="[!W]*", variant="main"),
        Rule(GROWN_CODE_ACCURACY),
    ],
    "10-your-own-data": [
        Rule(LOG_LOSS, table="log-loss"),
        Rule(BY_DATASET),
    ],
    "11-learned-metrics": [
        Rule(LOG_LOSS, table="*log-loss"),
        Rule(RATE, table="set *"),
        Rule(RATE, table="MAPIE size"),
        Rule(RATE, table="MAPIE ratio"),
        # The hard rows are a quarter of a set, so one of them weighs four times as much.
        Rule(Unit(1, tolerance=0.7), table="MAPIE hard coverage"),
        Rule(Unit(1, tolerance=0.2), table="* lead"),
        Rule(Unit(1, tolerance=0.8), table="noise"),
        Rule(Unit(1, tolerance=0.8), table="expected accuracy"),
        Rule(Unit(1, tolerance=0.7), table="thresholds"),
        Rule(COUNT, table="entries"),
        Rule(BY_DATASET),
    ],
    "12-sources-that-help": [
        Rule(Unit(1, tolerance=0), table="downloads used"),
        Rule(RATE, table="conditions, trust"),
        Rule(PERCENT),
    ],
    "13-changing-classes": [
        Rule(Unit(2, tolerance=0.02), table="* log-loss"),
        Rule(PERCENT),
    ],
    "B-as-probably-run": [
        Rule(COUNT, method="close"),
        Rule(EXACT, method="cells"),
        Rule(EXACT, variant="outcome"),
        Rule(Unit(3, tolerance=0.01), table="readings", dataset="neighbours"),
        Rule(Unit(3, tolerance=0.01), table="readings", dataset="plateau"),
        Rule(PERCENT, table="readings"),
        Rule(RATE, table="5.*"),
        Rule(BALANCED_ACCURACY, table="7.[568]"),
        Rule(ADAPTATION_ACCURACY, table="[67].*"),
        Rule(BY_DATASET),
    ],
}


def tolerances(chapter: str, results: pd.DataFrame) -> list[float]:
    """Return the tolerance of each row of a chapter's results."""
    rules = [*RULES.get(chapter, []), Rule(LAST_DIGIT)]
    dataset_units = accuracy_units(results["dataset"].unique())
    row_tolerances = []
    for row in results.to_dict("records"):
        rule = next(rule for rule in rules if rule.fits(row))
        unit = dataset_units[row["dataset"]] if rule.unit is BY_DATASET else rule.unit
        row_tolerances.append(unit.tolerance_in_table(row["value"]))
    return row_tolerances
