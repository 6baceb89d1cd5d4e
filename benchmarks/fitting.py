"""Fitting the columns of a code, against a loop over scikit-learn's learners."""

from collections.abc import Iterator
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.recommended import lightgbm
from benchmarks.timing import SOLVERS, Record, best_times, race
from thesislib import ECOCClassifier, RidgeLogistic, StumpAdaBoost
from thesislib.datasets import load_uci
from thesislib.evaluation import get_protocol
from thesislib.evaluation.methods import EquidistantCode
from thesislib.learners import logistic, newton


def logistic_peer(solver: str) -> LogisticRegression:
    """The same objective as ``RidgeLogistic(1)``, at scikit-learn's own, looser tolerance."""
    return LogisticRegression(C=0.5, solver=solver, max_iter=1000)


def _looped(X: np.ndarray, signs: np.ndarray, solver: str) -> list[Any]:
    z_scores = StandardScaler().fit_transform(X)
    return [logistic_peer(solver).fit(z_scores, column) for column in signs.T]


def _objective(logits: np.ndarray, signs: np.ndarray, slopes: np.ndarray) -> float:
    return float(np.logaddexp(0, -signs * logits).sum() + (slopes**2).sum())


def _flops_per_second(kind: type) -> float:
    square = np.ones((1200, 1200), kind)
    return 2 * 1200**3 / best_times({"": lambda: square @ square}, 1)[""]


def _ideal_seconds(fit: Any) -> float:
    """The time that the fit's matrix products would take at the rate of one large product."""
    flops, sweep = {np.float64: 0, np.float32: 0}, newton.sweep

    def counted(design: np.ndarray, *rest: Any) -> Any:
        (width, n_rows), (*_, problems, _, n_hessians, use_float32) = design.shape, rest
        flops[design.dtype.type] += 4 * n_rows * width * len(problems)
        flops[np.float32 if use_float32 else np.float64] += (
            n_rows * width * (width + 1) * n_hessians
        )
        return sweep(design, *rest)

    uncompiled = newton.minimize_dense.__wrapped__
    with (
        mock.patch.object(newton, "sweep", counted),
        mock.patch.object(logistic, "minimize_dense", uncompiled),
    ):
        fit()
    return sum(count / _flops_per_second(kind) for kind, count in flops.items())


def codes() -> Iterator[Record]:
    for name in ("ecoli", "segment", "mfeat-mor", "pendigits", "optdigits"):
        data = get_protocol("3").load(name)[name]
        X, y = data.X, data.y
        code = EquidistantCode().matrix(y.max() + 1)
        model, signs = ECOCClassifier(RidgeLogistic(), code=code, decoder="loss"), code[y]
        fit = partial(model.fit, X, y)
        found = race(name, fit, {solver: partial(_looped, X, signs, solver) for solver in SOLVERS})
        peers, z_scores = _looped(X, signs, found["fastest"]), StandardScaler().fit_transform(X)
        logits = np.column_stack([peer.decision_function(z_scores) for peer in peers])
        theirs = _objective(logits, signs, np.array([peer.coef_ for peer in peers]))
        ours = _objective(model.columns_.log_odds(X), signs, model.columns_.coef * X.std(axis=0))
        share = _ideal_seconds(fit) / found["ours"]
        yield found | {
            "check": f"objective lower by {theirs - ours:.2f}; {share:.0%} of the matrix rate"
        }


def one_vs_one() -> Iterator[Record]:
    data, scores = load_uci("letter"), {}

    def fit_and_predict(name: str, model: Any) -> None:
        scores[name] = model.fit(data.X[:16_000], data.y[:16_000]).score(
            data.X[16_000:], data.y[16_000:]
        )

    ours = partial(
        fit_and_predict, "", ECOCClassifier(RidgeLogistic(), code="one-vs-one", decoder="hamming")
    )
    peers = {
        solver: partial(
            fit_and_predict,
            solver,
            make_pipeline(StandardScaler(), OneVsOneClassifier(logistic_peer(solver))),
        )
        for solver in SOLVERS
    }
    found = race("letter", ours, peers)
    yield found | {"check": f"accuracy {scores['']:.1%} against {scores[found['fastest']]:.1%}"}


def stumps() -> Iterator[Record]:
    for name in (
        "ecoli",
        "thyroid",
        "vowel",
        "balance",
        "yeast",
        "segment",
        "optdigits",
        "vehicle",
    ):
        data = load_uci(name)
        X, y, tested = data.X, data.y % 2, np.arange(len(data.y)) % 5 == 0
        models = {
            "": StumpAdaBoost(40),
            "AdaBoostClassifier": AdaBoostClassifier(n_estimators=40, random_state=0),
            "LightGBM": lightgbm().set_params(n_estimators=40, num_leaves=2, learning_rate=0.5),
        }
        fits = {key: partial(model.fit, X[~tested], y[~tested]) for key, model in models.items()}
        found = race(name, fits.pop(""), fits)
        compared = models[""], models[found["fastest"]]
        accuracies = (f"{model.score(X[tested], y[tested]):.1%}" for model in compared)
        yield found | {"check": "accuracy " + " against ".join(accuracies)}
