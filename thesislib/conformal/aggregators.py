"""Combining a row's binary nonconformity scores into one score (Eqs. 5.2, 5.3 and 5.5).

Each column of a code splits the classes into two sides. A row's *binary score* is the probability
that the column's classifier gives to the wrong side (Algorithm 6, line 7). It is held as a
*margin*, the log-odds of the right side, which keeps probabilities near 0 and 1 apart.

A *query* is a row to be predicted. A *margin pool* has the shape (2 * n_columns, n_samples). Its first
half holds the margins if the query is on the negative side of each column, and its second half those
for the positive side. Each class picks one of the two for every column, as its *code word*, its row of
the code, says. So one pool serves all classes.
"""

from abc import ABC, abstractmethod

import numpy as np

from thesislib._internal.jit import compiled, error_probability
from thesislib._internal.parameters import check_fraction
from thesislib.codes.matrix import correction_number
from thesislib.conformal.poisson import tail_log_odds


class Aggregator(ABC):
    """Turns margins into nonconformity scores, on a logarithmic scale.

    ``choices[k]`` has the rows of a margin pool that class k picks.
    """

    def __init__(self, code: np.ndarray) -> None:
        n_columns = code.shape[1]
        self.choices = np.arange(n_columns) + np.where(code > 0, n_columns, 0)

    def of_queries(self, log_odds: np.ndarray) -> np.ndarray:
        """Score rows under every class: from (n_samples, n_columns) to (n_samples, n_classes)."""
        pool = np.vstack([-log_odds.T, log_odds.T])
        return self.of_pool(pool, y=None).T

    @abstractmethod
    def of_pool(self, pool: np.ndarray, y: np.ndarray | None) -> np.ndarray:
        """Score a pool's rows for each class that the query might have: (n_classes, n_samples).

        ``y`` has the rows' classes. It is None if the rows are themselves queries.
        """


@compiled
def error_probabilities(margins: np.ndarray) -> np.ndarray:
    """Turn a table of margins into the probabilities of the wrong side."""
    probabilities = np.empty_like(margins)
    for i in range(len(margins)):
        for j in range(margins.shape[1]):
            probabilities[i, j] = error_probability(margins[i, j])
    return probabilities


class WeightedMean(Aggregator):
    """The log of a weighted mean of the binary scores (Eqs. 5.2 and 5.3; Algorithm 5, line 14).

    ``weights`` has the shape of the code. A row is scored with the weights of its own class.
    """

    def __init__(self, code: np.ndarray, weights: np.ndarray) -> None:
        super().__init__(code)
        self.weights = np.tile(weights / weights.sum(axis=1, keepdims=True), 2)
        # The choices as a matrix of 0 and 1, so that one product takes the means of all classes.
        self.chosen = np.zeros_like(self.weights)
        np.put_along_axis(self.chosen, self.choices, 1, axis=1)
        # Whether the weights differ between the classes.
        self.by_class = bool(np.ptp(self.weights, axis=0).any())

    def of_pool(self, pool: np.ndarray, y: np.ndarray | None) -> np.ndarray:
        binary_scores = error_probabilities(np.ascontiguousarray(pool))
        if y is None or not self.by_class:
            return np.log((self.chosen * self.weights) @ binary_scores)
        return np.log(self.chosen @ (binary_scores * self.weights[y].T))


class PoissonTail(Aggregator):
    """The log-odds that more columns err than the code can correct (Eq. 5.5; Algorithm 6, line 15)."""

    def __init__(self, code: np.ndarray) -> None:
        super().__init__(code)
        self.correctable = correction_number(code)

    def of_pool(self, pool: np.ndarray, y: np.ndarray | None) -> np.ndarray:
        return tail_log_odds(pool, self.choices, self.correctable)


def _vovk_weights(code: np.ndarray, own_weight: float) -> np.ndarray:
    """Eq. 5.2: a class's own column gets ``own_weight``, and the others share the rest."""
    check_fraction("own_weight", own_weight, closed=True)
    # Two classes have only one split.
    if code.shape == (2, 1):
        return np.ones(code.shape)
    is_positive = code > 0
    if (is_positive.sum(axis=0) != 1).any() or (is_positive.sum(axis=1) != 1).any():
        raise ValueError("aggregate='vovk' (Eq. 5.2) is defined for code='one-vs-all' only.")
    return np.where(is_positive, own_weight, (1 - own_weight) / (len(code) - 1))


def make_aggregator(name: str, code: np.ndarray, own_weight: float) -> Aggregator:
    """Build the aggregator called "mean", "poisson" or "vovk". Only the last uses ``own_weight``."""
    if name == "mean":
        return WeightedMean(code, weights=(code != 0).astype(float))
    if not code.all():
        raise ValueError(
            f"aggregate={name!r} needs a code without zeros, in which every column has a right "
            "answer for every class. Use aggregate='mean', or leave code='auto'."
        )
    if name == "poisson":
        return PoissonTail(code)
    return WeightedMean(code, weights=_vovk_weights(code, own_weight))
