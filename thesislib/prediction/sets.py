"""The classifier in a saved model of file format 1. Such files are read, and no longer written."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from thesislib.conformal import ConformalWrapper
from thesislib.prediction.calibration import Answers, admit_predicted


class WithSets(BaseEstimator):
    """A pipeline that was fitted on all rows, and further fits of it that calibrate the sets."""

    estimator_: Pipeline
    wrapper_: ConformalWrapper
    classes_: np.ndarray

    @property
    def pipeline(self) -> Pipeline:
        return self.estimator_

    @property
    def n_calibration(self) -> np.ndarray:
        return self.wrapper_.n_calibration_

    def answers(self, X: pd.DataFrame) -> Answers:
        predicted = pd.Index(self.classes_).get_indexer(self.estimator_.predict(X))
        p_values = admit_predicted(self.wrapper_.predict_p(X), predicted)
        return Answers(self.estimator_.predict_proba(X), predicted, p_values)
