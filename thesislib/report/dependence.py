"""Finding dependence that no column of subjects shows: copies, and neighbours that are alike.

Shuffled folds put a test row's neighbours among the training rows, and blocks do not. So where
neighbours are alike, a model that can memorise rows scores clearly less on blocks.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier

from thesislib._copies import copy_groups, is_coarse
from thesislib._row_keys import row_keys
from thesislib.datasets import LabelledTable
from thesislib.datasets.tables.dates import Dates
from thesislib.report.candidates import encoded
from thesislib.report.folds import Folds, block_folds
from thesislib.report.held_out import Trial

# Blocks clearly differ if they lose both this share of the rows and this many standard errors.
_MIN_LOSS = 0.03
_MIN_STANDARD_ERRORS = 2.5
_N_TREES = 20
_MAX_DATE_COLUMNS = 3
# A column with more values than this is a measurement.
_MAX_TAG_VALUES = 20
_TIME_NAME = re.compile(
    r"(?i)time|date|datum|fecha|stamp|epoch|elapsed|(^|[\W_])(t|ts|day|week|month|year|step|frame)$"
)


def date_columns(table: LabelledTable) -> list[str]:
    features = table.reading.features if table.reading else {}
    return [name for name, feature in features.items() if isinstance(feature.form, Dates)]


def _holds_compact_dates(column: pd.Series) -> bool:
    """Such as 20210304."""
    return bool(column.dropna().between(1900_01_01, 2100_12_31).all())


def time_columns(table: LabelledTable) -> list[str]:
    """The dates, and then the numbers that look like dates or are named like a time."""
    numbers = table.X.select_dtypes("number").items()
    others = (name for name, one in numbers if _TIME_NAME.search(name) or _holds_compact_dates(one))
    return list(dict.fromkeys([*date_columns(table), *others]))


def find_copies(table: LabelledTable) -> np.ndarray:
    """Number the sets of copies. A copy may differ in its time, or in a tag such as its batch."""
    X = table.X.drop(columns=time_columns(table))
    numbers = X.select_dtypes("number")
    measurements = numbers.loc[:, numbers.nunique() > _MAX_TAG_VALUES]
    if 2 * measurements.shape[1] > X.shape[1]:
        X = measurements
    is_telling = X.shape[1] > 0 and not is_coarse(X, row_keys(X))
    return copy_groups(X if is_telling else table.X)


def _is_sort_key(column: pd.Series) -> bool:
    """A file that is sorted by income would lose on blocks only for lack of such incomes.

    A column that grows in equal steps is rather a clock.
    """
    values = column.dropna()
    is_sorted = values.is_monotonic_increasing or values.is_monotonic_decreasing
    return is_sorted and np.unique(np.diff(values.unique()).round(9)).size > 1


def _hits(trial: Trial, seed: int) -> np.ndarray:
    """Whether a cheap model gets each row right while it is held out."""
    model = encoded(ExtraTreesClassifier(_N_TREES, random_state=seed))
    held_out = trial.run({"trees": model}, "Checking the rows' order")["trees"]
    priors = trial.priors if trial.metric.counts_classes_alike else 1.0
    rows = np.concatenate([test for _, test in trial.folds.splits])
    hits = np.empty(len(rows))
    hits[rows] = np.argmax(held_out.probabilities / priors, axis=1) == trial.y[rows]
    return hits


def honest_folds(shuffled: Trial, times: list[str], seed: int) -> Folds:
    """Return the blocks that lose the most, in the file's order or in time, if any clearly lose."""
    X, y = shuffled.X, shuffled.y
    numbers = X.select_dtypes("number").drop(columns=times)
    X = X.drop(columns=[name for name, column in numbers.items() if _is_sort_key(column)])
    # A new row of a coarse table has neighbours among the old ones too, however the file is sorted.
    if X.shape[1] == 0 or is_coarse(X, row_keys(X)):
        return shuffled.folds
    shuffled = replace(shuffled, X=X)
    weights = 1 / np.bincount(y)[y] if shuffled.metric.counts_classes_alike else np.ones(len(y))
    weights /= weights.sum()
    orders = [X[name] for name in times[:_MAX_DATE_COLUMNS]]
    if not any(order.is_monotonic_increasing for order in orders):
        orders.append(pd.Series(np.arange(len(y))))

    hits = _hits(shuffled, seed)
    worst, worst_loss = shuffled.folds, _MIN_LOSS
    for order in orders:
        blocks = block_folds(shuffled.rows, order)
        if len(blocks.splits) < 2:
            continue
        losses = hits - _hits(shuffled.on(blocks), seed)
        loss = weights @ losses
        standard_error = np.linalg.norm(weights * (losses - loss))
        if loss > max(worst_loss, _MIN_STANDARD_ERRORS * standard_error):
            worst, worst_loss = blocks, loss
    return worst
