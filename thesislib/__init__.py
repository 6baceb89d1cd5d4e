"""Error-correcting output codes for scikit-learn."""

from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thesislib.adaptation import (
        BunchingClassifier,
        DistillationClassifier,
        HFAClassifier,
        SHFRClassifier,
    )
    from thesislib.conformal import (
        ConformalECOCClassifier,
        ConformalKNNClassifier,
        ConformalWrapper,
    )
    from thesislib.learners import KernelLeastSquares, RidgeLogistic, StumpAdaBoost
    from thesislib.multiclass import (
        ECOCClassifier,
        ECOCOneClassifier,
        KernelECOCClassifier,
        OnlineECOCClassifier,
        WOLCClassifier,
    )

__version__ = version("thesislib")
__all__ = [
    "BunchingClassifier",
    "ConformalECOCClassifier",
    "ConformalKNNClassifier",
    "ConformalWrapper",
    "DistillationClassifier",
    "ECOCClassifier",
    "ECOCOneClassifier",
    "HFAClassifier",
    "KernelECOCClassifier",
    "KernelLeastSquares",
    "OnlineECOCClassifier",
    "RidgeLogistic",
    "SHFRClassifier",
    "StumpAdaBoost",
    "WOLCClassifier",
]


def __getattr__(name: str) -> object:
    """Import on first use, so that the command starts, and can be stopped, at once."""
    if name in __all__:
        for package in ("learners", "multiclass", "conformal", "adaptation"):
            module = import_module(f"thesislib.{package}")
            if name in module.__all__:
                return getattr(module, name)
    is_public = name.isidentifier() and not name.startswith("_")
    if is_public and find_spec(f"thesislib.{name}"):
        return import_module(f"thesislib.{name}")
    raise AttributeError(f"module 'thesislib' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
