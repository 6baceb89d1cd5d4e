"""Features together with their labels, as the experiments of chapters 6, 7, 12 and 13 pass them."""

from typing import NamedTuple

import numpy as np

from thesislib.datasets import Dataset


class LabelledSet(NamedTuple):
    """Features ``X`` and their labels ``y``.

    Being a pair, it serves in ``model.fit(*labelled)``, and as an item of the argument ``sources``
    of an adaptation method's ``fit``.
    """

    X: np.ndarray
    y: np.ndarray


def take(data: Dataset | LabelledSet, rows: np.ndarray | slice) -> LabelledSet:
    return LabelledSet(data.X[rows], data.y[rows])
