"""Labels and probabilities from class scores, in batches of bounded memory."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from thesislib._internal.arrays import batches, count_rows, take_rows
from thesislib._internal.typing import Table, TableLike
from thesislib.decoders.base import settle_ties

# The memory that a query is taken to need, in floats, where a subclass does not say.
_DEFAULT_CELLS_PER_SAMPLE = 4096


class ScoringClassifier(ClassifierMixin, BaseEstimator):
    """Base of the classifiers that give each class a score, of which the highest wins.

    The rows to predict are *queries*. They pass through ``_check_queries`` all at once, and then in
    batches through ``_encode`` and ``_scores``. A subclass must write all of these but ``_encode``.
    """

    classes_: np.ndarray
    # The factor on the scores in the softmax of predict_proba.
    inverse_temperature_: float
    # The cost of predicting class j for a row of class i, at [i, j]. With None, the best score wins.
    _cost_matrix: np.ndarray | None = None

    def _check_queries(self, X: TableLike) -> Table:
        raise NotImplementedError

    def _encode(self, X: Table) -> Table:
        """Map a batch to what ``_scores`` takes, such as code words."""
        return X

    def _scores(self, encoded: Table) -> np.ndarray:
        """Return scores of shape (n_samples, n_classes)."""
        raise NotImplementedError

    def _entries_per_sample(self) -> int:
        """The width of the widest array that prediction makes, which sets the size of a batch."""
        return _DEFAULT_CELLS_PER_SAMPLE

    def _probabilities(self, encoded: Table) -> np.ndarray:
        scores = settle_ties(self._scores(encoded))
        return softmax(self.inverse_temperature_ * scores, axis=1)

    def _decision_scores(self, encoded: Table) -> np.ndarray:
        """The scores, or with a cost matrix, minus the expected cost of predicting each class."""
        if self._cost_matrix is None:
            return settle_ties(self._scores(encoded))
        # Ties are settled on a scale of 1, so that the unit of the costs does not matter.
        unit = np.abs(self._cost_matrix).max() or 1.0
        expected_costs = self._probabilities(encoded) @ (self._cost_matrix / unit)
        return unit * settle_ties(-expected_costs)

    def _in_batches(self, X: TableLike, convert: Callable[[Table], np.ndarray]) -> np.ndarray:
        """Check X, apply ``convert`` to each encoded batch, and join the results."""
        check_is_fitted(self)
        X = self._check_queries(X)
        slices = list(batches(count_rows(X), self._entries_per_sample()))
        if len(slices) <= 1:
            return convert(self._encode(X))
        return np.concatenate([convert(self._encode(take_rows(X, rows))) for rows in slices])

    def decision_function(self, X: TableLike) -> np.ndarray:
        """Return the class scores, of shape (n_samples, n_classes).

        For two classes the shape is (n_samples,): the second class's score minus the first's.
        """
        scores = self._in_batches(X, self._decision_scores)
        if len(self.classes_) == 2:
            return scores[:, 1] - scores[:, 0]
        return scores

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Return probabilities of shape (n_samples, n_classes).

        They are those of the decoder or rule, if it has any. Otherwise they are a softmax of the
        scores, with a temperature that was learnt from the training rows.
        """
        return self._in_batches(X, self._probabilities)

    def predict(self, X: TableLike) -> np.ndarray:
        """Return the label with the highest score, and the first class at a tie."""
        positions = self._in_batches(X, lambda batch: self._decision_scores(batch).argmax(axis=1))
        return self.classes_[positions]

    def __setstate__(self, state: dict[str, object]) -> None:
        """Load a pickle. The first release stored ``inverse_temperature_`` as ``sharpness_``."""
        new_names = {"sharpness_": "inverse_temperature_"}
        super().__setstate__({new_names.get(name, name): value for name, value in state.items()})
