"""Testing and pooling the teachers' opinions of the pairs. None of it needs a pair's label.

The *target* is the domain of future queries, and a *source* is a domain with other features. A *pair*
is an item that is seen in both, and its row in each is a *view*. A *teacher* is the classifier of one
of those domains. Its *opinion* is a data frame of probabilities, with a row for each pair that it
has seen, and a column for each class that it knows.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import softmax

# The test stops once this many shuffles have agreed as well as the true pairs do.
STOPPING_COUNT = 10
# It uses a sample of at most this many pairs, which bounds the time of a shuffle.
_MAX_TESTED_PAIRS = 5000
# A shuffle that falls short by no more than this share, a rounding error, counts as a tie.
_TIE_TOLERANCE = 1e-12


def _in_common(target: pd.DataFrame, source: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The two opinions, for the pairs and classes that both have."""
    target, source = target.align(source, join="inner")
    return target.to_numpy(), source.to_numpy()


def agreement_p_value(
    target_opinion: pd.DataFrame,
    source_opinion: pd.DataFrame,
    n_shuffles: int,
    rng: np.random.RandomState,
) -> float:
    """How often the two opinions would agree as well if the pairs were matched at random.

    Their agreement is the expected number of pairs to which both would give the same class. The
    shuffling stops early, as in Besag and Clifford's sequential test.
    """
    target, source = _in_common(target_opinion, source_opinion)
    rows = rng.permutation(len(target))[:_MAX_TESTED_PAIRS]
    target = target[rows]
    source = source[rows]
    observed = np.vdot(target, source) * (1 - _TIE_TOLERANCE)
    n_as_good = 0
    for n_done in range(1, n_shuffles + 1):
        shuffled = source.take(rng.permutation(len(source)), axis=0)
        if np.vdot(target, shuffled) >= observed:
            n_as_good += 1
        if n_as_good == STOPPING_COUNT:
            return n_as_good / n_done
    # The true matching counts as one more shuffle.
    return (1 + n_as_good) / (1 + n_shuffles)


def estimate_trust(target_opinion: pd.DataFrame, source_opinion: pd.DataFrame) -> float:
    """The most likely share of true pairs, if the others are matched at random."""
    target, source = _in_common(target_opinion, source_opinion)
    target_totals = target.sum(axis=1)
    source_totals = source.sum(axis=1)
    # A pair that is of a class which only one teacher knows says nothing about their agreement.
    weights = target_totals * source_totals
    target = target / target_totals[:, None]
    source = source / source_totals[:, None]
    # How much likelier each pair's two views are under a true match than under a random one.
    prior = np.average(source, axis=0, weights=weights)
    likelihood_ratios = (target * source / prior).sum(axis=1)

    def loss(trust: float) -> float:
        return -weights @ np.log(trust * likelihood_ratios + 1 - trust)

    return float(minimize_scalar(loss, bounds=(0, 1)).x)


def evidence(opinion: pd.DataFrame, prior: pd.Series, trust: float = 1.0) -> pd.DataFrame:
    """The log of the factor by which a teacher's view changes the odds of each class.

    With probability ``1 - trust`` the view is of another item, and changes nothing.
    """
    return np.log(trust * opinion / prior + 1 - trust)


def pooled_opinion(evidences: Sequence[pd.DataFrame], prior: pd.Series) -> pd.DataFrame:
    """Add the :func:`evidence` of the teachers who saw each pair, and return probabilities.

    That is Bayes' rule, for views that are independent once the class is known. A teacher who does
    not know a class is taken to give it the mean evidence of those who do.
    """
    by_pair = pd.concat(evidences).groupby(level=0)
    logits = by_pair.mean().mul(by_pair.size(), axis=0) + np.log(prior)
    probabilities = softmax(logits.fillna(-np.inf), axis=1)
    return pd.DataFrame(probabilities, index=logits.index, columns=logits.columns)
