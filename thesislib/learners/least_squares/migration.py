"""Kernel models in pickles of the release 3d2f944, which bounded nothing and imputed while scaling."""

from typing import Any

import numpy as np

from thesislib.learners.encoding.bounds import Bounds
from thesislib.learners.encoding.categories import Categories
from thesislib.learners.encoding.column import ColumnEncoder
from thesislib.learners.encoding.readers import NumberReader
from thesislib.learners.encoding.table import TableEncoder
from thesislib.learners.least_squares.features import ZScores


def migrate(encoder: TableEncoder, scaling: ZScores | None) -> None:
    """Give both today's state, with which they return the same z-scores."""
    old: dict[str, Any] = vars(encoder).copy()
    if "needed_by" not in old:
        return
    origin = old["origin"]
    median, flagged = np.full(len(origin), np.nan), np.arange(0)
    if scaling is not None:
        median, flagged = _migrate_scaling(scaling, len(origin))
    columns = [ColumnEncoder(NumberReader())] * (origin[-1] + 1)
    for position, values in old["categories"].items():
        columns[position] = ColumnEncoder(None, Categories(values))
    encoder.__dict__ = {
        "_columns": columns if old["categories"] else None,
        "_bounds": Bounds(median, np.full(len(origin), np.inf), flagged),
        "origin_": np.append(origin, origin[flagged]),
        "uses_labels_": False,
        "n_features_in_": len(columns),
    }


def _migrate_scaling(scaling: ZScores, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the medians and the flagged columns, which now belong to the encoder."""
    state = vars(scaling)
    scaled_median, flagged, _ = (state.pop(name) for name in ("median", "with_gaps", "origin"))
    median = np.zeros(width)
    if scaling.components is not None:
        scaling.plain = np.arange(0)
        return median, flagged
    median[scaling.kept] = scaled_median * scaling.unit
    # The flags now come from the encoder as 0 or 1, and a scale of 0.5 gives them their old size.
    scaling.plain = np.arange(width + len(flagged))
    scaling.kept = np.append(scaling.kept, scaling.plain[width:])
    scaling.unit = np.append(scaling.unit, np.ones(len(flagged)))
    scaling.mean = np.append(scaling.mean, np.zeros(len(flagged)))
    scaling.scale = np.append(scaling.scale, np.full(len(flagged), 0.5))
    return median, flagged
