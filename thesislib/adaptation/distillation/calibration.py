"""Calibrating the classifier that distillation ends with.

Its training table has the target's labelled rows, and then the *pairs*, which two teachers have
labelled. Their pooled *opinion* has a row of probabilities for each pair.
:mod:`thesislib.adaptation.distillation.classifier` defines these terms.
"""

import numpy as np
import pandas as pd
from sklearn.base import clone

from thesislib._internal.arrays import take_rows
from thesislib._internal.calibration import MIN_PROBABILITY, HeldOut, as_logits, calibration_factor
from thesislib._internal.copies import copy_groups
from thesislib._internal.typing import Classifier, Table
from thesislib.adaptation.distillation.views import calibrates_itself, cross_fitting

# One pair in this many is held out ...
_HELD_OUT_ONE_IN = 3
# ... but no more than this.
_MAX_HELD_OUT_PAIRS = 1000
# Fewer held-out pairs than this say too little, and the pairs then hardly change the classifier anyway.
_MIN_HELD_OUT_PAIRS = 10
# With few pairs or none, the classifier keeps its own probabilities unless its confidence is
# further than this from its accuracy, beyond two standard errors.
_CONFIDENCE_TOLERANCE = 0.06


def _held_out_pairs(X: Table, n_labelled: int) -> np.ndarray:
    """Mark some of the pairs, each with its copies. A copy of a labelled row is never marked."""
    groups = copy_groups(X)
    candidates = np.setdiff1d(groups[n_labelled:], groups[:n_labelled])
    size = min(len(candidates) // _HELD_OUT_ONE_IN, _MAX_HELD_OUT_PAIRS)
    chosen = np.random.default_rng(0).choice(candidates, size, replace=False)
    return np.isin(groups, chosen)


def _factor_from_pairs(
    model: Classifier, X: Table, y: np.ndarray, opinion: pd.DataFrame
) -> float | None:
    """Return the factor on the logits, from a fit without some pairs, or None if they are too few.

    The accuracy on the held-out pairs is the teachers' mean probability for the predicted class. The
    pairs' labels would overstate it, since the classifier has learnt to share their mistakes.
    """
    n_labelled = len(y) - len(opinion)
    is_held_out = _held_out_pairs(X, n_labelled)
    train = np.flatnonzero(~is_held_out)
    test = np.flatnonzero(is_held_out)
    if len(test) < _MIN_HELD_OUT_PAIRS:
        return None
    inner = clone(model).fit(take_rows(X, train), y[train])
    logits = as_logits(inner.predict_proba(take_rows(X, test)))
    opinion = opinion.reindex(columns=inner.classes_, fill_value=0)
    probabilities = opinion.to_numpy()[test - n_labelled]
    accuracy = probabilities[np.arange(len(test)), logits.argmax(axis=1)].mean()
    held_out = HeldOut(logits, y=probabilities.argmax(axis=1), weights=np.ones(len(test)))
    return calibration_factor(held_out, accuracy=accuracy)


def final_factor(model: Classifier, X: Table, y: np.ndarray, opinion: pd.DataFrame | None) -> float:
    """The factor on the logits of ``model``, which was fitted on X and y.

    ``opinion`` is None if the table has no pairs.
    """
    if not hasattr(model, "predict_proba"):
        return 1.0
    if opinion is not None:
        factor = _factor_from_pairs(model, X, y, opinion)
        if factor is not None:
            return factor
    if calibrates_itself(model):
        return 1.0
    folds, refit = cross_fitting(model, X, y, MIN_PROBABILITY)
    # An accuracy of one half has the largest standard error, which is 1 / (2 sqrt(n)) on n rows.
    two_standard_errors = 1 / np.sqrt(len(y))
    return folds.calibration_factor(refit, tolerance=_CONFIDENCE_TOLERANCE + two_standard_errors)
