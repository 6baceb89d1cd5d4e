"""From p-values to one label, and to probabilities."""

import numpy as np
from scipy.stats import rankdata

from thesislib._calibration import HeldOut, as_logits, calibration_factor
from thesislib.conformal.pvalues import count_in_references, p_values, sorted_references

# Far below the step between two p-values, so that the scores decide ties and nothing else.
TIE_WEIGHT = 1e-10


def break_ties(p: np.ndarray, scores: np.ndarray, tie_weight: float) -> np.ndarray:
    """Raise each p-value a little, the more so the lower its class's nonconformity score is."""
    ranks = rankdata(-scores.round(6), axis=1)
    return p * (1 + tie_weight * ranks)


def learn_exponent(scores: np.ndarray, y: np.ndarray, pools: np.ndarray) -> float:
    """The power of the p-values which, scaled to sum to 1, are as sure as they are right.

    ``scores`` are those of held-out rows under every class. Each row is ranked among the others.
    """
    own = np.arange(len(y)), y
    references = sorted_references(scores[own], y, pools)
    stranger, tied = count_in_references(references, scores)
    tied[own] -= 1
    sizes = np.array([len(reference) for reference in references])
    if len(references) > 1:
        sizes = sizes - (pools[y, None] == pools)
    p = break_ties(p_values(np.array([stranger, tied]), sizes), scores, TIE_WEIGHT)
    return calibration_factor(HeldOut(as_logits(p), y, np.ones(len(y))))
