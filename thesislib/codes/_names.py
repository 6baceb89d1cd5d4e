"""From the ``code`` parameter of an estimator to a checked coding matrix.

The parameter may be a name, a code object or the matrix itself. ``base.py`` defines the terms.
"""

from collections.abc import Callable
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from thesislib._internal.parameters import named_part
from thesislib._internal.sharing import shared
from thesislib._internal.typing import Seed, TableLike
from thesislib.codes.automatic import AutomaticCode
from thesislib.codes.base import Code
from thesislib.codes.fixed import (
    BalancedCode,
    ExhaustiveCode,
    MinimalCode,
    OneVsAllCode,
    OneVsOneCode,
)
from thesislib.codes.learnt import DiscriminantCode, SpectralCode
from thesislib.codes.matrix import check_code_matrix
from thesislib.codes.random import DenseCode, RandomCode, SparseCode

CODES: dict[str, Callable[[], Code]] = {
    "auto": AutomaticCode,
    "one-vs-all": OneVsAllCode,
    "one-vs-one": OneVsOneCode,
    "exhaustive": ExhaustiveCode,
    "minimal": MinimalCode,
    "balanced": BalancedCode,
    "random": RandomCode,
    "dense": DenseCode,
    "sparse": SparseCode,
    "discriminant": DiscriminantCode,
    "spectral": SpectralCode,
}


def is_auto(code: object) -> bool:
    """Whether the code is "auto", or the object that ``set_params(code__...)`` turns it into."""
    return isinstance(code, AutomaticCode) or (isinstance(code, str) and code == "auto")


def resolve_auto(code: str | Code | ArrayLike, meaning: str) -> str | Code | ArrayLike:
    """Replace "auto" by the code named ``meaning``, for an estimator with a default of its own."""
    if not is_auto(code):
        return code
    replacement = CODES[meaning]()
    if "random_state" in replacement.get_params():
        replacement.set_params(random_state=getattr(code, "random_state", None))
    return replacement


@shared
def _shared_matrix(code: DenseCode, n_classes: int) -> np.ndarray:
    """Return the code's matrix, which estimators with the same seed share.

    Finding the best of many draws takes as long as a small fit.
    """
    return code.matrix(n_classes)


def build_code(
    code: str | Code | ArrayLike, X: TableLike | None, y: np.ndarray, random_state: Seed = None
) -> np.ndarray:
    """Return the checked matrix for the training rows. Only a code that is learnt needs ``X``."""
    seeded = named_part("code", code, CODES, random_state)
    n_classes = len(np.unique(y))
    if type(seeded) in (DenseCode, SparseCode) and isinstance(seeded.random_state, Integral):
        matrix = _shared_matrix(seeded, n_classes)
    elif hasattr(seeded, "build"):
        matrix = seeded.build(X, y)
    else:
        matrix = seeded
    return check_code_matrix(matrix, n_classes)
