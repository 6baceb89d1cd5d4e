"""What a user waits for: a fit with its predictions, one row's answer, and a fit on more cores."""

from collections.abc import Iterator
from functools import partial
from statistics import median
from typing import Any

import joblib
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.peers import lightgbm
from benchmarks.recommended import clusters
from benchmarks.timing import Record, best_times, seconds
from thesislib import ECOCClassifier, KernelECOCClassifier, RidgeLogistic, StumpAdaBoost
from thesislib._internal.parallel import one_thread
from thesislib.datasets import load_confirmation, load_uci
from thesislib.learners import fit_columns

ROUNDS = 3


def _split(name: str) -> tuple[np.ndarray, ...]:
    """Three rows in four for training. Text columns are encoded beforehand, for all methods alike."""
    data: Any = load_uci(name) if name in ("pendigits", "letter") else load_confirmation(name)
    y = np.asarray(data.y)
    test = np.random.default_rng(0).permutation(len(y)) % 4 == 0
    X = data.encoder().fit(data.X[~test]).transform(data.X) if hasattr(data, "encoder") else data.X
    X = np.asarray(X, dtype=float)
    return X[~test], y[~test], X[test], y[test]


def _fit_and_predict(model: Any, X: np.ndarray, y: np.ndarray, queries: np.ndarray) -> None:
    model.fit(X, y).predict(queries)


def whole_jobs() -> Iterator[Record]:
    models = {
        "Kernel ECOC": KernelECOCClassifier(),
        "Linear ECOC": ECOCClassifier(),
        "Multinomial": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        "Random forest": RandomForestClassifier(random_state=0),
        "LightGBM": lightgbm(),
    }
    for name in ("page-blocks", "splice", "pendigits", "letter"):
        X, y, queries, answers = _split(name)
        models["Linear ECOC"].fit(X, y)  # may compile
        times = [
            [seconds(partial(_fit_and_predict, model, X, y, queries)) for model in models.values()]
            for _ in range(ROUNDS)
        ]
        for (case, model), taken in zip(models.items(), np.median(times, axis=0), strict=True):
            rows = queries[:50, None]
            yield {
                "case": case,
                "dataset": name,
                "seconds": float(taken),
                "accuracy": 100 * model.score(queries, answers),
                "latency": median(seconds(partial(model.predict, row)) for row in rows),
            }


def threads() -> Iterator[Record]:
    data = load_uci("letter")
    code = np.random.default_rng(0).choice([-1, 1], (26, 256))
    for learner in RidgeLogistic(), StumpAdaBoost():
        fits = {n: partial(fit_columns, learner, data.X, data.y, code, n_jobs=n) for n in (1, 2)}
        first, second = (fit().words(data.X) for fit in fits.values())
        times = best_times({"local": fits[1], "seconds": fits[2]})
        case = f"256 columns of `{type(learner).__name__}` on Letter, with `n_jobs=2`"
        yield {"case": case, **times, "gap": float(np.abs(first - second).max())}


def cluster() -> Iterator[Record]:
    from distributed import Client

    X, y = clusters(210_000)
    local, spread = KernelECOCClassifier(), KernelECOCClassifier(n_jobs=-1)
    with one_thread():
        times = {"local": seconds(lambda: local.fit(X[:200_000], y[:200_000]))}
        with (
            Client(
                n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
            ) as client,
            joblib.parallel_config(backend="dask"),
        ):
            client.get_task_stream()  # starts the record
            times["seconds"] = seconds(lambda: spread.fit(X[:200_000], y[:200_000]))
            n_tasks = len(client.get_task_stream())
        first, second = (
            model.set_params(n_jobs=None).predict_proba(X[200_000:]) for model in (local, spread)
        )
    case = f"Kernel ECOC on 200,000 × 20, as {n_tasks} tasks on two Dask workers on loopback"
    yield {"case": case, **times, "gap": float(np.abs(first - second).max())}
