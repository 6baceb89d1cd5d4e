"""Optimised weighted decoding (OW; section 2.1 of Zhang and Wu)."""

import warnings
from typing import Any

import numpy as np

from thesislib._parameters import check_positive, refuse_if_set
from thesislib.decoders.hinge_program import HingeProgram
from thesislib.decoders.weighted import WeightedDecoder

MOST_WEIGHTS = 5000


class OptimizedDecoder(WeightedDecoder):
    """Choose the weights with the least training risk, by an exact linear program.

    The risk is the mean over rows of ``max(0, margin - gap)``, summed over the rival classes. Eq. 3
    lets the margin move too, which can drive it to zero, where tied scores cost nothing. So by
    default it is fixed. The code may have 5,000 non-zero entries.

    Parameters
    ----------
    margin : float, default=0.1
    C : float, optional
        Solve Eq. 3 as published, with this C, which chooses the margin too. That needs
        ``C * (n_classes - 1) >= 1``. A warning says when the margin has collapsed.
    loss : {"linear", "square", "exponential", "hamming"}, default="linear"

    Attributes
    ----------
    weights_ : ndarray of shape (n_classes, n_columns)
        One optimum; there are usually many.
    margin_, risk_ : float

    References
    ----------
    Zhang and Wu (2013), "Weight optimization and layered clustering-based ECOC", ICASSP, section
    2.1.
    """

    def __init__(
        self, margin: float = 0.1, *, C: float | None = None, loss: str = "linear"
    ) -> None:
        super().__init__(loss)
        self.margin = margin
        self.C = C

    def _merit(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Any) -> np.ndarray:
        if self.C is not None:
            refuse_if_set(self, "margin", "C=None")
        program = checked_program(words, y, weights, self.code_, self.loss, self.margin, self.C)
        found, self.margin_ = program.solve()
        self.risk_ = program.risk(found, self.margin_)
        warn_of_collapse(self.margin_, self.C)
        return found


def checked_program(
    words: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    code: np.ndarray,
    loss: str,
    margin: float,
    C: float | None,
) -> HingeProgram:
    """Set up Eq. 3 if ``C`` is given, and else the program with a fixed margin."""
    if np.count_nonzero(code) > MOST_WEIGHTS:
        raise ValueError(
            f"Optimised decoding takes a code of at most {MOST_WEIGHTS:,} non-zero entries; got "
            f"{np.count_nonzero(code):,}. Use a shorter code, or decoder='performance'."
        )
    if C is None:
        check_positive("margin", margin)
        return HingeProgram(words, y, weights, code, loss, margin)
    check_positive("C", C)
    if C * (len(code) - 1) < 1:
        raise ValueError(
            f"Eq. 3 is unbounded at C={C:g}: {len(code)} classes need C of at least "
            f"1/{len(code) - 1}. Raise C, or leave it out for a fixed margin."
        )
    return HingeProgram(words, y, weights, code, loss, None, C)


def warn_of_collapse(margin: float, C: float | None) -> None:
    if C is not None and margin < 1e-6:
        warnings.warn(
            f"At C={C:g} the margin of Eq. 3 fell to zero, so classes may tie. Lower C, or leave it "
            "out for a fixed margin.",
            stacklevel=3,
        )
