"""Our conformal score beside those of the library MAPIE, on one model and one set of held-out rows.

A *score* ranks the labels of a row, and the held-out rows set how many of them a *prediction set*
keeps. Its *coverage* is the share of sets that hold the true label.
"""

from typing import Self

import numpy as np
from mapie.classification import SplitConformalClassifier
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import train_test_split

from thesislib import ConformalWrapper
from thesislib._internal.typing import Classifier

LEARNT = "Ours"
MAPIE_SCORES = ("LAC", "APS", "RAPS")
# As in our conformal classifiers.
_HELD_OUT_SHARE = 0.25
# The *hard* rows are this share of the test rows, on which the model is least sure.
_HARD_SHARE = 0.25


class SetsByScore(ClassifierMixin, BaseEstimator):
    """Fit a ``model`` on part of the rows, and keep the rest for every score."""

    def __init__(
        self, model: Classifier, significance: float, random_state: int | None = None
    ) -> None:
        self.model = model
        self.significance = significance
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        X_train, self.X_held_out_, y_train, self.y_held_out_ = train_test_split(
            X, y, test_size=_HELD_OUT_SHARE, stratify=y, random_state=self.random_state
        )
        self.model_ = clone(self.model).fit(X_train, y_train)
        self.classes_ = self.model_.classes_
        return self

    def predict_sets(self, X: np.ndarray) -> dict[str, np.ndarray]:
        """Return the sets under each score, with a row per query and a column per class."""
        wrapper = ConformalWrapper(
            FrozenEstimator(self.model_), smoothing=True, random_state=self.random_state
        )
        wrapper.fit(self.X_held_out_, self.y_held_out_)
        sets = {LEARNT: np.asarray(wrapper.predict_set(X, self.significance))}
        for score in MAPIE_SCORES:
            peer = SplitConformalClassifier(
                self.model_,
                confidence_level=1 - self.significance,
                conformity_score=score.lower(),
                random_state=self.random_state,
            )
            peer.conformalize(self.X_held_out_, self.y_held_out_)
            # By default APS and RAPS always keep their last label, and so cover more than is asked.
            options = {"include_last_label": "randomized"}
            _, by_level = peer.predict_set(X, conformity_score_params=options)
            sets[score] = by_level[:, :, 0]
        return sets


def size_and_coverage(model: SetsByScore, X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """A metric for ``evaluate``, whose values are named as in "APS/size". Coverage is in percent."""
    confidence = model.model_.predict_proba(X).max(axis=1)
    is_hard = confidence <= np.quantile(confidence, _HARD_SHARE)
    values = {}
    for score, sets in model.predict_sets(X).items():
        is_covered = sets[np.arange(len(y)), np.searchsorted(model.classes_, y)]
        values[f"{score}/size"] = sets.sum(axis=1).mean()
        values[f"{score}/coverage"] = 100 * is_covered.mean()
        values[f"{score}/hard coverage"] = 100 * is_covered[is_hard].mean()
    return values
