"""Chapter 8: what the conclusions take from appendix B.

That appendix explains a *block* of published cells that we miss by a *reading*, which is a guess at
an unstated choice. ``out`` is an output folder, as in :mod:`thesisbook.experiments.scorecard`.
"""

from pathlib import Path

import pandas as pd

from thesisbook.experiments.as_probably_run.search import adopted
from thesisbook.experiments.scorecard import all_results, chapter_results

_APPENDIX = "B-as-probably-run"


def results_with_readings(out: Path | None) -> pd.DataFrame:
    """Return the results of the chapters with claims, and the appendix's results."""
    return pd.concat([all_results(out), chapter_results(_APPENDIX, out)])


def adopted_readings(out: Path | None = None) -> dict[str, str]:
    """Name the reading of each block that the appendix explains."""
    return adopted(chapter_results(_APPENDIX, out))
