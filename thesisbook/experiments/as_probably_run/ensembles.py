"""The tables of chapters 3, 4, 5 and 9 under other readings of what their publications did.

A *reading* is a guess at an unstated choice, and a *cell* is one published number. "The paper" is
Zhang and Wu's, which chapter 9 replicates.

The function of a table takes the published ``cells`` that are wanted, and returns results that have
them. Its ``data`` take the place of the bundled sets, and its ``scaler`` runs before the model.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from thesisbook.experiments.conformal.controls import rounded
from thesisbook.experiments.conformal.rates import rate_tables
from thesisbook.results import by_fold, control, summarise
from thesislib import RidgeLogistic, StumpAdaBoost
from thesislib._internal.typing import Classifier, Table
from thesislib.codes import RandomCode
from thesislib.datasets import Dataset, load_uci
from thesislib.datasets.downloads import fetch
from thesislib.datasets.tables.arff import parse_arff
from thesislib.decoders import (
    Decoder,
    GraphDecoder,
    HammingDecoder,
    LossDecoder,
    PerformanceDecoder,
)
from thesislib.evaluation import evaluate, get_protocol

# The rivals in the paper's Table 2. Only the randomised codes need more than one run.
_FIXED_CODES = {"1vs1", "1vsALL", "DECOC"}
_RANDOMISED_CODES = {"Random", "ECOC-ONE"}


class SubsampledClassifier(BaseEstimator):
    """Train ``model`` on a random ``share`` of each class's rows, and on at least one of them."""

    def __init__(self, model: Classifier, share: float, random_state: int | None = None) -> None:
        self.model = model
        self.share = share
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        rng = np.random.default_rng(self.random_state)
        by_class = []
        for label in np.unique(y):
            shuffled = rng.permutation(np.flatnonzero(y == label))
            n_kept = max(1, round(self.share * len(shuffled)))
            by_class.append(shuffled[:n_kept])
        rows = np.concatenate(by_class)
        self.model_ = clone(self.model).fit(X[rows], y[rows])
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict(X)


class RecostedGraphDecoder(GraphDecoder):
    """BGP.Weighted with another cost of a cut.

    The classes are the nodes of a graph, whose edges are the distances between them. Each column of
    the code cuts the classes in two, and BGP.Weighted weights it by the mean of the edges that it
    cuts. Here the ``cost`` of the cut is instead the "sum" of those edges, or the "inverse" of their
    mean.
    """

    def __init__(self, linkage: str, cost: str) -> None:
        super().__init__(linkage)
        self.cost = cost

    def _merit(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Table) -> np.ndarray:
        mean = super()._merit(words, y, weights, X)
        n_edges = (self.code_ > 0).sum(axis=0) * (self.code_ < 0).sum(axis=0)
        return mean * n_edges if self.cost == "sum" else 1 / mean


def load_weka(name: str, *, drop_first: bool = False, without: Collection[str] = ()) -> Dataset:
    """Load a UCI table from Weka's collection, with its declared types and order of classes.

    A missing value stays NaN. A nominal feature becomes an indicator per level. The first level has
    none if there are only two, or with ``drop_first``. The features in ``without`` are left out.
    """
    text = fetch("weka")[f"{name}.arff"].read_text(encoding="utf-8")
    attributes, rows = parse_arff(text.splitlines())
    *features, target = attributes
    *feature_values, labels = np.array(list(rows)).T
    columns = {}
    for feature, values in zip(features, feature_values, strict=True):
        if feature.name in without:
            continue
        is_missing = values == ""
        if feature.type == "number":
            columns[feature.name] = np.where(is_missing, "nan", values).astype(float)
            continue
        has_no_first = drop_first or len(feature.levels) <= 2
        for level in feature.levels[1:] if has_no_first else feature.levels:
            columns[f"{feature.name}={level}"] = np.where(is_missing, np.nan, values == level)
    return Dataset(
        X=np.column_stack(list(columns.values())),
        y=np.array([target.levels.index(label) for label in labels], dtype=np.intp),
        class_names=tuple(target.levels),
        feature_names=tuple(columns),
    )


def reordered(name: str, class_names: Sequence[str]) -> Dataset:
    """Load a bundled set with its classes in another order, which decides who wins a tie."""
    data = load_uci(name)
    new_positions = np.array([class_names.index(label) for label in data.class_names])
    return replace(data, y=new_positions[data.y], class_names=tuple(class_names))


def _datasets(cells: pd.DataFrame, data: Dataset | None = None) -> dict[str, str | Dataset]:
    return {name: data or name for name in cells["dataset"].unique()}


def _with_preprocessing(
    model: Classifier, data: Dataset | None, scaler: BaseEstimator | None
) -> Classifier:
    steps = []
    if data is not None and np.isnan(data.X).any():
        steps.append(SimpleImputer(keep_empty_features=True))
    if scaler is not None:
        steps.append(scaler)
    return make_pipeline(*steps, model) if steps else model


def table_3_2(
    cells: pd.DataFrame,
    *,
    repeats: int,
    seed: int,
    data: Dataset | None = None,
    scaler: BaseEstimator | None = None,
    share: float = 1,
    n_columns: int | None = None,
) -> pd.DataFrame:
    """Return Table 3.2, from models that are trained on a ``share`` of the rows.

    With ``n_columns``, the code is a random one of that length. A ``scaler`` takes the place of
    z-scores.
    """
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
        model = _with_preprocessing(model, data, scaler)
        methods[name] = model if share == 1 else SubsampledClassifier(model, share)
    result = evaluate(methods, _datasets(cells, data), protocol=protocol)
    return summarise("3.2", by_fold(result))


def table_4_1(
    cells: pd.DataFrame,
    *,
    seed: int,
    data: Dataset | None = None,
    scaler: BaseEstimator | None = None,
    cost: str | None = None,
) -> pd.DataFrame:
    """Return Table 4.1. ``cost`` is that of :class:`RecostedGraphDecoder`, or None for the usual one.

    The binary classifiers take z-scores anyway, so a ``scaler`` changes the class distances alone.
    """
    protocol = get_protocol("4", seed=seed)
    methods = {}
    for name in cells["method"].unique():
        model = protocol.methods[name]
        if cost:
            linkage = model.decoder.removeprefix("graph-")
            model.set_params(decoder=RecostedGraphDecoder(linkage, cost))
        methods[name] = _with_preprocessing(model, data, scaler)
    result = evaluate(methods, _datasets(cells, data), protocol=protocol)
    return summarise("4.1", by_fold(result))


def conformal_rates(
    cells: pd.DataFrame,
    *,
    seed: int,
    data: Mapping[str, Dataset] | None = None,
    scaler: BaseEstimator | None = None,
    ridge: float = 1,
    decimals: int | None = None,
) -> pd.DataFrame:
    """Return Tables 5.2 to 5.5, with the nonconformity scores rounded to ``decimals``, if given."""
    protocol = get_protocol("5", seed=seed, base_learner=RidgeLogistic(ridge))
    parts = []
    for dataset, method in cells[["dataset", "method"]].drop_duplicates().to_numpy():
        replacement = data.get(dataset) if data else None
        model = protocol.methods[method]
        if decimals is not None:
            model = rounded(model, decimals)
        model = _with_preprocessing(model, replacement, scaler)
        result = evaluate({method: model}, {dataset: replacement or dataset}, protocol=protocol)
        parts.append(rate_tables(result))
    return pd.concat(parts)


def paper_table_2(
    cells: pd.DataFrame, *, repeats: int, seed: int, signs: bool = False, n_stumps: int = 40
) -> pd.DataFrame:
    """Return the rivals' cells of the paper's Table 2, each with its best decoder.

    The decoders read AdaBoost's votes, or with ``signs`` only the signs of those votes.
    """
    rivals = get_protocol("9", base_learner=StumpAdaBoost(n_stumps)).methods
    # The paper's abbreviations: HD is Hamming, LW loss-weighted and LB loss-based decoding.
    decoders: dict[str, Decoder] = {
        "HD": HammingDecoder(),
        "LW": PerformanceDecoder(loss="hamming" if signs else "linear"),
    }
    # On signs, loss-based decoding would be Hamming decoding.
    if not signs:
        decoders["LB"] = LossDecoder(loss="linear")

    parts = []
    for names, n_runs in [(_FIXED_CODES, 1), (_RANDOMISED_CODES, repeats)]:
        methods = {
            control(name, label): clone(rivals[name]).set_params(decoder=decoder)
            for name in sorted(names & set(cells["method"]))
            for label, decoder in decoders.items()
        }
        protocol = get_protocol("cv", folds=10, repeats=n_runs, shuffle=False, seed=seed)
        parts.append(by_fold(evaluate(methods, _datasets(cells), protocol=protocol)))
    means = summarise("2", pd.concat(parts, ignore_index=True), source="wolc")
    best = means.groupby(["dataset", "method"], sort=False)["value"].idxmax()
    return means.loc[best].assign(variant="main")
