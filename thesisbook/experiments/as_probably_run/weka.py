"""Three UCI tables in the form that Weka's collection gives them."""

from collections.abc import Collection

import numpy as np

from thesislib.datasets import Dataset
from thesislib.datasets.downloads import fetch
from thesislib.datasets.tables.arff import parse_arff


def load_weka(name: str, *, drop_first: bool = False, without: Collection[str] = ()) -> Dataset:
    """Load a file with its declared types and order of classes. A gap stays NaN.

    A nominal feature becomes an indicator per level. The first is dropped if there are only two,
    or if ``drop_first`` is set.
    """
    text = fetch("weka")[f"{name}.arff"].read_text(encoding="utf-8")
    (*features, target), rows = parse_arff(text.splitlines())
    *cells, labels = np.array(list(rows)).T
    columns = {}
    for feature, values in zip(features, cells, strict=True):
        if feature.name in without:
            continue
        if feature.type == "number":
            columns[feature.name] = np.where(values == "", "nan", values).astype(float)
            continue
        for level in feature.levels[drop_first or len(feature.levels) <= 2 :]:
            columns[f"{feature.name}={level}"] = np.where(values == "", np.nan, values == level)
    return Dataset(
        np.column_stack(list(columns.values())),
        np.array([target.levels.index(label) for label in labels], dtype=np.intp),
        tuple(target.levels),
        tuple(columns),
    )
