"""How often sets of labels miss, and how large they are (section 5.4.1)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class RegionMetrics(NamedTuple):
    """Rates between 0 and 1, and the mean number of labels in a set.

    ``error`` equals ``empty + single * single_error + multiple * multiple_error``. The error among
    the sets of a kind that never occurs is given as 0.
    """

    error: float
    empty: float
    single: float
    multiple: float
    single_error: float
    multiple_error: float
    size: float


def region_metrics(
    sets: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None
) -> RegionMetrics:
    """Measure the validity and efficiency of the output of ``predict_set``.

    Parameters
    ----------
    sets : boolean array of shape (n_samples, n_classes)
    y : array of shape (n_samples,)
        The true labels. One that is not among ``classes`` counts as a miss.
    classes : array of shape (n_classes,), optional
        The estimator's ``classes_``. Without it, ``y`` holds column numbers.

    Examples
    --------
    >>> from thesislib.conformal import region_metrics
    >>> found = region_metrics([[True, False], [True, True], [False, False]], [0, 1, 1])
    >>> round(found.error, 2), found.size
    (0.33, 1.0)
    """
    sets, y = np.asarray(sets), np.asarray(y)
    if sets.dtype != bool or sets.ndim != 2 or y.shape != (len(sets),) or not len(y):
        raise ValueError(
            "sets must be a boolean table with one row per label of y; got "
            f"{sets.dtype} of shape {sets.shape}, and y of shape {y.shape}."
        )
    if classes is None:
        classes = np.arange(sets.shape[1])
        if not np.isin(y, classes).all():
            raise ValueError("y holds labels, not column numbers. Pass classes=model.classes_.")
    if np.shape(classes) != sets.shape[1:]:
        raise ValueError(f"sets has {sets.shape[1]} columns, but classes has {np.size(classes)}.")
    missed = ~(sets & (y[:, None] == np.asarray(classes))).any(axis=1)
    sizes = sets.sum(axis=1)
    single, multiple = sizes == 1, sizes > 1
    return RegionMetrics(
        error=float(missed.mean()),
        empty=float(np.mean(sizes == 0)),
        single=float(single.mean()),
        multiple=float(multiple.mean()),
        single_error=float(missed[single].sum() / max(single.sum(), 1)),
        multiple_error=float(missed[multiple].sum() / max(multiple.sum(), 1)),
        size=float(sizes.mean()),
    )
