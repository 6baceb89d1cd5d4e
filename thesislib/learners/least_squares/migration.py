"""Opening the kernel models in pickles of the release at commit 3d2f944.

In that release, the encoder left outliers and missing values as they were. ``ZScores`` filled in
the medians, and appended a flag for each feature that had missing values. Both are now the work of
the encoder's ``Bounds``, so the medians and flags are moved there.
"""

import numpy as np

from thesislib.learners.encoding.bounds import Bounds
from thesislib.learners.encoding.categories import Categories
from thesislib.learners.encoding.column import ColumnEncoder
from thesislib.learners.encoding.readers import NumberReader
from thesislib.learners.encoding.table import TableEncoder
from thesislib.learners.least_squares.features import ZScores


def migrate(encoder: TableEncoder, scaling: ZScores | None) -> None:
    """Update an encoder and its scaling in place, if they come from such an old pickle.

    Together they then give the z-scores that they gave before.
    """
    old = vars(encoder)
    # Only an old encoder has this attribute.
    if "needed_by" not in old:
        return
    origin = old["origin"]
    n_outputs = len(origin)
    if scaling is None:
        # With medians of NaN, missing values stay missing.
        median = np.full(n_outputs, np.nan)
        flagged = np.arange(0)
    else:
        median, flagged = _migrate_scaling(scaling, n_outputs)

    n_features = origin[-1] + 1
    columns = [ColumnEncoder(NumberReader())] * n_features
    for position, values in old["categories"].items():
        columns[position] = ColumnEncoder(reader=None, categories=Categories(values))
    encoder.__dict__ = {
        "_columns": columns if old["categories"] else None,
        # An infinite spread leaves outliers as they are.
        "_bounds": Bounds(median, spread=np.full(n_outputs, np.inf), flagged=flagged),
        "origin_": np.append(origin, origin[flagged]),
        "uses_labels_": False,
        "n_features_in_": len(columns),
    }


def _migrate_scaling(scaling: ZScores, n_outputs: int) -> tuple[np.ndarray, np.ndarray]:
    """Take out the medians and the features that are flagged, and return them for the encoder."""
    state = vars(scaling)
    median_in_units = state.pop("median")
    flagged = state.pop("with_gaps")
    del state["origin"]

    median = np.zeros(n_outputs)
    if scaling.components is not None:
        scaling.plain = np.arange(0)
        return median, flagged
    median[scaling.kept] = median_in_units * scaling.unit
    # The encoder's flags are 0 or 1. A scale of 0.5 gives them the size that the model learnt with.
    n_flags = len(flagged)
    scaling.plain = np.arange(n_outputs + n_flags)
    scaling.kept = np.append(scaling.kept, scaling.plain[n_outputs:])
    scaling.unit = np.append(scaling.unit, np.ones(n_flags))
    scaling.mean = np.append(scaling.mean, np.zeros(n_flags))
    scaling.scale = np.append(scaling.scale, np.full(n_flags, 0.5))
    return median, flagged
