"""Tables of any kind, and any classifier's probabilities for them.

A *domain* is a labelled table with its own features. A *view* is a set of items as one domain sees
them: an array, a sparse matrix, a data frame or a list of documents. A *teacher* is a domain's fitted
classifier, and its *opinion* of a view is a data frame of probabilities.
"""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import get_tags

from thesislib._internal.arrays import count_rows, take_rows
from thesislib._internal.calibration import (
    HeldOut,
    learn_inverse_temperature,
    temperature_rows,
)
from thesislib._internal.cross_fitting import CrossFitting, Refit
from thesislib._internal.sharing import shared
from thesislib._internal.typing import Classifier, Table
from thesislib.learners.scores import class_scores
from thesislib.multiclass import KernelECOCClassifier

# No teacher rules a class out more firmly than this, so that another can still outvote it.
_MIN_TEACHER_PROBABILITY = 1e-6


class GapFiller(TransformerMixin, BaseEstimator):
    """Replace the missing values of numeric columns by their medians, or by 0 if all are missing.

    Unlike ``SimpleImputer``, it leaves text and the kind of table as they are. ``medians_`` is a
    series for a data frame, an imputer for a sparse matrix, an array for an array, and None for
    documents.
    """

    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        self.medians_ = None
        if isinstance(X, pd.DataFrame):
            self.medians_ = X.select_dtypes("number").median().fillna(0)
        elif sparse.issparse(X):
            self.medians_ = SimpleImputer(strategy="median", keep_empty_features=True).fit(X)
        elif hasattr(X, "dtype") and X.dtype.kind in "iufO" and X.ndim == 2:
            frame = pd.DataFrame(X)
            # A column of text gets NaN for its median, and so keeps its missing values.
            numbers = frame.apply(pd.to_numeric, errors="coerce") if X.dtype == object else frame
            self.medians_ = numbers.median().mask(frame.isna().all(), 0).to_numpy()
        return self

    def transform(self, X: Table) -> Table:
        if isinstance(self.medians_, pd.Series):
            numeric = self.medians_.index
            frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=numeric)
            # A column of whole numbers could not hold a median such as 2.5.
            incomplete = [name for name in numeric if frame[name].hasnans]
            return frame.astype(dict.fromkeys(incomplete, float)).fillna(self.medians_)
        if self.medians_ is None or (sparse.issparse(X) and not np.isnan(X.data).any()):
            return X
        if isinstance(self.medians_, SimpleImputer):
            return self.medians_.transform(X)
        return np.where(pd.isna(X), self.medians_, X)


@shared
def fit_with_imputation(estimator: Classifier, X: Table, y: np.ndarray) -> Classifier:
    """Fit a copy, behind a :class:`GapFiller` unless it deals with missing values itself."""
    has_imputer = any(name.endswith("missing_values") for name in estimator.get_params())
    if has_imputer or get_tags(estimator).input_tags.allow_nan:
        return clone(estimator).fit(X, y)
    return make_pipeline(GapFiller(), clone(estimator)).fit(X, y)


def is_seen(X: Table) -> np.ndarray:
    """Mark the rows that were measured in this domain: those with any value that is not missing."""
    if sparse.issparse(X):
        # Only NaN differs from itself.
        n_missing = np.ravel((X != X).sum(axis=1))
        return n_missing < X.shape[1]
    is_present = np.asarray(pd.notna(X)).reshape(count_rows(X), -1)
    return is_present.sum(axis=1) > 0


def _logits(
    model: Classifier, X: Table, min_probability: float = _MIN_TEACHER_PROBABILITY
) -> np.ndarray:
    output, scores = class_scores(model, X)
    return np.log(np.maximum(scores, min_probability)) if output == "probabilities" else scores


def cross_fitting(
    model: Classifier, X: Table, y: np.ndarray, min_probability: float
) -> tuple[CrossFitting, Refit]:
    """Return the folds of a labelled table, and the function that fits ``model`` without one."""

    def refit(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        inner = clone(model).fit(take_rows(X, train), y[train])
        return _logits(inner, take_rows(X, test), min_probability)

    _, positions = np.unique(y, return_inverse=True)
    # CrossFitting deals each class to the folds in the order of the margins, here that of the rows.
    folds = CrossFitting(X, positions, weights=np.ones(len(y)), margins=np.arange(len(y)))
    return folds, refit


@shared
def _held_out_logits(model: Classifier, X: Table, y: np.ndarray) -> HeldOut | None:
    folds, refit = cross_fitting(model, X, y, _MIN_TEACHER_PROBABILITY)
    return folds.held_out(refit)


def calibrates_itself(model: Classifier) -> bool:
    last_step = model[-1] if isinstance(model, Pipeline) else model
    return isinstance(last_step, KernelECOCClassifier)


class Teacher:
    """A classifier that was fitted on X and y, and the ``prior`` that its probabilities assume.

    ``cross_fit`` calibrates it on further fits: a model that is always sure could not be outvoted.
    Otherwise it keeps its own probabilities, or gets them from its scores on the training rows.
    """

    def __init__(self, model: Classifier, X: Table, y: np.ndarray, *, cross_fit: bool) -> None:
        self.model = model
        self.inverse_temperature = 1.0
        sample = temperature_rows(weights=None, n_samples=len(y))
        logits = _logits(model, take_rows(X, sample))
        # The rows that the temperature is learnt from are logits already, so asarray scores them.
        if cross_fit and not calibrates_itself(model):
            held_out = _held_out_logits(clone(model), X, y)
            if held_out is not None:
                self.inverse_temperature = learn_inverse_temperature(
                    np.asarray, held_out.logits, held_out.y
                )
        elif not hasattr(model, "predict_proba"):
            positions = pd.Index(model.classes_).get_indexer(y[sample])
            self.inverse_temperature = learn_inverse_temperature(np.asarray, logits, positions)
        # The prior is the mean probability, since under class weights it is not the labels' shares.
        # A rare class may be absent from the sample, so each gets at least the share of one row.
        self.prior = self._probabilities(logits).mean().clip(lower=1 / len(y))

    def _probabilities(self, logits: np.ndarray) -> pd.DataFrame:
        probabilities = softmax(self.inverse_temperature * logits, axis=1)
        return pd.DataFrame(probabilities, columns=self.model.classes_).clip(
            lower=_MIN_TEACHER_PROBABILITY
        )

    def opinion(self, view: Table, rows: np.ndarray) -> pd.DataFrame:
        """The probabilities of the view's ``rows``, indexed by their positions in the view."""
        logits = _logits(self.model, take_rows(view, rows))
        return self._probabilities(logits).set_axis(rows)
