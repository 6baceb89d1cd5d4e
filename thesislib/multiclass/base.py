"""What all classifiers built from a code share: a base learner, columns and a decoder."""

from typing import Any

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from thesislib._inputs import check_table
from thesislib.decoders.base import learns_from_rows, settle_ties
from thesislib.learners.base import Columns
from thesislib.learners.columns import take_rows
from thesislib.learners.owner import BaseLearnerOwner
from thesislib.multiclass.prediction import ScoringClassifier
from thesislib.multiclass.temperature import learn_inverse_temperature, temperature_rows


def column_names(model: Any) -> np.ndarray:
    check_is_fitted(model)
    return np.array([f"column{b}" for b in range(model.code_matrix_.shape[1])], dtype=object)


class CodedClassifier(TransformerMixin, ScoringClassifier, BaseLearnerOwner):
    """Prediction from fitted ``columns_`` and a fitted ``decoder_``."""

    code_matrix_: np.ndarray
    columns_: Columns
    decoder_: Any

    def _fit_decoder(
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
        if not learns_from_rows(decoder):
            # The decoder learns nothing, so only the temperature's rows need words.
            rows = temperature_rows(weights, len(y))
            X, y, weights = take_rows(X, rows), y[rows], None if weights is None else weights[rows]
        words = columns.words(X)
        decoder.fit(words, y, code, X=X, sample_weight=weights)
        self.classes_, self.code_matrix_ = classes, code
        self.columns_, self.decoder_ = columns, decoder
        if not hasattr(decoder, "predict_proba"):
            self.inverse_temperature_ = learn_inverse_temperature(self._scores, words, y, weights)

    def _check_queries(self, X: Any) -> Any:
        return check_table(self, X, reset=False)

    def _cells_per_sample(self) -> int:
        return max(self.code_matrix_.shape)

    def _encode(self, X: Any) -> np.ndarray:
        return self.columns_.words(X)

    def _scores(self, words: np.ndarray) -> np.ndarray:
        return self.decoder_.decision_function(words)

    def _probabilities(self, words: np.ndarray) -> np.ndarray:
        if hasattr(self.decoder_, "predict_proba"):
            return settle_ties(self.decoder_.predict_proba(words))
        return super()._probabilities(words)

    def transform(self, X: Any) -> np.ndarray:
        """Return the code words (Definition 4), of shape (n_samples, n_columns).

        Each entry is 2p - 1, for the probability p of the column's positive side.
        """
        return self._in_batches(X, np.asarray)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the outputs of :meth:`transform`: ``column0``, ``column1`` and so on."""
        return column_names(self)
