"""The classifier in a saved model of format 2."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline, make_pipeline

from thesislib.prediction.calibration import Answers, Calibration


def as_dense(table: np.ndarray | sparse.csr_array) -> np.ndarray:
    """A step after the encoder, for the models that take no sparse table. Pickles name it."""
    return table if isinstance(table, np.ndarray) else table.toarray()


class CalibratedModel(ClassifierMixin, BaseEstimator):
    """An ``estimator`` on all rows, under the ``calibration`` that its held-out answers gave."""

    def __init__(self, estimator: BaseEstimator, calibration: Calibration) -> None:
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
        return self.calibration.n_calibration

    def answers(self, X: pd.DataFrame) -> Answers:
        return self.calibration.answers(self.estimator_.predict_proba(X))

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.answers(X).probabilities

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.classes_[self.answers(X).predicted]
