"""Chapter 4: the claims, and how each is measured.

A *gain* is a decoder's accuracy less that of unweighted decoding. The *simple* weightings are
Perf.Weighted and Sep.Weighted, and the *graph* weightings are the four variants of BGP.Weighted.
``experiment`` describes FP.Weighted and its *ratio*, and :mod:`thesisbook.experiments.rules` the
bounds of the claims.
"""

import pandas as pd

from thesisbook.experiments.claims import Check, Claim, Measure
from thesisbook.experiments.measures import (
    against_rival,
    by_set,
    each,
    in_words,
    lead,
    mean_beside_published,
    mean_lead,
    mean_of,
    stored,
)
from thesisbook.experiments.rules import EFFECT, GAIN, Case
from thesisbook.experiments.weighted_decoding.experiment import FP, ranks
from thesisbook.results import value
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


_MEAN_GAIN = mean_lead("4.1", [FP], ["Unweighted"], "mean over the sets")
_LARGEST_GAIN = against_rival(
    stored(
        "Mfeat-mor, where it is largest",
        lambda published: lead("4.1", FP, "Unweighted")(published)["mfeat-mor"],
        table="gain over unweighted",
        dataset="mfeat-mor",
    ),
    lambda results: value(results, table="4.1", dataset="mfeat-mor", method="Unweighted"),
)
_OVER_SIMPLE = mean_lead("4.1", [FP], ["Perf.Weighted", "Sep.Weighted"])
_GRAPH_GAIN = mean_lead("4.1", list(GRAPH_METHODS), ["Unweighted"])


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
        number=Check("Gain of FP.Weighted (points)", each(_MEAN_GAIN, _LARGEST_GAIN), GAIN),
        explanation="its weights bring rows relatively nearer to their own class",
        reason=Check("Fall of the ratio λ on test rows (%)", mean_of(_fall_of_ratio), EFFECT),
        qualifier=_gain_qualifier,
    ),
    Claim(
        "It adds 1 to 3 points to Perf.Weighted and Sep.Weighted",
        exhibits=["Table 4.1 as gains"],
        number=Check("Lead over their mean", _OVER_SIMPLE, EFFECT),
        limit="The thesis's own table shows about as little as ours, and it grants that the gap is "
        "not significant.",
    ),
    Claim(
        "BGP.Weighted adds 1 to 3 points to unweighted decoding",
        exhibits=["Table 4.1 as gains"],
        number=Check("Gain of its four variants", _GRAPH_GAIN, EFFECT),
        limit="The thesis's own table shows no gain on average either. Section 4.5 grants that there "
        "is one on two sets only.",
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
            GAIN,
            RANK,
        ),
    ),
    Claim(
        "Three BGP.Weighted variants are significantly worse than FP.Weighted",
        exhibits=["Table 4.3"],
        number=Check(
            "Lead in mean rank",
            each(*map(_rank_lead_over, ["BGP.Sing", "BGP.Comp", "BGP.Aver"])),
            GAIN,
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
            EFFECT,
        ),
    ),
]
