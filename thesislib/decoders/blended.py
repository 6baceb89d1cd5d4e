"""The decoder behind ``decoder="auto"``."""

from typing import Any

import numpy as np

from thesislib._parameters import check_fraction, refuse_if_set
from thesislib.decoders.base import ProbabilityDecoder
from thesislib.decoders.mixture import likeliest_share
from thesislib.decoders.soft_instance import SoftInstanceDecoder
from thesislib.decoders.stacked import StackedDecoder

_STORED_COMPONENTS = 64
# The stack is judged on its own training rows, which flatters it unless its ridge is strong.
_PRIOR_ROWS, _STRONG_RIDGE = 200, 100


class BlendedDecoder(ProbabilityDecoder):
    """Mix the probabilities of :class:`SoftInstanceDecoder` and :class:`StackedDecoder`.

    Nearest neighbours capture local structure; multinomial regression is steadier on small samples.
    The vote keeps 64 principal components of each word, so it takes 8 MB at most.

    Parameters
    ----------
    vote_share : float, optional
        The weight of the vote, from 0 to 1. By default it starts at a half, and moves towards the
        part that predicts the training rows better, as far as their number warrants.
    n_neighbors : int, default=20
    ridge : float or "auto", default="auto"
        As for :class:`StackedDecoder`.

    Attributes
    ----------
    vote_share_ : float
    vote_, stack_ : the two fitted decoders

    References
    ----------
    This decoder is ours. It builds on Ismailoglu (2017), *Decomposition Schemes for Multiclass
    Classification and Domain Adaptation*, chapters 3 and 4.
    """

    def __init__(
        self, vote_share: float | None = None, *, n_neighbors: int = 20, ridge: Any = "auto"
    ) -> None:
        self.vote_share = vote_share
        self.n_neighbors = n_neighbors
        self.ridge = ridge

    def _fit(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Any) -> None:
        if self.vote_share is not None:
            check_fraction("vote_share", self.vote_share, closed=True)
        if self.vote_share == 0:
            refuse_if_set(self, "n_neighbors", "a vote_share above 0")
        if self.vote_share == 1:
            refuse_if_set(self, "ridge", "a vote_share below 1")
        self.vote_ = SoftInstanceDecoder(self.n_neighbors, n_components=_STORED_COMPONENTS)
        left = self.vote_.store(words, y, weights, self.code_)
        self.stack_ = StackedDecoder(self.ridge).fit(words, y, self.code_, sample_weight=weights)
        if self.vote_share == 1:  # no stack is left to keep probabilities above 0
            self.vote_.fit(words, y, self.code_, sample_weight=weights)
        if self.vote_share is not None:
            self.vote_share_ = self.vote_share
        else:
            stacked = self.stack_.predict_proba(left.words)[np.arange(len(left.y)), left.y]
            prior_rows = _PRIOR_ROWS / (4 if self.stack_.ridge_ >= _STRONG_RIDGE else 1)
            self.vote_share_ = likeliest_share(left.votes, stacked, left.weights, prior_rows)

    def _scores(self, words: np.ndarray) -> np.ndarray:
        share = self.vote_share_
        votes, stacked = self.vote_.predict_proba(words), self.stack_.predict_proba(words)
        return share * votes + (1 - share) * stacked
