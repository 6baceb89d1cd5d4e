"""Chapter 7: the experiment on breast tumours, its intervals, and the claims."""

from thesisbook.experiments.breast_cancer.claims import CLAIMS

__all__ = ["CLAIMS"]
