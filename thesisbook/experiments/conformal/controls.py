"""Machines that differ from the published ones in one thing each.

Such a machine is a *control*. The package's docstring defines *machines* and their *columns*.

A *transductive* machine trains its columns again for each query. Those *refits* are the costly
part, so a control that only scores them in another way wraps them, and shares them with the
published machine. The cheaper modes, *cross* and *split*, train once.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self, TypeAlias

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from thesisbook.results import control
from thesislib._internal.typing import Table
from thesislib.conformal import ConformalECOCClassifier, ConformalWrapper
from thesislib.conformal.aggregators import WeightedMean, error_probabilities
from thesislib.conformal.pooling import PooledRefits
from thesislib.evaluation import Protocol
from thesislib.learners.multinomial import logistic_regression

# Variants in the results table. The places in these names must match those in rounded_machines().
ROUNDED = "rounded to 6 places"
COARSE = "rounded to 2 places"
SMOOTHED = "rounded, ties drawn"
SCALED = "z-scores"
CHEAPER_MODES = ("cross", "split")
# scikit-learn's C for the ridge of 1 that the columns have, by C = 1 / (2 * ridge).
_MULTINOMIAL_C = 0.5

# For each query: the training rows' scores under each supposed class, and the query's own.
_Comparisons: TypeAlias = Iterator[tuple[np.ndarray, np.ndarray]]


@dataclass
class _Rescored:
    """A stand-in for a machine's refits. A subclass scores them in its ``compare``."""

    refits: PooledRefits

    def plan(self, n_queries: int) -> list[slice]:
        return self.refits.plan(n_queries)


@dataclass
class _Rounded(_Rescored):
    """Refits whose scores are turned into probabilities, and rounded to ``decimals`` places.

    The library keeps its scores on a log scale, which ``to_probabilities`` undoes.
    """

    to_probabilities: Callable[[np.ndarray], np.ndarray]
    decimals: int

    def _round(self, scores: np.ndarray) -> np.ndarray:
        return self.to_probabilities(scores).round(self.decimals)

    def compare(self, X: Table, folds: np.ndarray) -> _Comparisons:
        for row_scores, query_scores in self.refits.compare(X, folds):
            yield self._round(row_scores), self._round(query_scores)


class _PrintedVovk(_Rescored):
    """Refits that are scored by Vovk's scheme as the thesis prints it in Eq. 5.2.

    The scheme gives extra weight to one column of the one-vs-all code. As printed, that is in every
    row the column of the query's supposed class. The library takes the column of the row's own
    class.
    """

    def compare(self, X: Table, folds: np.ndarray) -> _Comparisons:
        aggregator = self.refits.aggregator
        assert isinstance(aggregator, WeightedMean)
        weights = aggregator.chosen * aggregator.weights
        pools, log_odds = self.refits.margin_pools(X, folds)
        for pool, query_scores in zip(pools, aggregator.of_queries(log_odds), strict=True):
            yield np.log(weights @ error_probabilities(pool)), query_scores


class RescoredMachine(BaseEstimator):
    """A transductive machine whose refits are scored in another way.

    Parameters
    ----------
    machine : ConformalECOCClassifier
        The machine to clone and fit.
    rescore : function
        A function that takes the fitted machine's refits, and returns what stands in for them.
    """

    def __init__(
        self, machine: ConformalECOCClassifier, rescore: Callable[[PooledRefits], _Rescored]
    ) -> None:
        self.machine = machine
        self.rescore = rescore

    def fit(self, X: Table, y: np.ndarray) -> Self:
        self.machine_ = clone(self.machine).fit(X, y)
        self.machine_.transducer_ = self.rescore(self.machine_.transducer_)
        self.classes_ = self.machine_.classes_
        return self

    def predict_p(self, X: Table) -> np.ndarray:
        return self.machine_.predict_p(X)


def rounded(machine: ConformalECOCClassifier, decimals: int) -> RescoredMachine:
    """Return MCCD or PCCD with its scores rounded, so that more of them tie."""
    # PCCD's scores are log-odds, and MCCD's are logarithms.
    to_probabilities = expit if machine.aggregate == "poisson" else np.exp
    rescore = partial(_Rounded, to_probabilities=to_probabilities, decimals=decimals)
    return RescoredMachine(machine, rescore)


def rounded_machines(protocol: Protocol) -> dict[str, BaseEstimator]:
    """Return MCCD and PCCD rounded to 6 and to 2 places, and to 6 with ties broken by lot."""
    machines = {}
    for name in ("MCCD", "PCCD"):
        machine = protocol.methods[name]
        smoothed = clone(machine).set_params(smoothing=True)
        machines[control(name, ROUNDED)] = rounded(machine, decimals=6)
        machines[control(name, COARSE)] = rounded(machine, decimals=2)
        machines[control(name, SMOOTHED)] = rounded(smoothed, decimals=6)
    return machines


def other_machines(protocol: Protocol) -> dict[str, BaseEstimator]:
    """Return Vovk's scheme, five scores in both cheaper modes, and CNN on z-scores."""
    vovk = protocol.methods["MCCD"].set_params(code="one-vs-all", aggregate="vovk")
    multinomial = make_pipeline(
        StandardScaler(), logistic_regression(C=_MULTINOMIAL_C, solver="newton-cholesky")
    )
    by_score = {
        "MCCD": protocol.methods["MCCD"],
        "PCCD": protocol.methods["PCCD"],
        "Vovk": vovk,
        "MCCD, default code": protocol.methods["MCCD"].set_params(code="auto"),
        "Multinomial": ConformalWrapper(multinomial, cv=vovk.cv, group_copies=False),
    }
    machines = {"Vovk": vovk}
    for name, machine in by_score.items():
        machines[control(name, "cross")] = clone(machine).set_params(method="cross")
    for name, machine in by_score.items():
        machines[control(name, "split")] = clone(machine).set_params(method="split", cv=None)
    machines[control("Vovk", "as printed")] = RescoredMachine(vovk, _PrintedVovk)
    machines[control("CNN", SCALED)] = make_pipeline(StandardScaler(), protocol.methods["CNN"])
    return machines
