"""From the ``decoder`` parameter of an estimator, which may be a name, to a decoder object."""

from collections.abc import Callable
from functools import partial

from thesislib._internal.parameters import named_part
from thesislib._internal.typing import Seed
from thesislib.decoders.base import Decoder
from thesislib.decoders.blended import BlendedDecoder
from thesislib.decoders.condensed import CondensedDecoder
from thesislib.decoders.distance import HammingDecoder, LossDecoder
from thesislib.decoders.fractional import FractionalDecoder
from thesislib.decoders.graph import LINKAGES, GraphDecoder
from thesislib.decoders.instance import InstanceDecoder
from thesislib.decoders.optimized import OptimizedDecoder
from thesislib.decoders.soft_instance import SoftInstanceDecoder
from thesislib.decoders.stacked import StackedDecoder
from thesislib.decoders.weighted import PerformanceDecoder, SeparabilityDecoder

DECODERS: dict[str, Callable[[], Decoder]] = {
    "auto": BlendedDecoder,
    "hamming": HammingDecoder,
    "loss": LossDecoder,
    "instance": InstanceDecoder,
    "performance": PerformanceDecoder,
    "separability": SeparabilityDecoder,
    "fractional": FractionalDecoder,
    "optimized": OptimizedDecoder,
    "soft-instance": SoftInstanceDecoder,
    "condensed": CondensedDecoder,
    "stacked": StackedDecoder,
    **{f"graph-{linkage}": partial(GraphDecoder, linkage) for linkage in LINKAGES},
}


def make_decoder(decoder: str | Decoder, random_state: Seed = None) -> Decoder:
    """Return an unfitted decoder, for a name or for any object with a decoder's two methods."""
    unfitted = named_part("decoder", decoder, DECODERS, random_state)
    has_methods = hasattr(unfitted, "fit") and hasattr(unfitted, "decision_function")
    if isinstance(unfitted, type) or not has_methods:
        raise TypeError(
            f"decoder must be a name, or an object with fit and decision_function; got {decoder!r}."
        )
    return unfitted
