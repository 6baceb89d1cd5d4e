"""Chapter 13: streams whose classes come and go, and the simplest learners that can follow them.

``ROWS_TO_SCALE`` is the number of rows that the online model holds at first, to scale its features by.
"""

from thesisbook.experiments.changing_classes.peers import ClassGaussians, NearestRow, SharedGram
from thesisbook.experiments.changing_classes.streams import (
    ALL_ARRIVED,
    ARRIVING,
    HALF_LEFT,
    LEAVING,
    Stream,
    make_stream,
    run_streams,
    z_scored,
)
from thesislib.multiclass.online.memory import ROWS_TO_SCALE

__all__ = [
    "ALL_ARRIVED",
    "ARRIVING",
    "HALF_LEFT",
    "LEAVING",
    "ROWS_TO_SCALE",
    "ClassGaussians",
    "NearestRow",
    "SharedGram",
    "Stream",
    "make_stream",
    "run_streams",
    "z_scored",
]
