"""Chapter 11: its data, its peers and what it measures.

A *peer* is a method that ours is compared with.
"""

from thesisbook.experiments.learned_metrics.calibration import Calibrated, raw_log_loss
from thesisbook.experiments.learned_metrics.code_metric import MetricDecoder
from thesisbook.experiments.learned_metrics.measurements import (
    BENCHMARK_FILE,
    OURS,
    benchmark,
    estimated_accuracy,
    samples,
    stored_entries,
    with_noise,
)
from thesisbook.experiments.learned_metrics.sets import SetsByScore, size_and_coverage
from thesislib.datasets.confirmation import NAMES as CONFIRMATION_SETS

__all__ = [
    "BENCHMARK_FILE",
    "CONFIRMATION_SETS",
    "OURS",
    "Calibrated",
    "MetricDecoder",
    "SetsByScore",
    "benchmark",
    "estimated_accuracy",
    "raw_log_loss",
    "samples",
    "size_and_coverage",
    "stored_entries",
    "with_noise",
]
