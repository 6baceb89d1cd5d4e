"""Telling the columns that name rows or subjects from those that describe them.

An *identifier* is a column that names them, and is no feature. A *subject* is the person or thing
behind several rows, such as a patient with many visits. Its rows must not be split between training
and test rows.
"""

import re

import numpy as np
import pandas as pd

from thesislib.datasets.tables.categories import Categories
from thesislib.datasets.tables.features import Feature
from thesislib.datasets.tables.numbers import Numbers

# Such as "patient_id", "userID" or "USUBJID", but not "acid".
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|identifier)$|^id[\W_])|[a-z]I[Dd]$"
    r"|(?i:^(mrn|e-?mail|(p|pt|pat|u|usubj|hh|case|sample|cust|animal|device|session)id)$)"
)
# Such as "speaker" or "Customer number". "Family" alone may be a category.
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
# With fewer values than this, a column such as gender_id or "subject" probably names categories.
_MIN_IDS = 5
# A column with over this share of its cells empty cannot say which rows belong together.
_MAX_BLANK_SHARE = 0.2


def is_named_like_an_id(name: str) -> bool:
    return bool(_ID_NAME.search(name) or _PERSON_NAME.fullmatch(name))


def is_identifier(name: str, feature: Feature, cells: np.ndarray, values: np.ndarray) -> bool:
    """Whether the column only names or numbers rows or subjects, or is text that seldom repeats."""
    is_given = pd.notna(values)
    given = values[is_given]
    form = feature.form
    is_whole = isinstance(form, Numbers) and form.units == {""} and not (given % 1).any()
    is_text = isinstance(form, Categories)
    if not (is_whole or is_text):
        return False
    # Count the cells, since long serial numbers would fall together as floats.
    n_distinct = len(pd.unique(cells[is_given]))
    if is_named_like_an_id(name):
        return n_distinct >= _MIN_IDS
    if is_text:
        return n_distinct > max(_FEW_VALUES, len(given) / 2)
    if n_distinct < len(values):
        return False
    is_consecutive = n_distinct > _FEW_VALUES and np.ptp(given) < n_distinct
    return is_consecutive or bool(_SERIAL_NAME.search(name))


def _may_mark_subjects(ids: pd.Series, y: pd.Series) -> bool:
    """Whether a column of ids could say which rows belong to one subject.

    Its values must repeat. A typical class must also have several of them, since otherwise the column
    is only the label under another name.
    """
    return (
        ids.dropna().duplicated().any()
        and ids.isna().mean() <= _MAX_BLANK_SHARE
        and ids.nunique() >= _MIN_IDS
        and ids.groupby(y).transform("nunique").median() > 1
    )


def find_subjects(ids: pd.DataFrame, y: pd.Series) -> str | None:
    """Of the columns that are named like ids, return the one that marks the subjects, if any."""
    ids = ids.mask(ids == "")

    def priority(name: str) -> tuple[bool, int]:
        """A person comes before a thing, and large groups before small ones."""
        return bool(_PERSON_NAME.fullmatch(name)), -ids[name].nunique()

    candidates = [name for name in ids if _may_mark_subjects(ids[name], y)]
    return max(candidates, key=priority, default=None)
