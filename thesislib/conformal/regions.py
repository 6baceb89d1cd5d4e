"""How often sets of labels miss, and how large they are (section 5.4.1).

The thesis calls a prediction set a class *region*.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class RegionMetrics(NamedTuple):
    """What :func:`region_metrics` returns. If no set is of some kind, that kind's error is 0."""

    error: float
    empty: float
    single: float
    multiple: float
    single_error: float
    multiple_error: float
    size: float


def _mean_or_zero(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else 0.0


def region_metrics(
    sets: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None
) -> RegionMetrics:
    """Measure the validity and efficiency of the output of ``predict_set``.

    Sets are *valid* if their error is at most the significance, and *efficient* if they are small
    but not empty. The error is ``empty + single * single_error + multiple * multiple_error``.

    Parameters
    ----------
    sets : boolean array of shape (n_samples, n_classes)
        Which labels each set holds.
    y : array of shape (n_samples,)
        The true labels. One that is not among ``classes`` counts as a miss.
    classes : array of shape (n_classes,), optional
        The estimator's ``classes_``. Without it, ``y`` holds column numbers.

    Returns
    -------
    metrics : named tuple
        ``error`` is the share of the sets that miss. ``empty``, ``single`` and ``multiple`` are the
        shares with no label, one and several. ``single_error`` and ``multiple_error`` are the errors
        among the last two kinds. ``size`` is the mean number of labels.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 5.4.1.

    Examples
    --------
    >>> from thesislib.conformal import region_metrics
    >>> metrics = region_metrics([[True, False], [True, True], [False, False]], [0, 1, 1])
    >>> round(metrics.error, 2), metrics.size
    (0.33, 1.0)
    """
    sets = np.asarray(sets)
    y = np.asarray(y)
    if sets.dtype != bool or sets.ndim != 2 or y.shape != (len(sets),) or not len(y):
        raise ValueError(
            "sets must be a boolean table with one row per label of y; got "
            f"{sets.dtype} of shape {sets.shape}, and y of shape {y.shape}."
        )
    n_classes = sets.shape[1]
    if classes is None:
        classes = np.arange(n_classes)
        if not np.isin(y, classes).all():
            raise ValueError("y holds labels, not column numbers. Pass classes=model.classes_.")
    if np.shape(classes) != (n_classes,):
        raise ValueError(f"sets has {n_classes} columns, but classes has {np.size(classes)}.")

    is_true_label = y[:, None] == np.asarray(classes)
    is_missed = ~(sets & is_true_label).any(axis=1)
    sizes = sets.sum(axis=1)
    return RegionMetrics(
        error=float(is_missed.mean()),
        empty=float(np.mean(sizes == 0)),
        single=float(np.mean(sizes == 1)),
        multiple=float(np.mean(sizes > 1)),
        single_error=_mean_or_zero(is_missed[sizes == 1]),
        multiple_error=_mean_or_zero(is_missed[sizes > 1]),
        size=float(sizes.mean()),
    )
