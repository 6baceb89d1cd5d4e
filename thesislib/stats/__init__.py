"""Significance tests for comparing classifiers."""

from thesislib.stats.diagram import critical_difference_diagram
from thesislib.stats.significance import (
    corrected_t_test,
    friedman_test,
    nemenyi_test,
    wilcoxon_test,
)

__all__ = [
    "corrected_t_test",
    "critical_difference_diagram",
    "friedman_test",
    "nemenyi_test",
    "wilcoxon_test",
]
