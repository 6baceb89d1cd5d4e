"""Significance tests for comparing classifiers.

=================== ================= ========================================================
Methods to compare  Data sets         Use
=================== ================= ========================================================
Two                 One, in folds     :func:`corrected_t_test`
Two                 Several           :func:`wilcoxon_test`
More                Several           :func:`friedman_test`, and then :func:`nemenyi_test` or
                                      :func:`critical_difference_diagram`
=================== ================= ========================================================
"""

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
