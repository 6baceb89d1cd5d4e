"""Chapter 11: its samples and peers, which the benchmarks use too, and what it measures."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from thesisbook.experiments.results import as_results, interval_records
from thesislib.datasets import Dataset, LabelledTable, load_uci
from thesislib.evaluation.data import Rows
from thesislib.evaluation.metrics import percent_correct

OURS = "Kernel ECOC"


def samples(names: Sequence[str], most_rows: int, seed: int) -> dict[str, Dataset]:
    """Bundled sets, each cut down to a random sample if it is larger than that."""
    found = {}
    for name in names:
        data = load_uci(name)
        rows = np.sort(np.random.default_rng(seed).permutation(len(data.y))[:most_rows])
        found[name] = replace(data, X=data.X[rows], y=data.y[rows], is_test=None, groups=None)
    return found


def with_noise(data: Dataset, n_features: int, seed: int) -> Rows:
    noise = np.random.default_rng(seed).normal(size=(len(data.y), n_features))
    return np.hstack([data.X, noise]), data.y


def encoded(peers: dict[str, Any], table: LabelledTable) -> dict[str, Any]:
    """Give each peer indicators for text, and medians for gaps, from its training rows."""
    return {name: make_pipeline(table.encoder(), peer) for name, peer in peers.items()}


def leads(table: str, means: pd.DataFrame, ours: str = OURS) -> pd.DataFrame:
    """Our mean lead over each other column, with a paired 95% interval over the rows."""
    records = [
        record
        for rival in (means.dropna(axis=1).columns.drop(ours) if len(means) > 1 else ())
        for record in interval_records({"method": rival}, means[ours], means[rival], 0)
    ]
    return as_results(table, records, source="thesislib")


def stored_entries(model: Any, X: Any, y: np.ndarray) -> dict[str, float]:
    """A metric: the stored words times the columns that are read."""
    decoder = model.decoder_
    n_columns = len(getattr(decoder, "columns_", decoder.code_.T))
    return {"entries": len(decoder.words_) * n_columns}


def estimated_accuracy(model: Any, train: Rows, test: Rows) -> float:
    """Observe what a model expects of itself: its confidence, or its leave-one-out accuracy."""
    if not hasattr(model, "columns_"):
        return 100 * model.predict_proba(test[0]).max(axis=1).mean()
    words = model.columns_.training_words(train[0])
    return percent_correct(model.classes_[model.decoder_.predict(words)], train[1])
