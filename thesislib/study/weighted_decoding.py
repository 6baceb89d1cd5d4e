"""Chapter 4: the controls for FP.Weighted, the tests and ranks, and the claims."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from thesislib.datasets.published import published
from thesislib.decoders import FractionalDecoder
from thesislib.decoders.fractional import H_GRID
from thesislib.display.tidy import grid, select
from thesislib.evaluation import Protocol
from thesislib.evaluation.chapters import GRAPH_METHODS
from thesislib.stats import corrected_t_test, friedman_test, nemenyi_test
from thesislib.study.claims import Claim, by_case, lead, values
from thesislib.study.results import Record, as_results, control, summarise

DERIVED, RECOMPUTED = "derived Eq. 4.17", "from the published Table 4.1"


def controls(protocol: Protocol) -> dict[str, Any]:
    """FP.Weighted with Eq. 4.17 as derived, and with each fixed h."""
    derived = protocol.methods["FP.Weighted"].set_params(decoder__reading="derived")
    fixed = {control("FP.Weighted", f"h={h:g}"): FractionalDecoder(h) for h in (*H_GRID, 1000)}
    return {control("FP.Weighted", DERIVED): derived, **fixed}


def chosen_h(model: Any, X: Any, y: np.ndarray) -> dict[str, float]:
    """A metric that records FP.Weighted's h."""
    decoder = getattr(model, "decoder_", None)
    return {"h": decoder.h_} if isinstance(decoder, FractionalDecoder) else {}


def _winner_tests(runs: pd.DataFrame) -> list[Record]:
    """Test each cross-validated set's best decoder against its runner-up."""
    records = []
    for name, part in select(runs, variant="main").groupby("dataset", sort=False):
        scores = part.pivot_table("value", "fold", "method", sort=False)
        if len(scores) > 1:
            best, second = scores.mean().round(9).nlargest(2).index
            for variant, ratio in {"paired": 0.0, "corrected": 1 / (len(scores) - 1)}.items():
                pvalue = corrected_t_test(scores[best], scores[second], test_to_train=ratio).pvalue
                records.append(
                    {
                        "dataset": name,
                        "method": best,
                        "variant": f"{variant} p-value",
                        "value": pvalue,
                    }
                )
    return records


def _rank_tables(scores: pd.DataFrame, variant: str) -> list[pd.DataFrame]:
    ranks = scores.round(10).rank(axis=1, ascending=False).mean()
    gaps = [
        {"method": a, "setting": f"versus={b}", "value": abs(ranks[a] - ranks[b])}
        for a, b in product(scores, repeat=2)
    ]
    parts = [
        as_results("4.2", {"method": ranks.index, "value": ranks.array}, variant=variant),
        as_results("4.3", gaps, variant=variant),
    ]
    if len(scores) == 1:
        return parts
    friedman = friedman_test(scores)
    statistics = {
        "Friedman F": friedman.statistic,
        "Friedman F, corrected for ties": friedman_test(scores, tie_correction=True).statistic,
        "p-value": friedman.pvalue,
        "critical difference": nemenyi_test(scores).critical_difference,
    }
    tests = {"method": list(statistics), "value": list(statistics.values())}
    return [*parts, as_results("section 4.4.2", tests, variant=variant)]


def tables(runs: pd.DataFrame) -> pd.DataFrame:
    """Return Tables 4.1 to 4.3, their tests and their controls, from the accuracy in each fold."""
    accuracies = summarise("4.1", runs)
    ours = grid(accuracies, "dataset", "method")
    derived = select(accuracies, variant=DERIVED).set_index("dataset")["value"]
    rankings = {
        "main": ours,
        DERIVED: ours.assign(**{"FP.Weighted": derived}),
        RECOMPUTED: grid(published(), "dataset", "method", table="4.1"),
    }
    parts = [accuracies, as_results("4.1", _winner_tests(runs))]
    for variant, scores in rankings.items():
        parts += _rank_tables(scores, variant)
    return pd.concat(parts, ignore_index=True)


def _best_rank(results: pd.DataFrame) -> list[float]:
    ranks = by_case(results, "4.2").iloc[0]
    return [ranks.drop("FP.Weighted").min() - ranks["FP.Weighted"]]


CLAIMS = [
    Claim(
        "FP.Weighted beats unweighted decoding",
        "the-experiment",
        "Ahead, for each set",
        lead("4.1", ["FP.Weighted"], ["Unweighted"]),
    ),
    Claim(
        "It has the best mean rank",
        "ranks-over-all-data-sets",
        "First of the eight methods",
        _best_rank,
    ),
    Claim(
        "The methods differ",
        "ranks-over-all-data-sets",
        "Friedman's p under 0.05",
        values("section 4.4.2", 0.05, -1, method="p-value"),
        "F = 7.93",
    ),
    Claim(
        "FP.Weighted adds a point or more to Perf and Sep",
        "the-experiment",
        "For each set",
        lead("4.1", ["FP.Weighted"], ["Perf.Weighted", "Sep.Weighted"], 1),
        inclusive=True,
    ),
    Claim(
        "BGP.Weighted adds a point or more",
        "the-experiment",
        "Its best variant over unweighted, for each set",
        lead("4.1", list(GRAPH_METHODS), ["Unweighted"], 1),
        inclusive=True,
    ),
]
