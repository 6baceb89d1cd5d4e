"""From a classifier's raw probabilities to true ones, a decision and a prediction set.

All three are learnt from the probabilities that rows got while they were held out.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from thesislib._calibration import as_logits
from thesislib.conformal.pvalues import (
    calibration_pools,
    count_in_references,
    p_values,
    sorted_references,
)
from thesislib.prediction.metrics import Metric, outcomes

# The shares of the priors that may be mixed in, since a forest gives many probabilities of 0.
_PRIOR_SHARES = (0.001, 0.01, 0.1)
_LOG_POWER_BOUNDS = (-4.0, 2.0)
# Two numbers need no more probabilities than this to be learnt from.
_MAX_SAMPLE_CELLS = 50_000
# Probabilities within 5% of each other count as tied. Those of a weak model are all that close, and
# the small shift from the folds' models to the final one would otherwise cost it much coverage.
_TIE_MARGIN = 0.05


class Answers(NamedTuple):
    """``predicted`` holds positions among the classes. The others have a column for each class."""

    probabilities: np.ndarray
    predicted: np.ndarray
    p_values: np.ndarray


def admit(predicted: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Put each row's predicted class in its set at any significance, which only adds coverage."""
    return np.where(predicted[:, None] == np.arange(p.shape[1]), np.inf, p)


def _log_evidence(raw: np.ndarray, priors: np.ndarray, prior_share: float) -> np.ndarray:
    return np.log((1 - prior_share) * raw / priors + prior_share)


def _fit_power(raw: np.ndarray, y: np.ndarray, priors: np.ndarray) -> tuple[float, float]:
    """Return the prior share and the power with the least log-loss."""
    step = math.ceil(raw.size / _MAX_SAMPLE_CELLS)
    raw, y = raw[::step], y[::step]
    # As if one more row had a random label. Else a model with no mistake would be infinitely sure.
    doubt = 1 / (len(y) + 1)
    targets = np.tile(doubt * priors, (len(y), 1))
    targets[np.arange(len(y)), y] += 1 - doubt

    def loss(log_power: float, evidence: np.ndarray) -> float:
        logits = np.exp(log_power) * evidence + np.log(priors)
        return -np.sum(targets * log_softmax(logits, axis=1))

    fits = {
        share: minimize_scalar(
            loss,
            args=(_log_evidence(raw, priors, share),),
            bounds=_LOG_POWER_BOUNDS,
            options={"xatol": 0.01},
        )
        for share in _PRIOR_SHARES
    }
    best = min(fits, key=lambda share: fits[share].fun)
    return best, float(np.exp(fits[best].x))


@dataclass(frozen=True)
class Calibration:
    """A saved model holds one, so the fields are a stored format.

    The *priors* are the classes' shares of the rows. The raw probabilities get a ``prior_share``
    of them, and their ratio to the priors is raised to a ``power``. So a model that has learnt
    nothing gives the priors. ``balance`` is as :class:`Metric` explains it. ``references`` are
    the held-out rows' nonconformity scores, against which a class gets its conformal p-value.
    """

    priors: np.ndarray
    prior_share: float = 0.0
    power: float = 1.0
    balance: float = 0.0
    references: tuple[np.ndarray, ...] = (np.empty(0),)

    @classmethod
    def learn(
        cls, raw: np.ndarray, y: np.ndarray, priors: np.ndarray, metric: Metric, by_class: bool
    ) -> Self:
        """With ``by_class``, each common class gets its own coverage, and the rare ones share one."""
        if not len(y):
            return cls(priors, _PRIOR_SHARES[-1])
        prior_share, power = _fit_power(raw, y, priors)
        calibration = cls(priors, prior_share, power)
        probabilities = calibration.probabilities(raw)

        def score(balance: float) -> float:
            predicted = replace(calibration, balance=balance).decide(probabilities)
            return metric.score(outcomes(y, probabilities, predicted))

        balance = max(metric.balances, key=score)
        sizes = np.bincount(y, minlength=len(priors))
        pools = calibration_pools(sizes, "pooled" if by_class else False)
        nonconformity = -as_logits(probabilities[np.arange(len(y)), y])
        references = tuple(sorted_references(nonconformity, y, pools))
        return replace(calibration, balance=balance, references=references)

    @property
    def n_calibration(self) -> np.ndarray:
        """The number of rows behind each class's p-value."""
        return np.broadcast_to([len(scores) for scores in self.references], len(self.priors))

    def probabilities(self, raw: np.ndarray) -> np.ndarray:
        evidence = _log_evidence(raw, self.priors, self.prior_share)
        return softmax(self.power * evidence + np.log(self.priors), axis=1)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        # Rounded, so that a tie goes to the first class on every processor.
        return np.argmax((probabilities / self.priors**self.balance).round(9), axis=1)

    def answers(self, raw: np.ndarray) -> Answers:
        probabilities = self.probabilities(raw)
        predicted = self.decide(probabilities)
        nonconformity = -as_logits(probabilities) - _TIE_MARGIN
        counts = count_in_references(list(self.references), nonconformity)
        p = p_values(counts, self.n_calibration)
        return Answers(probabilities, predicted, admit(predicted, p))
