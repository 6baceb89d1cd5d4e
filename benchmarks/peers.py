"""The boosting libraries, each set up so that it neither diverges nor wastes time."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

# CatBoost gives a column of up to this many categories an indicator for each. Its default, statistics
# of the labels, is many times slower where there are many classes.
MAX_ONE_HOT_CATEGORIES = 255


def lightgbm() -> Any:
    from lightgbm import LGBMClassifier  # here, since only some benchmarks need it

    # By default its leaves have no penalty, and the fit can diverge on a rare class, as on Shuttle.
    return LGBMClassifier(reg_lambda=1, n_jobs=1, verbose=-1, random_state=0)


class CatBoost(ClassifierMixin, BaseEstimator):
    """CatBoost on a data frame as it is. It chooses its learning rate to suit ``n_rounds``."""

    def __init__(self, n_rounds: int = 1000) -> None:
        self.n_rounds = n_rounds

    def _with_text_filled(self, X: pd.DataFrame) -> pd.DataFrame:
        """CatBoost takes missing numbers, but refuses a missing category."""
        return X.fillna(dict.fromkeys(self.text_columns_, "missing"))

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        from catboost import CatBoostClassifier

        self.text_columns_ = list(X.select_dtypes(exclude="number"))
        self.model_ = CatBoostClassifier(
            iterations=self.n_rounds,
            cat_features=self.text_columns_,
            one_hot_max_size=MAX_ONE_HOT_CATEGORIES,
            thread_count=1,
            verbose=False,
            allow_writing_files=False,
        )
        self.model_.fit(self._with_text_filled(X), y)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict_proba(self._with_text_filled(X), thread_count=1)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
