"""Chapter 5: the conformal machines, their baselines, and two accounts of a plateau."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from thesislib import ConformalECOCClassifier, ConformalKNNClassifier, RidgeLogistic
from thesislib.codes import OneVsAllCode
from thesislib.conformal import region_metrics
from thesislib.conformal.aggregators import errors, make_aggregator
from thesislib.conformal.base import ConformalClassifier
from thesislib.conformal.pvalues import count_by_class, p_values
from thesislib.conformal.row_draws import row_draws
from thesislib.datasets import load_uci
from thesislib.learners import fit_columns
from thesislib.study.experiments.protocol import (
    Record,
    Split,
    equidistant_code,
    logistic_regression,
    shuffled_folds,
)
from thesislib.study.results import as_results
from thesislib.study.tasks import run_tasks

TABLES = {"5.2": "error", "5.3": "empty", "5.4": "multiple", "5.5": "single"}
LEVELS = [level / 10 for level in range(11)]
MODES = ("transductive", "cross", "split")
AGGREGATES = {"MCCD": "mean", "PCCD": "poisson", "Vovk": "vovk"}
ROUNDED, COARSE, SMOOTHED = "rounded to 6 places", "rounded to 2 places", "rounded, ties drawn"
PValues = dict[tuple[str, str], np.ndarray]


class _MultinomialScorer:
    def __init__(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> None:
        learner = logistic_regression(0.5, solver="newton-cholesky")
        self.model, self.n_classes = make_pipeline(StandardScaler(), learner).fit(X, y), n_classes

    def scores(self, X: np.ndarray) -> np.ndarray:
        scores = np.full((len(X), self.n_classes), np.inf)
        scores[:, self.model.classes_] = -np.log(self.model.predict_proba(X).clip(1e-300))
        return scores


class _ConformalMultinomial(ConformalKNNClassifier):
    """The control without a code. It borrows the constructor, and has no use for neighbours."""

    def _fit_scorer(self, X: Any, y: np.ndarray, n_classes: int, seed: int) -> Any:
        return _MultinomialScorer(X, y, n_classes)


def _pools(machine: Any, X: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """Yield what the machine refits for each query, so that several aggregators can share it."""
    fold_draws, tie_shares = row_draws(X, machine.seed_, 2)
    for rows in machine.transducer_.plan(len(X)):
        folds = machine.folds_.of_queries(fold_draws[rows])
        yield from zip(*machine.transducer_.pools(X[rows], folds), tie_shares[rows], strict=True)


def _rank(rows: np.ndarray, own: np.ndarray, tie_share: float = 1.0) -> np.ndarray:
    return p_values(count_by_class(rows, own, np.array(True)), rows.shape[1], tie_share)


def _pooled_machines(machine: Any, X: np.ndarray) -> PValues:
    """MCCD and PCCD from the same refits, with their scores exact and rounded."""
    code, y = machine.transducer_.code, machine.transducer_.y
    readings: dict[str, Callable] = {"MCCD": np.exp, "PCCD": expit}
    aggregators = {name: make_aggregator(AGGREGATES[name], code) for name in readings}
    found: dict[tuple[str, str], list] = {}
    for (pool, log_odds, tie_share), name in (
        (query, name) for query in _pools(machine, X) for name in readings
    ):
        scores = aggregators[name].of_pool(pool, y), aggregators[name].of_queries(log_odds[None])[0]
        rows, own = map(readings[name], scores)
        variants = {
            "main": _rank(*scores),
            ROUNDED: _rank(rows.round(6), own.round(6)),
            COARSE: _rank(rows.round(2), own.round(2)),
            SMOOTHED: _rank(rows.round(6), own.round(6), tie_share),
        }
        for variant, p in variants.items():
            found.setdefault((name, variant), []).append(p)
    return {key: np.array(p) for key, p in found.items()}


def _printed_vovk(machine: Any, X: np.ndarray) -> np.ndarray:
    """Eq. 5.2 as printed, which stresses the hypothesised class's column in every row."""
    aggregator = machine.transducer_.aggregator
    weights = aggregator.chosen * aggregator.weights
    return np.array(
        [
            _rank(np.log(weights @ errors(pool)), aggregator.of_queries(log_odds[None])[0])
            for pool, log_odds, _ in _pools(machine, X)
        ]
    )


def _one_split(
    X: np.ndarray, y: np.ndarray, split: Split, inner_folds: int, seed: int
) -> tuple[PValues, np.ndarray]:
    """Return the test rows' p-values under every machine, and the errors of the plain columns."""
    train, test = split
    code = equidistant_code(y.max() + 1)
    shared: dict[str, Any] = {"cv": inner_folds, "random_state": seed}
    machine = partial(ConformalECOCClassifier, code=code, **shared)
    one_vs_all = partial(machine, code=OneVsAllCode(), aggregate="vovk")
    neighbours = ConformalKNNClassifier(method="transductive", **shared)
    others: dict[tuple[str, str], ConformalClassifier] = {
        ("CNN", "main"): neighbours,
        ("Vovk", "main"): one_vs_all(method="transductive"),
    }
    for mode in MODES[1:]:
        others |= {
            ("MCCD", mode): machine(method=mode),
            ("PCCD", mode): machine(method=mode, aggregate="poisson"),
            ("Vovk", mode): one_vs_all(method=mode),
            ("MCCD, default code", mode): machine(method=mode, code="auto"),
            ("Multinomial", mode): _ConformalMultinomial(method=mode, **shared),
        }
    found = _pooled_machines(machine(method="transductive").fit(X[train], y[train]), X[test])
    found |= {
        key: model.fit(X[train], y[train]).predict_p(X[test]) for key, model in others.items()
    }
    found["Vovk", "as printed"] = _printed_vovk(others["Vovk", "main"], X[test])
    z_scores = StandardScaler().fit(X[train]).transform(X)
    found["CNN", "z-scores"] = neighbours.fit(z_scores[train], y[train]).predict_p(z_scores[test])
    words = fit_columns(RidgeLogistic(), X[train], y[train], code).words(X[test])
    return found, (words > 0) != (code[y[test]] > 0)


def error_correlation(wrong: np.ndarray) -> float:
    """The mean correlation over pairs of columns, leaving out a column that never errs."""
    varying = wrong[:, np.ptp(wrong * 1, axis=0) > 0]
    if varying.shape[1] < 2:
        return np.nan
    return float(np.corrcoef(varying.T)[np.triu_indices(varying.shape[1], 1)].mean())


def _rates(name: str, folds: Sequence[PValues], y: np.ndarray) -> Iterator[Record]:
    for (method, variant), level in product(folds[0], [*LEVELS, 0.05]):
        p = np.concatenate([found[method, variant] for found in folds])
        metrics = region_metrics(p > level, y)._asdict()
        for table, metric in {**TABLES, "set size": "size"}.items():
            if level in (0.05, 0.1) or (table in TABLES and variant not in MODES):
                labels = {"dataset": name, "setting": f"epsilon={level}", "method": method}
                yield {"table": table, **labels, "variant": variant, "value": metrics[metric]}


def run(
    datasets: Sequence[str], folds: int, inner_folds: int, most_queries: int, seed: int
) -> pd.DataFrame:
    """Return Tables 5.2 to 5.5, Figure 5.7 and their controls, over the test rows of all folds."""
    loaded = {name: load_uci(name) for name in datasets}
    splits = {
        (name, fold): (train, test[:: -(-len(test) // most_queries)])
        for name in reversed(datasets)
        for fold, (train, test) in enumerate(shuffled_folds(loaded[name].y, folds, seed))
    }
    tasks = [
        partial(_one_split, loaded[name].X, loaded[name].y, split, inner_folds, seed + fold)
        for (name, fold), split in splits.items()
    ]
    outcomes = dict(zip(splits, run_tasks("Conformal machines", tasks), strict=True))
    records: list[Record] = []
    for name, data in loaded.items():
        keys = [key for key in splits if key[0] == name]
        y = np.concatenate([data.y[splits[key][1]] for key in keys])
        records += _rates(name, [outcomes[key][0] for key in keys], y)
        correlation = error_correlation(np.concatenate([outcomes[key][1] for key in keys]))
        labels = {"dataset": name, "setting": "", "method": "error correlation", "variant": "main"}
        records.append({"table": "figure 5.7", **labels, "value": correlation})
    tables = pd.DataFrame(records).groupby("table", sort=False)
    return pd.concat([as_results(str(table), part) for table, part in tables], ignore_index=True)
