"""The classifier in a saved model of file format 2, which ``load_model`` describes."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline, make_pipeline

from thesislib._internal.arrays import to_dense
from thesislib._internal.typing import Classifier, Matrix
from thesislib.prediction.calibration import Answers, Calibration


def as_dense(table: Matrix) -> np.ndarray:
    """Make a table dense, as a pipeline step before a model that takes no sparse table.

    Saved models refer to this function by its module and name, so it must stay here.
    """
    return to_dense(table)


class CalibratedModel(ClassifierMixin, BaseEstimator):
    """An ``estimator`` that is fitted on all rows, with its answers corrected by a ``calibration``.

    The calibration was learnt from held-out rows, while the report ranked the estimator.
    """

    def __init__(self, estimator: Classifier, calibration: Calibration) -> None:
        self.estimator = estimator
        self.calibration = calibration

    def fit(self, X: pd.DataFrame, y: ArrayLike) -> Self:
        self.estimator_ = clone(self.estimator).fit(X, y)
        self.classes_ = self.estimator_.classes_
        return self

    @property
    def pipeline(self) -> Pipeline:
        return make_pipeline(self)

    @property
    def n_calibration(self) -> np.ndarray:
        """The number of held-out rows behind each class's p-value."""
        return self.calibration.n_calibration

    def answers(self, X: pd.DataFrame) -> Answers:
        return self.calibration.answers(self.estimator_.predict_proba(X))

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.answers(X).probabilities

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.classes_[self.answers(X).predicted]
