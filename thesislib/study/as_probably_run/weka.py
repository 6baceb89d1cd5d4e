"""Three UCI tables in the form that Weka's collection gives them."""

from collections.abc import Collection

import numpy as np

from thesislib.datasets import Dataset
from thesislib.datasets.downloads import fetch


def load_weka(name: str, *, drop_first: bool = False, without: Collection[str] = ()) -> Dataset:
    """Load a file with its declared types and order of classes. A gap stays NaN.

    A nominal feature becomes an indicator per level. The first is dropped if there are only two,
    or if ``drop_first`` is set.
    """
    import arff

    text = fetch("weka")[f"{name}.arff"].read_text(encoding="utf-8")
    # liac-arff refuses the range that Zoo gives for its legs.
    content = arff.loads(text.replace("INTEGER [0,9]", "INTEGER"), encode_nominal=True)
    *features, (_, classes) = content["attributes"]
    cells = np.array(content["data"], dtype=float)
    columns = {}
    for (feature, levels), values in zip(features, cells.T, strict=False):
        if feature in without:
            continue
        if isinstance(levels, str):
            columns[feature] = values
            continue
        for code, level in list(enumerate(levels))[drop_first or len(levels) <= 2 :]:
            columns[f"{feature}={level}"] = np.where(np.isnan(values), np.nan, values == code)
    return Dataset(
        np.column_stack(list(columns.values())),
        cells[:, -1].astype(np.intp),
        tuple(classes),
        tuple(columns),
    )
