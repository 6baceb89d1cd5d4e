"""Telling the columns that name rows or subjects from those that describe them."""

import re

import numpy as np
import pandas as pd

from thesislib.datasets.tables.categories import Categories
from thesislib.datasets.tables.features import Feature
from thesislib.datasets.tables.numbers import Numbers

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|identifier)$|^id[\W_])|[a-z]I[Dd]$"
    r"|(?i:^(mrn|e-?mail|(p|pt|pat|u|usubj|hh|case|sample|cust|animal|device|session)id)$)"
)
_PERSON_NAME = re.compile(
    r"(?i)(study[\W_]*)?(patient|subject|subj|speaker|person|participant|individual|user|customer"
    r"|client|student|author|writer|respondent|employee|player|donor|volunteer|proband|animal|mouse"
    r"|rat|child|member|(household|family|account|cust|pt)(?=.))"
    r"[\W_]*(id|identifier|name|no|nr|nbr|num|number|code|key)?\.?"
)
# These also name measurements, so they mark an identifier only if no value repeats.
_SERIAL_NAME = re.compile(
    r"(?i)^(row|index|idx|unnamed:? \d+)$|(^|[\W_])(no|nr|number|key|code)\.?$|#$"
)
# With no more distinct values than this, a column may well be a short list of categories.
_FEW_VALUES = 20
# With fewer values, a column such as gender_id or "subject" rather names categories.
_MIN_IDS = 5
# A column with more of its cells empty cannot say which rows belong together.
_MAX_BLANK_SHARE = 0.2


def is_named_like_an_id(name: str) -> bool:
    return bool(_ID_NAME.search(name) or _PERSON_NAME.fullmatch(name))


def is_identifier(name: str, feature: Feature, cells: np.ndarray, values: np.ndarray) -> bool:
    """Whether the column only names or numbers rows or subjects, or is text that seldom repeats."""
    given, form = values[~pd.isna(values)], feature.form
    is_whole = isinstance(form, Numbers) and form.units == {""} and not (given % 1).any()
    if not is_whole and not isinstance(form, Categories):
        return False
    # As floats, long serial numbers would fall together.
    n_distinct = len(pd.unique(cells[~pd.isna(values)]))
    if is_named_like_an_id(name):
        return n_distinct >= _MIN_IDS
    if not is_whole:
        return n_distinct > max(_FEW_VALUES, len(given) / 2)
    if n_distinct < len(values):
        return False
    is_consecutive = n_distinct > _FEW_VALUES and np.ptp(given) < n_distinct
    return is_consecutive or bool(_SERIAL_NAME.search(name))


def find_subjects(ids: pd.DataFrame, y: pd.Series) -> str | None:
    """Of the columns that are named like ids, the one whose values mark the subjects, if any.

    Its values must repeat, and a typical class must have several, or it only spells the label.
    A person comes before a thing, and large groups before small ones.
    """
    merits = {
        name: (bool(_PERSON_NAME.fullmatch(name)), -column.nunique())
        for name, column in ids.mask(ids == "").items()
        if column.dropna().duplicated().any()
        and column.isna().mean() <= _MAX_BLANK_SHARE
        and column.nunique() >= _MIN_IDS
        and column.groupby(y).transform("nunique").median() > 1
    }
    return max(merits, key=merits.__getitem__, default=None)
