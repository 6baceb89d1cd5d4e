"""Chapter 4: the experiment on weighted decoding, and the claims."""

from thesisbook.experiments.weighted_decoding.claims import CLAIMS

__all__ = ["CLAIMS"]
