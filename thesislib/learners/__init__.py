"""Binary learners, and fitting one to every column of a code."""

from thesislib.learners.columns import fit_columns
from thesislib.learners.logistic import RidgeLogistic

__all__ = ["RidgeLogistic", "fit_columns"]
