"""The two arguments that favour rare or important classes.

``class_weight`` acts in training, as a factor on the weights of a class's rows. ``cost`` acts in
prediction alone: ``cost[i, j]`` is the cost of predicting class j for a row of class i.
"""

from collections.abc import Hashable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from thesislib._internal.parameters import check_positive
from thesislib._internal.validation import check_row_weights, row_weights

ClassWeight: TypeAlias = str | Mapping[Hashable, float] | pd.Series | None
Cost: TypeAlias = ArrayLike | pd.DataFrame | None


def _factors_by_label(class_weight: Mapping[Hashable, float], classes: np.ndarray) -> np.ndarray:
    """Put the weights in the order of ``classes``. A class that is given no weight gets 1."""
    labels = classes.tolist()
    for label, weight in class_weight.items():
        check_positive(f"class_weight[{label!r}]", weight, allow_zero=True)
    # A fold may lack a rare class. So an unknown key is an error only if some class has no key.
    unknown = class_weight.keys() - set(labels)
    unweighted = set(labels) - class_weight.keys()
    if unknown and unweighted:
        raise ValueError(
            f"class_weight names {unknown.pop()!r}, which is not among the classes {labels[:20]}. "
            "If a fold may lack a class, give every class a weight."
        )
    return np.array([class_weight.get(label, 1) for label in labels], dtype=float)


def combine_weights(
    class_weight: ClassWeight, sample_weight: ArrayLike | None, classes: np.ndarray, y: np.ndarray
) -> np.ndarray | None:
    """Return each row's weight times its class's, or None if neither is given.

    ``y`` holds positions in ``classes``.
    """
    sample_weight = check_row_weights(sample_weight, len(y))
    if class_weight is None:
        return sample_weight
    weights = row_weights(sample_weight, len(y))
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(y, weights=weights)
        has_weight = totals > 0
        # Every class gets the mean total. The infinity gives a class with no weight the factor 0.
        factors = totals[has_weight].mean() / np.where(has_weight, totals, np.inf)
    elif isinstance(class_weight, Mapping | pd.Series):
        factors = _factors_by_label(dict(class_weight), classes)
    else:
        raise ValueError(
            f"class_weight must be 'balanced' or a dict from labels to weights; got {class_weight!r}."
        )
    combined = weights * factors[y]
    if not combined.any():
        raise ValueError("class_weight leaves no row with any weight.")
    return combined


def _positions_on(axis: pd.Index, labels: list[Hashable]) -> list[int]:
    """Find each label among the rows, or the columns, of a data frame of costs."""
    # Python's own matching, since pandas would take a list of boolean labels for a mask.
    names = axis.tolist()
    for label in labels:
        if names.count(label) != 1:
            raise ValueError(f"cost needs one row and one column for the class {label!r}.")
    return [names.index(label) for label in labels]


def check_cost(cost: Cost, classes: np.ndarray) -> np.ndarray | None:
    """Return the cost matrix in the order of ``classes``. A data frame is read by its labels."""
    if cost is None:
        return None
    labels = classes.tolist()
    if isinstance(cost, pd.DataFrame):
        cost = cost.iloc[_positions_on(cost.index, labels), _positions_on(cost.columns, labels)]
    try:
        matrix = np.array(cost, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"cost must be a square table of numbers; got {cost!r}.") from None
    n_classes = len(classes)
    if matrix.shape != (n_classes, n_classes):
        raise ValueError(
            f"cost has shape {matrix.shape}, but y has {n_classes} classes. If a fold may lack "
            "a class, pass a pandas DataFrame with the labels as its index and columns."
        )
    if not np.isfinite(matrix).all():
        raise ValueError("cost must hold finite numbers.")
    return matrix
