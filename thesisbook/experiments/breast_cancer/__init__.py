"""Chapter 7: the experiment on breast tumours, its intervals, and the claims."""

from thesisbook.experiments.breast_cancer.claims import CLAIMS
from thesisbook.experiments.breast_cancer.experiment import ALL_ROWS, run_tumours
from thesisbook.experiments.breast_cancer.tables import PAIRS, subtype_table

__all__ = ["ALL_ROWS", "CLAIMS", "PAIRS", "run_tumours", "subtype_table"]
