"""What the classifiers that train a binary learner on each column of a code have in common.

:mod:`thesislib.multiclass` defines a code, its columns and a decoder. A subclass chooses the code and
trains its columns. This module fits the decoder, calibrates the probabilities, and predicts. A row's
*word* is the vector of the columns' outputs for it, each in [-1, 1]. Past ``_check_training_rows``,
``y`` holds positions in ``classes_``, which are rows of the code too.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from thesislib._internal.arrays import take_rows
from thesislib._internal.calibration import (
    as_logits,
    learn_inverse_temperature,
    temperature_rows,
    tempered,
)
from thesislib._internal.cross_fitting import CrossFitting
from thesislib._internal.typing import Classifier, Table, TableLike
from thesislib._internal.validation import check_table, encode_labels, row_weights
from thesislib.decoders.base import Decoder, learns_from_rows, settle_ties
from thesislib.learners.base import BinaryLearner, Columns, JoinedColumns
from thesislib.learners.columns import fit_columns_on
from thesislib.learners.owner import BaseLearnerOwner
from thesislib.multiclass.costs import ClassWeight, Cost, check_cost, combine_weights
from thesislib.multiclass.parts import NamedPartsMixin
from thesislib.multiclass.prediction import ScoringClassifier


class CodePart(NamedTuple):
    """Some columns of a code, and the unfitted learner with which they are trained."""

    code: np.ndarray
    learner: Classifier


def column_names(model: BaseEstimator) -> np.ndarray:
    """Name the columns of a fitted model's code, for ``get_feature_names_out``."""
    check_is_fitted(model)
    n_columns = model.code_matrix_.shape[1]
    return np.array([f"column{column}" for column in range(n_columns)], dtype=object)


class CodedClassifier(TransformerMixin, NamedPartsMixin, ScoringClassifier, BaseLearnerOwner):
    """Base of the classifiers that predict from fitted ``columns_`` and a fitted ``decoder_``."""

    code_matrix_: np.ndarray
    columns_: Columns
    decoder_: Decoder
    n_jobs: int | None
    # Pickles of the first release, and subclasses with their own constructor, lack these two.
    class_weight: ClassWeight = None
    cost: Cost = None
    # Pickles of the release at commit 3d2f944 and before may lack these two.
    inverse_temperature_ = 1.0
    # Which classes had training rows of any weight. Calibration leaves the others at probability 0.
    # The default, True, stands for all classes.
    _has_rows: np.ndarray | bool = True

    def _check_training_rows(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Table, np.ndarray, np.ndarray, np.ndarray | None]:
        """Return X, the classes, each row's position among them, and the rows' weights or None."""
        X = check_table(self, X, reset=True)
        classes, y = encode_labels(X, y)
        self._check_learner(X, classes)
        check_cost(self.cost, classes)
        weights = combine_weights(self.class_weight, sample_weight, classes, y)
        return X, classes, y, weights

    def _class_weight_remedy(self) -> str:
        return f"Use ECOCClassifier(class_weight=...) or {type(self).__name__}(cost=...) instead."

    def _fit_decoder(
        self,
        classes: np.ndarray,
        code: np.ndarray,
        columns: Columns,
        decoder: Decoder,
        X: Table,
        y: np.ndarray,
        weights: np.ndarray | None,
    ) -> np.ndarray:
        """Fit the decoder and its temperature on the training words, and set the fitted attributes.

        Return the training words. If the decoder learns nothing, they cover only a sample of the rows.
        """
        has_rows = np.bincount(y, weights=weights, minlength=len(classes)) > 0
        rows: np.ndarray | slice = slice(None)
        if not learns_from_rows(decoder):
            # Words are costly, and only the temperature needs any.
            rows = temperature_rows(weights, len(y))
            X = take_rows(X, rows)
            y = y[rows]
            if weights is not None:
                weights = weights[rows]
        words = columns.training_words(X, rows)
        decoder.fit(words, y, code, X=X, sample_weight=weights)

        self.classes_ = classes
        self.code_matrix_ = code
        self.columns_ = columns
        self.decoder_ = decoder
        self._has_rows = has_rows
        self._cost_matrix = check_cost(self.cost, classes)
        self.inverse_temperature_ = 1.0
        if not hasattr(decoder, "predict_proba"):
            self.inverse_temperature_ = learn_inverse_temperature(self._scores, words, y, weights)
        return words

    def _cross_fitting(
        self, X: Table, words: np.ndarray, y: np.ndarray, weights: np.ndarray | None
    ) -> CrossFitting:
        """Plan the folds for calibration. ``words`` are those that ``_fit_decoder`` returned."""
        # The folds need the words of all rows, and these may be of a sample.
        if len(words) < len(y):
            words = self.columns_.training_words(X)
        # How well each row's word agrees with the code's row for its class.
        margins = np.einsum("ij,ij->i", words, self.code_matrix_[y])
        return CrossFitting(X, y, row_weights(weights, len(y)), margins)

    def _calibrate(
        self, folds: CrossFitting, X: Table, weights: np.ndarray | None, parts: Sequence[CodePart]
    ) -> None:
        """Correct the temperature, by training the code's ``parts`` and the decoder again on folds."""
        y = folds.y

        def held_out_logits(train: np.ndarray, test: np.ndarray) -> np.ndarray:
            fitted_parts = [
                fit_columns_on(
                    train, part.learner, X, y, part.code, sample_weight=weights, n_jobs=self.n_jobs
                )
                for part in parts
            ]
            columns = JoinedColumns(fitted_parts)
            X_train = take_rows(X, train)
            decoder = clone(self.decoder_, safe=False)
            decoder.fit(
                columns.training_words(X_train),
                y[train],
                self.code_matrix_,
                X=X_train,
                sample_weight=None if weights is None else weights[train],
            )
            words = columns.words(take_rows(X, test))
            if hasattr(decoder, "predict_proba"):
                return np.where(self._has_rows, as_logits(decoder.predict_proba(words)), -np.inf)
            return self.inverse_temperature_ * decoder.decision_function(words)

        self.inverse_temperature_ *= folds.calibration_factor(held_out_logits)

    def _check_queries(self, X: TableLike) -> Table:
        return check_table(self, X, reset=False)

    def _entries_per_sample(self) -> int:
        return max(self.code_matrix_.shape)

    def _encode(self, X: Table) -> np.ndarray:
        return self.columns_.words(X)

    def _scores(self, words: np.ndarray) -> np.ndarray:
        return self.decoder_.decision_function(words)

    def _probabilities(self, words: np.ndarray) -> np.ndarray:
        if hasattr(self.decoder_, "predict_proba"):
            probabilities = settle_ties(self.decoder_.predict_proba(words))
            return tempered(probabilities, self.inverse_temperature_, possible=self._has_rows)
        return super()._probabilities(words)

    @property
    def estimators_(self) -> list[Classifier]:
        """The fitted binary classifier of each column, with 1 for the column's positive side.

        Each takes the same X as the whole model. They are for reading: changing one need not change
        the model. A column with rows on one side only, or from a learner's own ``fit_code``, gets a
        stand-in with ``predict``, ``predict_proba`` and ``decision_function``.
        """
        check_is_fitted(self)
        # A grown code has one part for all its starting columns, and then one for each added column.
        parts = self.columns_.parts if isinstance(self.columns_, JoinedColumns) else [self.columns_]
        start, *added = parts
        n_starting_columns = self.code_matrix_.shape[1] - len(added)
        learner = self._learner()
        models = [start.estimator(column, learner) for column in range(n_starting_columns)]
        models += [part.estimator(0, learner) for part in added]

        # Our learners fit all columns at once, so these lack n_features_in_ and feature_names_in_.
        input_attributes = {key: value for key, value in vars(self).items() if key.endswith("_in_")}
        for model in models:
            if isinstance(model, BinaryLearner) and not hasattr(model, "n_features_in_"):
                model.__dict__.update(input_attributes)
        return models

    def transform(self, X: TableLike) -> np.ndarray:
        """Return the code words (Definition 4 of the thesis), of shape (n_samples, n_columns).

        Each entry is 2p - 1, for the probability p of the column's positive side.
        """
        return self._in_batches(X, np.asarray)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Name the outputs of :meth:`transform`: ``column0``, ``column1`` and so on.

        ``input_features`` is part of scikit-learn's interface, and is not used.
        """
        return column_names(self)
