"""Chapter 4: the experiment on weighted decoding, and the claims."""

from thesisbook.experiments.weighted_decoding.claims import CLAIMS
from thesisbook.experiments.weighted_decoding.experiment import (
    DERIVED,
    RECOMPUTED,
    ShortCode,
    by_code,
    chosen_h,
    controls,
    fold_scores,
    margin_ratios,
    tables,
)

__all__ = [
    "CLAIMS",
    "DERIVED",
    "RECOMPUTED",
    "ShortCode",
    "by_code",
    "chosen_h",
    "controls",
    "fold_scores",
    "margin_ratios",
    "tables",
]
