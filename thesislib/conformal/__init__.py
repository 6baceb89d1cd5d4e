"""Conformal classifiers, which give sets of labels with a chosen error rate (chapter 5)."""

from thesislib.conformal.machines import ConformalECOCClassifier
from thesislib.conformal.neighbours import ConformalKNNClassifier
from thesislib.conformal.regions import region_metrics

__all__ = ["ConformalECOCClassifier", "ConformalKNNClassifier", "region_metrics"]
