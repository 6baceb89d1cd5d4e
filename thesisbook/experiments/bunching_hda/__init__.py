"""Chapters 6 and 6b: Bunching.HDA with a few target rows per class. The claims are chapter 6's."""

from thesisbook.experiments.bunching_hda.claims import CLAIMS
from thesisbook.experiments.bunching_hda.convergence import CODES, EARLY_ROUNDS, run_convergence
from thesisbook.experiments.bunching_hda.experiment import draw_rows, run_accuracy

__all__ = ["CLAIMS", "CODES", "EARLY_ROUNDS", "draw_rows", "run_accuracy", "run_convergence"]
