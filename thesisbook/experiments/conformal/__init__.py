"""Chapter 5: controls for the conformal machines, the cost of a query, and the claims."""

from thesisbook.experiments.conformal.claims import CLAIMS

__all__ = ["CLAIMS"]
