"""Machines that differ from the published ones in one thing each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from thesisbook.experiments.results import control
from thesislib.conformal import ConformalWrapper
from thesislib.conformal.aggregators import errors
from thesislib.conformal.pooling import PooledRefits
from thesislib.evaluation import Protocol
from thesislib.learners.multinomial import logistic_regression

CHEAPER_MODES = ("cross", "split")
ROUNDED, COARSE, SMOOTHED = "rounded to 6 places", "rounded to 2 places", "rounded, ties drawn"
SCALED = "z-scores"
Comparisons = Iterator[tuple[np.ndarray, np.ndarray]]


@dataclass
class _Rescored:
    """The refits of a transductive machine, which a subclass scores in another way."""

    refits: PooledRefits

    def plan(self, n_queries: int) -> list[slice]:
        return self.refits.plan(n_queries)


@dataclass
class _Rounded(_Rescored):
    """Scores as probabilities, with so many decimals."""

    from_log_scale: Any
    decimals: int

    def compare(self, X: Any, folds: np.ndarray) -> Comparisons:
        for scores in self.refits.compare(X, folds):
            rows, own = (self.from_log_scale(part).round(self.decimals) for part in scores)
            yield rows, own


class _PrintedVovk(_Rescored):
    """Eq. 5.2 as printed, which stresses the hypothesised class's column in every row."""

    def compare(self, X: Any, folds: np.ndarray) -> Comparisons:
        aggregator: Any = self.refits.aggregator
        pools, log_odds = self.refits.pools(X, folds)
        for pool, own in zip(pools, aggregator.of_queries(log_odds), strict=True):
            yield np.log((aggregator.chosen * aggregator.weights) @ errors(pool)), own


class RescoredMachine(BaseEstimator):
    """A transductive machine, with ``rescore`` put around its refits."""

    def __init__(self, machine: Any, rescore: Any) -> None:
        self.machine = machine
        self.rescore = rescore

    def fit(self, X: Any, y: Any) -> Self:
        self.machine_ = clone(self.machine).fit(X, y)
        self.machine_.transducer_ = self.rescore(self.machine_.transducer_)
        self.classes_ = self.machine_.classes_
        return self

    def predict_p(self, X: Any) -> np.ndarray:
        return self.machine_.predict_p(X)


def rounded(machine: Any, decimals: int) -> RescoredMachine:
    """MCCD or PCCD with less precise scores. It shares the refits of the exact machine."""
    from_log_scale = expit if machine.aggregate == "poisson" else np.exp
    return RescoredMachine(
        machine, partial(_Rounded, from_log_scale=from_log_scale, decimals=decimals)
    )


def rounded_machines(protocol: Protocol) -> dict[str, Any]:
    variants = {ROUNDED: (6, False), COARSE: (2, False), SMOOTHED: (6, True)}
    return {
        control(name, variant): rounded(
            protocol.methods[name].set_params(smoothing=smoothing), decimals
        )
        for name in ("MCCD", "PCCD")
        for variant, (decimals, smoothing) in variants.items()
    }


def other_machines(protocol: Protocol) -> dict[str, Any]:
    """Vovk's scheme, CNN on z-scores, and the cheaper modes of several scores."""
    machines = protocol.methods
    vovk = clone(machines["MCCD"]).set_params(code="one-vs-all", aggregate="vovk")
    multinomial = make_pipeline(
        StandardScaler(), logistic_regression(0.5, solver="newton-cholesky")
    )
    scores = {
        "MCCD": machines["MCCD"],
        "PCCD": machines["PCCD"],
        "Vovk": vovk,
        "MCCD, default code": clone(machines["MCCD"]).set_params(code="auto"),
        "Multinomial": ConformalWrapper(multinomial, cv=vovk.cv, group_copies=False),
    }
    unused: dict[str, dict[str, Any]] = {"cross": {}, "split": {"cv": None}}
    return {
        "Vovk": vovk,
        **{
            control(name, mode): clone(machine).set_params(method=mode, **unused[mode])
            for mode in CHEAPER_MODES
            for name, machine in scores.items()
        },
        control("Vovk", "as printed"): RescoredMachine(vovk, _PrintedVovk),
        control("CNN", SCALED): make_pipeline(StandardScaler(), machines["CNN"]),
    }
