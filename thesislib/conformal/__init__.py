"""Conformal classifiers, which give sets of labels with a chosen error rate (chapter 5).

Start with :mod:`~thesislib.conformal.base`, which explains the framework and holds ``fit`` and the
predictions. The three estimators differ only in how they score a row under a label.
"""

from thesislib.conformal.machines import ConformalECOCClassifier
from thesislib.conformal.neighbours import ConformalKNNClassifier
from thesislib.conformal.regions import region_metrics
from thesislib.conformal.wrapper import ConformalWrapper

__all__ = [
    "ConformalECOCClassifier",
    "ConformalKNNClassifier",
    "ConformalWrapper",
    "region_metrics",
]
