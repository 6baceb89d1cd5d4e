"""Binary learners, and fitting one to every column of a code."""

from thesislib.learners.base import Columns
from thesislib.learners.clustered import ClusteredLayer
from thesislib.learners.columns import fit_columns
from thesislib.learners.encoding.table import TableEncoder
from thesislib.learners.least_squares.learner import KernelLeastSquares
from thesislib.learners.logistic import RidgeLogistic
from thesislib.learners.stumps import StumpAdaBoost

__all__ = [
    "ClusteredLayer",
    "Columns",
    "KernelLeastSquares",
    "RidgeLogistic",
    "StumpAdaBoost",
    "TableEncoder",
    "fit_columns",
]
