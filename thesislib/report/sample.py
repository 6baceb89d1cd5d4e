"""The rows on which a large table is ranked."""

from dataclasses import replace

import numpy as np
import pandas as pd

from thesislib.datasets import LabelledTable
from thesislib.learners.encoding.categories import FEW_VALUES

MAX_ROWS = 20_000
_MAX_CELLS = 4_000_000
# A rare class keeps enough rows to be scored and calibrated.
_MIN_CLASS_ROWS = 20


def encoded_width(X: pd.DataFrame) -> int:
    """About how many columns the encoder makes of X."""
    words = X.select_dtypes(exclude="number")
    n_indicators = int(words.nunique().clip(upper=FEW_VALUES).sum())
    return X.shape[1] - words.shape[1] + n_indicators


def thinned(table: LabelledTable, seed: int, max_rows: int = MAX_ROWS) -> LabelledTable:
    """Draw the same share of each class. The rows keep their order and their index."""
    share = min(max_rows, _MAX_CELLS // encoded_width(table.X)) / len(table.y)
    by_class = table.y.sample(frac=1, random_state=seed).groupby(table.y)
    n_kept = np.maximum(_MIN_CLASS_ROWS, np.round(share * by_class.transform("size")))
    is_kept = (by_class.cumcount() < n_kept).sort_index().to_numpy()
    parts = {name: getattr(table, name) for name in ("X", "y", "groups", "times")}
    return replace(table, **{name: one[is_kept] for name, one in parts.items() if one is not None})
