"""Links, which turn a model's outputs for each class into probabilities.

A kernel model's outputs can imply a negative probability, so its link bends them to stay positive.
The link's *softness* is roughly the probability below which the bend sets in. The linear model needs
no bend, and has the softness None.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from thesislib._internal.calibration import fit_temperature

# The softnesses that are tried for a kernel's link.
KERNEL_SOFTNESSES = (0.03, 0.1, 0.3)
# A lower argument of softplus counts as this, so that its logarithm stays finite.
_MIN_SOFTPLUS_ARGUMENT = -50

# Even if the held-out rows show no signal, the logits trail their best by this on average. So a
# part still ranks the classes by its outputs, and not by their priors alone.
_MIN_SPREAD = np.exp(-3)


def _scores(outputs: np.ndarray, softness: float | None) -> np.ndarray:
    """Turn outputs into log-probabilities, up to a constant. With no softness, they are that already.

    A least-squares output estimates 2p - 1, but that p may be negative. So the score is the
    logarithm of ``softplus(p / softness)``, which is positive, and near ``p / softness`` for large p.
    """
    if softness is None:
        return outputs
    scaled = np.maximum((outputs + 1) / (2 * softness), _MIN_SOFTPLUS_ARGUMENT)
    return np.log(np.logaddexp(0, scaled))


class Link(NamedTuple):
    """The probabilities are ``softmax(factor * scores + offset)``."""

    # The summed log-loss on the rows that the link was fitted to.
    loss: float
    factor: float
    softness: float | None
    # The classes' log-priors, or 0 if the outputs allow for them already.
    offset: np.ndarray | float

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        return softmax(self.factor * _scores(outputs, self.softness) + self.offset, axis=1)


def learn_link(
    outputs: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    *,
    softnesses: Sequence[float | None] = (None,),
    offset: np.ndarray | float = 0.0,
) -> Link:
    """Fit a factor to held-out outputs for each softness, and return the link with the least loss."""
    links = []
    for softness in softnesses:
        scores = _scores(outputs, softness)
        factor, loss = fit_temperature(
            scores, y, weights, log_priors=offset, min_spread=_MIN_SPREAD
        )
        links.append(Link(loss, factor, softness, offset))
    return min(links, key=lambda link: link.loss)
