"""Chapter 6: Bunching.HDA with a few target rows per class, and the claims."""

from thesisbook.experiments.bunching_hda.claims import CLAIMS

__all__ = ["CLAIMS"]
