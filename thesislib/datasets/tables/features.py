"""Turning columns of text into features, and leaving out those that are none."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from thesislib.datasets.tables import values

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|index|idx)$|^id[\W_]|^(row|no|nr|#|unnamed:? \d+)\.?$)|[a-z]I[Dd]$"
)
_MOST_STRAYS = 0.05
_FEW_VALUES = 10


def _is_identifier(name: str, column: pd.Series) -> bool:
    given = column.dropna()
    n_values = given.nunique()
    if n_values <= len(given) / 2:
        return False
    is_named = bool(_ID_NAME.search(name))
    if column.dtype == object:
        return is_named or n_values > 2 * _FEW_VALUES
    if (given % 1).any():
        return False
    # Row numbers come shuffled, or in order with some rows deleted.
    span = (3 if given.is_monotonic_increasing else 1) * n_values
    return is_named or (
        n_values == len(column) > 2 * _FEW_VALUES and given.max() - given.min() < span
    )


def _convert(cells: pd.Series, decimal_comma: bool, is_text: bool) -> tuple[pd.Series, str]:
    """Return the column's values, and a remark if the reader should know of a choice."""
    numbers = None if is_text or decimal_comma else values.plain_numbers(cells)
    if numbers is not None:
        return pd.Series(numbers, cells.index), ""
    # Each spelling is parsed once.
    places, spellings = pd.factorize(cells)
    distinct = pd.Series(spellings, dtype="string")

    def spread(parsed: pd.Series) -> pd.Series:
        return pd.Series(parsed.to_numpy(float)[places], cells.index)

    if not is_text:
        parsed, strays = values.as_numbers(distinct, decimal_comma)
        if strays.empty and (parsed.notna().any() or values.is_gap(distinct).all()):
            return spread(parsed), ""
        n_strays = np.isin(places, strays.index).sum()
        if n_strays <= _MOST_STRAYS * len(cells) and parsed.nunique() > _FEW_VALUES:
            return (
                spread(parsed),
                f"has {n_strays} cells that are no numbers, such as “{strays.iloc[0][:30]}”; they are gaps",
            )
        if (days := values.as_days(distinct)) is not None:
            return spread(days), "holds dates, which are read as a number of days"
    if (flags := values.as_yes_no(distinct)) is not None:
        return spread(flags), "holds yes and no, which are read as 1 and 0"
    categories, merged = values.as_categories(cells)
    return (
        categories,
        f"has several spellings of one word, such as “{merged[0]}”; they are merged"
        if merged
        else "",
    )


def read_features(
    cells: pd.DataFrame, decimal_comma: bool, text_columns: Collection[str]
) -> tuple[pd.DataFrame, list[str]]:
    """Return float and text columns with NaN for gaps, and a note on each choice made."""
    features, notes = {}, []
    left_out: dict[str, list[str]] = {"identifiers or free text": [], "empty or constant": []}
    for name, text in cells.items():
        column, remark = _convert(text, decimal_comma, name in text_columns)
        if column.dtype != object and np.isinf(column.to_numpy()).any():
            column = column.mask(np.isinf(column))
        if column.nunique(dropna=column.dtype != object) < 2:
            left_out["empty or constant"].append(name)
        elif _is_identifier(name, column):
            left_out["identifiers or free text"].append(name)
        else:
            features[name] = column
            notes += [f"The column “{name}” {remark}."] if remark else []
    notes += [
        f"Columns left out as {why}: {listing(names)}." for why, names in left_out.items() if names
    ]
    return pd.DataFrame(features, cells.index), notes


def listing(names: Collection[str], most: int = 12) -> str:
    shown = ", ".join(f"“{name}”" for name in list(names)[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")
