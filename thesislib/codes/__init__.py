"""Coding matrices: K x B int8 arrays over {-1, 0, +1}, one row per class."""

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
