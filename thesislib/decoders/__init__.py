"""Decoders, which turn the outputs of the binary classifiers into class scores.

To write or change one, start at :class:`Decoder` in ``base.py``, which defines the terms.

====================== ===========================================================================
Module                 Its decoders
====================== ===========================================================================
``distance``           Choose the class with the nearest code word, and learn nothing
``weighted``           Weight that distance by class and column, from the columns' accuracy
``fractional``         Learn those weights by minimising a ratio of distances
``graph``              Take those weights from the distances between the classes
``optimized``          Learn those weights by a linear program, which ``hinge_program`` solves
``instance``           Let the training rows with the nearest bits vote
``soft_instance``      Let the rows with the nearest unrounded words vote, found by ``nearest``
``condensed``          Let a few words stand for all, as ``prototypes`` chooses them
``stacked``            Regress the class on the word, by ``word_regression`` or ``discriminant``
``blended``            Mix ``soft_instance`` and ``stacked``. This is the default
====================== ===========================================================================

``_names.py`` gives each the name that an estimator's ``decoder`` parameter takes.
"""

from thesislib.decoders.base import Decoder
from thesislib.decoders.blended import BlendedDecoder
from thesislib.decoders.condensed import CondensedDecoder
from thesislib.decoders.distance import HammingDecoder, LossDecoder
from thesislib.decoders.fractional import FractionalDecoder
from thesislib.decoders.graph import GraphDecoder
from thesislib.decoders.instance import InstanceDecoder
from thesislib.decoders.optimized import OptimizedDecoder
from thesislib.decoders.soft_instance import SoftInstanceDecoder
from thesislib.decoders.stacked import StackedDecoder
from thesislib.decoders.weighted import PerformanceDecoder, SeparabilityDecoder, WeightedDecoder

__all__ = [
    "BlendedDecoder",
    "CondensedDecoder",
    "Decoder",
    "FractionalDecoder",
    "GraphDecoder",
    "HammingDecoder",
    "InstanceDecoder",
    "LossDecoder",
    "OptimizedDecoder",
    "PerformanceDecoder",
    "SeparabilityDecoder",
    "SoftInstanceDecoder",
    "StackedDecoder",
    "WeightedDecoder",
]
