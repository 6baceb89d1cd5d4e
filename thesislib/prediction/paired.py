"""Distillation with its source and pairs bound to it, so that ``fit`` takes the target alone."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from thesislib.adaptation import DistillationClassifier
from thesislib.datasets.tables.paired import PairedTables


class WithPairs(ClassifierMixin, BaseEstimator):
    """``X`` is some rows of ``paired.table.X``, under their index.

    The other rows may be held out for a test, so their subjects leave the source and the pairs.
    """

    def __init__(self, estimator: Any, paired: PairedTables | None) -> None:
        self.estimator = estimator
        self.paired = paired

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        assert self.paired is not None
        source, (in_table, in_source, in_pairs) = self.paired.source, self.paired.subjects
        held_out = in_table.drop(X.index)
        kept = ~in_source.isin(held_out) & source.y.isin(y)
        views = tuple(view[~in_pairs.isin(held_out)] for view in self.paired.pairs)
        extra = [(source.X[kept], source.y[kept])], [views]
        model = DistillationClassifier(self.estimator)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Source 0 is not used")
            model.fit(X, y, *(extra if source.y[kept].nunique() > 1 else ()))
        self.estimator_, self.used_source_ = model, bool(model.used_sources_.any())
        self.classes_, self.n_features_in_ = model.classes_, model.n_features_in_
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.estimator_.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(X)

    def __getstate__(self) -> dict[str, Any]:
        """Once fitted, it is saved without the source's rows."""
        state = super().__getstate__()
        return state | {"paired": None} if hasattr(self, "estimator_") else state
