"""Chapter 4: eight ways to decode the same columns."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from thesislib import RidgeLogistic
from thesislib.datasets import load_uci
from thesislib.decoders import (
    FractionalDecoder,
    GraphDecoder,
    LossDecoder,
    PerformanceDecoder,
    SeparabilityDecoder,
)
from thesislib.decoders.fractional import H_GRID, Rows
from thesislib.learners import fit_columns
from thesislib.stats import corrected_t_test, friedman_test, nemenyi_test
from thesislib.study.experiments.protocol import (
    Record,
    Split,
    equidistant_code,
    percent_correct,
    shuffled_folds,
)
from thesislib.study.results import as_results, grid, published, select, summarise
from thesislib.study.tasks import run_table

GRAPH_METHODS = {
    "BGP.Cent": "centroid",
    "BGP.Sing": "single",
    "BGP.Comp": "complete",
    "BGP.Aver": "average",
}
METHODS = ["Unweighted", "FP.Weighted", "Perf.Weighted", "Sep.Weighted", *GRAPH_METHODS]
READINGS = {"main": "printed", "derived Eq. 4.17": "derived"}


def _encoded(
    X: np.ndarray, y: np.ndarray, code: np.ndarray, split: Split, ridge: float
) -> tuple[Rows, Rows]:
    train, test = split
    words = fit_columns(RidgeLogistic(ridge), X[train], y[train], code).words(X)
    return Rows(words[train], y[train], np.ones(len(train))), Rows(
        words[test], y[test], np.ones(len(test))
    )


def _one_split(
    place: Record,
    X: np.ndarray,
    y: np.ndarray,
    split: Split,
    ridge: float,
    inner_folds: int,
    seed: int,
) -> list[Record]:
    code = equidistant_code(y.max() + 1)
    X_train = X[split[0]]
    train, test = _encoded(X, y, code, split, ridge)
    inner = [
        _encoded(X_train, train.y, code, inner_split, ridge)
        for inner_split in shuffled_folds(train.y, inner_folds, seed, place["fold"])
    ]
    tuned = {
        ("FP.Weighted", variant): FractionalDecoder(
            FractionalDecoder(reading=reading).choose_h(code, inner), reading=reading
        )
        for variant, reading in READINGS.items()
    }
    decoders = {
        ("Unweighted", "main"): LossDecoder(),
        **tuned,
        ("Perf.Weighted", "main"): PerformanceDecoder(),
        ("Sep.Weighted", "main"): SeparabilityDecoder(),
        **{(name, "main"): GraphDecoder(linkage) for name, linkage in GRAPH_METHODS.items()},
        **{("FP.Weighted", f"h={h:g}"): FractionalDecoder(h) for h in (*H_GRID, 1000)},
    }
    records = []
    for (method, variant), decoder in decoders.items():
        predicted = decoder.fit(train.words, train.y, code, X=X_train).predict(test.words)
        accuracy = percent_correct(predicted, test.y)
        h = getattr(decoder, "h_", np.nan)
        records.append({**place, "method": method, "variant": variant, "value": accuracy, "h": h})
    return records


def evaluate(
    datasets: Sequence[str], ridge: float, folds: int, inner_folds: int, seed: int
) -> pd.DataFrame:
    """Return each decoder's accuracy in every fold, or on the given test part (section 4.4.1)."""
    tasks = []
    for name in datasets:
        data = load_uci(name)
        if data.is_test is None:
            splits = list(shuffled_folds(data.y, folds, seed))
        else:
            splits = [(np.flatnonzero(~data.is_test), np.flatnonzero(data.is_test))]
        tasks += [
            partial(
                _one_split,
                {"dataset": name, "fold": fold},
                data.X,
                data.y,
                split,
                ridge,
                inner_folds,
                seed,
            )
            for fold, split in enumerate(splits)
        ]
    # The hold-out sets come last and take longest, so they are started first.
    runs = run_table("Weighted decoding", tasks[::-1])
    return runs.sort_values(
        "dataset", key=lambda names: names.map(list(datasets).index), kind="stable"
    )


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
    friedman = friedman_test(scores)
    ranks = dict(zip(METHODS, friedman.mean_ranks, strict=True))
    statistics = {
        "Friedman F": friedman.statistic,
        "Friedman F, corrected for ties": friedman_test(scores, tie_correction=True).statistic,
        "p-value": friedman.pvalue,
        "critical difference": nemenyi_test(scores).critical_difference,
    }
    gaps = [
        {"method": a, "setting": f"versus={b}", "value": abs(ranks[a] - ranks[b])}
        for a, b in product(METHODS, repeat=2)
    ]
    return [
        as_results("4.2", {"method": list(ranks), "value": list(ranks.values())}, variant=variant),
        as_results("4.3", gaps, variant=variant),
        as_results(
            "section 4.4.2",
            {"method": list(statistics), "value": list(statistics.values())},
            variant=variant,
        ),
    ]


def run(
    datasets: Sequence[str], ridge: float, folds: int, inner_folds: int, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the results of Tables 4.1 to 4.3 and their controls, and the folds."""
    runs = evaluate(datasets, ridge, folds, inner_folds, seed)
    accuracies = summarise("4.1", runs)
    ours = grid(accuracies, "dataset", "method")[METHODS]
    derived = select(accuracies, variant="derived Eq. 4.17").set_index("dataset")["value"]
    rankings = {
        "main": ours,
        "derived Eq. 4.17": ours.assign(**{"FP.Weighted": derived}),
        "from the published Table 4.1": grid(published(), "dataset", "method", table="4.1")[
            METHODS
        ],
    }
    parts = [accuracies, as_results("4.1", _winner_tests(runs))]
    for variant, scores in rankings.items():
        parts += _rank_tables(scores, variant)
    return pd.concat(parts, ignore_index=True), runs
