"""Optimised weighted (OW) decoding, from section 2.1 of Zhang and Wu's paper on WOLC-ECOC.

This module checks the parameters. ``hinge_program.py`` solves the linear program. Eq. 3 is that of
the paper, and :class:`OptimizedDecoder` states it. ``base.py`` defines *word* and *column*.
"""

import warnings

import numpy as np

from thesislib._internal.parameters import check_positive, refuse_if_set
from thesislib._internal.typing import TableLike
from thesislib.decoders.hinge_program import HingeProgram
from thesislib.decoders.weighted import WeightedDecoder

# The program has an unknown weight for each non-zero entry of the code. This bounds its size.
MAX_WEIGHTS = 5000
# A margin below this has collapsed to zero.
_MIN_MARGIN = 1e-6


class OptimizedDecoder(WeightedDecoder):
    r"""Choose the weights with the least hinge loss on the training rows, by a linear program (OW).

    Each training row should be nearer to its true class than to any other, by a *margin* μ. With
    the distance :math:`d_W` of :class:`WeightedDecoder`, the *risk* is the mean shortfall:

    .. math::

        R(W, \mu) = \frac{1}{n} \sum_i \sum_{k \ne y_i}
        \max\big(0, \mu + d_W(f_i, y_i) - d_W(f_i, k)\big)

    Eq. 3 of Zhang and Wu minimises :math:`C R - \mu` over both W and μ ≥ 0. That can drive the
    margin to zero, where tied scores cost nothing. So by default we fix μ, and minimise R.

    Parameters
    ----------
    margin : float, default=0.1
        The fixed margin μ.
    C : float, optional
        If given, solve Eq. 3 with this C, which chooses the margin too. That needs
        ``C * (n_classes - 1) >= 1``. A warning says when the margin has collapsed.
    loss : str, default="linear"
        A column's loss: the paper's "linear", or another of :class:`LossDecoder`.

    Attributes
    ----------
    weights_ : ndarray of shape (n_classes, n_columns)
        An exact optimum. There are usually many.
    margin_ : float
        The margin, whether fixed or chosen.
    risk_ : float
        The least value of the objective: R, or :math:`C R - \mu` if C is given.

    Notes
    -----
    The code may have at most 5,000 non-zero entries, which is 70 classes for one-vs-all.

    As printed, the δ of Eq. 3 compares a row's number with its class. We read it as 1 for each
    class but the true one.

    References
    ----------
    Zhang and Wu (2013), "Weight optimization and layered clustering-based ECOC", ICASSP, section
    2.1.

    Examples
    --------
    The second column is surely wrong on half the rows, and the first is barely right on all.

    >>> from thesislib.decoders import LossDecoder, OptimizedDecoder
    >>> code = [[-1, -1], [1, 1]]
    >>> words = [[-0.2, -0.9], [-0.2, 0.9], [0.2, 0.9], [0.2, -0.9]]
    >>> y = [0, 0, 1, 1]
    >>> LossDecoder().fit(words, y, code).predict(words)
    array([0, 1, 1, 0])
    >>> OptimizedDecoder().fit(words, y, code).predict(words)
    array([0, 0, 1, 1])
    """

    def __init__(
        self, margin: float = 0.1, *, C: float | None = None, loss: str = "linear"
    ) -> None:
        super().__init__(loss)
        self.margin = margin
        self.C = C

    def _merit(
        self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: TableLike | None
    ) -> np.ndarray:
        if self.C is not None:
            refuse_if_set(self, "margin", needs="C=None")
        program = checked_program(words, y, weights, self.code_, self.loss, self.margin, self.C)
        weight_matrix, self.margin_ = program.solve()
        self.risk_ = program.risk(weight_matrix, self.margin_)
        warn_of_collapse(self.margin_, self.C)
        return weight_matrix


def checked_program(
    words: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    code: np.ndarray,
    loss: str,
    margin: float,
    C: float | None,
) -> HingeProgram:
    """Set up Eq. 3 if ``C`` is given, and else the program with a fixed ``margin``."""
    n_weights = np.count_nonzero(code)
    if n_weights > MAX_WEIGHTS:
        raise ValueError(
            f"Optimised decoding takes a code of at most {MAX_WEIGHTS:,} non-zero entries; got "
            f"{n_weights:,}. Use a shorter code, or decoder='performance'."
        )
    if C is None:
        check_positive("margin", margin)
        return HingeProgram(words, y, weights, code, loss, margin=margin)

    check_positive("C", C)
    n_rivals = len(code) - 1
    if C * n_rivals < 1:
        raise ValueError(
            f"Eq. 3 is unbounded at C={C:g}: {len(code)} classes need C of at least "
            f"1/{n_rivals}. Raise C, or leave it out for a fixed margin."
        )
    return HingeProgram(words, y, weights, code, loss, margin=None, C=C)


def warn_of_collapse(margin: float, C: float | None) -> None:
    """Warn if Eq. 3 chose a margin of zero."""
    if C is not None and margin < _MIN_MARGIN:
        warnings.warn(
            f"At C={C:g} the margin of Eq. 3 fell to zero, so classes may tie. Lower C, or leave it "
            "out for a fixed margin.",
            stacklevel=3,
        )
