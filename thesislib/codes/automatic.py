"""The code behind ``code="auto"``."""

from math import ceil, log2
from typing import Any

import numpy as np

from thesislib.codes.base import FixedCode
from thesislib.codes.fixed import OneVsAllCode, OneVsOneCode
from thesislib.codes.random import DenseCode

MOST_CLASSES_FOR_PAIRS = 32


def pairs_and_singles(n_classes: int) -> np.ndarray:
    return np.hstack([OneVsOneCode().matrix(n_classes), OneVsAllCode().matrix(n_classes)])


class AutomaticCode(FixedCode):
    """One-vs-one beside one-vs-all for up to 32 classes, and a dense random code above that."""

    def __init__(self, *, random_state: Any = None) -> None:
        self.random_state = random_state

    def _matrix(self, n_classes: int) -> np.ndarray:
        if n_classes > MOST_CLASSES_FOR_PAIRS:
            # Twice the usual length, so that a stacked decoder finds all that the features hold.
            length = ceil(20 * log2(n_classes))
            return DenseCode(length, n_draws=10, random_state=self.random_state).matrix(n_classes)
        return pairs_and_singles(n_classes)
