"""The tables of chapters 3, 4, 5 and 9 under other readings.

Each function takes the published cells that are wanted, and returns a results table with them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from thesisbook.experiments.conformal.controls import rounded
from thesisbook.experiments.conformal.rates import rate_tables
from thesisbook.experiments.results import by_fold, control, summarise
from thesislib import RidgeLogistic, StumpAdaBoost
from thesislib.codes import RandomCode
from thesislib.datasets import Dataset, load_uci
from thesislib.decoders import GraphDecoder, HammingDecoder, LossDecoder, PerformanceDecoder
from thesislib.evaluation import evaluate, get_protocol


class SubsampledClassifier(BaseEstimator):
    """Train on a random ``share`` of each class's rows."""

    def __init__(self, model: Any, share: float, random_state: Any = None) -> None:
        self.model = model
        self.share = share
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        rng = np.random.default_rng(self.random_state)
        by_class = (rng.permutation(np.flatnonzero(y == label)) for label in np.unique(y))
        rows = np.concatenate([one[: max(1, round(self.share * len(one)))] for one in by_class])
        self.model_ = clone(self.model).fit(X[rows], y[rows])
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict(X)


class RecostedGraphDecoder(GraphDecoder):
    """BGP.Weighted with the "sum" of a cut's edges as its weight, or the "inverse" of their mean."""

    def __init__(self, linkage: str, cost: str) -> None:
        super().__init__(linkage)
        self.cost = cost

    def _merit(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Any) -> np.ndarray:
        mean = super()._merit(words, y, weights, X)
        n_edges = (self.code_ > 0).sum(axis=0) * (self.code_ < 0).sum(axis=0)
        return mean * n_edges if self.cost == "sum" else 1 / mean


def reordered(name: str, class_names: Sequence[str]) -> Dataset:
    """A bundled set with its classes in another order, which decides who wins a tie."""
    data = load_uci(name)
    position = np.array([list(class_names).index(label) for label in data.class_names])
    return replace(data, y=position[data.y], class_names=tuple(class_names))


def _sets(cells: pd.DataFrame, data: Dataset | None) -> dict[str, Any]:
    return {name: name if data is None else data for name in cells["dataset"].unique()}


def _prepared(model: Any, data: Dataset | None, scaler: Any) -> Any:
    has_gaps = data is not None and np.isnan(data.X).any()
    steps = [SimpleImputer(keep_empty_features=True)] if has_gaps else []
    steps += [] if scaler is None else [scaler]
    return make_pipeline(*steps, model) if steps else model


def table_3_2(
    cells: pd.DataFrame,
    *,
    repeats: int,
    seed: int,
    data: Dataset | None = None,
    scaler: Any = None,
    share: float = 1,
    n_columns: int | None = None,
) -> pd.DataFrame:
    """A ``scaler`` takes the place of z-scores, and ``n_columns`` is a random code's length."""
    protocol = get_protocol(
        "3",
        ridges=[float(setting.removeprefix("ridge=")) for setting in cells["setting"].unique()],
        repeats=repeats,
        seed=seed,
        base_learner=RidgeLogistic(standardize=scaler is None),
    )
    methods = {}
    for name, model in protocol.methods.items():
        if n_columns:
            model.set_params(code=RandomCode(n_columns))
        model = _prepared(model, data, scaler)
        methods[name] = model if share == 1 else SubsampledClassifier(model, share)
    return summarise("3.2", by_fold(evaluate(methods, _sets(cells, data), protocol=protocol)))


def table_4_1(
    cells: pd.DataFrame,
    *,
    seed: int,
    data: Dataset | None = None,
    scaler: Any = None,
    cost: str | None = None,
) -> pd.DataFrame:
    """The columns take z-scores anyway, so a ``scaler`` changes the class distances alone."""
    protocol = get_protocol("4", seed=seed)
    methods = {}
    for name in cells["method"].unique():
        model = protocol.methods[name]
        if cost:
            linkage = model.decoder.removeprefix("graph-")
            model.set_params(decoder=RecostedGraphDecoder(linkage, cost))
        methods[name] = _prepared(model, data, scaler)
    return summarise("4.1", by_fold(evaluate(methods, _sets(cells, data), protocol=protocol)))


def conformal_rates(
    cells: pd.DataFrame,
    *,
    seed: int,
    data: Mapping[str, Dataset] | None = None,
    scaler: Any = None,
    ridge: float = 1,
    decimals: int | None = None,
) -> pd.DataFrame:
    """Tables 5.2 to 5.5, with scores rounded to so many ``decimals``."""
    protocol = get_protocol("5", seed=seed, base_learner=RidgeLogistic(ridge))
    parts = []
    for (dataset, name), _ in cells.groupby(["dataset", "method"], sort=False):
        machine, table = protocol.methods[name], (data or {}).get(dataset)
        machine = _prepared(rounded(machine, decimals) if decimals else machine, table, scaler)
        result = evaluate({name: machine}, {dataset: table or dataset}, protocol=protocol)
        parts.append(rate_tables(result))
    return pd.concat(parts)


def paper_table_2(
    cells: pd.DataFrame, *, repeats: int, seed: int, signs: bool = False, n_stumps: int = 40
) -> pd.DataFrame:
    """Each rival with its best decoder. On ``signs``, loss-based decoding is Hamming decoding."""
    codes = get_protocol("9", base_learner=StumpAdaBoost(n_stumps)).methods
    decoders = {"HD": HammingDecoder(), "LW": PerformanceDecoder("hamming" if signs else "linear")}
    decoders |= {} if signs else {"LB": LossDecoder("linear")}
    parts = []
    for runs, names in ((1, {"1vs1", "1vsALL", "DECOC"}), (repeats, {"Random", "ECOC-ONE"})):
        methods = {
            control(name, label): clone(codes[name]).set_params(decoder=decoder)
            for name in sorted(names & set(cells["method"]))
            for label, decoder in decoders.items()
        }
        protocol = get_protocol("cv", folds=10, repeats=runs, shuffle=False, seed=seed)
        parts.append(by_fold(evaluate(methods, _sets(cells, None), protocol=protocol)))
    means = summarise("2", pd.concat(parts, ignore_index=True), source="wolc")
    best = means.groupby(["dataset", "method"], sort=False)["value"].idxmax()
    return means.loc[best].assign(variant="main")
