"""One domain's view of the rows: tables of any kind, and any classifier's opinion of them."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import get_tags

from thesislib._calibration import HeldOut
from thesislib._cross_fitting import CrossFitting, Refit
from thesislib._sharing import shared
from thesislib._unstable import take_rows
from thesislib.decoders.temperature import learn_inverse_temperature, temperature_rows
from thesislib.learners.columns import count_rows
from thesislib.multiclass import KernelECOCClassifier

_LEAST_PROBABILITY = 1e-6


class GapFiller(TransformerMixin, BaseEstimator):
    """Put medians in the gaps of numeric columns, and leave the table's kind and text as they are."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self.medians_ = None
        if isinstance(X, pd.DataFrame):
            self.medians_ = X.select_dtypes("number").median().fillna(0)
        elif sparse.issparse(X):
            self.medians_ = SimpleImputer(strategy="median", keep_empty_features=True).fit(X)
        elif hasattr(X, "dtype") and X.dtype.kind in "iufO" and X.ndim == 2:
            frame = pd.DataFrame(X)
            numbers = frame.apply(pd.to_numeric, errors="coerce") if X.dtype == object else frame
            self.medians_ = numbers.median().mask(frame.isna().all(), 0).to_numpy()
        return self

    def transform(self, X: Any) -> Any:
        if isinstance(self.medians_, pd.Series):
            X = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=self.medians_.index)
            gapped = [name for name in self.medians_.index if X[name].hasnans]
            return X.astype(dict.fromkeys(gapped, float)).fillna(self.medians_)
        if self.medians_ is None or (sparse.issparse(X) and not np.isnan(X.data).any()):
            return X
        if isinstance(self.medians_, SimpleImputer):
            return self.medians_.transform(X)
        return np.where(pd.isna(X), self.medians_, X)


@shared
def fit_with_gaps(estimator: Any, X: Any, y: np.ndarray) -> Any:
    imputes = any(name.endswith("missing_values") for name in estimator.get_params())
    if imputes or get_tags(estimator).input_tags.allow_nan:
        return clone(estimator).fit(X, y)
    return make_pipeline(GapFiller(), clone(estimator)).fit(X, y)


def is_seen(X: Any) -> np.ndarray:
    """A row with nothing but gaps was not measured in this domain."""
    if sparse.issparse(X):
        return X.shape[1] > np.ravel((X != X).sum(axis=1))
    return np.asarray(pd.notna(X)).reshape(count_rows(X), -1).sum(axis=1) > 0


def stack_rows(tables: Sequence[Any]) -> Any:
    """The result is a table of the first one's kind."""
    first = tables[0]
    if any(map(sparse.issparse, tables)):
        return sparse.vstack([sparse.csr_array(one) for one in tables], format="csr")
    if isinstance(first, pd.DataFrame):
        frames = [pd.DataFrame(one).set_axis(first.columns, axis=1) for one in tables]
        categorical = dict.fromkeys(first.select_dtypes("category"), "category")
        return pd.concat(frames, ignore_index=True).astype(categorical)
    return np.concatenate(tables)


def class_scores(model: Any, X: Any, least_probability: float = _LEAST_PROBABILITY) -> np.ndarray:
    if hasattr(model, "predict_proba"):
        return np.log(np.maximum(model.predict_proba(X), least_probability))
    # An SVM can be set to score pairs of classes.
    shapes = [v for k, v in model.get_params().items() if k.endswith("decision_function_shape")]
    if hasattr(model, "decision_function") and "ovo" not in shapes:
        scores = model.decision_function(X)
        return np.outer(scores, [0, 1]) if scores.ndim == 1 else scores
    return (model.predict(X)[:, None] == model.classes_).astype(float)


def cross_fitting(
    model: Any, X: Any, y: np.ndarray, least_probability: float = _LEAST_PROBABILITY
) -> tuple[CrossFitting, Refit]:
    def refit(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        inner = clone(model).fit(take_rows(X, train), y[train])
        return class_scores(inner, take_rows(X, test), least_probability)

    _, positions = np.unique(y, return_inverse=True)
    # Each class is dealt to the folds in the order of its rows.
    return CrossFitting(X, positions, np.ones(len(y)), np.arange(len(y))), refit


@shared
def _held_out_scores(model: Any, X: Any, y: np.ndarray) -> HeldOut | None:
    rows, refit = cross_fitting(model, X, y)
    return rows.held_out(refit)


def calibrates_itself(model: Any) -> bool:
    return isinstance(model[-1] if isinstance(model, Pipeline) else model, KernelECOCClassifier)


class Teacher:
    """A fitted classifier, with its probabilities by label, and the prior that they assume.

    ``held_out`` calibrates it on further fits. A model that is always sure could not be outvoted.
    """

    def __init__(self, model: Any, X: Any, y: np.ndarray, *, held_out: bool) -> None:
        self.model, self.inverse_temperature = model, 1.0
        scores = class_scores(model, take_rows(X, rows := temperature_rows(None, len(y))))
        positions = pd.Index(model.classes_).get_indexer(y)
        if held_out and not calibrates_itself(model):
            honest = _held_out_scores(clone(model), X, y)
            if honest is not None:
                self.inverse_temperature = learn_inverse_temperature(np.asarray, *honest[:2])
        elif not hasattr(model, "predict_proba"):
            self.inverse_temperature = learn_inverse_temperature(
                np.asarray, scores, positions[rows]
            )
        # Under class weights, the prior is not the labels' own. A rare class may miss the sample.
        self.prior = self._probabilities(scores).mean().clip(lower=1 / len(y))

    def _probabilities(self, scores: np.ndarray) -> pd.DataFrame:
        probabilities = softmax(self.inverse_temperature * scores, axis=1)
        return pd.DataFrame(probabilities, columns=self.model.classes_).clip(_LEAST_PROBABILITY)

    def opinion(self, X: Any, rows: np.ndarray) -> pd.DataFrame:
        """The probabilities of those rows, under their positions."""
        return self._probabilities(class_scores(self.model, take_rows(X, rows))).set_axis(rows)
