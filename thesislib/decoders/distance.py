"""Decoding by distance to the class code words (Definitions 7, 8, 18 and 19)."""

from collections.abc import Callable

import numpy as np

from thesislib._parameters import check_choice
from thesislib.decoders.base import Decoder, positive_bits

_SUREST_WORD = 1 - 1e-12


def _log_odds(words: np.ndarray) -> np.ndarray:
    return 2 * np.arctanh(np.clip(words, -_SUREST_WORD, _SUREST_WORD))


# Each is a function of the margin, code entry times output. The thesis's (p - m)² is "square".
LOSSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "hamming": lambda margin: (1 - margin) / 2,
    "square": lambda margin: ((1 - margin) / 2) ** 2,
    "linear": lambda margin: -margin,
    "exponential": lambda margin: np.exp(-margin),
    # These three need an unbounded margin. As in MATLAB's fitcecoc, each is a half at zero.
    "hinge": lambda margin: np.maximum(1 - _log_odds(margin), 0) / 2,
    "logit": lambda margin: np.logaddexp(0, -_log_odds(margin)) / np.log(4),
    "deviance": lambda margin: np.logaddexp(0, -2 * _log_odds(margin)) / np.log(4),
}


def losses(words: np.ndarray, entries: np.ndarray | int, loss: str) -> np.ndarray:
    """Return the loss of each output against the code entries that it is paired with."""
    check_choice("loss", loss, LOSSES)
    outputs = 2.0 * positive_bits(words) - 1 if loss == "hamming" else words
    return LOSSES[loss](outputs * entries)


def distances(
    words: np.ndarray, code: np.ndarray, loss: str, weights: np.ndarray | float = 1.0
) -> np.ndarray:
    """Return the weighted distance of each word to each class, of shape (n_samples, n_classes)."""
    check_choice("loss", loss, LOSSES)
    up, down, idle = (1.0 * weights * (code == side) for side in (1, -1, 0))
    if loss == "hamming":
        bits = positive_bits(words)
        result = (~bits).astype(float) @ up.T + bits.astype(float) @ down.T
    else:
        result = losses(words, 1, loss) @ up.T + losses(words, -1, loss) @ down.T
    return result + LOSSES[loss](np.zeros(1)) * idle.sum(axis=1)


class HammingDecoder(Decoder):
    """Choose the class whose code word differs from the hard outputs least (Definition 7).

    A zero in the code counts as half a difference.

    References
    ----------
    Dietterich and Bakiri (1995), "Solving multiclass learning problems via error-correcting output
    codes", JAIR.

    Examples
    --------
    >>> from thesislib.decoders import HammingDecoder
    >>> code = [[1, 1, 1], [-1, -1, 1], [-1, 1, -1]]
    >>> HammingDecoder().fit(code, [0, 1, 2], code).decision_function([[0.9, -0.2, -0.6]])
    array([[-2., -2., -2.]])
    """

    def _scores(self, words: np.ndarray) -> np.ndarray:
        return -distances(words, self.code_, "hamming")


class LossDecoder(Decoder):
    """Choose the class with the least summed loss (Definition 8).

    A zero in the code costs the loss of an undecided output (Allwein, Schapire and Singer, 2000).

    Parameters
    ----------
    loss : {"square", "linear", "exponential", "hamming", "hinge", "logit", "deviance"}
        The default is the thesis's square loss on probabilities. The last three act on the
        log-odds z of the class's side, which for an SVM is its decision function, up to ±28.
        They are max(0, 1 - z) / 2, log₄(1 + exp(-z)) and log₄(1 + exp(-2z)).

    References
    ----------
    Allwein, Schapire and Singer (2000), "Reducing multiclass to binary: a unifying approach for
    margin classifiers", JMLR.
    """

    def __init__(self, loss: str = "square") -> None:
        self.loss = loss

    def _scores(self, words: np.ndarray) -> np.ndarray:
        return -distances(words, self.code_, self.loss)
