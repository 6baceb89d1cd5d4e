"""Calibrating the default decoder with no further fit, where the columns hardly overfit.

One step of Newton's method estimates what a logistic regression would have said about a training
row without it. We take that step in the columns and in the decoder's regression, and leave the
row's own word out of the vote.
"""

from typing import Any

import numpy as np

from thesislib._calibration import HeldOut, as_logits, cautious_factor
from thesislib._cross_fitting import CrossFitting
from thesislib.decoders.base import class_sums
from thesislib.decoders.blended import BlendedDecoder
from thesislib.decoders.words import Rows
from thesislib.learners.base import Columns

# If leaving a row out takes more than this from its class's probability, the estimate is too rough.
_MAX_OVERFIT = 0.1


def _left_out_words(sample: Rows, code: np.ndarray, leverages: np.ndarray) -> np.ndarray:
    signs = code[sample.y]
    residuals = np.abs(signs) * (signs - sample.words) / 2
    with np.errstate(divide="ignore"):
        log_odds = 2 * np.arctanh(sample.words)
    return np.tanh((log_odds - sample.weights[:, None] * leverages * residuals) / 2)


def estimated_factor(
    columns: Columns, decoder: Any, words: np.ndarray, rows: CrossFitting
) -> float | None:
    """The factor on the logits, or None if only further fits can tell."""
    if not isinstance(decoder, BlendedDecoder):
        return None
    code = decoder.code_
    by_class = class_sums(1 - np.square(words), rows.y, rows.weights / 4, len(code))
    leverages = columns.leverages(np.sum(by_class * np.abs(code), axis=0))
    if leverages is None:
        return None

    chosen, weights = rows.sample()
    sample = Rows(words[chosen], rows.y[chosen], weights)
    new_words = _left_out_words(sample, code, leverages)
    stacked = decoder.stack_.estimate_left_out(sample, new_words, rows.weights.sum())
    drops = decoder.stack_.predict_proba(sample.words) - stacked
    if np.average(drops[np.arange(len(chosen)), sample.y], weights=weights) > _MAX_OVERFIT:
        return None

    votes = decoder.vote_.estimate_left_out(sample.words, new_words)
    probabilities = decoder.vote_share_ * votes + (1 - decoder.vote_share_) * stacked
    return cautious_factor(HeldOut(as_logits(probabilities), sample.y, weights))
