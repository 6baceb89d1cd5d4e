"""Labels and probabilities from class scores, in batches of bounded memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from thesislib._batches import batches
from thesislib._unstable import take_rows
from thesislib.decoders.base import settle_ties
from thesislib.learners.columns import count_rows


class ScoringClassifier(ClassifierMixin, BaseEstimator):
    """A subclass checks the queries, maps them to its own space, and scores them there."""

    classes_: np.ndarray
    inverse_temperature_: float
    _cost_matrix: np.ndarray | None = None

    def _check_queries(self, X: Any) -> Any:
        raise NotImplementedError

    def _scores(self, encoded: Any) -> np.ndarray:
        raise NotImplementedError

    def _encode(self, X: Any) -> Any:
        return X

    def _cells_per_sample(self) -> int:
        return 4096

    def _probabilities(self, encoded: Any) -> np.ndarray:
        return softmax(self.inverse_temperature_ * settle_ties(self._scores(encoded)), axis=1)

    def _decision_scores(self, encoded: Any) -> np.ndarray:
        if self._cost_matrix is None:
            return settle_ties(self._scores(encoded))
        # Ties are judged on a scale of one, so that the unit of the costs does not matter.
        unit = np.abs(self._cost_matrix).max() or 1.0
        return unit * settle_ties(-self._probabilities(encoded) @ (self._cost_matrix / unit))

    def _in_batches(self, X: Any, convert: Callable[[Any], np.ndarray]) -> np.ndarray:
        check_is_fitted(self)
        X = self._check_queries(X)
        parts = list(batches(count_rows(X), self._cells_per_sample()))
        if len(parts) <= 1:
            return convert(self._encode(X))
        return np.concatenate([convert(self._encode(take_rows(X, rows))) for rows in parts])

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the class scores, of shape (n_samples, n_classes).

        For two classes the shape is (n_samples,): the second class's score minus the first's.
        With a ``cost``, a score is minus the expected cost of predicting that class.
        """
        scores = self._in_batches(X, self._decision_scores)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities of shape (n_samples, n_classes).

        They are those of the decoder or rule, if it has any. Else they are a softmax of the
        scores, with a temperature that the training rows set.
        """
        return self._in_batches(X, self._probabilities)

    def predict(self, X: Any) -> np.ndarray:
        """Return the label with the highest score, and the first class at a tie."""
        best = self._in_batches(X, lambda part: self._decision_scores(part).argmax(axis=1))
        return self.classes_[best]

    @property
    def sharpness_(self) -> float:
        """The first release's name for ``inverse_temperature_``."""
        return self.inverse_temperature_

    def __setstate__(self, state: dict[str, Any]) -> None:
        renamed = {"sharpness_": "inverse_temperature_"}
        super().__setstate__({renamed.get(name, name): value for name, value in state.items()})
