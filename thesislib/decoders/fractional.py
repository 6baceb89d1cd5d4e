"""FP.Weighted: weights that minimise a ratio of distances (section 4.2, Algorithms 1 and 2)."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from thesislib._folds import class_balanced_folds
from thesislib._parameters import check_choice, check_count, check_positive, refuse_if_set
from thesislib.decoders.base import class_sums, settle_ties
from thesislib.decoders.distance import distances, losses
from thesislib.decoders.weighted import WeightedDecoder, normalise_weights
from thesislib.decoders.words import Rows

H_GRID = (0.01, 0.1, 1.0, 10.0, 100.0)


class _LossSums(NamedTuple):
    """Class-by-column sums, which are all that Dinkelbach's iteration needs from the rows."""

    own: np.ndarray
    rival: np.ndarray
    reward: np.ndarray


class FractionalDecoder(WeightedDecoder):
    """FP.Weighted: pull words towards their class, and away from its closest rival.

    Dinkelbach's algorithm lowers the ratio of Eq. 4.6. Each step sets a class's weights to the
    softmax of :math:`-F / h` (Eqs. 4.17 and 4.23).

    Parameters
    ----------
    h : float or sequence of float, default=(0.01, 0.1, 1, 10, 100)
        Strength of the entropy penalty; a large h gives equal weights. From a sequence, the most
        accurate on inner folds of the code words is taken, and the largest at a tie. F is a sum
        over rows, so tables of many thousand rows need larger values.
    reading : {"printed", "derived"}, default="printed"
        The second sum of Eq. 4.17 as printed measures the loss against the row's own class.
        "derived" measures it against the rival class, as follows from Eq. 4.6.
    loss : {"square", "hamming", "exponential"}, default="square"
    cv : int, default=9
        Inner folds for choosing h.
    tol : float, default=0.001
        Stop when the ratio falls by no more than this.
    max_iter : int, default=100

    Attributes
    ----------
    weights_ : ndarray of shape (n_classes, n_columns)
    h_ : float
    ratio_history_ : ndarray
        Eq. 4.6 at equal weights, and after each step.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 4.2.
    """

    def __init__(
        self,
        h: float | Sequence[float] = H_GRID,
        *,
        reading: str = "printed",
        loss: str = "square",
        cv: int = 9,
        tol: float = 0.001,
        max_iter: int = 100,
    ) -> None:
        super().__init__(loss)
        self.h = h
        self.reading = reading
        self.cv = cv
        self.tol = tol
        self.max_iter = max_iter

    def _merit(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Any) -> np.ndarray:
        check_choice("reading", self.reading, ("printed", "derived"))
        # The ratio needs a loss that is never negative, which the linear one is not.
        check_choice("FractionalDecoder loss", self.loss, ("square", "hamming", "exponential"))
        check_count("cv", self.cv, 2)
        if np.size(self.h) == 1:
            refuse_if_set(self, "cv", "several values of h to choose from")
        check_count("max_iter", self.max_iter)
        check_positive("tol", self.tol, allow_zero=True)
        rows = Rows(words, y, weights)
        folds = (
            (Rows(*(part[train] for part in rows)), Rows(*(part[test] for part in rows)))
            for train, test in class_balanced_folds(y, self.cv)
        )
        self.h_ = self.choose_h(self.code_, folds)
        merit, self.ratio_history_ = self._dinkelbach(
            self.code_, self._sums(self.code_, rows), self.h_
        )
        return merit

    def choose_h(self, code: np.ndarray, folds: Iterable[tuple[Rows, Rows]]) -> float:
        """Return the candidate h that is most accurate over ``folds``.

        Each fold is a training and a test triple of (words, y, weights). Passing words from columns
        that were refitted on each fold gives the thesis's protocol.
        """
        grid = np.ravel(self.h).tolist()
        for h in grid or [self.h]:
            check_positive("h", h)
        if len(grid) == 1:
            return float(grid[0])
        grid.sort(reverse=True)
        correct = np.zeros(len(grid))
        for train, (words, y, weights) in folds:
            sums = self._sums(code, Rows(*train))
            for position, h in enumerate(grid):
                apart = distances(words, code, self.loss, self._dinkelbach(code, sums, h)[0])
                correct[position] += weights @ (settle_ties(-apart).argmax(axis=1) == y)
        return float(grid[correct.argmax()])

    def _sums(self, code: np.ndarray, rows: Rows) -> _LossSums:
        words, y, weights = rows
        nearness = -distances(words, code, self.loss)
        nearness[np.arange(len(y)), y] = -np.inf
        rival = settle_ties(nearness).argmax(axis=1)
        own_losses = losses(words, code[y], self.loss)
        to_rival = class_sums(losses(words, code[rival], self.loss), rival, weights, len(code))
        printed = self.reading == "printed"
        return _LossSums(
            own=class_sums(own_losses, y, weights, len(code)),
            rival=to_rival,
            reward=class_sums(own_losses, rival, weights, len(code)) if printed else to_rival,
        )

    def _dinkelbach(
        self, code: np.ndarray, sums: _LossSums, h: float
    ) -> tuple[np.ndarray, np.ndarray]:
        def ratio(weights: np.ndarray) -> float:
            return (weights * sums.own).sum() / max((weights * sums.rival).sum(), 1e-100)

        weights = normalise_weights(np.ones(code.shape), code)
        history = [ratio(weights)]
        for _ in range(self.max_iter):
            cost = sums.own - history[-1] * sums.reward
            weights = softmax(np.where(code != 0, -cost / h, -np.inf), axis=1)
            history.append(ratio(weights))
            if history[-2] - history[-1] <= self.tol:
                break
        return weights, np.array(history)
