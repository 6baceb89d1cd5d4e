"""Classifiers that also learn from tables with other features (chapters 6 and 7)."""

from thesislib.adaptation.baselines import msvm_rfe, target_only
from thesislib.adaptation.bunching import BunchingClassifier
from thesislib.adaptation.hfa import HFAClassifier
from thesislib.adaptation.shfr import SHFRClassifier

__all__ = ["BunchingClassifier", "HFAClassifier", "SHFRClassifier", "msvm_rfe", "target_only"]
