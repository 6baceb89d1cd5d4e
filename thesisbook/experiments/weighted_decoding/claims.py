"""Chapter 4: the claims, and how each is measured."""

import pandas as pd

from thesisbook.display.units import RANK
from thesisbook.experiments.claims import Check, Claim, Measure
from thesisbook.experiments.measures import (
    by_set,
    each,
    in_words,
    lead,
    ours_over_sets,
    over_sets,
    stored,
)
from thesisbook.experiments.rules import Case, Effect, Gain, Matches
from thesisbook.experiments.weighted_decoding.experiment import FP
from thesislib.evaluation.chapters import GRAPH_METHODS
from thesislib.stats import nemenyi_test


def _ratio_fall(results: pd.DataFrame) -> pd.Series:
    ratios = by_set(results, "Eq. 4.6")
    return 100 * (1 - ratios["ratio after"] / ratios["ratio before"])


def _rank_lead(rival: str) -> Measure:
    """FP.Weighted's lead in mean rank, give or take Nemenyi's critical difference."""

    def measure(results: pd.DataFrame, printed: pd.DataFrame) -> list[Case]:
        ours, theirs = by_set(results, "4.1"), by_set(printed, "4.1")
        mine, published = (
            ranks[rival] - ranks[FP]
            for ranks in (
                table.round(10).rank(axis=1, ascending=False).mean()
                for table in (ours, theirs.reindex_like(ours))
            )
        )
        reach = nemenyi_test(ours).critical_difference
        return [Case(f"over {rival}", mine, mine - reach, mine + reach, published)]

    return measure


def _lead_in_rank(results: pd.DataFrame) -> pd.Series:
    ranks = by_set(results, "4.1").round(10).rank(axis=1, ascending=False)
    return ranks.drop(columns=FP).mean(axis=1) - ranks[FP]


def _over_simple(results: pd.DataFrame) -> pd.Series:
    found = by_set(results, "4.1")
    return found[FP] - found[["Perf.Weighted", "Sep.Weighted"]].mean(axis=1)


def _graph_gain(results: pd.DataFrame) -> pd.Series:
    found = by_set(results, "4.1")
    return found[list(GRAPH_METHODS)].mean(axis=1) - found["Unweighted"]


_gain = lead("4.1", [FP], ["Unweighted"])
_GAIN = over_sets(_gain, "mean over the sets")
_MOST = stored(
    "Mfeat-mor, where it is largest",
    lambda printed: _gain(printed)["mfeat-mor"],
    table="gain over unweighted",
    dataset="mfeat-mor",
)
_OVER_SIMPLE = ours_over_sets(_over_simple)

CLAIMS = [
    Claim(
        "FP.Weighted beats unweighted decoding, by up to 7 points",
        ["Table 4.1"],
        Check("Gain of FP.Weighted (points)", each(_GAIN, _MOST), Gain(1)),
        "its weights bring rows relatively nearer to their own class",
        Check("Fall of the ratio λ on test rows (%)", ours_over_sets(_ratio_fall), Effect(5)),
        qualifier=lambda *tables: (
            f"The mean gain is {in_words(_GAIN, *tables)}, and on Mfeat-mor "
            f"{in_words(_MOST, *tables)}. Over two simpler weightings it is "
            f"{in_words(_OVER_SIMPLE, *tables)}."
        ),
    ),
    Claim(
        "In Table 4.1, it is about level with Perf.Weighted and Sep.Weighted on average",
        ["Table 4.1 as gains"],
        Check(
            "Lead over their mean, paired with the published one",
            over_sets(_over_simple, paired=True),
            Matches(2),
        ),
        "it adds 1 to 3 points to them",
        Check("Lead over their mean", _OVER_SIMPLE, Effect(1)),
        limit="It also grants that the gap is not significant.",
    ),
    Claim(
        "In Table 4.1, BGP.Weighted is about level with unweighted decoding on average",
        ["Table 4.1 as gains"],
        Check(
            "Gain of its four variants, paired with the published one",
            over_sets(_graph_gain, paired=True),
            Matches(2),
        ),
        "it adds 1 to 3 points",
        Check("Gain of its four variants", ours_over_sets(_graph_gain), Effect(1)),
        limit="Section 4.5 grants that it does so on two sets only.",
    ),
    Claim(
        "The methods differ, and FP.Weighted ranks best",
        ["Table 4.2"],
        Check(
            "Lead in mean rank",
            each(_rank_lead("Unweighted"), over_sets(_lead_in_rank, "over the other seven")),
            Gain(1),
            RANK,
        ),
    ),
    Claim(
        "Three BGP.Weighted variants are significantly worse than FP.Weighted",
        ["Table 4.3"],
        Check(
            "Lead in mean rank",
            each(*map(_rank_lead, ("BGP.Sing", "BGP.Comp", "BGP.Aver"))),
            Gain(1),
            RANK,
        ),
    ),
    Claim(
        "FP.Weighted works best when all classes are equally far apart in the code",
        ["Equidistant and random codes"],
        None,
        "such a code beats a random one of the same length",
        Check(
            "Lead of the equidistant code (points)",
            ours_over_sets(lead("section 4.5", ["equidistant"], ["random"])),
            Effect(1),
        ),
    ),
]
