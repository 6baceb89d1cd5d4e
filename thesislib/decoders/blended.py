"""The decoder behind ``decoder="auto"``."""

from typing import Any

import numpy as np
from scipy.optimize import brentq

from thesislib._parameters import check_fraction
from thesislib.decoders.base import ProbabilityDecoder
from thesislib.decoders.soft_instance import SoftInstanceDecoder
from thesislib.decoders.stacked import StackedDecoder

_MOST_VALIDATION_WORDS = 2000
_PRIOR_ROWS = 200


class BlendedDecoder(ProbabilityDecoder):
    """Mix the probabilities of :class:`SoftInstanceDecoder` and :class:`StackedDecoder`.

    Nearest neighbours capture local structure; multinomial regression is steadier on small samples.

    Parameters
    ----------
    vote_share : float, optional
        The weight of the vote, from 0 to 1. By default it starts at a half, and moves towards the
        part that predicts the training rows better, as far as their number warrants.
    n_neighbors : int, default=20
    ridge : float, default=0.3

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
        self, vote_share: float | None = None, *, n_neighbors: int = 20, ridge: float = 0.3
    ) -> None:
        self.vote_share = vote_share
        self.n_neighbors = n_neighbors
        self.ridge = ridge

    def _fit(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Any) -> None:
        if self.vote_share is not None:
            check_fraction("vote_share", self.vote_share, closed=True)
        self.vote_, self.stack_ = (
            part.fit(words, y, self.code_, sample_weight=weights)
            for part in (SoftInstanceDecoder(self.n_neighbors), StackedDecoder(self.ridge))
        )
        self.vote_share_ = self._likeliest_share() if self.vote_share is None else self.vote_share

    def _likeliest_share(self) -> float:
        """Maximise the likelihood of a sample of stored words, each left out of its own vote."""
        if len(self.vote_.words_) < 2:
            return 0.5
        rows = slice(None, None, -(-len(self.vote_.words_) // _MOST_VALIDATION_WORDS))
        words, counts = self.vote_.words_[rows], self.vote_.counts_[rows].tocoo()
        votes, stacked = (
            p[counts.coords]
            for p in (self.vote_.leave_one_out(rows), self.stack_.predict_proba(words))
        )

        def slope(share: float) -> float:
            mixed = share * votes + (1 - share) * stacked + 1e-12
            return counts.data @ ((votes - stacked) / mixed) + _PRIOR_ROWS / 2 * (
                1 / share - 1 / (1 - share)
            )

        return brentq(slope, 1e-15, 1 - 1e-15)

    def _scores(self, words: np.ndarray) -> np.ndarray:
        share = self.vote_share_
        votes, stacked = self.vote_.predict_proba(words), self.stack_.predict_proba(words)
        return share * votes + (1 - share) * stacked
