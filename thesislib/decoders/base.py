"""The base class of the decoders, and the rules for bits and ties that all of them follow.

:class:`Decoder` defines the terms and symbols of this package.
"""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from thesislib._internal.typing import TableLike
from thesislib._internal.validation import check_row_weights, row_weights

# Matrix products round differently in batches of different sizes. Both tolerances are far above
# that noise, so that a row's prediction does not depend on the rows predicted with it.
# An output up to this counts as undecided.
_BIT_TOLERANCE = 1e-9
# Scores that differ by up to this relative amount count as tied.
_TIE_TOLERANCE = 1e-12


class Decoder(BaseEstimator, ABC):
    """Base of all decoders, which turn code words into class scores.

    The *code* :math:`M` has a row for each of :math:`K` classes, and a *column* for each of
    :math:`B` binary classifiers. :math:`M_{kb}` is +1 or -1 for the side that class k takes in
    column b, and 0 if the column leaves the class out.

    A sample's *code word* :math:`f`, or *word*, holds the output of each column:
    :math:`f_b = 2p - 1`, where p is the probability of the positive side. Its *bits* are the signs
    of the outputs. A class's code word is its row of the code.

    A subclass writes ``_scores(words)``, and ``_fit(words, y, weights, X)`` if it learns from the
    training rows. Both get checked arrays. It may add ``predict_proba(words)``.

    Attributes
    ----------
    code_ : int8 ndarray of shape (n_classes, n_columns)
        The code that was given to ``fit``.

    Notes
    -----
    The thesis writes codes and words on a scale from 0 to 1, where ours run from -1 to +1. It
    breaks a tie between classes by lot, where we take the first class.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 2.3. Definitions and equations with no other source named are from this thesis.

    Examples
    --------
    This decoder picks the class whose training rows have the nearest mean word.

    >>> import numpy as np
    >>> from scipy.spatial.distance import cdist
    >>> from thesislib.decoders import Decoder
    >>> class MeanWordDecoder(Decoder):
    ...     def _fit(self, words, y, weights, X):
    ...         self.means_ = [
    ...             np.average(words, axis=0, weights=weights * (y == k))
    ...             for k in range(len(self.code_))
    ...         ]
    ...
    ...     def _scores(self, words):
    ...         return -cdist(words, self.means_)
    >>> words = [[-0.2], [0.2], [0.7], [0.9]]
    >>> decoder = MeanWordDecoder().fit(words, [0, 0, 1, 1], code=[[-1], [1]])
    >>> decoder.predict([[0.3], [0.5]])
    array([0, 1])
    """

    def fit(
        self,
        words: ArrayLike,
        y: ArrayLike,
        code: ArrayLike,
        *,
        X: TableLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from the training rows.

        Parameters
        ----------
        words : array of shape (n_samples, n_columns)
            The code words of the training rows, as from ``ECOCClassifier.transform``.
        y : array of shape (n_samples,)
            Each row's class, as a row number of ``code``.
        code : array of shape (n_classes, n_columns)
            The code, over -1, 0 and +1.
        X : table of n_samples rows, optional
            The features. Of our decoders, only :class:`GraphDecoder` needs them.
        sample_weight : array of shape (n_samples,), optional
            How many times each row counts.
        """
        code = np.asarray(code)
        if code.ndim != 2 or not np.isin(code, (-1, 0, 1)).all() or code.min() >= 0:
            raise ValueError("A decoder takes a code over -1, 0 and +1, with -1 for one side.")
        self.code_ = code.astype(np.int8)
        words = self._check_words(words)

        y = np.asarray(y)
        are_row_numbers = y.dtype.kind in "iu" and ((y >= 0) & (y < len(code))).all()
        if y.shape != (len(words),) or not are_row_numbers:
            raise ValueError(
                f"y must give each word's class as a number from 0 to {len(code) - 1}."
            )

        sample_weight = check_row_weights(sample_weight, len(y))
        self._fit(words, y, row_weights(sample_weight, len(y)), X)
        return self

    def decision_function(self, words: ArrayLike) -> np.ndarray:
        """Return the words' scores, of shape (n_samples, n_classes). The highest wins."""
        check_is_fitted(self)
        return settle_ties(self._scores(self._check_words(words)))

    def predict(self, words: ArrayLike) -> np.ndarray:
        """Return each word's class as a row number of the code, and the first class at a tie."""
        return self.decision_function(words).argmax(axis=1)

    def _check_words(self, words: ArrayLike) -> np.ndarray:
        words = np.asarray(words, dtype=float)
        n_columns = self.code_.shape[1]
        if words.ndim != 2 or words.shape[1] != n_columns:
            raise ValueError(
                f"The code has {n_columns} columns, but the words have shape {words.shape}."
            )
        if np.isnan(words).any():
            raise ValueError("The code words contain NaN: a binary classifier gave no score.")
        return words

    def _fit(
        self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: TableLike | None
    ) -> None:
        """Learn from the training rows; by default, nothing. ``code_`` is set already.

        ``weights`` has a weight for each row, which may be 0. A class may have no rows.
        """

    @abstractmethod
    def _scores(self, words: np.ndarray) -> np.ndarray:
        """Return a score for each word and class. No word's scores may depend on the others."""


class ProbabilityDecoder(Decoder):
    """Base of the decoders whose scores are probabilities."""

    def predict_proba(self, words: ArrayLike) -> np.ndarray:
        """Return the words' probabilities, of shape (n_samples, n_classes)."""
        return self.decision_function(words)


def learns_from_rows(decoder: object) -> bool:
    """Whether ``fit`` may do more than keep the code, because it or ``_fit`` is overridden."""
    return any(
        getattr(type(decoder), method, None) is not getattr(Decoder, method)
        for method in ("fit", "_fit")
    )


def positive_bits(words: np.ndarray) -> np.ndarray:
    """Round the outputs to booleans. An undecided column answers its negative side."""
    return words > _BIT_TOLERANCE


def signed_bits(words: np.ndarray) -> np.ndarray:
    """Round the outputs to -1 or +1, by the rule of :func:`positive_bits`."""
    return 2.0 * positive_bits(words) - 1


def settle_ties(scores: np.ndarray) -> np.ndarray:
    """Make a score equal to the best of its row, if it trails that by rounding error alone."""
    best = scores.max(axis=1, keepdims=True)
    is_tied = scores >= best - _TIE_TOLERANCE * (1 + np.abs(best))
    return np.where(is_tied, best, scores)
