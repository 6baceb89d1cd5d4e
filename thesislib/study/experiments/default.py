"""Chapter 10: ``ECOCClassifier()`` as it comes, against scikit-learn's wrappers."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

from thesislib import ECOCClassifier
from thesislib.study.compare.candidates import DEFAULT, peers
from thesislib.study.experiments.protocol import (
    Record,
    Split,
    percent_correct,
    shuffled_folds,
    thesis_rows,
)
from thesislib.study.results import summarise
from thesislib.study.tasks import run_table


def _one_fold(name: str, X: np.ndarray, y: np.ndarray, split: Split, seed: int) -> list[Record]:
    (train, test), records = split, []
    for method, steps in ({DEFAULT: [ECOCClassifier(random_state=seed)]} | peers(seed)).items():
        model, loss = make_pipeline(*steps).fit(X[train], y[train]), np.nan
        if hasattr(model, "predict_proba"):
            probabilities = np.zeros((len(test), y.max() + 1))
            probabilities[:, model.classes_] = model.predict_proba(X[test])
            loss = log_loss(y[test], probabilities, labels=np.arange(y.max() + 1))
        accuracy = percent_correct(model.predict(X[test]), y[test])
        records.append({"dataset": name, "method": method, "value": accuracy, "loss": loss})
    return records


def run(datasets: Sequence[str], folds: int, seed: int) -> pd.DataFrame:
    """Return the mean accuracy and log-loss of each method on each set."""
    tasks = [
        partial(_one_fold, name, X, y, split, seed + fold)
        for name, (X, y) in zip(datasets, map(thesis_rows, datasets), strict=True)
        for fold, split in enumerate(shuffled_folds(y, folds, seed))
    ]
    runs = run_table("The default and its peers", tasks)
    parts = [summarise("accuracy", runs), summarise("log-loss", runs.dropna(), "loss")]
    return pd.concat(parts, ignore_index=True).assign(source="thesislib")
