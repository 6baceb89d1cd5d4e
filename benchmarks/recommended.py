"""``KernelECOCClassifier`` against forests, boosting, SVMs and multinomial regression."""

import pickle
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from joblib.externals.loky import get_reusable_executor
from scipy import sparse
from scipy.stats import loguniform, uniform
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_classification
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    RandomizedSearchCV,
    RepeatedStratifiedKFold,
    StratifiedKFold,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.scale import apart
from benchmarks.timing import Record, best_times, peak_mebibytes, seconds
from tests.support.tables import dense_table, sparse_table
from thesisbook.experiments.learned_metrics import OURS, encoded, samples
from thesislib import KernelECOCClassifier
from thesislib._internal.parallel import one_thread
from thesislib.datasets import load_confirmation, load_tcga, load_uci
from thesislib.datasets._location import DATA_FOLDER
from thesislib.stats import corrected_t_test

MOST_ROWS = 2000


def _names(folder: str) -> list[str]:
    return sorted(path.name.partition(".")[0] for path in (DATA_FOLDER / folder).glob("*.csv.gz"))


def lightgbm() -> Any:
    from lightgbm import LGBMClassifier  # here, since only these benchmarks need it

    return LGBMClassifier(n_jobs=1, verbose=-1, random_state=0)


def _peers(n_features: int) -> dict[str, Any]:
    inner = KFold(3, shuffle=True, random_state=0)
    svm = make_pipeline(StandardScaler(), SVC(C=10))
    grid = {"svc__C": [1, 10, 100, 1000], "svc__gamma": np.array([0.1, 0.3, 1, 3]) / n_features}
    trees = {
        "learning_rate": loguniform(0.03, 0.3),
        "num_leaves": [4, 8, 16, 31],
        "min_child_samples": [2, 5, 10, 20],
        "colsample_bytree": uniform(0.2, 0.8),
        "extra_trees": [False, True],
    }
    return {
        "Random forest": RandomForestClassifier(random_state=0),
        "Extra trees": ExtraTreesClassifier(random_state=0),
        "Histogram boosting": HistGradientBoostingClassifier(random_state=0),
        "LightGBM": lightgbm(),
        "SVM": svm,
        "Tuned SVM": GridSearchCV(svm, grid, cv=inner),
        "Tuned LightGBM": RandomizedSearchCV(lightgbm(), trees, n_iter=8, cv=inner, random_state=0),
    }


def _trial(model: Any, X: Any, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> Record:
    rows = X.iloc if isinstance(X, pd.DataFrame) else X
    model, predicted = clone(model), []
    with one_thread():
        taken = seconds(
            lambda: predicted.extend(model.fit(rows[train], y[train]).predict(rows[test]))
        )
        found = {"seconds": taken, "accuracy": 100 * np.mean(np.array(predicted) == y[test])}
        if hasattr(model, "predict_proba"):
            chances = pd.DataFrame(model.predict_proba(rows[test]), columns=model.classes_)
            chances = chances.reindex(columns=np.unique(y), fill_value=0.0)
            found["log_loss"] = log_loss(y[test], chances, labels=np.unique(y))
    return found


def _leads(tables: dict[str, tuple[Any, np.ndarray, dict[str, Any]]]) -> Iterator[Record]:
    """``tables`` holds each set's X, y and peers."""
    places, tasks = [], []
    for name, (X, y, peers) in tables.items():
        with warnings.catch_warnings(action="ignore"):  # Ecoli has classes of two rows
            folds = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
        for method, model in ({OURS: KernelECOCClassifier()} | peers).items():
            places += [(method, name)] * len(folds)
            tasks += [delayed(_trial)(model, X, y, *fold) for fold in folds]
    found = pd.DataFrame(Parallel(-1)(tasks), pd.MultiIndex.from_tuples(places))
    means = found.groupby(level=[0, 1], sort=False).mean()
    for method in means.index.unique(0):
        own, ours = means.loc[method], means.loc[OURS]
        lead = corrected_t_test(ours["accuracy"], own["accuracy"], test_to_train=0)
        yield {
            "case": method,
            **own[["accuracy", "log_loss"]].mean().dropna().to_dict(),
            **{"lead": lead.difference, "low": lead.low, "high": lead.high},
            "seconds": geometric_mean(own["seconds"]),
        }


def design_sets() -> Iterator[Record]:
    found = samples(_names("uci"), 1500, 0)  # as in chapter 11
    return _leads({name: (one.X, one.y, _peers(one.X.shape[1])) for name, one in found.items()})


def confirmation_sets() -> Iterator[Record]:
    tables = {}
    for name in _names("confirmation"):
        table = load_confirmation(name)
        n_features = table.encoder().fit_transform(table.X).shape[1]
        tables[name] = table.X, np.asarray(table.y), encoded(_peers(n_features), table)
    return _leads(tables)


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
    small = samples(_names("uci"), MOST_ROWS, 0)
    found = pd.DataFrame([_timed(one.X, one.y, 1) for one in small.values()])
    times = found[["ours", "forest", "lightgbm"]].agg(geometric_mean)
    yield {"case": f"{len(small)} small sets", **found.mean().to_dict(), **times.to_dict()}
    for name in ("letter", "shuttle"):
        data = load_uci(name)
        yield {"case": f"{name.title()}, {len(data.y):,} rows", **_timed(data.X, data.y, 15)}
    splice = load_confirmation("splice")
    indicators = splice.encoder().fit_transform(splice.X)
    for n_rows in (1000, 2000, len(indicators)):
        rows = np.random.default_rng(0).permutation(len(indicators))[:n_rows]
        case = f"Splice, {n_rows:,} rows of {indicators.shape[1]} indicators"
        yield {"case": case, **_timed(indicators[rows], splice.y.to_numpy()[rows], 5)}


def _beside_multinomial(case: str, X: Any, y: np.ndarray, folds: Any) -> Record:
    steps = [] if sparse.issparse(X) else [SimpleImputer(), StandardScaler()]
    values = (1, 10, 100) if sparse.issparse(X) else (0.01, 0.1, 1, 100)
    models = [KernelECOCClassifier()]
    models += [make_pipeline(*steps, LogisticRegression(C=C, max_iter=300)) for C in values]
    ours, *peers = (
        np.mean([_trial(model, X, y, *fold)["accuracy"] for fold in folds]) for model in models
    )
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
