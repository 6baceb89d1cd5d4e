"""What the text in a column stands for: numbers, dates, yes and no, or categories."""

import re
import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd

from thesislib.datasets.tables.header import tidy

GAPS = ["", "?", "na", "n/a", "#n/a", "n.a.", "nan", "null", "<na>", "\\n", "-", "–", "—", "."]
# Among numbers these are gaps too, but among words they may be categories.
_NUMERIC_GAPS = r"none|nil|missing|unknown|-+|[+-]?inf(?:inity)?|#[\w/]+[!?]?"
_YES_NO = {
    **dict.fromkeys(["yes", "y", "true", "t", "wahr", "ja", "1"], 1.0),
    **dict.fromkeys(["no", "n", "false", "f", "falsch", "nein", "0"], 0.0),
}
_DRESSING = r"""^(?:'|="?)|"$|[$€£¥%]|\b(?:USD|EUR|GBP|CHF)\b|\s|['’]"""
_WHOLE = r"(?:[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}|\d+)"
_NUMBER = r"[+-]?(?:" + _WHOLE + r"(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?"
_WITH_POINT = _NUMBER.format(group=",", point=r"\.")
_WITH_COMMA = _NUMBER.format(group=r"\.", point=",")
_DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:[ T][\d:.+Z-]+)?"


def is_gap(cells: pd.Series) -> pd.Series:
    return cells.str.lower().isin(GAPS)


def plain_numbers(cells: pd.Series) -> np.ndarray | None:
    """The quick route, for a column in which every cell is a number as Python writes them."""
    try:
        numbers = cells.to_numpy(object).astype(float)
    except ValueError:
        return None
    # Python would read the name 1_2 as twelve.
    return None if cells.str.contains("_", regex=False).any() else numbers


def _undressed(cells: pd.Series) -> pd.Series:
    bare = cells.str.replace(_DRESSING, "", regex=True).str.replace("[−–]", "-", regex=True)
    return bare.str.replace(r"^\((.+)\)$", r"-\1", regex=True).str.replace(
        r"^(.+)-$", r"-\1", regex=True
    )


def _lead_of_commas(cells: pd.Series) -> int:
    """How many more cells make sense with a decimal comma than with a decimal point."""
    bare = _undressed(cells)
    return int(bare.str.fullmatch(_WITH_COMMA).sum() - bare.str.fullmatch(_WITH_POINT).sum())


def uses_decimal_comma(columns: Iterable[pd.Series], otherwise: bool) -> bool:
    """Settle cells such as 1,234 by the other numbers of the file."""
    sample = pd.Series(pd.concat(list(columns)).unique(), dtype="string")
    lead = _lead_of_commas(sample)
    return lead > 0 if lead else otherwise and bool(sample.str.contains(r"\d,\d").any())


def as_numbers(cells: pd.Series, decimal_comma: bool) -> tuple[pd.Series, pd.Series]:
    """Return the numbers, and the cells that are neither a number nor a gap."""
    bare, numbers = _undressed(cells), pd.Series(np.nan, cells.index)
    lead = _lead_of_commas(cells)
    readings = [(_WITH_POINT, ",", "."), (_WITH_COMMA, ".", ",")]
    for pattern, group, point in readings[:: 1 if lead > 0 or (not lead and decimal_comma) else -1]:
        digits = bare[bare.str.fullmatch(pattern)].str.replace(group, "").str.replace(point, ".")
        numbers[digits.index] = digits.to_numpy(object).astype(float)
    gaps = is_gap(cells) | cells.str.lower().str.fullmatch(_NUMERIC_GAPS)
    return numbers, cells[numbers.isna() & ~gaps]


def as_yes_no(cells: pd.Series) -> pd.Series | None:
    numbers = cells.str.lower().map(_YES_NO).astype(float)
    return numbers if (numbers.notna() | is_gap(cells)).all() else None


def as_days(cells: pd.Series) -> pd.Series | None:
    """Days since 1970, if the cells are dates and the order of day and month is certain."""
    given = cells[~is_gap(cells)]
    if not given.str.fullmatch(_DATE).all():
        return None
    year_first = given.str.match(r"\d{4}").all()
    formats = ["ISO8601"] if year_first else ["%d/%m/%Y", "%m/%d/%Y"]
    text = (
        given
        if year_first
        else given.str.replace(r"[ T].*", "", regex=True).str.replace("[-.]", "/", regex=True)
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        readings = [pd.to_datetime(text, format=one, errors="coerce", utc=True) for one in formats]
    whole = [dates for dates in readings if dates.notna().all()]
    if len(whole) != 1:
        return None
    return ((whole[0] - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).reindex(cells.index)


def as_categories(cells: pd.Series) -> tuple[pd.Series, list[str]]:
    """Return the categories, and the spellings that were merged into a commoner one.

    Letter case is ignored in words. In short codes, such as the genotypes Aa and AA, it counts.
    """
    usual: dict[str, str] = {}
    spellings = {}
    for cell in cells[~is_gap(cells)].value_counts(sort=True).index:
        text = re.sub(r"^(-?\d+)[.,]0+$", r"\1", tidy(cell))
        is_word = len(text) > 2 or text.lower() == "no"
        spellings[cell] = usual.setdefault(text.casefold() if is_word else text, text)
    merged = [
        cell for cell, name in spellings.items() if tidy(cell) != name and not name[-1:].isdigit()
    ]
    return cells.astype(object).map(spellings).astype(object), merged
