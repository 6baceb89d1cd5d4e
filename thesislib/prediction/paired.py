"""Distillation with its source and pairs bound to it, so that ``fit`` takes one table alone.

The *source* is a second labelled table with other features. The *pairs* are items with no label that
are seen in the columns of both.
"""

import warnings
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin

from thesislib._internal.typing import Classifier
from thesislib.adaptation import DistillationClassifier
from thesislib.datasets.tables.paired import PairedTables


class WithPairs(ClassifierMixin, BaseEstimator):
    """An ``estimator`` that is taught by the source of ``paired``.

    ``fit`` takes some rows of ``paired.table.X``, which must keep their index. The other rows may be
    held out for a test, so their *subjects*, the people or things behind them, are left out of the
    source and the pairs. The classes that only the source has are left out too.
    """

    def __init__(self, estimator: Classifier, paired: PairedTables | None) -> None:
        self.estimator = estimator
        self.paired = paired

    def fit(self, X: pd.DataFrame, y: ArrayLike) -> Self:
        assert self.paired is not None
        source = self.paired.source
        subjects = self.paired.subjects
        held_out = subjects.table.drop(X.index)
        source_rows = ~subjects.source.isin(held_out) & source.y.isin(y)
        pair_rows = ~subjects.pairs.isin(held_out)

        model = DistillationClassifier(self.estimator)
        if source.y[source_rows].nunique() > 1:
            sources = [(source.X[source_rows], source.y[source_rows])]
            pairs = [(self.paired.pairs.table[pair_rows], self.paired.pairs.source[pair_rows])]
            with warnings.catch_warnings():
                # The report counts the folds that use the source, so no warning is needed.
                warnings.filterwarnings("ignore", "Source 0 is not used")
                model.fit(X, y, sources=sources, pairs=pairs)
        else:
            model.fit(X, y)
        self.estimator_ = model
        self.used_source_ = bool(model.used_sources_.any())
        self.classes_ = model.classes_
        self.n_features_in_ = model.n_features_in_
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.estimator_.predict(X)

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.estimator_.predict_proba(X)

    def __getstate__(self) -> dict[str, object]:
        """Return the state to pickle, which after ``fit`` leaves out the source's rows."""
        state = super().__getstate__()
        if hasattr(self, "estimator_"):
            return state | {"paired": None}
        return state
