"""FP.Weighted decoding, whose weights minimise a ratio of distances (section 4.2 of the thesis).

A training row's *rival* is the nearest class other than its true one, by the unweighted distance.
The thesis calls it the most confusing class. ``distance.py`` defines *word*, *loss* and *distance*.
The numbers of equations and algorithms are those of the thesis.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from thesislib._internal.arrays import class_balanced_folds, class_sums
from thesislib._internal.parameters import check_choice, check_count, check_positive, refuse_if_set
from thesislib._internal.typing import TableLike
from thesislib.decoders.base import settle_ties
from thesislib.decoders.distance import column_losses, distances
from thesislib.decoders.weighted import WeightedDecoder, normalise_merits
from thesislib.decoders.words import LabelledWords

# The strengths h of the entropy penalty that the thesis tries (section 4.4.1).
H_GRID = (0.01, 0.1, 1.0, 10.0, 100.0)


class _LossSums(NamedTuple):
    """Losses summed by class and column, which are all that Algorithm 2 needs from the rows."""

    # Over the rows of the class, against its code word.
    numerator: np.ndarray
    # Over the rows whose rival is the class, against its code word.
    denominator: np.ndarray
    # The second sum of Eq. 4.17, in the form that the decoder's ``reading`` parameter chooses.
    subtracted: np.ndarray

    def ratio(self, weight_matrix: np.ndarray) -> float:
        """Return the summed distance to the true classes, over that to the rivals (Eq. 4.6)."""
        to_true_classes = (weight_matrix * self.numerator).sum()
        to_rivals = (weight_matrix * self.denominator).sum()
        # The floor avoids a division by 0.
        return to_true_classes / max(to_rivals, 1e-100)


class FractionalDecoder(WeightedDecoder):
    r"""Learn weights that bring words near their class, and far from its rival (FP.Weighted).

    The *rival* :math:`r_i` of training row i is its nearest wrong class, before any weighting. With
    the distance :math:`d_W` of :class:`WeightedDecoder`, the aim is a low ratio (Eq. 4.6):

    .. math:: \lambda = \frac{\sum_i d_W(f_i, y_i)}{\sum_i d_W(f_i, r_i)}

    Algorithm 2 starts here from equal weights. It then computes the ratio and new weights in turn
    (Eqs. 4.17 and 4.23), which is Dinkelbach's algorithm with an entropy penalty:

    .. math::

        F_{kb} = \sum_{i: y_i = k} L(M_{kb} f_{ib})
        - \lambda \sum_{i: r_i = k} L(M_{y_i b} f_{ib}),
        \qquad W_{kb} \propto \exp(-F_{kb} / h)

    Parameters
    ----------
    h : float or sequence of float, default=(0.01, 0.1, 1, 10, 100)
        The strength of the entropy penalty. A large h gives equal weights. From a sequence, the
        most accurate on inner folds is taken, and the largest at a tie. F is a sum over rows, so
        tables of many thousand rows need larger values.
    reading : {"printed", "derived"}, default="printed"
        Which entry of the code the second sum of F uses. "printed" takes the row's true class, as
        above and in the thesis. "derived" takes the rival, :math:`M_{kb}`, as Eq. 4.6 implies. The
        printed form is the default because it matches the published results.
    loss : {"square", "hamming", "exponential"}, default="square"
        The loss L, as for :class:`LossDecoder`. The ratio needs one that is never negative.
    cv : int, default=9
        The number of inner folds for choosing h.
    tol : float, default=0.001
        Stop when a step lowers the ratio by no more than this.
    max_iter : int, default=100
        The most steps to take.

    Attributes
    ----------
    weights_ : ndarray of shape (n_classes, n_columns)
        The weights after the last step. As in Algorithm 2, they stand even if it raised the ratio.
    h_ : float
        The value of h that was used.
    ratio_history_ : ndarray of shape (n_steps + 1,)
        The ratio at equal weights, and after each step.

    Notes
    -----
    The inner folds split the words that ``fit`` is given, so the columns have seen the validation
    rows. To train the columns again in each fold, pass such folds to ``choose_h``.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 4.2.

    Examples
    --------
    The second column is noise, and loses most of its weight.

    >>> from thesislib.decoders import FractionalDecoder
    >>> words = [[-0.9, -0.8], [-0.8, 0.9], [0.9, 0.8], [0.8, -0.9]]
    >>> decoder = FractionalDecoder(h=0.5).fit(words, [0, 0, 1, 1], code=[[-1, -1], [1, 1]])
    >>> decoder.weights_.round(1)
    array([[0.8, 0.2],
           [0.8, 0.2]])
    >>> decoder.ratio_history_[[0, -1]].round(1)
    array([0.4, 0.1])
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

    def _merit(
        self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: TableLike | None
    ) -> np.ndarray:
        check_choice("reading", self.reading, ("printed", "derived"))
        check_choice("FractionalDecoder loss", self.loss, ("square", "hamming", "exponential"))
        check_count("cv", self.cv, minimum=2)
        if np.size(self.h) == 1:
            refuse_if_set(self, "cv", needs="several values of h to choose from")
        check_count("max_iter", self.max_iter)
        check_positive("tol", self.tol, allow_zero=True)

        rows = LabelledWords(words, y, weights)
        inner_folds = (
            (rows.take(training), rows.take(validation))
            for training, validation in class_balanced_folds(y, self.cv)
        )
        self.h_ = self.choose_h(self.code_, inner_folds)
        sums = self._loss_sums(self.code_, rows)
        weight_matrix, self.ratio_history_ = self._minimise_ratio(self.code_, sums, self.h_)
        return weight_matrix

    def choose_h(
        self, code: np.ndarray, folds: Iterable[tuple[LabelledWords, LabelledWords]]
    ) -> float:
        """Return the value in ``h`` that gets most validation rows right.

        Parameters
        ----------
        code : ndarray of shape (n_classes, n_columns)
            The code, over -1, 0 and +1.
        folds : iterable of pairs
            The training and the validation rows of each fold, each as (words, y, weights). Words
            from columns that were trained on each fold give the protocol of section 4.4.1.
        """
        candidates = np.ravel(self.h).tolist()
        # An empty sequence is itself given to the check, which refuses it as not a number.
        for h in candidates or [self.h]:
            check_positive("h", h)
        if len(candidates) == 1:
            return float(candidates[0])

        candidates.sort(reverse=True)  # so that the largest wins a tie
        n_correct = np.zeros(len(candidates))
        for training, (words, y, weights) in folds:
            sums = self._loss_sums(code, training)
            for position, h in enumerate(candidates):
                weight_matrix, _ = self._minimise_ratio(code, sums, h)
                scores = -distances(words, code, self.loss, weight_matrix)
                predicted = settle_ties(scores).argmax(axis=1)
                n_correct[position] += weights @ (predicted == y)
        return float(candidates[n_correct.argmax()])

    def _loss_sums(self, code: np.ndarray, rows: LabelledWords) -> _LossSums:
        words, y, weights = rows
        scores = -distances(words, code, self.loss)
        scores[np.arange(len(y)), y] = -np.inf
        rivals = settle_ties(scores).argmax(axis=1)

        true_losses = column_losses(words, code[y], self.loss)
        rival_losses = column_losses(words, code[rivals], self.loss)
        subtracted_losses = true_losses if self.reading == "printed" else rival_losses
        return _LossSums(
            numerator=class_sums(true_losses, y, weights, len(code)),
            denominator=class_sums(rival_losses, rivals, weights, len(code)),
            subtracted=class_sums(subtracted_losses, rivals, weights, len(code)),
        )

    def _minimise_ratio(
        self, code: np.ndarray, sums: _LossSums, h: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Lines 7 to 18 of Algorithm 2. Return the weight matrix, and the history of the ratio."""
        weight_matrix = normalise_merits(np.ones(code.shape), code)
        ratios = [sums.ratio(weight_matrix)]
        for _ in range(self.max_iter):
            costs = sums.numerator - ratios[-1] * sums.subtracted  # F, of Eq. 4.17
            logits = np.where(code != 0, -costs / h, -np.inf)
            weight_matrix = softmax(logits, axis=1)  # Eq. 4.23
            ratios.append(sums.ratio(weight_matrix))
            if ratios[-2] - ratios[-1] <= self.tol:
                break
        return weight_matrix, np.array(ratios)
