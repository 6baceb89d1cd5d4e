"""Error-correcting output codes for scikit-learn."""

from importlib.metadata import version

from thesislib.learners import RidgeLogistic
from thesislib.multiclass import ECOCClassifier

__version__ = version("thesislib")
__all__ = ["ECOCClassifier", "RidgeLogistic"]
