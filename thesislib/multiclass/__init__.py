"""Multiclass classifiers made of binary ones."""

from thesislib.multiclass.ecoc import ECOCClassifier

__all__ = ["ECOCClassifier"]
