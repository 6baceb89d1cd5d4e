"""Finding dependence that no column of subjects shows: copies, and neighbours that are alike.

**Copies** of a row may differ in their time, and also in a few tags such as a batch, if most columns
are measurements. Copies that were rounded are missed.

**Neighbours.** Shuffled folds put a test row's neighbours among the training rows. *Blocks*, which are
unbroken stretches of rows, do not. So where neighbours are alike, a small forest scores clearly less
on blocks, and those then replace the shuffled folds. They are tried in the file's order, and in that of
up to three columns of dates or times. This misses subjects whose rows are not neighbours, and a file
that is sorted by something related to the features can look dependent.

A *coarse* table is exempt from both. It has so few possible rows that new ones will repeat the old.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier

from thesislib._internal.copies import copy_groups, is_coarse, row_keys
from thesislib.datasets import LabelledTable
from thesislib.datasets.tables.dates import Dates
from thesislib.prediction.metrics import TIE_DECIMALS
from thesislib.report.candidates import encoded
from thesislib.report.folds import FoldScheme, block_folds
from thesislib.report.held_out import CrossValidation

# The forest scores clearly less on blocks if its accuracy drops by over this much ...
_MIN_DROP = 0.03
# ... and by over this many standard errors.
_MIN_STANDARD_ERRORS = 2.5
# The forest need only be able to memorise rows, so it is small.
_N_TREES = 20
# Blocks are tried in the order of at most this many columns.
_MAX_TIME_COLUMNS = 3
# A column of numbers with more values than this is a measurement, and no tag.
_MAX_TAG_VALUES = 20
_TIME_NAME = re.compile(
    r"(?i)time|date|datum|fecha|stamp|epoch|elapsed|(^|[\W_])(t|ts|day|week|month|year|step|frame)$"
)


def date_columns(table: LabelledTable) -> list[str]:
    """The features that the file wrote as dates."""
    features = table.reading.features if table.reading else {}
    return [name for name, feature in features.items() if isinstance(feature.form, Dates)]


def _holds_compact_dates(column: pd.Series) -> bool:
    """Whether every number could be a date from 1900 to 2100 with no separators, such as 20210304."""
    return bool(column.dropna().between(1900_01_01, 2100_12_31).all())


def time_columns(table: LabelledTable) -> list[str]:
    """The dates, and then the numbers that look like dates or are named like a time."""
    names = date_columns(table)
    for name, column in table.X.select_dtypes("number").items():
        if name not in names and (_TIME_NAME.search(name) or _holds_compact_dates(column)):
            names.append(name)
    return names


def _tells_rows_apart(X: pd.DataFrame) -> bool:
    """Whether unrelated rows would seldom be equal in these columns."""
    return X.shape[1] > 0 and not is_coarse(X, row_keys(X))


def find_copies(table: LabelledTable) -> np.ndarray:
    """Number the rows from 0, with one number for all copies of a row."""
    X = table.X.drop(columns=time_columns(table))
    numbers = X.select_dtypes("number")
    measurements = numbers.loc[:, numbers.nunique() > _MAX_TAG_VALUES]
    if measurements.shape[1] > X.shape[1] / 2:
        X = measurements
    return copy_groups(X if _tells_rows_apart(X) else table.X)


def _is_sort_key(column: pd.Series) -> bool:
    """Whether the file is sorted by this column. One that grows in equal steps is a clock instead.

    A file that is sorted by income would score less on blocks merely because the training rows lack
    the held-out incomes. So such a column is left out of the test.
    """
    values = column.dropna()
    if not (values.is_monotonic_increasing or values.is_monotonic_decreasing):
        return False
    steps = np.diff(values.unique()).round(TIE_DECIMALS)
    return len(np.unique(steps)) > 1


def _forest_hits(validation: CrossValidation, seed: int) -> np.ndarray:
    """1 for each row that the forest gets right while it is held out, and 0 for the others."""
    forest = encoded(ExtraTreesClassifier(n_estimators=_N_TREES, random_state=seed))
    scores = validation.run_one(forest, progress="Checking the rows' order").probabilities
    if validation.metric.counts_classes_alike:
        scores = scores / validation.priors
    tested = np.concatenate([test for _, test in validation.folds.splits])
    hits = np.empty(len(tested))
    hits[tested] = scores.argmax(axis=1) == validation.y[tested]
    return hits


def blocks_if_dependent(shuffled: CrossValidation, time_names: list[str], seed: int) -> FoldScheme:
    """Return the blocks with the largest clear drop in accuracy, or else the ``shuffled`` folds."""
    numbers = shuffled.X.select_dtypes("number").drop(columns=time_names)
    sort_keys = [name for name, column in numbers.items() if _is_sort_key(column)]
    X = shuffled.X.drop(columns=sort_keys)
    if not _tells_rows_apart(X):
        return shuffled.folds
    shuffled = replace(shuffled, X=X)

    y = shuffled.y
    weights = 1 / np.bincount(y)[y] if shuffled.metric.counts_classes_alike else np.ones(len(y))
    weights /= weights.sum()
    orders = [X[name] for name in time_names[:_MAX_TIME_COLUMNS]]
    # The file's own order, unless a column has that already.
    if not any(order.is_monotonic_increasing for order in orders):
        orders.append(pd.Series(np.arange(len(y))))

    shuffled_hits = _forest_hits(shuffled, seed)
    chosen = shuffled.folds
    drop_to_beat = _MIN_DROP
    for order in orders:
        blocks = block_folds(shuffled.structure, order)
        if len(blocks.splits) < 2:
            continue
        differences = shuffled_hits - _forest_hits(replace(shuffled, folds=blocks), seed)
        drop = weights @ differences
        # The standard error of a weighted mean, whose weights sum to 1.
        standard_error = np.linalg.norm(weights * (differences - drop))
        if drop > max(drop_to_beat, _MIN_STANDARD_ERRORS * standard_error):
            chosen = blocks
            drop_to_beat = drop
    return chosen
