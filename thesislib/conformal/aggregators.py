"""Combining the binary nonconformity scores of a row into one (Eqs. 5.2, 5.3 and 5.5).

A binary score is the probability that a column gives to the wrong side (Eq. 5.4). Aggregators take
it as a *margin*, the log-odds of the right side, and return scores on a logarithmic scale.
"""

from abc import ABC, abstractmethod

import numpy as np

from thesislib._compiled import error_probability, kernel
from thesislib._parameters import check_choice, check_fraction
from thesislib.codes.matrix import correction_number
from thesislib.conformal.poisson import tail_log_odds

AGGREGATES = ("mean", "poisson", "vovk")


class Aggregator(ABC):
    """A *pool* has each column's margins twice: for a query on its negative side, then positive.

    A class takes from the pool the half that its code word names, column by column.
    """

    def __init__(self, code: np.ndarray) -> None:
        self.choices = np.arange(code.shape[1]) + code.shape[1] * (code > 0)

    def of_queries(self, log_odds: np.ndarray) -> np.ndarray:
        """Score rows under every class. Takes (n_samples, n_columns), and gives (n_samples, n_classes)."""
        return self._combine(np.vstack([-log_odds.T, log_odds.T]), None).T

    def of_pool(self, pool: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Score labelled rows, for each class that one query might have: (n_classes, n_samples)."""
        return self._combine(pool, y)

    @abstractmethod
    def _combine(self, pool: np.ndarray, y: np.ndarray | None) -> np.ndarray: ...


@kernel
def errors(margins: np.ndarray) -> np.ndarray:
    result = np.empty_like(margins)
    for i in range(len(margins)):
        for j in range(margins.shape[1]):
            result[i, j] = error_probability(margins[i, j])
    return result


class WeightedMean(Aggregator):
    """The mean of the binary scores, with weights that depend on the scored row's own class."""

    def __init__(self, code: np.ndarray, weights: np.ndarray) -> None:
        super().__init__(code)
        self.weights = np.tile(weights / weights.sum(axis=1, keepdims=True), 2)
        self.chosen = np.zeros_like(self.weights)
        np.put_along_axis(self.chosen, self.choices, 1, axis=1)
        self.by_class = bool(np.ptp(self.weights, axis=0).any())

    def _combine(self, pool: np.ndarray, y: np.ndarray | None) -> np.ndarray:
        wrong = errors(np.ascontiguousarray(pool))
        if y is None or not self.by_class:
            return np.log((self.chosen * self.weights) @ wrong)
        return np.log(self.chosen @ (wrong * self.weights[y].T))


class PoissonTail(Aggregator):
    """The log-odds that more columns err than the code can correct."""

    def __init__(self, code: np.ndarray) -> None:
        super().__init__(code)
        self.correctable = correction_number(code)

    def _combine(self, pool: np.ndarray, y: np.ndarray | None) -> np.ndarray:
        return tail_log_odds(pool, self.choices, self.correctable)


def make_aggregator(name: str, code: np.ndarray, own_weight: float = 0.5) -> Aggregator:
    check_choice("aggregate", name, AGGREGATES)
    check_fraction("own_weight", own_weight, closed=True)
    if name == "mean":
        return WeightedMean(code, (code != 0).astype(float))
    if not code.all():
        raise ValueError(
            f"aggregate={name!r} needs a code without zeros, in which every column has a right "
            "answer for every class. Use aggregate='mean', or leave code='auto'."
        )
    if name == "poisson":
        return PoissonTail(code)
    if code.shape == (2, 1):
        return WeightedMean(code, np.ones(code.shape))
    own = code > 0
    if (own.sum(axis=0) != 1).any() or (own.sum(axis=1) != 1).any():
        raise ValueError("aggregate='vovk' (Eq. 5.2) is defined for code='one-vs-all' only.")
    return WeightedMean(code, np.where(own, own_weight, (1 - own_weight) / (len(code) - 1)))
