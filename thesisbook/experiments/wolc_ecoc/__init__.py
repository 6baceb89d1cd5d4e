"""Chapter 9: the experiment on growing codes, and the claims."""

from thesisbook.experiments.wolc_ecoc.claims import CLAIMS

__all__ = ["CLAIMS"]
