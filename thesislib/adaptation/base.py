"""What the adaptation estimators share: their ``fit``, and prediction from class scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from thesislib._batches import batches
from thesislib._inputs import encode_labels
from thesislib.adaptation.domains import Table, check_sources
from thesislib.decoders.base import settle_ties
from thesislib.multiclass.temperature import learn_sharpness


class AdaptationClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A subclass writes ``_fit(domains, n_classes)``, with the target first, and ``_scores(X)``."""

    @abstractmethod
    def _fit(self, domains: list[Table], n_classes: int) -> None: ...

    @abstractmethod
    def _scores(self, X: Any) -> np.ndarray: ...

    def fit(self, X: Any, y: Any, sources: Any = None) -> Self:
        """Learn from the target rows ``X``, which have the features of future queries.

        Parameters
        ----------
        X : dense or sparse table of shape (n_rows, n_features)
        y : array of shape (n_rows,)
        sources : list of (X_source, y_source), optional
            Labelled tables, each with its own rows and features. Only the target's classes are
            predicted, so source rows of any other class are left out. A source may lack classes.
        """
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64)
        classes, y = encode_labels(X, y)
        self._fit([(X, y), *check_sources(sources, classes)], len(classes))
        self.classes_ = classes
        self.sharpness_ = learn_sharpness(self._scores, X, y)
        return self

    def _probabilities(self, X: Any) -> np.ndarray:
        return softmax(self.sharpness_ * settle_ties(self._scores(X)), axis=1)

    def _in_batches(self, X: Any, convert: Callable[[Any], np.ndarray]) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        return np.concatenate([convert(X[rows]) for rows in batches(X.shape[0], 4096)])

    def decision_function(self, X: Any) -> np.ndarray:
        """Return scores of shape (n_rows, n_classes), or (n_rows,) for two classes."""
        scores = settle_ties(self._in_batches(X, self._scores))
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities of shape (n_rows, n_classes).

        They are a softmax of the scores, with a temperature learnt on the target's training rows.
        """
        return self._in_batches(X, self._probabilities)

    def predict(self, X: Any) -> np.ndarray:
        """Return the label with the highest score, and the first class at a tie."""
        best = settle_ties(self._in_batches(X, self._scores)).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
