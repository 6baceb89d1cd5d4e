"""Turning columns of text into features, and leaving out those that are none."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from thesislib.datasets.tables import values

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|index|idx)$|^id[\W_]|^(row|no|nr|#|unnamed:? \d+)\.?$)|[a-z]I[Dd]$"
)
_MOST_STRAYS = 0.05
_FEW_VALUES = 10


def _is_identifier(name: str, column: np.ndarray, distinct: np.ndarray) -> bool:
    given, is_named = column[~pd.isna(column)], bool(_ID_NAME.search(name))
    if len(distinct) <= len(given) / 2:
        return False
    if column.dtype == object:
        return is_named or len(distinct) > 2 * _FEW_VALUES
    if (distinct % 1).any():
        return False
    # Row numbers come shuffled, or in order with some rows deleted.
    span = (3 if (given[1:] > given[:-1]).all() else 1) * len(distinct)
    return is_named or (len(distinct) == len(column) > 2 * _FEW_VALUES and np.ptp(given) < span)


def _convert(cells: np.ndarray, decimal_comma: bool, is_text: bool) -> tuple[np.ndarray, str]:
    """Return the column's values, and a remark if the reader should know of a choice."""
    if not is_text and (numbers := values.plain_numbers(cells, decimal_comma)) is not None:
        return numbers, ""
    # Each spelling is parsed once.
    text = values.as_series(cells)
    places, spellings = pd.factorize(text)
    distinct = pd.Series(spellings, dtype="string")

    def spread(parsed: pd.Series) -> np.ndarray:
        return parsed.to_numpy(float)[places]

    if not is_text:
        parsed, strays = values.as_numbers(distinct, decimal_comma)
        if strays.empty and (parsed.notna().any() or values.is_gap(distinct).all()):
            return spread(parsed), ""
        n_strays = np.isin(places, strays.index).sum()
        if n_strays <= _MOST_STRAYS * len(cells) and parsed.nunique() > _FEW_VALUES:
            remark = f"has words among its numbers, such as “{strays.iloc[0][:30]}”"
            return spread(parsed), f"{remark}. Cells read as gaps for that: {n_strays}"
        if (days := values.as_days(distinct)) is not None:
            return spread(days), "holds dates, which are read as a number of days"
    if (flags := values.as_yes_no(distinct)) is not None:
        return spread(flags), "holds yes and no, which are read as 1 and 0"
    categories, merged = values.as_categories(text)
    remark = f"has spellings that were merged into a commoner one: {listing(merged)}"
    return categories.to_numpy(object), remark if merged else ""


def read_features(
    columns: Iterable[tuple[str, np.ndarray]], decimal_comma: bool, text_columns: Collection[str]
) -> tuple[pd.DataFrame, list[str]]:
    """Return float and text columns with NaN for gaps, and a note on each choice made."""
    features: dict[str, Any] = {}
    notes = []
    left_out: dict[str, list[str]] = {"identifiers or free text": [], "empty or constant": []}
    for name, cells in columns:
        column, remark = _convert(cells, decimal_comma, name in text_columns)
        is_text = column.dtype == object
        if not is_text:
            column[np.isinf(column)] = np.nan
        gaps = pd.isna(column)
        distinct = pd.unique(column[~gaps])
        # One word, or else an empty cell, is a tick box.
        if len(distinct) + (gaps.any() and (is_text or bool(remark))) < 2:
            left_out["empty or constant"].append(name)
        elif _is_identifier(name, column, distinct):
            left_out["identifiers or free text"].append(name)
        else:
            features[name] = pd.Series(column, dtype=object) if is_text else column
            notes += [f"The column “{name}” {remark}."] if remark else []
    notes += [
        f"Columns left out as {why}: {listing(names)}." for why, names in left_out.items() if names
    ]
    return pd.DataFrame(features), notes


def listing(names: Collection[str], most: int = 12) -> str:
    shown = ", ".join(f"“{name}”" for name in list(names)[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")
