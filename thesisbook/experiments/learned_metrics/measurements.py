"""The data of chapter 11, and what it reads from a fitted model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from thesisbook.results import grid
from thesislib import ECOCClassifier
from thesislib._internal.typing import Classifier, Table
from thesislib.datasets import Dataset, load_uci
from thesislib.datasets._location import DATA_FOLDER
from thesislib.evaluation.data import LabelledRows
from thesislib.evaluation.metrics import percent_correct

OURS = "Kernel ECOC"
# ``python -m benchmarks unseen_tables`` writes this, with peers that are too slow for the book.
BENCHMARK_FILE = DATA_FOLDER / "unseen-tables.csv"


def samples(names: Sequence[str], max_rows: int, seed: int) -> dict[str, Dataset]:
    """Load bundled sets, and cut each down to ``max_rows`` random rows, in their old order."""
    datasets = {}
    for name in names:
        data = load_uci(name)
        rows = np.sort(np.random.default_rng(seed).permutation(len(data.y))[:max_rows])
        datasets[name] = replace(data, X=data.X[rows], y=data.y[rows], is_test=None, groups=None)
    return datasets


def with_noise(data: Dataset, n_features: int, seed: int) -> LabelledRows:
    """Add ``n_features`` features of standard normal noise."""
    noise = np.random.default_rng(seed).normal(size=(len(data.y), n_features))
    return LabelledRows(np.hstack([data.X, noise]), data.y)


def benchmark(measure: str) -> pd.DataFrame:
    """Return one measure of the stored benchmark, with a row per table and a column per method."""
    scores = pd.read_csv(BENCHMARK_FILE).rename(columns={measure: "value"})
    return grid(scores, "dataset", "method").dropna(axis="columns")


def stored_entries(model: ECOCClassifier, X: Table, y: np.ndarray) -> dict[str, float]:
    """Count the numbers that the decoder keeps, as a ``metric`` for ``evaluate``.

    It keeps *words*, each a list of the binary classifiers' answers. The count is the number of
    words, times the number of classifiers that the decoder reads.
    """
    decoder = model.decoder_
    n_columns = len(decoder.columns_) if hasattr(decoder, "columns_") else decoder.code_.shape[1]
    return {"entries": len(decoder.words_) * n_columns}


def estimated_accuracy(model: Classifier, train: LabelledRows, test: LabelledRows) -> float:
    """Return the accuracy in percent that a model expects of itself, for ``evaluate`` to ``observe``.

    For a model that is built on a code, that is its leave-one-out accuracy on the training rows. For
    any other, it is the mean probability that it gives to its predictions for the test rows.
    """
    if hasattr(model, "columns_"):
        X_train, y_train = train
        left_out_words = model.columns_.training_words(X_train)
        return percent_correct(model.classes_[model.decoder_.predict(left_out_words)], y_train)
    X_test, _ = test
    return 100 * model.predict_proba(X_test).max(axis=1).mean()
