"""What the text in a column stands for: numbers, dates, yes and no, or categories."""

import re
import unicodedata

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
_DATE = r"(?:\d{1,4}|[A-Za-z]{3,9})\W+(?:\d{1,2}|[A-Za-z]{3,9})\W+\d{1,4}(?:[ T]\d+:.*)?"
_DATE_FORMATS = [
    order.format(month=month, year=year)
    for order in ("%d/{month}/{year}", "{month}/%d/{year}")
    for month in ("%m", "%b", "%B")
    for year in ("%Y", "%y")
] + ["%Y/%m/%d"]


def is_gap(cells: pd.Series) -> pd.Series:
    return cells.str.lower().isin(GAPS)


def as_series(cells: np.ndarray) -> pd.Series:
    return pd.Series(cells.tolist(), dtype="string")


def plain_numbers(cells: np.ndarray, decimal_comma: bool) -> np.ndarray | None:
    """The quick route, for a column of bare numbers and the commonest gaps."""
    given, numbers = (cells != "") & (cells != "NA") & (cells != "?"), np.full(len(cells), np.nan)
    texts = cells[given].tolist()
    # Python would read the name 1_2 as twelve.
    if any(mark in "".join(texts) for mark in ("_." if decimal_comma else "_")):
        return None
    try:
        numbers[given] = [
            float(text.replace(",", ".") if decimal_comma else text) for text in texts
        ]
    except ValueError:
        return None
    return numbers


def _undressed(cells: pd.Series) -> pd.Series:
    bare = cells.str.normalize("NFKC").str.replace(_DRESSING, "", regex=True)
    bare = bare.str.replace("[−–]", "-", regex=True)
    return bare.str.replace(r"^\((.+)\)$", r"-\1", regex=True).str.replace(
        r"^(.+)-$", r"-\1", regex=True
    )


def _lead_of_commas(cells: pd.Series) -> int:
    """How many more cells make sense with a decimal comma than with a decimal point."""
    bare = _undressed(cells)
    return int(bare.str.fullmatch(_WITH_COMMA).sum() - bare.str.fullmatch(_WITH_POINT).sum())


def decimal_mark(cells: np.ndarray, comma_is_likely: bool) -> tuple[bool, list[str]]:
    """Settle cells such as 1,234 by the file's other numbers. Says if it is a comma, with a note."""
    sample = as_series(cells.ravel()).drop_duplicates()
    if lead := _lead_of_commas(sample):
        return lead > 0, ["A comma is the decimal mark."] * (lead > 0)
    doubtful = sample[_undressed(sample).str.fullmatch(r"[+-]?\d+[.,]\d{3}")]
    if doubtful.empty:
        return False, []
    comma = comma_is_likely and "," in doubtful.iloc[0]
    number = as_numbers(doubtful[:1], comma)[0].iloc[0]
    return comma, [
        f"The file does not show its decimal mark, and “{doubtful.iloc[0]}” was read as {number:g}. "
        "If that is wrong, save it without thousands separators."
    ]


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
    if given.str.match(r"\d{4}-").all():
        text, formats = given, ["ISO8601"]
    else:
        text = given.str.replace(r"[ T]\d+:.*", "", regex=True).str.replace(r"\W+", "/", regex=True)
        formats = _DATE_FORMATS
    readings = [pd.to_datetime(text, format=one, errors="coerce", utc=True) for one in formats]
    whole = [dates for dates in readings if dates.notna().all()]
    if not whole or not all(dates.equals(whole[0]) for dates in whole):
        return None
    # In nanoseconds, the difference from 1970 overflows for a date such as 9999-12-31.
    microseconds = whole[0].dt.as_unit("us").astype("int64")
    return (microseconds / 86_400e6).reindex(cells.index)


def as_categories(cells: pd.Series) -> tuple[pd.Series, list[str]]:
    """Return the categories, and the spellings that were merged into a commoner one.

    Letter case and a final stop are ignored in words. In short codes,
    such as the genotypes Aa and AA, case counts.
    """
    usual: dict[str, str] = {}
    spellings = {}
    for cell in cells[~is_gap(cells)].value_counts(sort=True).index:
        text = re.sub(r"^(-?\d+)[.,]0+$", r"\1", tidy(cell))
        key = unicodedata.normalize("NFKC", text).rstrip(".")
        is_word = len(key) > 2 or key.lower() == "no"
        spellings[cell] = usual.setdefault(key.casefold() if is_word else key, text)
    merged = [
        cell for cell, name in spellings.items() if tidy(cell) != name and not name[-1:].isdigit()
    ]
    return cells.astype(object).map(spellings).astype(object), merged
