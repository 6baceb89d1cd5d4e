"""Codes, which split a multiclass problem into binary ones.

To write or change one, start at :class:`Code` in ``base.py``, which defines the terms. The codes in
``fixed.py`` follow from the number of classes, those in ``random.py`` are drawn, and those in
``learnt.py`` look at the data. ``automatic.py`` has the default, and ``matrix.py`` checks and
measures any code. ``_names.py`` gives each the name that an estimator's ``code`` parameter takes.
"""

from thesislib.codes.base import Code
from thesislib.codes.fixed import (
    BalancedCode,
    ExhaustiveCode,
    MinimalCode,
    OneVsAllCode,
    OneVsOneCode,
)
from thesislib.codes.learnt import DiscriminantCode, SpectralCode
from thesislib.codes.matrix import separation, validity
from thesislib.codes.random import DenseCode, RandomCode, SparseCode

__all__ = [
    "BalancedCode",
    "Code",
    "DenseCode",
    "DiscriminantCode",
    "ExhaustiveCode",
    "MinimalCode",
    "OneVsAllCode",
    "OneVsOneCode",
    "RandomCode",
    "SparseCode",
    "SpectralCode",
    "separation",
    "validity",
]
