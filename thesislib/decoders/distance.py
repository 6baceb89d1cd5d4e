"""Decoding by the distance from a word to each class's code word.

A *code* has a row for each class, its *code word*, and a column for each binary classifier. A *word*
holds those classifiers' outputs for one sample, each in [-1, 1].

An output's *margin* for a class is the output times the class's entry in that column, so it is
positive where the two agree. A *loss* turns a margin into a cost, and the *distance* is the sum of
the losses over the columns.
"""

from collections.abc import Callable

import numpy as np

from thesislib._internal.parameters import check_choice
from thesislib.decoders.base import Decoder, positive_bits, signed_bits

# A margin of ±1 would have infinite log-odds. This bounds them at about ±28.
_MAX_MARGIN = 1 - 1e-12


def _log_odds(margins: np.ndarray) -> np.ndarray:
    return 2 * np.arctanh(np.clip(margins, -_MAX_MARGIN, _MAX_MARGIN))


# A loss that is added here works in LossDecoder and the weighted decoders.
LOSSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "hamming": lambda margins: (1 - margins) / 2,
    "square": lambda margins: ((1 - margins) / 2) ** 2,
    "linear": lambda margins: -margins,
    "exponential": lambda margins: np.exp(-margins),
    # These three need an unbounded margin, and so take its log-odds. As in MATLAB's fitcecoc, each is
    # scaled to be a half at zero.
    "hinge": lambda margins: np.maximum(1 - _log_odds(margins), 0) / 2,
    "logit": lambda margins: np.logaddexp(0, -_log_odds(margins)) / np.log(4),
    "deviance": lambda margins: np.logaddexp(0, -2 * _log_odds(margins)) / np.log(4),
}


def column_losses(words: np.ndarray, entries: np.ndarray | int, loss: str) -> np.ndarray:
    """Return the loss of each output. ``entries`` is one entry of the code, or one for each output."""
    check_choice("loss", loss, LOSSES)
    outputs = signed_bits(words) if loss == "hamming" else words
    return LOSSES[loss](outputs * entries)


def distances(
    words: np.ndarray, code: np.ndarray, loss: str, weights: np.ndarray | float = 1.0
) -> np.ndarray:
    """Return the distance of each word to each class, of shape (n_samples, n_classes).

    ``weights`` multiplies the loss of each class and column, and has the shape of the code.
    """
    # An entry of the code has only three values. So each output's loss is computed once against +1
    # and once against -1, and matrix products sum the losses for all classes.
    positive_weights = (code > 0).astype(float) * weights
    negative_weights = (code < 0).astype(float) * weights
    zero_weights = (code == 0).astype(float) * weights
    if loss == "hamming":
        # This gives the totals of the other branch, in fewer passes over the words.
        bits = positive_bits(words)
        totals = (~bits).astype(float) @ positive_weights.T
        totals += bits.astype(float) @ negative_weights.T
    else:
        totals = column_losses(words, 1, loss) @ positive_weights.T
        totals += column_losses(words, -1, loss) @ negative_weights.T
    loss_at_zero = LOSSES[loss](np.zeros(1))
    return totals + loss_at_zero * zero_weights.sum(axis=1)


class HammingDecoder(Decoder):
    r"""Choose the class whose code word differs from the word's bits in the fewest columns.

    The score of class k is minus the Hamming distance of Definition 7:

    .. math:: d(f, k) = \sum_b \frac{1 - M_{kb} \operatorname{sign}(f_b)}{2}

    So a zero in the code counts as half a difference. An output of 0 counts as negative. The
    decoder learns nothing, and ignores how sure each column is; :class:`LossDecoder` uses that.

    References
    ----------
    Dietterich and Bakiri (1995), "Solving multiclass learning problems via error-correcting output
    codes", JAIR.

    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 2.4.3.

    Examples
    --------
    The first bit of this word is wrong for class 1, which is still the nearest.

    >>> from thesislib.codes import ExhaustiveCode
    >>> from thesislib.decoders import HammingDecoder
    >>> code = ExhaustiveCode().matrix(4)
    >>> code[1].tolist()
    [-1, -1, -1, -1, 1, 1, 1]
    >>> decoder = HammingDecoder().fit(words=code, y=[0, 1, 2, 3], code=code)
    >>> decoder.decision_function([[0.3, -0.9, -0.8, -0.6, 0.7, 0.9, 0.4]])
    array([[-3., -1., -5., -5.]])
    """

    def _scores(self, words: np.ndarray) -> np.ndarray:
        return -distances(words, self.code_, loss="hamming")


class LossDecoder(Decoder):
    r"""Choose the class against whose code word the outputs have the least summed loss.

    The score of class k is minus the loss-based distance of Definition 8:

    .. math:: d(f, k) = \sum_b L(M_{kb} f_b)

    An unsure column so counts for less than a sure one. A zero in the code costs :math:`L(0)`, as
    an undecided output does. The decoder learns nothing, so it suits a learner that fits its
    training rows perfectly, such as a forest.

    Parameters
    ----------
    loss : str, default="square"
        The loss L of the margin :math:`m = M_{kb} f_b`:

        - "square" is ((1 - m) / 2)², the thesis's squared error of a probability.
        - "linear" is -m.
        - "exponential" is exp(-m).
        - "hamming" gives :class:`HammingDecoder`.

        Three more, from MATLAB's ``fitcecoc``, act on the log-odds z of the class's side, up to
        ±28. For an SVM, z is its decision function.

        - "hinge" is max(0, 1 - z) / 2.
        - "logit" is log₄(1 + exp(-z)).
        - "deviance" is log₄(1 + exp(-2z)).

    References
    ----------
    Allwein, Schapire and Singer (2000), "Reducing multiclass to binary: a unifying approach for
    margin classifiers", JMLR.

    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 2.4.3.

    Examples
    --------
    Two columns claim this word, so its bits would tie classes 0 and 1. The surer column wins.

    >>> from thesislib.decoders import LossDecoder
    >>> code = [[1, -1, -1], [-1, 1, -1], [-1, -1, 1]]
    >>> decoder = LossDecoder().fit(words=code, y=[0, 1, 2], code=code)
    >>> decoder.decision_function([[0.2, 0.8, -1.0]]).round(2)
    array([[-0.97, -0.37, -2.17]])
    """

    def __init__(self, loss: str = "square") -> None:
        self.loss = loss

    def _scores(self, words: np.ndarray) -> np.ndarray:
        return -distances(words, self.code_, self.loss)
