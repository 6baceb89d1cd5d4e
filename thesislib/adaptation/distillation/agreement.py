"""Judging and pooling the teachers' opinions of the pairs. None of it needs a pair's label.

An opinion is a table of probabilities, with a row per pair and a column per class.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import softmax

CLEAR_COUNT, _MOST_TESTED = 10, 5000


def agreement_p_value(
    target: pd.DataFrame, source: pd.DataFrame, n_shuffles: int, rng: np.random.RandomState
) -> float:
    """How often the two would agree as well if the pairs were matched at random.

    It stops once ``CLEAR_COUNT`` shuffles have, as in Besag and Clifford's sequential test.
    """
    ours, theirs = (one.to_numpy() for one in target.align(source, join="inner"))
    rows = rng.permutation(len(ours))[:_MOST_TESTED]
    ours, theirs = ours[rows], theirs[rows]
    observed = np.vdot(ours, theirs) * (1 - 1e-12)
    n_as_good = 0
    for number in range(1, n_shuffles + 1):
        n_as_good += int(np.vdot(ours, theirs.take(rng.permutation(len(ours)), axis=0)) >= observed)
        if n_as_good == CLEAR_COUNT:
            return n_as_good / number
    return (1 + n_as_good) / (1 + n_shuffles)


def estimate_trust(target: pd.DataFrame, source: pd.DataFrame) -> float:
    """The most likely share of true pairs, if the others are matched at random."""
    ours, theirs = (one.to_numpy() for one in target.align(source, join="inner"))
    # A pair that is of a class which only one side knows says nothing about their agreement.
    weights = ours.sum(axis=1) * theirs.sum(axis=1)
    ours, theirs = (one / one.sum(axis=1, keepdims=True) for one in (ours, theirs))
    ratios = (ours * theirs / np.average(theirs, axis=0, weights=weights)).sum(axis=1)
    best = minimize_scalar(lambda t: -weights @ np.log(t * ratios + 1 - t), bounds=(0, 1))
    return float(best.x)


def evidence(opinion: pd.DataFrame, prior: pd.Series, trust: float = 1.0) -> pd.DataFrame:
    """The log of the factor by which a teacher's view changes the odds of each class."""
    return np.log(trust * opinion / prior + 1 - trust)


def pooled_opinion(tables: Sequence[pd.DataFrame], prior: pd.Series) -> pd.DataFrame:
    """Add the :func:`evidence` of the teachers who saw each pair, and return probabilities.

    For a class that a teacher does not know, it is given the mean of those who do.
    """
    by_pair = pd.concat(tables).groupby(level=0)
    total = by_pair.mean().mul(by_pair.size(), axis=0) + np.log(prior)
    return pd.DataFrame(softmax(total.fillna(-np.inf), axis=1), total.index, total.columns)
