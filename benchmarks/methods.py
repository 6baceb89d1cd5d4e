"""Transductive prediction, instance decoding and Bunching, against the plain ways to do them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from benchmarks.fitting import logistic_peer
from benchmarks.literal import algorithm_7
from benchmarks.timing import SOLVERS, Record, best_times, race
from thesislib import BunchingClassifier, ConformalECOCClassifier, ECOCClassifier
from thesislib.datasets import load_office, load_uci
from thesislib.decoders import InstanceDecoder
from thesislib.evaluation.methods import EquidistantCode
from thesislib.evaluation.splits import shuffled_folds
from thesislib.study.transfer import published_settings


def _refits(X: np.ndarray, signs: np.ndarray, query: np.ndarray, folds: list, solver: str) -> None:
    for train, test in folds:
        rows = np.vstack([X[train], query])
        scaler = StandardScaler().fit(rows)
        rows, held_out = scaler.transform(rows), scaler.transform(X[test])
        for column in signs[train].T:
            for side in (-1, 1):
                logistic_peer(solver).fit(rows, np.append(column, side)).decision_function(held_out)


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
        _p_values("poisson", X, y, queries[:1])
        refits, folds = (
            partial(_refits, X, EquidistantCode().matrix(y.max() + 1)[y], queries[0]),
            list(shuffled_folds(y, 10, 0)),
        )
        trials = best_times({solver: partial(refits, folds[:1], solver) for solver in SOLVERS}, 1)
        solver = min(trials, key=trials.__getitem__)
        times = best_times(ours | {"peer": partial(refits, folds[1:], solver)}, 8)
        yield {
            "case": name,
            "ours": times["mean"] / len(test),
            "peer": times["peer"],
            "fastest": solver,
            "check": f"PCCD costs {times['poisson'] / times['mean']:.1f} times as much",
        }


def instances() -> Iterator[Record]:
    data, scores = load_uci("shuttle"), {}
    train, test = next(shuffled_folds(data.y, 5, 0))
    model = ECOCClassifier(code="exhaustive", decoder="hamming").fit(data.X[train], data.y[train])
    words = model.transform(data.X)
    stored, asked, y = words[train], words[test], data.y[train]

    def ours() -> None:
        scores[""] = InstanceDecoder().fit(stored, y, model.code_matrix_).predict(asked)

    def peer(algorithm: str) -> None:
        neighbours = KNeighborsClassifier(1, metric="hamming", algorithm=algorithm)
        scores[algorithm] = neighbours.fit(stored > 0, y).predict(asked > 0)

    found = race("shuttle", ours, {name: partial(peer, name) for name in ("brute", "ball_tree")})
    accuracies = (f"{np.mean(scores[name] == data.y[test]):.1%}" for name in ("", found["fastest"]))
    yield found | {"check": "accuracy " + " against ".join(accuracies)}


def bunching() -> Iterator[Record]:
    domains, maps = [], {}
    for data, count in ((load_office("dslr"), 3), (load_office("amazon"), 20)):
        rows = np.concatenate([np.flatnonzero(data.y == k)[:count] for k in range(31)])
        domains.append((StandardScaler().fit_transform(data.X[rows]), data.y[rows]))
    model: Any = BunchingClassifier(**published_settings("one-vs-all", False, "±4"))

    def literal() -> None:
        maps[""] = algorithm_7(domains, 8 * np.eye(31) - 4, 1.0, 50, 10)[0][0]

    found = race("office", partial(model.fit, *domains[0], domains[1:]), {"literal": literal})
    gap = np.abs(logit(model.transform(domains[0][0])) - domains[0][0] @ maps[""].T).max()
    yield found | {"check": f"logits agree to {gap:.0e}"}
