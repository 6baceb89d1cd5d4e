"""``KernelECOCClassifier`` on large tables, and on those where a straight boundary is best."""

import pickle
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from joblib.externals.loky import get_reusable_executor
from scipy import sparse
from sklearn.datasets import make_blobs, make_classification
from sklearn.ensemble import (
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    RepeatedStratifiedKFold,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.peers import lightgbm
from benchmarks.scale import apart
from benchmarks.timing import Record, best_times, peak_mebibytes
from tests.support.tables import dense_table, sparse_table
from thesislib import KernelECOCClassifier
from thesislib.datasets import load_tcga, load_uci


def _timed(X: np.ndarray, y: np.ndarray, budget: float) -> Record:
    """Train on three random rows in four, and predict the rest."""
    test = np.random.default_rng(0).permutation(len(y)) % 4 == 0
    models = {
        "ours": KernelECOCClassifier(),
        "forest": RandomForestClassifier(random_state=0),
        "lightgbm": lightgbm(),
    }
    scores = {}

    def work(name: str) -> None:
        scores[f"{name}_accuracy"] = models[name].fit(X[~test], y[~test]).score(X[test], y[test])

    return best_times({name: partial(work, name) for name in models}, budget) | scores


def forest_time() -> Iterator[Record]:
    for name in ("letter", "shuttle"):
        data = load_uci(name)
        yield {"case": f"{name.title()}, {len(data.y):,} rows", **_timed(data.X, data.y, 15)}


def _beside_multinomial(case: str, X: Any, y: np.ndarray, folds: Any) -> Record:
    steps = [] if sparse.issparse(X) else [SimpleImputer(), StandardScaler()]
    values = (1, 10, 100) if sparse.issparse(X) else (0.01, 0.1, 1, 100)
    models = [KernelECOCClassifier()]
    models += [make_pipeline(*steps, LogisticRegression(C=C, max_iter=300)) for C in values]
    with warnings.catch_warnings(action="ignore"):  # a poor value of C need not converge
        ours, *peers = (100 * cross_val_score(model, X, y, cv=folds).mean() for model in models)
    return {"case": case, "accuracy": ours, "multinomial": max(peers)}


def linear_tables() -> Iterator[Record]:
    def first(n_rows: int, y: np.ndarray) -> list[list[np.ndarray]]:
        return [np.split(np.arange(len(y)), [n_rows])]

    shapes = (60, 16, 3, 7), (300, 16, 10, 7), (5000, 16, 26, 7), (200, 1000, 4, 45)
    for n_rows, n_features, n_classes, spread in shapes:
        X, y = make_blobs(
            10 * n_rows + 5000, n_features, centers=n_classes, cluster_std=spread, random_state=0
        )
        starts = range(0, 10 * n_rows if n_rows < 1000 else 1, n_rows)
        folds = [(np.arange(k, k + n_rows), np.arange(10 * n_rows, len(y))) for k in starts]
        case = f"Gaussian, {n_rows:,} × {n_features:,}, {n_classes} classes"
        yield _beside_multinomial(case, X, y, folds)
    X, y = dense_table(12_000, 100, 20, 2.5)
    yield _beside_multinomial("Correlated Gaussian, 2,000 × 100, 20 classes", X, y, first(2000, y))
    X, y = sparse_table(30_000, 50_000, 20)
    yield _beside_multinomial("Word counts, 20,000 × 50,000, 20 classes", X, y, first(20_000, y))
    data = load_tcga("protein")
    folds = list(RepeatedStratifiedKFold(n_repeats=5, random_state=0).split(data.X, data.y))
    case = "TCGA proteins, {} × {}, {} classes".format(*data.X.shape, len(data.class_names))
    yield _beside_multinomial(case, data.X, data.y, folds)


def clusters(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    return make_classification(
        n_rows, 20, n_informative=10, n_classes=10, n_clusters_per_class=3, random_state=0
    )


def _at_scale(make: Callable[[int], Any], n_rows: int, n_jobs: int) -> Record:
    X, y = make(n_rows + n_rows // 4)
    model, scores = KernelECOCClassifier(n_jobs=n_jobs), []

    def work() -> None:
        scores.append(model.fit(X[:n_rows], y[:n_rows]).score(X[n_rows:], y[n_rows:]))

    taken = best_times({"": work}, 20)[""]
    get_reusable_executor().shutdown()  # or this process would wait for its idle workers
    found = {"seconds": taken, "accuracy": scores[0], "mebibytes": peak_mebibytes()}
    return found | {"pickle": len(pickle.dumps(model)) / 1e6}


def kernel_scale() -> Iterator[Record]:
    many = partial(dense_table, features=100, classes=1000, spread=4.5)
    cases = {
        "20,000 × 20, 10 classes": (clusters, 20_000, 1),
        "200,000 × 20, 10 classes": (clusters, 200_000, 1),
        "The same, with `n_jobs=2`": (clusters, 200_000, 2),
        "1,000,000 × 20, 10 classes": (clusters, 1_000_000, 1),
        "Gaussian 100,000 × 100, 1,000 classes": (many, 100_000, 1),
    }
    for case, arguments in cases.items():
        yield {"case": case, **apart(partial(_at_scale, *arguments), "spawn")}
