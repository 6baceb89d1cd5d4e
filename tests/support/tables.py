"""Synthetic tables of any size."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import TfidfTransformer


def dense_table(
    rows: int, features: int, classes: int, spread: float
) -> tuple[np.ndarray, np.ndarray]:
    """Gaussian classes under strongly correlated noise, which the nearest centroid cannot undo."""
    rng, y = np.random.default_rng(0), np.arange(rows) % classes
    turn = np.linalg.qr(rng.normal(size=(features, features)))[0]
    mixing = np.geomspace(0.1, 3, features)[:, None] * turn
    centres = rng.normal(0, spread / np.sqrt(features), (classes, features))
    return (centres[y] + rng.normal(size=(rows, features))) @ mixing, y


def separable_blobs(
    classes: int, rows_per_class: int, features: int, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    return make_blobs(
        classes * rows_per_class, features, centers=classes, cluster_std=0.5, random_state=seed
    )


def sparse_table(rows: int, features: int, classes: int) -> tuple[Any, np.ndarray]:
    """Documents as tf-idf. Word counts follow Zipf's law, and topics matter more than the class."""
    rng, y = np.random.default_rng(0), np.arange(rows) % classes
    topics, usual = rng.integers(0, 8, rows), -np.log(np.arange(features) + 10.0)
    by_class, by_topic = rng.normal(0, 0.35, (classes, features)), rng.normal(0, 1, (8, features))
    words = np.empty((rows, 120), dtype=np.int32)
    for k, topic in np.ndindex(classes, 8):
        chances, chosen = (
            np.exp(usual + by_class[k] + by_topic[topic]),
            (y == k) & (topics == topic),
        )
        words[chosen] = rng.choice(features, (chosen.sum(), 120), p=chances / chances.sum())
    counts = sparse.csr_array(
        (np.ones(words.size), words.ravel(), np.arange(rows + 1) * 120), (rows, features)
    )
    counts.sum_duplicates()
    return TfidfTransformer().fit_transform(counts), y
