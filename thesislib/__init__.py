"""Error-correcting output codes for scikit-learn."""

from importlib.metadata import version

from thesislib.adaptation import BunchingClassifier, HFAClassifier, SHFRClassifier
from thesislib.conformal import ConformalECOCClassifier, ConformalKNNClassifier
from thesislib.learners import RidgeLogistic, StumpAdaBoost
from thesislib.multiclass import ECOCClassifier, ECOCOneClassifier, WOLCClassifier

__version__ = version("thesislib")
__all__ = [
    "BunchingClassifier",
    "ConformalECOCClassifier",
    "ConformalKNNClassifier",
    "ECOCClassifier",
    "ECOCOneClassifier",
    "HFAClassifier",
    "RidgeLogistic",
    "SHFRClassifier",
    "StumpAdaBoost",
    "WOLCClassifier",
]
