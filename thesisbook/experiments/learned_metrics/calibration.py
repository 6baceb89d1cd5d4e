"""Calibrating a peer, so that its probabilities can be compared with those of our calibrated model."""

import time
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict

from thesislib._internal.calibration import fit_temperature
from thesislib._internal.typing import Classifier, Table
from thesislib.evaluation.splits import shuffled_folds

_INNER_FOLDS = 3
# One of these is added to every probability. A forest gives many classes exactly 0, which no
# temperature could raise.
_FLOORS = (1e-9, 1e-4, 1e-3, 1e-2)


class Calibrated(ClassifierMixin, BaseEstimator):
    """Fit a ``model``, and make its probabilities as sure as inner folds show that they should be.

    A probability p becomes ``(p + floor_) ** factor_``, scaled so that each row sums to 1. That
    changes no prediction. A search is not repeated in the inner folds, which use its best model.
    ``seconds_`` is the processor time of the model's own fit, without the calibration.
    """

    def __init__(self, model: Classifier, random_state: int | None = None) -> None:
        self.model = model
        self.random_state = random_state

    def fit(self, X: Table, y: np.ndarray) -> Self:
        start = time.process_time()
        self.model_ = clone(self.model).fit(X, y)
        self.seconds_ = time.process_time() - start
        self.classes_, positions = np.unique(y, return_inverse=True)

        folds = list(shuffled_folds(positions, _INNER_FOLDS, self.random_state or 0))
        chosen = getattr(self.model_, "best_estimator_", self.model_)
        held_out = cross_val_predict(chosen, X, y, cv=folds, method="predict_proba")
        weights = np.ones(len(y))
        fits = {
            floor: fit_temperature(np.log(held_out + floor), positions, weights)
            for floor in _FLOORS
        }
        self.floor_ = min(fits, key=lambda floor: fits[floor].loss)
        self.factor_ = fits[self.floor_].factor
        return self

    def predict(self, X: Table) -> np.ndarray:
        return self.model_.predict(X)

    def predict_proba(self, X: Table) -> np.ndarray:
        logits = np.log(self.model_.predict_proba(X) + self.floor_)
        return softmax(self.factor_ * logits, axis=1)


def raw_log_loss(model: Classifier, X: Table, y: np.ndarray) -> dict[str, float]:
    """A metric for ``evaluate``: the log-loss that a :class:`Calibrated` model had before."""
    if not isinstance(model, Calibrated):
        return {}
    return {"raw_log_loss": log_loss(y, model.model_.predict_proba(X), labels=model.classes_)}
