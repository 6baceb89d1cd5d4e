"""The default decoder, behind ``decoder="auto"``.

It mixes two others: the *vote* of the nearest training words, and the *stack*, which is a
multinomial regression on the words. A *word* holds a row's output from each column of the code, as
:class:`~thesislib.decoders.Decoder` describes. The vote's *store* is the words that it keeps.
"""

import numpy as np

from thesislib._internal.calibration import fit_mixture
from thesislib._internal.parameters import check_fraction, refuse_if_set
from thesislib._internal.typing import TableLike
from thesislib.decoders.base import ProbabilityDecoder
from thesislib.decoders.soft_instance import LeftOutVotes, SoftInstanceDecoder
from thesislib.decoders.stacked import StackedDecoder

# The principal components that a large store keeps of each word, which is 256 bytes.
_N_COMPONENTS = 64
# The vote and the stack are each credited with this many rows in advance, which holds their shares near
# a half. That is needed because the stack is scored on its training rows, where it looks too good.
_PRIOR_ROWS = 100
# Under a ridge this strong the stack hardly overfits. It is the last of _STRONG_RIDGES in stacked.py.
_STRONG_RIDGE = 100
# The stack's score is then fair, and this many rows in advance will do.
_PRIOR_ROWS_AT_STRONG_RIDGE = 25


class BlendedDecoder(ProbabilityDecoder):
    r"""Mix the probabilities of :class:`SoftInstanceDecoder` and :class:`StackedDecoder`.

    The *vote* of the nearest training words captures local structure. The *stack*, a multinomial
    regression, is steadier on small samples. With the vote's share α, the probability of class k is

    .. math:: p_k = \alpha \, p_k^\text{vote} + (1 - \alpha) \, p_k^\text{stack}

    Parameters
    ----------
    vote_share : float, optional
        The share α, from 0 to 1. By default it is the one that gives the training rows most
        likelihood, with each left out of its own vote. With few rows, a prior holds α near a half.
    n_neighbors : int, default=20
        The number of nearest training words that vote, in the :class:`SoftInstanceDecoder`.
    ridge : float or "auto", default="auto"
        The penalty of the :class:`StackedDecoder`. "auto" chooses it by held-out words.

    Attributes
    ----------
    vote_share_ : float
        The share α that is used.
    vote_ : SoftInstanceDecoder
        The fitted vote. It has no label smoothing, unless α is 1.
    stack_ : StackedDecoder
        The fitted stack.

    Notes
    -----
    The vote stores at most 30,000 words. If they have over 64 columns and take over 1 MiB, it keeps
    64 principal components of each, which is 8 MB at most. Shorter words are kept whole, which is
    16 MB at most.

    References
    ----------
    This decoder is ours. It builds on Ismailoglu (2017), *Decomposition Schemes for Multiclass
    Classification and Domain Adaptation*, chapters 3 and 4.

    Examples
    --------
    No straight line parts these classes, so the vote gets the larger share.

    >>> import numpy as np
    >>> from thesislib.decoders import BlendedDecoder
    >>> words = np.random.default_rng(0).uniform(-1, 1, size=(500, 2))
    >>> y = (words[:, 0] * words[:, 1] > 0).astype(int)
    >>> decoder = BlendedDecoder().fit(words, y, code=[[-1, -1], [1, 1]])
    >>> decoder.vote_share_ > 0.7
    True
    >>> decoder.predict([[0.5, -0.5], [-0.5, -0.5]])
    array([0, 1])
    """

    def __init__(
        self, vote_share: float | None = None, *, n_neighbors: int = 20, ridge: float | str = "auto"
    ) -> None:
        self.vote_share = vote_share
        self.n_neighbors = n_neighbors
        self.ridge = ridge

    def _fit(
        self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: TableLike | None
    ) -> None:
        if self.vote_share is not None:
            check_fraction("vote_share", self.vote_share, closed=True)
        if self.vote_share == 0:
            refuse_if_set(self, "n_neighbors", needs="a vote_share above 0")
        if self.vote_share == 1:
            refuse_if_set(self, "ridge", needs="a vote_share below 1")

        self.vote_ = SoftInstanceDecoder(self.n_neighbors, n_components=_N_COMPONENTS)
        left_out = self.vote_.store(words, y, weights, self.code_)
        self.stack_ = StackedDecoder(self.ridge).fit(words, y, self.code_, sample_weight=weights)
        if self.vote_share == 1:
            # No stack keeps the probabilities above 0, so the vote needs its label smoothing.
            self.vote_.fit(words, y, self.code_, sample_weight=weights)
        self.vote_share_ = (
            self._learn_share(left_out) if self.vote_share is None else self.vote_share
        )

    def _learn_share(self, left_out: LeftOutVotes) -> float:
        probabilities = self.stack_.predict_proba(left_out.words)
        stack_likelihoods = probabilities[np.arange(len(left_out.y)), left_out.y]
        likelihoods = np.column_stack([left_out.true_class_shares, stack_likelihoods])
        is_strong = self.stack_.ridge_ >= _STRONG_RIDGE
        prior_rows = _PRIOR_ROWS_AT_STRONG_RIDGE if is_strong else _PRIOR_ROWS
        vote_share, _ = fit_mixture(likelihoods, left_out.weights, [prior_rows, prior_rows])
        return float(vote_share)

    def _scores(self, words: np.ndarray) -> np.ndarray:
        votes = self.vote_.predict_proba(words)
        stacked = self.stack_.predict_proba(words)
        return self.vote_share_ * votes + (1 - self.vote_share_) * stacked
