"""What every decoder offers, and the rules for bits and ties that all of them follow."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from scipy.sparse import csc_array
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from thesislib._inputs import check_row_weights, row_weights

# Matrix products round differently in batches of different size. These margins are far above that
# noise, so that it cannot decide a bit or a tie.
_ZERO_WORD = 1e-9
_TIED_SCORES = 1e-12


class Decoder(BaseEstimator, ABC):
    """Base of all decoders, which turn code words into class scores.

    A code word holds one number in [-1, 1] per column: 2p - 1, for the probability p of the
    column's positive side. A subclass writes ``_scores(words)``, and ``_fit(words, y, weights, X)``
    if it learns from the training rows. It may add ``predict_proba(words)``.

    Attributes
    ----------
    code_ : ndarray of shape (n_classes, n_columns)
    """

    def fit(
        self, words: Any, y: Any, code: Any, *, X: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn from the training rows.

        Parameters
        ----------
        words : array of shape (n_samples, n_columns)
        y : array of shape (n_samples,)
            Each row's class, as a row number of ``code``.
        code : array of shape (n_classes, n_columns), over {-1, 0, +1}
        X : table of n_samples rows, optional
            The features. Only the graph decoders need them.
        sample_weight : array of shape (n_samples,), optional
        """
        code = np.asarray(code)
        if code.ndim != 2 or not np.isin(code, (-1, 0, 1)).all() or code.min() >= 0:
            raise ValueError("A decoder takes a code over -1, 0 and +1, with -1 for one side.")
        self.code_ = code.astype(np.int8)
        words, y = self._check_words(words), np.asarray(y)
        numbered = y.dtype.kind in "iu" and ((y >= 0) & (y < len(code))).all()
        if y.shape != (len(words),) or not numbered:
            raise ValueError(
                f"y must give each word's class as a number from 0 to {len(code) - 1}."
            )
        self._fit(words, y, row_weights(check_row_weights(sample_weight, len(y)), len(y)), X)
        return self

    def decision_function(self, words: Any) -> np.ndarray:
        """Return scores of shape (n_samples, n_classes). The highest wins."""
        check_is_fitted(self)
        return settle_ties(self._scores(self._check_words(words)))

    def predict(self, words: Any) -> np.ndarray:
        """Return each word's class as a row number of the code, and the first class at a tie."""
        return self.decision_function(words).argmax(axis=1)

    def _check_words(self, words: Any) -> np.ndarray:
        words = np.asarray(words, dtype=float)
        if words.ndim != 2 or words.shape[1] != self.code_.shape[1]:
            raise ValueError(
                f"The code has {self.code_.shape[1]} columns, but the words have shape {words.shape}."
            )
        if np.isnan(words).any():
            raise ValueError("The code words contain NaN: a binary classifier gave no score.")
        return words

    def _fit(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Any) -> None:
        """Learn nothing, unless a subclass says otherwise."""

    @abstractmethod
    def _scores(self, words: np.ndarray) -> np.ndarray: ...


class ProbabilityDecoder(Decoder):
    """Base of the decoders whose scores are probabilities."""

    def predict_proba(self, words: Any) -> np.ndarray:
        """Return probabilities of shape (n_samples, n_classes)."""
        return self.decision_function(words)


def learns_from_rows(decoder: Any) -> bool:
    """Whether ``fit`` may do more than keep the code."""
    kind = type(decoder)
    return any(getattr(kind, name, None) is not vars(Decoder)[name] for name in ("fit", "_fit"))


def positive_bits(words: np.ndarray) -> np.ndarray:
    """The hard outputs. An undecided column answers its negative side."""
    return words > _ZERO_WORD


def settle_ties(scores: np.ndarray) -> np.ndarray:
    """Raise scores that trail their row's best by rounding error alone to that best."""
    best = scores.max(axis=1, keepdims=True)
    return np.where(scores >= best - _TIED_SCORES * (1 + np.abs(best)), best, scores)


def class_sums(
    values: np.ndarray, y: np.ndarray, weights: np.ndarray, n_classes: int
) -> np.ndarray:
    """Add up the weighted rows of ``values`` by class."""
    members = csc_array((weights, y, np.arange(len(y) + 1)), shape=(n_classes, len(y)))
    return members @ values
