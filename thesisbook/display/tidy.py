"""Picking values out of a results table, which has a row per cell and a column per label."""

from typing import Any

import numpy as np
import pandas as pd


def select(frame: pd.DataFrame, **labels: Any) -> pd.DataFrame:
    """Keep the rows that have each label, or one of a list of labels."""
    kept = [
        frame[name].isin(wanted if isinstance(wanted, list | tuple) else [wanted]).to_numpy()
        for name, wanted in labels.items()
    ]
    return frame[np.all(kept, axis=0)] if kept else frame


def _main(frame: pd.DataFrame, labels: dict[str, Any], *spread: Any) -> pd.DataFrame:
    implied = "variant" in frame and not any("variant" in names for names in spread)
    return select(frame, **({"variant": "main"} if implied else {}) | labels)


def value(frame: pd.DataFrame, **labels: Any) -> float:
    """Return the mean of the chosen values: of the main variant unless named, NaN if none."""
    return float(_main(frame, labels)["value"].mean())


def grid(frame: pd.DataFrame, rows: Any, columns: Any, **labels: Any) -> pd.DataFrame:
    """Spread the chosen values into a table, in order of first appearance."""
    chosen = _main(frame, labels, rows, columns)
    index, header = (chosen.set_index(names).index.unique() for names in (rows, columns))
    if chosen["value"].isna().all():
        return pd.DataFrame(index=index, columns=header, dtype=float)
    keys = [*index.names, *header.names]
    means = chosen.groupby(keys, sort=False)["value"].mean().unstack(list(header.names))
    return means.reindex(index=index, columns=header)
