"""From a classifier's raw probabilities to calibrated ones, a decision and a prediction set.

All three are learnt from the probabilities that rows got while they were held out. The *priors* are
the classes' shares of the rows.

1. **Probabilities.** No model is trained with class weights, so the probabilities mean the same under
   every metric. The *raw* ones are the classifier's own, and ``raw / priors`` is its evidence for each
   class. A small ``prior_share`` s is mixed in, so that no class gets 0, and the evidence is raised to
   a ``power`` t, as in temperature scaling. The result is proportional to
   ``priors * ((1 - s) * raw / priors + s) ** t``, with s and t chosen for the least log-loss. A model
   that has learnt nothing gives the priors.
2. **The decision** is the class with the highest ``probabilities / priors ** balance``. The balance is
   0 for accuracy and log-loss, 1 for balanced accuracy, and whichever scores best for macro F1. So the
   prediction need not be the likeliest class.
3. **The prediction set** is conformal. A class is ruled out if its probability is lower than nearly all
   that held-out rows gave to their true classes. *Marginal* sets compare it with all those rows.
   *Pooled* sets compare it with the rows of its own class, and treat the classes of under 20 rows as
   one. They are larger, but do not neglect a rare class. A set always holds the predicted class.

The saved model has seen more rows than the folds' models, so its sets' coverage is approximate.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from thesislib._internal.arrays import evenly_spaced
from thesislib._internal.calibration import as_logits, fit_temperature
from thesislib.conformal.pvalues import (
    calibration_pools,
    count_in_references,
    p_values,
    sorted_references,
)
from thesislib.prediction.metrics import TIE_DECIMALS, Metric, row_outcomes

# The shares of the priors that may be mixed in, since a forest gives many probabilities of 0.
_PRIOR_SHARES = (0.001, 0.01, 0.1)
# A higher power would blow up the noise in the probabilities of a model that has learnt little.
_MAX_POWER = 7.4
# The prior share and the power are only two numbers, so about this many probabilities are enough to
# learn them.
_MAX_SAMPLE_CELLS = 50_000
# Probabilities within 5% of each other count as tied. Those of a weak model are all that close, and
# the small shift from the folds' models to the final one would otherwise cost it much coverage.
_TIE_MARGIN = 0.05


class Answers(NamedTuple):
    """All that a model says of some rows.

    ``predicted`` holds positions among the classes, and the others have a column for each class. A
    row's prediction set holds the classes whose p-value is above the significance.
    """

    probabilities: np.ndarray
    predicted: np.ndarray
    p_values: np.ndarray


def concatenate_answers(parts: Iterable[Answers]) -> Answers:
    fields = zip(*parts, strict=True)
    return Answers._make(np.concatenate(field) for field in fields)


def admit_predicted(class_p_values: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Put each row's predicted class in its set at any significance, which only adds coverage."""
    is_predicted = predicted[:, None] == np.arange(class_p_values.shape[1])
    return np.where(is_predicted, np.inf, class_p_values)


def _log_evidence(raw: np.ndarray, priors: np.ndarray, prior_share: float) -> np.ndarray:
    """The log of how many times likelier than its prior the model finds each class."""
    return np.log((1 - prior_share) * raw / priors + prior_share)


def _fit_power(raw: np.ndarray, y: np.ndarray, priors: np.ndarray) -> tuple[float, float]:
    """Return the prior share and the power with the least log-loss."""
    sample = evenly_spaced(raw.size, _MAX_SAMPLE_CELLS)
    raw = raw[sample]
    y = y[sample]
    fits = {
        share: fit_temperature(
            _log_evidence(raw, priors, share),
            y,
            weights=np.ones(len(y)),
            log_priors=np.log(priors),
            max_factor=_MAX_POWER,
        )
        for share in _PRIOR_SHARES
    }
    best = min(fits, key=lambda share: fits[share].loss)
    return best, fits[best].factor


@dataclass(frozen=True)
class Calibration:
    """The three steps of this module. Saved models pickle it, so its fields must stay compatible."""

    priors: np.ndarray
    prior_share: float = 0.0
    power: float = 1.0
    balance: float = 0.0
    # The held-out rows' sorted *nonconformity* scores, which are minus the log-probability of the
    # true class. There is one array for all classes, or one for each. An empty array rules no class
    # out.
    references: tuple[np.ndarray, ...] = (np.empty(0),)

    @classmethod
    def learn(
        cls, raw: np.ndarray, y: np.ndarray, priors: np.ndarray, metric: Metric, *, by_class: bool
    ) -> Self:
        """Learn from held-out rows. The sets are pooled if ``by_class``, and otherwise marginal."""
        if len(y) == 0:
            return cls(priors, prior_share=max(_PRIOR_SHARES))
        prior_share, power = _fit_power(raw, y, priors)
        calibration = cls(priors, prior_share=prior_share, power=power)
        probabilities = calibration.probabilities(raw)

        def score(balance: float) -> float:
            predicted = replace(calibration, balance=balance).decide(probabilities)
            return metric.score(row_outcomes(y, probabilities, predicted))

        balance = max(metric.balances, key=score)

        class_sizes = np.bincount(y, minlength=len(priors))
        pools = calibration_pools(class_sizes, "pooled" if by_class else False)
        nonconformity = -as_logits(probabilities[np.arange(len(y)), y])
        references = tuple(sorted_references(nonconformity, y, pools))
        return replace(calibration, balance=balance, references=references)

    @property
    def n_calibration(self) -> np.ndarray:
        """The number of held-out rows behind each class's p-value."""
        return np.broadcast_to([len(scores) for scores in self.references], len(self.priors))

    def probabilities(self, raw: np.ndarray) -> np.ndarray:
        evidence = _log_evidence(raw, self.priors, self.prior_share)
        return softmax(self.power * evidence + np.log(self.priors), axis=1)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        scores = probabilities / self.priors**self.balance
        # Rounded, so that a tie goes to the first class on every processor.
        return np.argmax(scores.round(TIE_DECIMALS), axis=1)

    def answers(self, raw: np.ndarray) -> Answers:
        probabilities = self.probabilities(raw)
        predicted = self.decide(probabilities)
        nonconformity = -as_logits(probabilities) - _TIE_MARGIN
        counts = count_in_references(list(self.references), nonconformity)
        class_p_values = p_values(counts, self.n_calibration)
        return Answers(probabilities, predicted, admit_predicted(class_p_values, predicted))
