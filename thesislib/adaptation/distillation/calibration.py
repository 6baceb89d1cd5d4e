"""Calibrating the classifier that distillation ends with."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from thesislib._calibration import LEAST_PROBABILITY, HeldOut, as_logits, calibration_factor
from thesislib._copies import copy_groups
from thesislib._unstable import take_rows
from thesislib.adaptation.distillation.views import calibrates_itself, cross_fitting

# One pair in so many is held out ...
_HELD_OUT_ONE_IN = 3
# ... but no more than this.
_MAX_HELD_OUT_PAIRS = 1000
# Fewer say too little, and so few pairs hardly change the classifier.
_MIN_HELD_OUT_PAIRS = 10
# With few pairs or none, the classifier keeps its own probabilities unless they are plainly
# wrong: by this gap to its accuracy, beyond two standard errors.
_OWN_PROBABILITIES_GAP = 0.06


def _held_out_pairs(table: Any, n_labelled: int) -> np.ndarray:
    """Mark some of the pairs, each with its copies."""
    groups = copy_groups(table)
    candidates = np.setdiff1d(groups[n_labelled:], groups[:n_labelled])
    size = min(len(candidates) // _HELD_OUT_ONE_IN, _MAX_HELD_OUT_PAIRS)
    return np.isin(groups, np.random.default_rng(0).choice(candidates, size, replace=False))


def final_factor(model: Any, table: Any, labels: np.ndarray, opinion: pd.DataFrame | None) -> float:
    """The factor on the logits of ``model``, which was fitted on ``table``.

    The table ends with the pairs of which the teachers have an ``opinion``. We fit again without some
    of them, and let the teachers' probabilities judge the answers. The pairs' labels cannot, since
    the classifier has learnt to share their mistakes.
    """
    if not hasattr(model, "predict_proba"):
        return 1.0
    if opinion is not None:
        n_labelled = len(labels) - len(opinion)
        is_held_out = _held_out_pairs(table, n_labelled)
        train, test = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
        if len(test) >= _MIN_HELD_OUT_PAIRS:
            inner = clone(model).fit(take_rows(table, train), labels[train])
            logits = as_logits(inner.predict_proba(take_rows(table, test)))
            truth = opinion.reindex(columns=inner.classes_, fill_value=0).to_numpy()
            truth = truth[test - n_labelled]
            accuracy = truth[np.arange(len(test)), logits.argmax(axis=1)].mean()
            held_out = HeldOut(logits, truth.argmax(axis=1), np.ones(len(test)))
            return calibration_factor(held_out, accuracy=accuracy)
    if calibrates_itself(model):
        return 1.0
    rows, refit = cross_fitting(model, table, labels, LEAST_PROBABILITY)
    two_standard_errors = 1 / np.sqrt(len(labels))  # at most
    return rows.calibration_factor(refit, tolerance=_OWN_PROBABILITIES_GAP + two_standard_errors)
