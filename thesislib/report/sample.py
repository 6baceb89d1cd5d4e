"""The rows on which a large table is ranked. The saved model is still fitted on all of them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from thesislib.datasets import LabelledTable
from thesislib.learners.encoding.categories import MAX_ONE_HOT_VALUES

# To save time, the sample has no more than about this many rows ...
_MAX_ROWS = 20_000
# ... and this many cells, once its text is encoded.
_MAX_CELLS = 4_000_000
# A class keeps at least this many rows, if it has them, so that it can be scored and calibrated.
_MIN_CLASS_ROWS = 20


def encoded_width(X: pd.DataFrame) -> int:
    """About how many columns the encoder makes of X."""
    words = X.select_dtypes(exclude="number")
    n_indicators = int(words.nunique().clip(upper=MAX_ONE_HOT_VALUES).sum())
    return X.shape[1] - words.shape[1] + n_indicators


def stratified_sample(table: LabelledTable, seed: int, max_rows: int = _MAX_ROWS) -> LabelledTable:
    """Draw the same share of each class. The rows keep their order and their index."""
    n_rows = min(max_rows, _MAX_CELLS // encoded_width(table.X))
    share = n_rows / len(table.y)
    shuffled_by_class = table.y.sample(frac=1, random_state=seed).groupby(table.y)
    class_sizes = shuffled_by_class.transform("size")
    quotas = np.maximum(_MIN_CLASS_ROWS, np.round(share * class_sizes))
    is_kept = (shuffled_by_class.cumcount() < quotas).sort_index().to_numpy()
    return replace(
        table,
        X=table.X[is_kept],
        y=table.y[is_kept],
        groups=None if table.groups is None else table.groups[is_kept],
        times=None if table.times is None else table.times[is_kept],
    )
