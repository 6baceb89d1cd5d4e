"""Chapter 7: the experiment on breast tumours, its intervals, and the claims."""

from thesislib.study.breast_cancer.claims import CLAIMS

__all__ = ["CLAIMS"]
