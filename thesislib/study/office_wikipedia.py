"""The claims of chapter 6b, whose experiment is that of chapter 6."""

import pandas as pd

from thesislib.study.claims import Claim, lead
from thesislib.study.transfer import RULES


def _level_on_text(results: pd.DataFrame) -> pd.Series:
    return 1 - lead("6.3", list(RULES), ["HFA", "SHFR"])(results).abs()


CLAIMS = [
    Claim(
        "It is level with HFA and SHFR on Wikipedia",
        "the-experiment",
        "Within a point",
        _level_on_text,
    ),
    Claim(
        "It wins with webcam pictures as the source",
        "the-data",
        "Ahead of HFA and SHFR. We lack the data",
        lead("6.2", list(RULES), ["HFA", "SHFR"], setting="source=webcam"),
    ),
]
