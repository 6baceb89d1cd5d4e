"""Chapter 3: instance decoding against Hamming decoding, as the ridge grows."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from thesislib import RidgeLogistic
from thesislib._parameters import check_count
from thesislib.codes import ExhaustiveCode, RandomCode, separation
from thesislib.decoders import HammingDecoder, InstanceDecoder, LossDecoder
from thesislib.decoders.base import positive_bits
from thesislib.learners import fit_columns
from thesislib.stats import corrected_t_test, wilcoxon_test
from thesislib.study.experiments.protocol import (
    Record,
    logistic_regression,
    percent_correct,
    shuffled_folds,
    thesis_rows,
)
from thesislib.study.results import as_results, grid, published, select, summarise
from thesislib.study.tasks import run_table

CAR_RIDGES = [1e-12, 1e-4, 0.1, 1, 3, 10, 20, 30, 50, 100, 200, 300, 500, 1000, 3000, 10000]
WRONG_BITS = "more wrong bits than the code corrects"


def _expected_percent(scores: np.ndarray, y: np.ndarray) -> float:
    """The mean accuracy when ties are broken by lot, without drawing any."""
    tied = scores == scores.max(axis=1, keepdims=True)
    return 100 * float(np.mean(tied[np.arange(len(y)), y] / tied.sum(axis=1)))


def _score_decoders(
    code: np.ndarray, seen: np.ndarray, y_seen: np.ndarray, words: np.ndarray, y: np.ndarray
) -> dict[tuple[str, str], float]:
    hamming, instance, loss = (
        decoder.fit(seen, y_seen, code).decision_function(words)
        for decoder in (HammingDecoder(), InstanceDecoder(), LossDecoder())
    )
    tied = hamming == hamming.max(axis=1, keepdims=True)
    wrong_bits = (positive_bits(words) != (code[y] > 0)).sum(axis=1)
    return {
        ("IDS", "main"): percent_correct(instance.argmax(axis=1), y),
        ("eECOC", "main"): percent_correct(hamming.argmax(axis=1), y),
        ("IDS", "random ties"): _expected_percent(instance, y),
        ("eECOC", "random ties"): _expected_percent(hamming, y),
        ("eECOC", "ties to the second class"): percent_correct(
            np.where(tied[:, 1], 1, hamming.argmax(axis=1)), y
        ),
        ("eECOC", "loss decoding"): percent_correct(loss.argmax(axis=1), y),
        ("eECOC", "tied rows"): 100 * float(np.mean(tied.sum(axis=1) > 1)),
        ("eECOC", WRONG_BITS): 100
        * float(np.mean(wrong_bits > separation(code).correction_number)),
    }


def _one_run(
    name: str,
    X: np.ndarray,
    y: np.ndarray,
    learners: Sequence[RidgeLogistic],
    folds: int,
    seed: int,
    run: int,
) -> list[Record]:
    draw = int(np.random.default_rng([seed, run]).integers(2**31))
    code = (ExhaustiveCode() if y.max() < 7 else RandomCode(random_state=draw)).build(X, y)
    records = []
    for fold, (train, test) in enumerate(shuffled_folds(y, folds, seed, run)):
        for learner in learners:
            words = fit_columns(learner, X[train], y[train], code).words(X)
            scores = _score_decoders(code, words[train], y[train], words[test], y[test])
            place = {
                "dataset": name,
                "setting": f"ridge={learner.ridge:g}",
                "run": run,
                "fold": fold,
            }
            records += [
                {**place, "method": method, "variant": variant, "value": score}
                for (method, variant), score in scores.items()
            ]
    return records


def cross_validate(
    datasets: Sequence[str],
    ridges: Sequence[float],
    repeats: int,
    folds: int,
    seed: int,
    *,
    standardize: bool = True,
    one_hot: bool = False,
) -> pd.DataFrame:
    """Return the accuracy of each decoder and tie rule in every fold (section 3.4.1)."""
    check_count("repeats", repeats)
    learners = [RidgeLogistic(ridge, standardize=standardize) for ridge in ridges]
    tasks = []
    for name in datasets:
        X, y = thesis_rows(name)
        if one_hot:
            X = np.hstack([feature[:, None] == np.unique(feature) for feature in X.T]).astype(float)
        tasks += [
            partial(_one_run, name, X, y, learners, folds, seed, run) for run in range(repeats)
        ]
    about = f" on {datasets[0]}" if len(datasets) == 1 else ""
    about += ", one-hot" * one_hot + ", unscaled" * (not standardize)
    return run_table(f"Instance decoding{about}", tasks)


def _multinomial_run(
    name: str, X: np.ndarray, y: np.ndarray, ridge: float, folds: int, seed: int
) -> list[Record]:
    model = make_pipeline(StandardScaler(), logistic_regression(1 / (2 * ridge), max_iter=1000))
    place = {"dataset": name, "setting": f"ridge={ridge:g}", "method": "multinomial", "run": 0}
    return [
        {
            **place,
            "fold": fold,
            "variant": "control",
            "value": 100 * model.fit(X[train], y[train]).score(X[test], y[test]),
        }
        for fold, (train, test) in enumerate(shuffled_folds(y, folds, seed, 0))
    ]


def multinomial_control(
    datasets: Sequence[str], ridges: Sequence[float], folds: int, seed: int
) -> pd.DataFrame:
    """Multinomial regression at the smallest and largest ridge, on the first run's folds."""
    tasks = [
        partial(_multinomial_run, name, *thesis_rows(name), ridge, folds, seed)
        for name in datasets
        for ridge in sorted({min(ridges), max(ridges)})
    ]
    return run_table("Multinomial control", tasks)


def _fold_tests(runs: pd.DataFrame) -> list[Record]:
    test_to_train = 1 / runs["fold"].max()
    records = []
    for (name, setting), part in runs.groupby(["dataset", "setting"], sort=False):
        ids = select(part, method="IDS", variant="main")["value"]
        for variant in ("main", "random ties", "loss decoding"):
            rival = select(part, method="eECOC", variant=variant)["value"]
            pvalue = corrected_t_test(ids, rival, test_to_train=test_to_train).pvalue
            place = {"dataset": name, "setting": setting, "method": "p-value"}
            records.append({**place, "variant": f"IDS against {variant}", "value": pvalue})
    return records


def _wilcoxon_tests(accuracies: pd.DataFrame) -> list[Record]:
    ours = grid(accuracies, "dataset", ["setting", "method", "variant"])
    printed = grid(published(), "dataset", ["setting", "method"], table="3.2")
    records = []
    for setting in accuracies["setting"].unique():
        ids = ours[setting, "IDS", "main"]
        pairs = {
            variant: (ids, ours[setting, "eECOC", variant])
            for variant in ("main", "random ties", "loss decoding")
        }
        if setting in printed:
            pairs["from the published Table 3.2"] = (
                printed[setting, "IDS"],
                printed[setting, "eECOC"],
            )
        for variant, pair in pairs.items():
            result = wilcoxon_test(*pair) if len(pair[0]) > 1 else (np.nan, np.nan)
            records += [
                {"setting": setting, "variant": variant, "method": method, "value": number}
                for method, number in zip(("Wilcoxon T", "p-value"), result, strict=True)
            ]
    return records


def run(
    datasets: Sequence[str], ridges: Sequence[float], repeats: int, folds: int, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the results of Tables 3.2 and 3.3, Figure 3.4 and the controls, and the folds."""
    protocol = repeats, folds, seed
    runs = cross_validate(datasets, ridges, *protocol)
    unscaled = cross_validate(["thyroid"], ridges, *protocol, standardize=False)
    car = cross_validate(["car"], CAR_RIDGES, *protocol)
    one_hot = cross_validate(["car"], CAR_RIDGES, *protocol, one_hot=True)
    accuracies = summarise("3.2", runs)
    parts = [
        accuracies,
        summarise("3.2", multinomial_control(datasets, ridges, folds, seed)),
        summarise("3.2", select(unscaled, variant="main").assign(variant="unscaled")),
        as_results("3.2", _fold_tests(runs)),
        as_results("3.3", _wilcoxon_tests(accuracies)),
        summarise("figure 3.4", car),
        summarise("figure 3.4", one_hot.assign(dataset="car, one-hot")),
    ]
    return pd.concat(parts, ignore_index=True), runs
