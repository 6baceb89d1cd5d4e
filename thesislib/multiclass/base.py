"""What all classifiers built from a code share: a base learner, columns and a decoder."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from thesislib._calibration import as_logits, tempered
from thesislib._cross_fitting import CrossFitting
from thesislib._inputs import check_table, encode_labels, row_weights
from thesislib._unstable import take_rows
from thesislib.decoders.base import learns_from_rows, settle_ties
from thesislib.decoders.temperature import learn_inverse_temperature, temperature_rows
from thesislib.learners.base import BinaryLearner, Columns, JoinedColumns
from thesislib.learners.columns import fit_columns_on
from thesislib.learners.owner import BaseLearnerOwner
from thesislib.multiclass.costs import check_cost, combine_weights
from thesislib.multiclass.parts import NamedPartsMixin
from thesislib.multiclass.prediction import ScoringClassifier


def column_names(model: Any) -> np.ndarray:
    check_is_fitted(model)
    return np.array([f"column{b}" for b in range(model.code_matrix_.shape[1])], dtype=object)


class CodedClassifier(TransformerMixin, NamedPartsMixin, ScoringClassifier, BaseLearnerOwner):
    """Prediction from fitted ``columns_`` and a fitted ``decoder_``."""

    code_matrix_: np.ndarray
    columns_: Columns
    decoder_: Any
    n_jobs: int | None
    # Pickles of the first release, and subclasses with their own constructor, lack these.
    class_weight: Any = None
    cost: Any = None
    # Under a decoder with probabilities, pickles from 3d2f944 and before lack these.
    inverse_temperature_ = 1.0
    _has_rows: np.ndarray | bool = True

    def _check_training_rows(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray | None]:
        """Return X, the classes, each row's position among them, and the rows' weights."""
        X = check_table(self, X, reset=True)
        classes, y = encode_labels(X, y)
        self._check_learner(X, classes)
        check_cost(self.cost, classes)
        return X, classes, y, combine_weights(self.class_weight, sample_weight, classes, y)

    def _class_weight_remedy(self) -> str:
        return f"Use ECOCClassifier(class_weight=...) or {type(self).__name__}(cost=...) instead."

    def _fit_decoder(
        self,
        classes: np.ndarray,
        code: np.ndarray,
        columns: Columns,
        decoder: Any,
        X: Any,
        y: np.ndarray,
        weights: np.ndarray | None,
    ) -> np.ndarray:
        """Fit the decoder and the temperature to the training words, and keep the model.

        Returns those words. For a decoder that learns nothing, they are of a sample of the rows.
        """
        has_rows = np.bincount(y, weights, len(classes)) > 0
        rows: Any = slice(None)
        if not learns_from_rows(decoder):
            # The decoder learns nothing, so only the temperature's rows need words.
            rows = temperature_rows(weights, len(y))
            X, y, weights = take_rows(X, rows), y[rows], None if weights is None else weights[rows]
        words = columns.training_words(X, rows)
        decoder.fit(words, y, code, X=X, sample_weight=weights)
        self.classes_, self.code_matrix_ = classes, code
        self.columns_, self.decoder_ = columns, decoder
        self._has_rows = has_rows
        self._cost_matrix = check_cost(self.cost, classes)
        self.inverse_temperature_ = 1.0
        if not hasattr(decoder, "predict_proba"):
            self.inverse_temperature_ = learn_inverse_temperature(self._scores, words, y, weights)
        return words

    def _cross_fitting(
        self, X: Any, words: np.ndarray, y: np.ndarray, weights: np.ndarray | None
    ) -> CrossFitting:
        """``words`` are those that ``_fit_decoder`` returned."""
        if len(words) < len(y):
            words = self.columns_.training_words(X)
        margins = np.einsum("ij,ij->i", words, self.code_matrix_[y])
        return CrossFitting(X, y, row_weights(weights, len(y)), margins)

    def _calibrate(
        self,
        rows: CrossFitting,
        X: Any,
        weights: np.ndarray | None,
        learners: Sequence[tuple[Any, np.ndarray]],
    ) -> None:
        """Set the temperature by further fits. ``learners`` pairs each with its part of the code."""

        def refit(train: np.ndarray, test: np.ndarray) -> np.ndarray:
            parts = [
                fit_columns_on(
                    train, one, X, rows.y, code, sample_weight=weights, n_jobs=self.n_jobs
                )
                for one, code in learners
            ]
            columns = JoinedColumns(parts)
            table = take_rows(X, train)
            decoder = clone(self.decoder_, safe=False)
            decoder.fit(
                columns.training_words(table),
                rows.y[train],
                self.code_matrix_,
                X=table,
                sample_weight=None if weights is None else weights[train],
            )
            words = columns.words(take_rows(X, test))
            if hasattr(decoder, "predict_proba"):
                return np.where(self._has_rows, as_logits(decoder.predict_proba(words)), -np.inf)
            return self.inverse_temperature_ * decoder.decision_function(words)

        self.inverse_temperature_ *= rows.calibration_factor(refit)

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
            probabilities = settle_ties(self.decoder_.predict_proba(words))
            return tempered(probabilities, self.inverse_temperature_, self._has_rows)
        return super()._probabilities(words)

    @property
    def estimators_(self) -> list[Any]:
        """The fitted binary classifier of each column, with 1 for the column's positive side."""
        check_is_fitted(self)
        parts = self.columns_.parts if isinstance(self.columns_, JoinedColumns) else [self.columns_]
        # A grown code has its starting columns first, and then a part for each added one.
        n_first = self.code_matrix_.shape[1] - len(parts) + 1
        places = [(parts[0], column) for column in range(n_first)] + [(one, 0) for one in parts[1:]]
        learner = self._learner()
        models = [part.estimator(column, learner) for part, column in places]
        inputs = {key: value for key, value in vars(self).items() if key.endswith("_in_")}
        for model in models:
            if isinstance(model, BinaryLearner) and not hasattr(model, "n_features_in_"):
                model.__dict__.update(inputs)
        return models

    def transform(self, X: Any) -> np.ndarray:
        """Return the code words (Definition 4), of shape (n_samples, n_columns).

        Each entry is 2p - 1, for the probability p of the column's positive side.
        """
        return self._in_batches(X, np.asarray)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the outputs of :meth:`transform`: ``column0``, ``column1`` and so on."""
        return column_names(self)
