"""Chapter 4: the controls for FP.Weighted, and the tests and ranks."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import hadamard
from sklearn.utils import check_random_state

from thesisbook.display.tidy import grid, select
from thesisbook.experiments.results import Record, as_results, control, interval_records, summarise
from thesislib.codes import RandomCode
from thesislib.codes.base import FixedCode
from thesislib.datasets.published import published
from thesislib.decoders import FractionalDecoder
from thesislib.decoders.distance import distances
from thesislib.decoders.fractional import H_GRID
from thesislib.evaluation import Protocol
from thesislib.stats import corrected_t_test, friedman_test, nemenyi_test

FP = "FP.Weighted"
DERIVED, RECOMPUTED = "derived Eq. 4.17", "from the published Table 4.1"


def controls(protocol: Protocol) -> dict[str, Any]:
    """FP.Weighted with Eq. 4.17 as derived, and with each fixed h."""
    derived = protocol.methods["FP.Weighted"].set_params(decoder__reading="derived")
    fixed = {control("FP.Weighted", f"h={h:g}"): FractionalDecoder(h) for h in (*H_GRID, 1000)}
    return {control("FP.Weighted", DERIVED): derived, **fixed}


class ShortCode(FixedCode):
    """Rows of a Hadamard matrix, which are all equally far apart, or a random code as long."""

    def __init__(self, equidistant: bool, *, random_state: Any = None) -> None:
        self.equidistant = equidistant
        self.random_state = random_state

    def _matrix(self, n_classes: int) -> np.ndarray:
        order = 2 ** (n_classes - 1).bit_length()
        if not self.equidistant:
            return RandomCode(order - 1, random_state=self.random_state).matrix(n_classes)
        rows = check_random_state(self.random_state).permutation(order)[:n_classes]
        return hadamard(order)[rows, 1:]


def margin_ratios(model: Any, X: Any, y: np.ndarray) -> dict[str, float]:
    """A metric: the ratio of Eq. 4.6 on these rows, without and with FP.Weighted's weights."""
    decoder = getattr(model, "decoder_", None)
    if not isinstance(decoder, FractionalDecoder) or not np.isin(y, model.classes_).all():
        return {}
    words, rows, y = model.transform(X), np.arange(len(y)), np.searchsorted(model.classes_, y)
    plain, weighted = (
        distances(words, model.code_matrix_, decoder.loss, weights)
        for weights in (1.0, decoder.weights_)
    )
    rival = np.where(np.eye(plain.shape[1], dtype=bool)[y], np.inf, plain).argmin(axis=1)
    before, after = (d[rows, y].sum() / d[rows, rival].sum() for d in (plain, weighted))
    return {"ratio before": before, "ratio after": after}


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


def _gain_intervals(runs: pd.DataFrame) -> list[Record]:
    records = []
    for name, part in select(runs, variant="main").groupby("dataset", sort=False):
        scores = part.pivot_table("value", "fold", "method")
        if len(scores) > 1:
            place = {"dataset": name, "method": FP}
            records += interval_records(
                place, scores[FP], scores["Unweighted"], 1 / (len(scores) - 1)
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
    }
    printed = grid(published(), "dataset", "method", table="4.1")
    if set(printed.index) == set(ours.index):
        rankings[RECOMPUTED] = printed
    parts = [accuracies, as_results("4.1", _winner_tests(runs))]
    parts.append(as_results("gain over unweighted", _gain_intervals(runs)))
    for name in ("ratio before", "ratio after"):
        ratios = select(runs, method=FP, variant="main").assign(method=name)
        parts.append(summarise("Eq. 4.6", ratios, name))
    for variant, scores in rankings.items():
        parts += _rank_tables(scores, variant)
    return pd.concat(parts, ignore_index=True)
