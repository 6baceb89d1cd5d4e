"""Chapter 4: the claims, and how each is measured.

A *gain* is a decoder's accuracy less that of unweighted decoding. The *simple* weightings are
Perf.Weighted and Sep.Weighted, and the *graph* weightings are the four variants of BGP.Weighted.
``experiment`` describes FP.Weighted and its *ratio*, and :mod:`thesisbook.experiments.rules` the
slacks and bounds of the claims.
"""

import pandas as pd

from thesisbook.experiments.claims import Check, Claim, Measure
from thesisbook.experiments.measures import (
    by_set,
    each,
    in_words,
    lead,
    mean_beside_published,
    mean_of,
    stored,
)
from thesisbook.experiments.rules import Case, Effect, Gain, Matches
from thesisbook.experiments.weighted_decoding.experiment import FP, ranks
from thesisbook.units import RANK
from thesislib.evaluation.chapters import GRAPH_METHODS
from thesislib.stats import nemenyi_test


def _fall_of_ratio(results: pd.DataFrame) -> pd.Series:
    ratios = by_set(results, "Eq. 4.6")
    return 100 * (1 - ratios["ratio after"] / ratios["ratio before"])


def _rank_lead_over(rival: str) -> Measure:
    """FP.Weighted's lead in mean rank, give or take Nemenyi's critical difference."""

    def measure(results: pd.DataFrame, published: pd.DataFrame) -> list[Case]:
        accuracies = by_set(results, "4.1")
        mean_ranks = ranks(accuracies).mean()
        published_ranks = ranks(by_set(published, "4.1").reindex_like(accuracies)).mean()
        rank_lead = mean_ranks[rival] - mean_ranks[FP]
        critical_difference = nemenyi_test(accuracies).critical_difference
        case = Case(
            f"over {rival}",
            value=rank_lead,
            low=rank_lead - critical_difference,
            high=rank_lead + critical_difference,
            published=published_ranks[rival] - published_ranks[FP],
        )
        return [case]

    return measure


def _rank_lead_over_all(results: pd.DataFrame) -> pd.Series:
    table = ranks(by_set(results, "4.1"))
    return table.drop(columns=FP).mean(axis=1) - table[FP]


def _lead_over_simple(results: pd.DataFrame) -> pd.Series:
    accuracies = by_set(results, "4.1")
    return accuracies[FP] - accuracies[["Perf.Weighted", "Sep.Weighted"]].mean(axis=1)


def _graph_gain(results: pd.DataFrame) -> pd.Series:
    accuracies = by_set(results, "4.1")
    return accuracies[list(GRAPH_METHODS)].mean(axis=1) - accuracies["Unweighted"]


_fractional_gain = lead("4.1", FP, "Unweighted")
_MEAN_GAIN = mean_beside_published(_fractional_gain, "mean over the sets")
_LARGEST_GAIN = stored(
    "Mfeat-mor, where it is largest",
    lambda published: _fractional_gain(published)["mfeat-mor"],
    table="gain over unweighted",
    dataset="mfeat-mor",
)
_OVER_SIMPLE = mean_of(_lead_over_simple)


def _gain_qualifier(results: pd.DataFrame, published: pd.DataFrame) -> str:
    return (
        f"The mean gain is {in_words(_MEAN_GAIN, results, published)}, and on Mfeat-mor "
        f"{in_words(_LARGEST_GAIN, results, published)}. Over two simpler weightings it is "
        f"{in_words(_OVER_SIMPLE, results, published)}."
    )


CLAIMS = [
    Claim(
        "FP.Weighted beats unweighted decoding, by up to 7 points",
        exhibits=["Table 4.1"],
        number=Check(
            "Gain of FP.Weighted (points)", each(_MEAN_GAIN, _LARGEST_GAIN), Gain(slack=1)
        ),
        explanation="its weights bring rows relatively nearer to their own class",
        reason=Check(
            "Fall of the ratio λ on test rows (%)", mean_of(_fall_of_ratio), Effect(bound=5)
        ),
        qualifier=_gain_qualifier,
    ),
    Claim(
        "In Table 4.1, it is about level with Perf.Weighted and Sep.Weighted on average",
        exhibits=["Table 4.1 as gains"],
        number=Check(
            "Lead over their mean, paired with the published one",
            mean_beside_published(_lead_over_simple, paired=True),
            Matches(slack=2),
        ),
        explanation="it adds 1 to 3 points to them",
        reason=Check("Lead over their mean", _OVER_SIMPLE, Effect(bound=1)),
        limit="It also grants that the gap is not significant.",
    ),
    Claim(
        "In Table 4.1, BGP.Weighted is about level with unweighted decoding on average",
        exhibits=["Table 4.1 as gains"],
        number=Check(
            "Gain of its four variants, paired with the published one",
            mean_beside_published(_graph_gain, paired=True),
            Matches(slack=2),
        ),
        explanation="it adds 1 to 3 points",
        reason=Check("Gain of its four variants", mean_of(_graph_gain), Effect(bound=1)),
        limit="Section 4.5 grants that it does so on two sets only.",
    ),
    Claim(
        "The methods differ, and FP.Weighted ranks best",
        exhibits=["Table 4.2"],
        number=Check(
            "Lead in mean rank",
            each(
                _rank_lead_over("Unweighted"),
                mean_beside_published(_rank_lead_over_all, "over the other seven"),
            ),
            Gain(slack=1),
            RANK,
        ),
    ),
    Claim(
        "Three BGP.Weighted variants are significantly worse than FP.Weighted",
        exhibits=["Table 4.3"],
        number=Check(
            "Lead in mean rank",
            each(*map(_rank_lead_over, ["BGP.Sing", "BGP.Comp", "BGP.Aver"])),
            Gain(slack=1),
            RANK,
        ),
    ),
    Claim(
        "FP.Weighted works best when all classes are equally far apart in the code",
        exhibits=["Equidistant and random codes"],
        explanation="such a code beats a random one of the same length",
        reason=Check(
            "Lead of the equidistant code (points)",
            mean_of(lead("section 4.5", "equidistant", "random")),
            Effect(bound=1),
        ),
    ),
]
