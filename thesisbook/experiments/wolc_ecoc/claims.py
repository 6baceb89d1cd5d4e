"""Chapter 9: the claims, and how each is measured."""

from typing import Any

import pandas as pd

from thesisbook.display.tidy import grid, value
from thesisbook.display.units import PERCENT, Unit
from thesisbook.experiments.claims import Check, Claim, Measure
from thesisbook.experiments.measures import (
    against_rebuilt,
    by_set,
    counted,
    each,
    in_words,
    lead,
    ours_over_sets,
    over_sets,
    stored,
)
from thesisbook.experiments.rules import Between, Effect, Gain, Matches
from thesisbook.experiments.wolc_ecoc.experiment import EQ_3, WOLC


def _worth(variant: str, label: str = "") -> Measure:
    def gains(results: pd.DataFrame) -> pd.Series:
        found = grid(results, "dataset", "variant", table="ablation")
        return found["main"] - found[variant]

    return ours_over_sets(gains, label)


def _over(rival: str) -> Measure:
    leads = over_sets(lead("2", [WOLC], [rival]), f"over {rival}")
    if rival not in ("ECOC-ONE", "DECOC"):
        return leads
    return against_rebuilt(leads, lambda results: value(results, table="2", method=rival))


def _eq_3_lead(results: pd.DataFrame) -> pd.Series:
    return by_set(results, "2", variant=EQ_3)[WOLC] - by_set(results, "2")["1vs1"]


def _columns_saved(results: pd.DataFrame) -> pd.Series:
    """The percentage, on the sets of over four classes. With fewer, one-vs-one is tiny."""
    lengths = by_set(results, "3")
    return (100 * (1 - lengths[WOLC] / lengths["1vs1"]))[lengths["1vsALL"] > 4]


def _rises(method: str) -> Any:
    return lambda results: by_set(results, "rounds that raise the risk")[method]


def _qualifier(results: pd.DataFrame, printed: pd.DataFrame) -> str:
    accuracy, length = (by_set(results, table).mean() for table in ("2", "3"))
    as_published = by_set(results, "2", variant=EQ_3)[WOLC].mean()
    pvalue = value(results, table="Wilcoxon p-value", method="1vs1")
    return (
        f"Its lead is {in_words(_over('1vs1'), results, printed)}; a rank test gives p = {pvalue:.2f}. It "
        f"scores {accuracy[WOLC]:.1f}% in our form and {as_published:.1f}% in the paper's, with a "
        f"setting of our choice. One-vs-one scores {accuracy['1vs1']:.1f}%. WOLC-ECOC needs "
        f"{length[WOLC]:.1f} binary problems on average, where one-vs-one needs {length['1vs1']:.1f}."
    )


# The optimal weights are not unique, and another solver may grow another code.
_GROWN = PERCENT._replace(tolerance=0.6)
_EQ_3_LEAD = over_sets(_eq_3_lead, "over 1vs1, with Eq. 3", printed=lead("2", [WOLC], ["1vs1"]))

CLAIMS = [
    Claim(
        "WOLC-ECOC is more accurate than one-vs-one",
        ["Table 2"],
        Check("Lead (points)", each(_over("1vs1"), _EQ_3_LEAD), Gain(1), _GROWN),
        qualifier=_qualifier,
    ),
    Claim(
        "It is more accurate than one-vs-all and a random code",
        ["Table 2", "Ablation"],
        Check("Lead (points)", each(*map(_over, ("1vsALL", "Random"))), Gain(1), _GROWN),
        "its optimised weights help",
        Check("Worth of the weights", _worth("no optimised weights"), Effect(1), _GROWN),
        limit="Both score higher in our hands than in the paper.",
    ),
    Claim(
        "It is more accurate than ECOC-ONE and DECOC",
        ["Table 2"],
        Check("Lead (points)", each(*map(_over, ("ECOC-ONE", "DECOC"))), Gain(1), _GROWN),
        limit="We rebuilt both without their papers.",
    ),
    Claim(
        "On Vehicle, its accuracy generally improves as the code grows",
        ["Figure 2", "Ablation"],
        Check(
            "Worth of growth",
            stored("Vehicle", table="gain from growth", dataset="vehicle"),
            Effect(1),
            _GROWN,
        ),
        "clustered layers help with pairs of classes that stay confused",
        Check("Worth of the layers", _worth("no clustering"), Effect(1), _GROWN),
    ),
    Claim(
        "Its code is much shorter than one-vs-one's",
        ["Table 3"],
        Check(
            "Columns saved, with over four classes (%)",
            over_sets(_columns_saved),
            Gain(10),
            Unit(0, 4),
        ),
    ),
    Claim(
        "Its code is longer than those of one-vs-all, DECOC and ECOC-ONE",
        ["Table 3", "Ablation"],
        Check(
            "Columns beyond the longest of them, paired with the published ones",
            over_sets(lead("3", [WOLC], ["1vsALL", "DECOC", "ECOC-ONE"]), paired=True),
            Matches(3),
            _GROWN,
        ),
        "the added columns are worth it",
        Check("Worth of growth", _worth("no growth", "all sets"), Effect(1), _GROWN),
    ),
    Claim(
        "Its training risk never rises",
        ["Rises of the risk"],
        Check("Rises per fit", counted(_rises(WOLC)), Between(0, 0), Unit(1, 0)),
        "the optimised weights are what ensures this",
        Check(
            "Rises per fit with weights from accuracy",
            ours_over_sets(_rises("LC-ECOC")),
            Effect(0.1),
            _GROWN,
        ),
    ),
]
