"""Instance decoding with few stored words and few columns, as section 8.2 of the thesis proposes.

This module chooses the columns. ``prototypes.py`` chooses the stored words, or *prototypes*, which
together are the *store*. :class:`~thesislib.decoders.Decoder` defines *word*, *bit* and *column*.
"""

import numpy as np

from thesislib._internal.arrays import class_sums
from thesislib._internal.parameters import check_count
from thesislib._internal.typing import TableLike
from thesislib.decoders.base import ProbabilityDecoder, signed_bits
from thesislib.decoders.prototypes import learn_prototypes, nearest_prototype, pick_prototypes
from thesislib.decoders.words import LabelledWords

# By default, the store holds up to this many words for each class.
_WORDS_PER_CLASS = 10
# The most triplets of rows on which the columns are chosen.
_MAX_TRIPLETS = 20_000
# A long code gets fewer, so that a table of triplets by columns takes at most 128 MiB.
_MAX_TRIPLET_CELLS = 2**24


def _select_columns(rows: LabelledWords, n_columns: int) -> np.ndarray:
    """Add columns one by one, so that rows lie nearer to their class than to the others.

    A *triplet* is a random row, the anchor, with one row of its class and one of another. Its loss
    is exp((s - o) / 2), for the anchor's squared distances s and o to those two in the chosen
    columns. A column that only repeats those before it therefore gains little.
    """
    words, y, weights = rows
    rng = np.random.default_rng(0)
    n_triplets = min(_MAX_TRIPLETS, _MAX_TRIPLET_CELLS // words.shape[1])
    anchors, others = rng.choice(len(y), size=(2, n_triplets), p=weights / weights.sum())
    classes_differ = y[anchors] != y[others]
    anchors = anchors[classes_differ]
    others = others[classes_differ]

    rows_by_class = np.argsort(y, kind="stable")
    class_sizes = np.bincount(y)
    class_starts = np.cumsum(class_sizes) - class_sizes
    classmates = rows_by_class[class_starts[y[anchors]] + rng.integers(class_sizes[y[anchors]])]

    # Adding a column multiplies each triplet's loss by a factor.
    to_classmates = np.square(words[anchors] - words[classmates])
    to_others = np.square(words[anchors] - words[others])
    factors = np.exp((to_classmates - to_others) / 2)
    losses = np.ones(len(anchors))
    chosen: list[int] = []
    for _ in range(n_columns):
        total_losses = losses @ factors
        total_losses[chosen] = np.inf
        best = int(total_losses.argmin())
        chosen.append(best)
        losses *= factors[:, best]
        # Rescaling keeps the losses from underflowing. ``initial`` serves if there are no triplets.
        losses /= losses.max(initial=1e-300)
    return np.sort(chosen)


class CondensedDecoder(ProbabilityDecoder):
    r"""Instance decoding in a store of a chosen size.

    A few *prototypes* stand for all the training words. Each holds the votes of the training rows
    that are nearest to it, and a query gets the votes of its nearest prototype j:

    .. math:: p_k \propto c_{jk} + \pi_k

    Here :math:`c_{jk}` counts those rows of class k. One more vote is divided among the classes, by
    their shares :math:`\pi_k` of all rows, so that no probability is 0. The store starts with a
    prototype for each class. More are added where most rows are misclassified, for as long as that
    raises the accuracy.

    Parameters
    ----------
    n_words : int, optional
        The most prototypes to store. The default is ten per class.
    n_columns : int, optional
        Read only this many columns of the code, chosen to keep the classes apart.
    soft : bool, default=True
        True condenses :class:`SoftInstanceDecoder`. The prototypes move to where they separate the
        classes best, by generalised learning vector quantisation. False condenses
        :class:`InstanceDecoder`. The words are rounded to bits, and some of them are kept.

    Attributes
    ----------
    columns_ : ndarray of shape (n_columns,)
        The columns of the code that are read.
    words_ : ndarray of shape (n_stored, n_columns)
        The prototypes, as floats if ``soft`` and else as booleans.
    counts_ : ndarray of shape (n_stored, n_classes)
        The votes c.

    References
    ----------
    This decoder is ours. It answers section 8.2 of Ismailoglu (2017), *Decomposition Schemes for
    Multiclass Classification and Domain Adaptation*. The moving prototypes follow Sato and Yamada
    (1995), "Generalized learning vector quantization".

    Examples
    --------
    Class 0 has two modes, so it gets a second prototype.

    >>> import numpy as np
    >>> from thesislib.decoders import CondensedDecoder
    >>> modes = [[-1, -1, -1], [1, 1, 1], [-1, 1, 1]]
    >>> words = np.repeat(modes, [9, 2, 5], axis=0)
    >>> y = np.repeat([0, 0, 1], [9, 2, 5])
    >>> decoder = CondensedDecoder(soft=False).fit(words, y, code=[[-1, -1, -1], [1, 1, 1]])
    >>> decoder.counts_
    array([[9., 0.],
           [0., 5.],
           [2., 0.]])
    """

    def __init__(
        self, n_words: int | None = None, *, n_columns: int | None = None, soft: bool = True
    ) -> None:
        self.n_words = n_words
        self.n_columns = n_columns
        self.soft = soft

    def _fit(
        self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: TableLike | None
    ) -> None:
        n_classes = len(self.code_)
        max_words = _WORDS_PER_CLASS * n_classes if self.n_words is None else self.n_words
        check_count("n_words", max_words)
        rows = LabelledWords(self._round_if_hard(words), y, weights).take(weights > 0)
        words, y, weights = rows

        self.columns_ = np.arange(words.shape[1])
        if self.n_columns is not None:
            check_count("n_columns", self.n_columns)
            if self.n_columns < words.shape[1]:
                self.columns_ = _select_columns(rows, self.n_columns)
        words = words[:, self.columns_]

        find_prototypes = learn_prototypes if self.soft else pick_prototypes
        prototypes = find_prototypes(words, y, weights / weights.sum(), max_words)
        # A prototype that is nearest to no row would have no votes, and is dropped.
        used, nearest = np.unique(nearest_prototype(words, prototypes), return_inverse=True)
        self.words_ = prototypes[used] if self.soft else prototypes[used] > 0
        self.counts_ = class_sums(np.eye(n_classes)[y], nearest, weights, len(used))
        # The extra vote weighs no more than any real row.
        self._prior = self.counts_.sum(axis=0) / weights.sum() * min(weights.min(), 1.0)

    def _scores(self, words: np.ndarray) -> np.ndarray:
        queries = self._round_if_hard(words[:, self.columns_])
        prototypes = self._round_if_hard(self.words_)
        votes = self.counts_[nearest_prototype(queries, prototypes)] + self._prior
        return votes / votes.sum(axis=1, keepdims=True)

    def _round_if_hard(self, words: np.ndarray) -> np.ndarray:
        return words if self.soft else signed_bits(words)
