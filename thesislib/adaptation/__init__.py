"""Classifiers that also learn from tables with other features (chapters 6, 7 and 12).

The table of future queries is the *target*, and the others are *sources*. Bunching, HFA and SHFR need
only the classes in common with a source. Distillation needs items that are seen in both.
"""

from thesislib.adaptation.baselines import msvm_rfe, target_only
from thesislib.adaptation.bunching import BunchingClassifier
from thesislib.adaptation.distillation.classifier import DistillationClassifier
from thesislib.adaptation.hfa import HFAClassifier
from thesislib.adaptation.shfr import SHFRClassifier

__all__ = [
    "BunchingClassifier",
    "DistillationClassifier",
    "HFAClassifier",
    "SHFRClassifier",
    "msvm_rfe",
    "target_only",
]
