"""Error-correcting output codes for scikit-learn."""

from importlib.metadata import version

from thesislib.adaptation import BunchingClassifier, HFAClassifier, SHFRClassifier
from thesislib.conformal import ConformalECOCClassifier, ConformalKNNClassifier
from thesislib.learners import RidgeLogistic
from thesislib.multiclass import ECOCClassifier

__version__ = version("thesislib")
__all__ = [
    "BunchingClassifier",
    "ConformalECOCClassifier",
    "ConformalKNNClassifier",
    "ECOCClassifier",
    "HFAClassifier",
    "RidgeLogistic",
    "SHFRClassifier",
]
