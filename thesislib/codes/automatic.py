"""The default code, behind ``code="auto"``. :class:`~thesislib.codes.Code` defines the terms."""

from math import ceil, log2

import numpy as np

from thesislib._internal.typing import Seed
from thesislib.codes.base import FixedCode
from thesislib.codes.fixed import OneVsAllCode, OneVsOneCode
from thesislib.codes.random import DenseCode

# Up to this many classes, each pair gets a column. The pairs grow with the square of the number of
# classes, and at this limit the code has 528 columns.
MAX_CLASSES_FOR_PAIRS = 32
# The random code's length, as a multiple of log₂ K for K classes. It is twice that of the usual dense
# code, so that a stacked decoder finds all that the features hold.
_COLUMNS_PER_BIT = 20
# The random code is the best separated of this many.
_N_DRAWS = 10


def pairs_and_singles(n_classes: int) -> np.ndarray:
    """Return the columns of one-vs-one, and then those of one-vs-all."""
    return np.hstack([OneVsOneCode().matrix(n_classes), OneVsAllCode().matrix(n_classes)])


class AutomaticCode(FixedCode):
    r"""One-vs-one beside one-vs-all for up to 32 classes, and a dense random code above that.

    For K classes, the first has :math:`K (K + 1) / 2` columns, and the second
    :math:`\lceil 20 \log_2 K \rceil`.

    Parameters
    ----------
    random_state : int, RandomState or None
        Seeds the random code.

    Notes
    -----
    A linear learner cannot fit random splits of many classes. The default decoder makes up for
    that, but one that goes by distance, such as "loss", cannot. ``ECOCClassifier`` then falls back
    on a column for each pair of classes, or warns if the pairs are too many.

    References
    ----------
    This choice is ours. Its parts are in Allwein, Schapire and Singer (2000), "Reducing multiclass
    to binary: a unifying approach for margin classifiers", JMLR.

    Examples
    --------
    >>> from thesislib.codes.automatic import AutomaticCode
    >>> AutomaticCode().matrix(32).shape
    (32, 528)
    >>> AutomaticCode().matrix(33).shape
    (33, 101)
    """

    def __init__(self, *, random_state: Seed = None) -> None:
        self.random_state = random_state

    def _matrix(self, n_classes: int) -> np.ndarray:
        if n_classes <= MAX_CLASSES_FOR_PAIRS:
            return pairs_and_singles(n_classes)
        n_columns = ceil(_COLUMNS_PER_BIT * log2(n_classes))
        code = DenseCode(n_columns, n_draws=_N_DRAWS, random_state=self.random_state)
        return code.matrix(n_classes)
