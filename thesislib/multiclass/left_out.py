"""Calibrating the default decoder with no further fit, where the columns hardly overfit.

Calibration needs predictions for rows that the model has not seen. One step of Newton's method
estimates what a logistic regression would have said about a training row, had that row been left
out: the row's log-odds fall back by its residual times its *leverage*, which is how far a row pulls
its own log-odds for each unit of residual.

The default decoder blends a multinomial regression on the code words with a vote of the nearest
training words. We take Newton's step in the columns and in the regression, and leave the row's own
word out of the vote. :mod:`thesislib.multiclass` defines columns, code words and decoders.
"""

import numpy as np

from thesislib._internal.arrays import class_sums
from thesislib._internal.calibration import HeldOut, as_logits, cautious_factor
from thesislib._internal.cross_fitting import CrossFitting
from thesislib.decoders.base import Decoder
from thesislib.decoders.blended import BlendedDecoder
from thesislib.decoders.words import LabelledWords
from thesislib.learners.base import Columns

# One step is too rough if leaving a row out lowers its class's probability by over this on average.
_MAX_OVERFIT = 0.1


def _left_out_words(sample: LabelledWords, code: np.ndarray, leverages: np.ndarray) -> np.ndarray:
    """Estimate each row's word under columns that were trained without it."""
    signs = code[sample.y]
    # A word's entry is 2p - 1, so this is the row's label in the column, 0 or 1, less p. It is 0 where
    # the column skips the class.
    residuals = np.abs(signs) * (signs - sample.words) / 2
    with np.errstate(divide="ignore"):
        log_odds = 2 * np.arctanh(sample.words)
    steps = sample.weights[:, None] * leverages * residuals
    return np.tanh((log_odds - steps) / 2)


def estimated_factor(
    columns: Columns, decoder: Decoder, words: np.ndarray, folds: CrossFitting
) -> float | None:
    """Return the factor that calibrates the logits, or None if only further fits can tell."""
    if not isinstance(decoder, BlendedDecoder):
        return None
    code = decoder.code_
    # A column's curvature is the sum of p(1 - p) = (1 - word²) / 4 over the rows that it trains on.
    class_curvatures = class_sums(1 - np.square(words), folds.y, folds.weights / 4, len(code))
    leverages = columns.leverages(np.sum(class_curvatures * np.abs(code), axis=0))
    if leverages is None:
        return None

    rows, weights = folds.sample()
    sample = LabelledWords(words[rows], folds.y[rows], weights)
    left_out_words = _left_out_words(sample, code, leverages)
    stacked = decoder.stack_.estimate_left_out(sample, left_out_words, folds.weights.sum())
    drops = decoder.stack_.predict_proba(sample.words) - stacked
    true_class_drops = drops[np.arange(len(rows)), sample.y]
    if np.average(true_class_drops, weights=weights) > _MAX_OVERFIT:
        return None

    votes = decoder.vote_.estimate_left_out(sample.words, left_out_words)
    probabilities = decoder.vote_share_ * votes + (1 - decoder.vote_share_) * stacked
    return cautious_factor(HeldOut(as_logits(probabilities), sample.y, weights))
