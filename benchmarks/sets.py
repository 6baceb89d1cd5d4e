"""Prediction sets where they are hardest: many classes, and rows that come in groups."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupShuffleSplit

from benchmarks.timing import Record, seconds
from tests.support.tables import separable_blobs
from thesislib import ConformalECOCClassifier
from thesislib.conformal import region_metrics
from thesislib.datasets import load_uci

SIGNIFICANCE, DRAWS = 0.1, 300


def _separable(n_classes: int, seed: int) -> Record:
    X, y = separable_blobs(n_classes, 60, 5, seed)
    train, test = slice(40 * n_classes), slice(40 * n_classes, None)
    model = ConformalECOCClassifier(random_state=seed)
    taken = seconds(partial(model.fit, X[train], y[train]))
    found = region_metrics(model.predict_set(X[test], SIGNIFICANCE), y[test])
    return {"seconds": taken, "size": found.size, "coverage": 1 - found.error}


def many_classes() -> Iterator[Record]:
    for n_classes in (32, 33, 100, 1000):
        draws = pd.DataFrame([_separable(n_classes, seed) for seed in range(10)])
        yield {"case": f"{n_classes:,}", **draws.mean().to_dict()}


def speakers() -> Iterator[Record]:
    data = load_uci("vowel")
    draws = list(
        GroupShuffleSplit(DRAWS, test_size=3, random_state=0).split(data.X, groups=data.groups)
    )
    for method, grouped in product(("split", "cross"), (False, True)):
        found = []
        for seed, (train, test) in enumerate(draws):
            model = ConformalECOCClassifier(method=method, random_state=seed)
            model.fit(data.X[train], data.y[train], data.groups[train] if grouped else None)
            sets = model.predict_set(data.X[test], SIGNIFICANCE)
            found.append(region_metrics(sets, data.y[test], model.classes_))
        coverage = np.array([1 - one.error for one in found])
        yield {
            "case": f"{method}, {'with' if grouped else 'without'} groups",
            "coverage": float(coverage.mean()),
            "low": float(np.quantile(coverage, 0.05)),
            "size": float(np.mean([one.size for one in found])),
        }
