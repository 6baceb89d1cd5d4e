"""The arguments ``class_weight`` and ``cost``."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from thesislib._inputs import check_row_weights, row_weights
from thesislib._parameters import check_positive


def _by_label(class_weight: Mapping[Any, Any], classes: np.ndarray) -> np.ndarray:
    labels = classes.tolist()
    for label, weight in class_weight.items():
        check_positive(f"class_weight[{label!r}]", weight, allow_zero=True)
    # A fold may lack a rare class, so a spare key is a fault only while some class has none.
    unknown = class_weight.keys() - set(labels)
    if unknown and set(labels) - class_weight.keys():
        raise ValueError(
            f"class_weight names {unknown.pop()!r}, which is not among the classes {labels[:20]}. "
            "If a fold may lack a class, give every class a weight."
        )
    return np.array([class_weight.get(label, 1) for label in labels], dtype=float)


def combine_weights(
    class_weight: Any, sample_weight: Any, classes: np.ndarray, y: np.ndarray
) -> np.ndarray | None:
    """Return each row's weight times its class's, or None if neither is given."""
    given = check_row_weights(sample_weight, len(y))
    if class_weight is None:
        return given
    weights = row_weights(given, len(y))
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(y, weights)
        factors = totals[totals > 0].mean() / np.where(totals > 0, totals, np.inf)
    elif isinstance(class_weight, Mapping | pd.Series):
        factors = _by_label(dict(class_weight), classes)
    else:
        raise ValueError(
            f"class_weight must be 'balanced' or a dict from labels to weights; got {class_weight!r}."
        )
    if not (combined := weights * factors[y]).any():
        raise ValueError("class_weight leaves no row with any weight.")
    return combined


def check_cost(cost: Any, classes: np.ndarray) -> np.ndarray | None:
    """Return the matrix in the order of ``classes``. A data frame is read by its labels."""
    if cost is None:
        return None
    labels = classes.tolist()
    if isinstance(cost, pd.DataFrame):
        rows, columns = (axis.tolist() for axis in cost.axes)
        if unclear := [one for one in labels if not rows.count(one) == columns.count(one) == 1]:
            raise ValueError(f"cost needs one row and one column for the class {unclear[0]!r}.")
        cost = cost.iloc[list(map(rows.index, labels)), list(map(columns.index, labels))]
    try:
        matrix = np.array(cost, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"cost must be a square table of numbers; got {cost!r}.") from None
    if matrix.shape != (len(labels),) * 2:
        raise ValueError(
            f"cost has shape {matrix.shape}, but y has {len(labels)} classes. If a fold may lack "
            "a class, pass a pandas DataFrame with the labels as its index and columns."
        )
    if not np.isfinite(matrix).all():
        raise ValueError("cost must hold finite numbers.")
    return matrix
