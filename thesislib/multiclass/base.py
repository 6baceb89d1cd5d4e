"""What all classifiers built from a code share: a base learner, and prediction in batches."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from thesislib._batches import batches
from thesislib._inputs import check_table
from thesislib.decoders.base import Decoder, settle_ties
from thesislib.learners.base import Columns
from thesislib.learners.columns import count_rows, take_rows
from thesislib.learners.owner import BaseLearnerOwner
from thesislib.multiclass.temperature import learn_sharpness, sharpness_rows


def column_names(model: Any) -> np.ndarray:
    check_is_fitted(model)
    return np.array([f"column{b}" for b in range(model.code_matrix_.shape[1])], dtype=object)


class CodedClassifier(ClassifierMixin, TransformerMixin, BaseLearnerOwner):
    """Prediction from fitted ``columns_`` and a fitted ``decoder_``."""

    classes_: np.ndarray
    code_matrix_: np.ndarray
    columns_: Columns
    decoder_: Any

    def _adopt(
        self,
        classes: np.ndarray,
        code: np.ndarray,
        columns: Columns,
        decoder: Any,
        X: Any,
        y: np.ndarray,
        weights: np.ndarray | None,
    ) -> None:
        """Fit the decoder and the temperature to the training words, and keep the model."""
        if (
            getattr(type(decoder), "_fit", None) is Decoder._fit
            and type(decoder).fit is Decoder.fit
        ):
            # The decoder learns nothing, so only the temperature's rows need words.
            rows = sharpness_rows(weights, len(y))
            X, y, weights = take_rows(X, rows), y[rows], None if weights is None else weights[rows]
        words = columns.words(X)
        decoder.fit(words, y, code, X=X, sample_weight=weights)
        self.classes_, self.code_matrix_ = classes, code
        self.columns_, self.decoder_ = columns, decoder
        if not hasattr(decoder, "predict_proba"):
            self.sharpness_ = learn_sharpness(self._scores, words, y, weights)

    def _scores(self, words: np.ndarray) -> np.ndarray:
        return settle_ties(self.decoder_.decision_function(words))

    def _probabilities(self, words: np.ndarray) -> np.ndarray:
        if hasattr(self.decoder_, "predict_proba"):
            return settle_ties(self.decoder_.predict_proba(words))
        return softmax(self.sharpness_ * self._scores(words), axis=1)

    def _from_words(self, X: Any, convert: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        check_is_fitted(self)
        X = check_table(self, X, reset=False)
        parts = list(batches(count_rows(X), max(self.code_matrix_.shape)))
        if len(parts) <= 1:
            return convert(self.columns_.words(X))
        return np.concatenate([convert(self.columns_.words(take_rows(X, rows))) for rows in parts])

    def transform(self, X: Any) -> np.ndarray:
        """Return the code words (Definition 4), of shape (n_rows, n_columns).

        Each entry is 2p - 1, for the probability p of the column's positive side.
        """
        return self._from_words(X, np.asarray)

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the decoder's scores, of shape (n_rows, n_classes).

        For two classes the shape is (n_rows,): the second class's score minus the first's.
        """
        scores = self._from_words(X, self._scores)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities of shape (n_rows, n_classes).

        They are the decoder's own, if it has any. Else they are a softmax of the scores, with a
        temperature learnt on the training rows.
        """
        return self._from_words(X, self._probabilities)

    def predict(self, X: Any) -> np.ndarray:
        """Return the label with the highest score, and the first class at a tie."""
        best = self._from_words(X, lambda words: self._scores(words).argmax(axis=1))
        return self.classes_[best]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the outputs of :meth:`transform`: ``column0``, ``column1`` and so on."""
        return column_names(self)
