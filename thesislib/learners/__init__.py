"""Binary learners, and fitting one to every column of a code.

A code has a row for each class, and each of its columns splits the classes into two sides.
:func:`fit_columns` trains any binary classifier on every column, and returns a :class:`Columns`.
:class:`RidgeLogistic`, :class:`KernelLeastSquares` and :class:`StumpAdaBoost` do that faster, since
their columns share the work.
"""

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
