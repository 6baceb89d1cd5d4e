"""Transductive prediction, instance decoding and Bunching, against the plain ways to do them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn import config_context
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from benchmarks.fitting import logistic_peer
from benchmarks.timing import SOLVERS, Record, best_times, race
from tests.support.literal import algorithm_7
from thesislib import BunchingClassifier, ConformalECOCClassifier, ECOCClassifier
from thesislib.datasets import load_office, load_uci
from thesislib.decoders import InstanceDecoder
from thesislib.evaluation.methods import EquidistantCode
from thesislib.evaluation.splits import shuffled_folds


def _refits(X: np.ndarray, signs: np.ndarray, query: np.ndarray, fold: Any, solver: str) -> Any:
    """Return one query's work in one inner fold. Each refit starts at the fit without the query."""
    train, test = fold
    z_scores = StandardScaler().fit_transform(X[train])
    starts = [logistic_peer(solver).fit(z_scores, column) for column in signs[train].T]
    model = logistic_peer(solver).set_params(warm_start=True)  # liblinear ignores it

    def work() -> None:
        rows = np.vstack([X[train], query])
        scaler = StandardScaler().fit(rows)
        rows, held_out = scaler.transform(rows), scaler.transform(X[test])
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for column, start in zip(signs[train].T, starts, strict=True):
                for side in (-1, 1):
                    model.coef_, model.intercept_ = start.coef_.copy(), start.intercept_.copy()
                    model.fit(rows, np.append(column, side))
                    held_out @ model.coef_[0] + model.intercept_

    return work


def _p_values(aggregate: str, X: np.ndarray, y: np.ndarray, queries: np.ndarray) -> None:
    code = EquidistantCode().matrix(y.max() + 1)
    machine = ConformalECOCClassifier(
        code=code, aggregate=aggregate, method="transductive", random_state=0
    )
    machine.fit(X, y).predict_p(queries)


def transductive() -> Iterator[Record]:
    for name in ("glass", "vehicle", "mfeat-mor"):
        data = load_uci(name)
        train, test = next(shuffled_folds(data.y, 10, 0))
        X, y, queries = data.X[train], data.y[train], data.X[test]
        ours = {name: partial(_p_values, name, X, y, queries) for name in ("mean", "poisson")}
        signs, fold = EquidistantCode().matrix(y.max() + 1)[y], next(shuffled_folds(y, 10, 0))
        peers = {solver: _refits(X, signs, queries[0], fold, solver) for solver in SOLVERS}
        found = race(name, ours["mean"], peers)
        _p_values("poisson", X, y, queries[:1])
        cost = best_times({"": ours["poisson"]}, 1)[""] / found["ours"]
        # We answered every query, and the peer did one of the nine folds that a query needs.
        found |= {key: found[key] * 9 * len(test) for key in ("ratio", "low", "high")}
        found |= {"ours": found["ours"] / len(test), "peer": 9 * found["peer"]}
        yield found | {"check": f"PCCD costs {cost:.1f} times as much"}


def _nearest_in_numpy(stored: np.ndarray, y: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """The class of the first nearest word, where ours lets all the nearest vote."""

    def distinct(words: np.ndarray) -> tuple[np.ndarray, ...]:
        packed = np.packbits(words > 0, axis=1)
        keys = np.pad(packed, ((0, 0), (0, 8 - packed.shape[1]))).view(np.uint64).ravel()
        return np.unique(keys, return_index=True, return_inverse=True)

    (kept, first, _), (queries, _, which) = distinct(stored), distinct(asked)
    return y[first][np.bitwise_count(queries[:, None] ^ kept).argmin(axis=1)][which]


def _instances(name: str, code: str) -> Record:
    data, scores = load_uci(name), {}
    train, test = next(shuffled_folds(data.y, 5, 0))
    model = ECOCClassifier(code=code, decoder="hamming", random_state=0)
    words = model.fit(data.X[train], data.y[train]).transform(data.X)
    stored, asked, y = words[train], words[test], data.y[train]

    def ours() -> None:
        scores[""] = InstanceDecoder().fit(stored, y, model.code_matrix_).predict(asked)

    def in_numpy() -> None:
        scores["NumPy"] = _nearest_in_numpy(stored, y, asked)

    def brute() -> None:
        neighbours = KNeighborsClassifier(1, algorithm="brute").fit(np.float32(stored > 0), y)
        scores["brute search"] = neighbours.predict(np.float32(asked > 0))

    found = race(name, ours, {"NumPy": in_numpy, "brute search": brute})
    accuracies = (f"{np.mean(scores[key] == data.y[test]):.1%}" for key in ("", found["fastest"]))
    return found | {"check": "accuracy " + " against ".join(accuracies)}


def instances() -> Iterator[Record]:
    yield _instances("shuttle", "exhaustive")
    yield _instances("letter", "dense")


def bunching() -> Iterator[Record]:
    domains, maps = [], {}
    for data, count in ((load_office("dslr"), 3), (load_office("amazon"), 20)):
        rows = np.concatenate([np.flatnonzero(data.y == k)[:count] for k in range(31)])
        domains.append((StandardScaler().fit_transform(data.X[rows]), data.y[rows]))
    model: Any = BunchingClassifier(
        code="one-vs-all",
        standardize=False,
        reference=(-4, 4),
        ridge=0,
        fit_intercept=False,
        calibrate=False,
    )

    def literal() -> None:
        maps[""] = algorithm_7(domains, 8 * np.eye(31) - 4, 1.0, 50, 10)[0][0]

    found = race("office", partial(model.fit, *domains[0], domains[1:]), {"our baseline": literal})
    gap = np.abs(model.transform(domains[0][0]) - expit(domains[0][0] @ maps[""].T)).max()
    yield found | {"check": f"code words agree to {gap:.0e}"}
