"""Multiclass classifiers made of binary ones, by error-correcting output codes (ECOC).

A *code* is a matrix with a row for each class. Each *column* is a binary problem, which sets the
classes marked +1 against those marked -1, and leaves out those marked 0. The outputs of the columns'
binary classifiers for one row of X are its *code word*. A *decoder* turns that into class scores.
"""

from thesislib.multiclass.ecoc import ECOCClassifier
from thesislib.multiclass.ecoc_one import ECOCOneClassifier
from thesislib.multiclass.kernel_ecoc.classifier import KernelECOCClassifier
from thesislib.multiclass.online.classifier import OnlineECOCClassifier
from thesislib.multiclass.wolc import WOLCClassifier

__all__ = [
    "ECOCClassifier",
    "ECOCOneClassifier",
    "KernelECOCClassifier",
    "OnlineECOCClassifier",
    "WOLCClassifier",
]
