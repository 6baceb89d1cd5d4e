"""How time and memory grow. Each case has a process of its own, for its peak memory."""

import multiprocessing
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.utils import get_tags

import thesislib
from benchmarks.timing import Record, best_times, peak_mebibytes, seconds
from tests.support.tables import dense_table, sparse_table
from thesislib import ECOCClassifier
from thesislib.adaptation.base import AdaptationClassifier
from thesislib.datasets import load_uci

BASE = {"rows": 2000, "features": 20, "classes": 5}
SIZES = {
    "rows": (1000, 2000, 4000, 8000),
    "features": (20, 80, 320, 1280),
    "classes": (5, 10, 20, 40, 80),
}


def apart(work: Callable[[], Record], method: str) -> Record:
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        return pool.submit(work).result()


def _one_size(name: str, size: dict[str, int]) -> Record:
    model = getattr(thesislib, name)()
    X, y = dense_table(**size, spread=2.5)
    y = y if get_tags(model).classifier_tags.multi_class else y % 2
    half = len(y) // 2
    table = (
        (X[:half], y[:half], [(X[half:, ::-1], y[half:])])
        if isinstance(model, AdaptationClassifier)
        else (X, y)
    )
    before = peak_mebibytes()
    taken = best_times({"": lambda: model.fit(*table).predict(X)}, 0.2)[""]
    return {"seconds": taken, "mebibytes": peak_mebibytes() - before}


def growth() -> Iterator[Record]:
    for name in thesislib.__all__:
        _one_size(name, BASE | {"rows": 200})
        is_binary = not get_tags(getattr(thesislib, name)()).classifier_tags.multi_class
        for axis, sizes in SIZES.items():
            for size in () if is_binary and axis == "classes" else sizes:
                try:
                    found = apart(partial(_one_size, name, BASE | {axis: size}), "fork")
                except ValueError:
                    # Past the estimator's stated limit.
                    break
                yield {"case": name, "axis": axis, "size": size, **found}


def _shuttle(settings: dict[str, str]) -> Record:
    data, model = load_uci("shuttle"), ECOCClassifier(**settings)

    def work(step: int) -> None:
        model.fit(data.X[::step], data.y[::step]).predict(data.X[::step])

    times = best_times({"small": partial(work, 10), "seconds": partial(work, 1)}, 6)
    return times | {"mebibytes": peak_mebibytes()}


def shuttle() -> Iterator[Record]:
    cases = {"The default": {}, "Instance decoding": {"code": "exhaustive", "decoder": "instance"}}
    for case, settings in cases.items():
        yield {"case": case, **apart(partial(_shuttle, settings), "spawn")}


def _large(make: Callable[[], Any], n_rows: int) -> Record:
    X, y = make()
    (train, test), model = (slice(n_rows), slice(n_rows, None)), ECOCClassifier(random_state=0)
    found = {"seconds": seconds(lambda: model.fit(X[train], y[train]))}
    found |= {"accuracy": model.score(X[test], y[test]), "mebibytes": peak_mebibytes()}
    if sparse.issparse(X):
        peers = [LogisticRegression(C=C, max_iter=200) for C in (1, 10, 100)]
        centres = normalize(sparse.csr_array(y[train] == np.unique(y)[:, None]) @ X[train])
        nearest = np.mean((X[test] @ centres.T).toarray().argmax(axis=1) == y[test])
    else:
        X = X.astype(np.float32)
        peers = [make_pipeline(StandardScaler(), LogisticRegression(max_iter=200))]
        nearest = NearestCentroid().fit(X[train], y[train]).score(X[test], y[test])
    best = max(peer.fit(X[train], y[train]).score(X[test], y[test]) for peer in peers)
    return found | {"multinomial": best, "centroid": nearest}


def large() -> Iterator[Record]:
    cases = {
        "100,000 × 100, 1,000 classes": (partial(dense_table, 120_000, 100, 1000, 4.5), 100_000),
        "Sparse 20,000 × 50,000, 20 classes": (partial(sparse_table, 30_000, 50_000, 20), 20_000),
    }
    for case, arguments in cases.items():
        yield {"case": case, **apart(partial(_large, *arguments), "spawn")}


def _most_classes() -> Record:
    X, y = dense_table(110_000, 64, 10_000, 5.5)
    (train, test), model = (slice(100_000), slice(100_000, None)), ECOCClassifier(random_state=0)
    found = {"seconds": seconds(lambda: model.fit(X[train], y[train]))}
    found |= {"accuracy": model.score(X[test], y[test]), "mebibytes": peak_mebibytes()}
    # Multinomial regression would hold 8 GB of scores. These classes are Gaussian, so this is ideal.
    peer = LinearDiscriminantAnalysis().fit(X[train], y[train])
    centroids = NearestCentroid().fit(X[train], y[train])
    return found | {
        "peer": peer.score(X[test], y[test]),
        "centroid": centroids.score(X[test], y[test]),
    }


def most_classes() -> Iterator[Record]:
    yield {"case": "100,000 × 64, 10,000 classes", **apart(_most_classes, "spawn")}


def _long_code(n_rows: int, n_classes: int, code: str) -> Record:
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))
    X, y = make_blobs(n_rows + 10_000, 16, centers=n_classes, cluster_std=7, random_state=0)
    (train, test), model = (slice(n_rows), slice(n_rows, None)), ECOCClassifier(code=code)
    ECOCClassifier().fit(X[:300], y[:300])  # loads the kernels
    found = {"seconds": seconds(lambda: model.fit(X[train], y[train]))}
    found |= {"accuracy": model.score(X[test], y[test]), "mebibytes": peak_mebibytes()}
    peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(X[train], y[train])
    sizes = {"pickle": len(pickle.dumps(model)) / 1e6, "data": X[train].nbytes / 1e6}
    return found | sizes | {"multinomial": peer.score(X[test], y[test])}


def long_codes() -> Iterator[Record]:
    cases = (
        (19_000, 26, "auto"),
        (19_000, 32, "auto"),
        (320, 14, "exhaustive"),
        (320, 16, "exhaustive"),
    )
    for rows, classes, code in cases:
        found = apart(partial(_long_code, rows, classes, code), "spawn")
        yield {"case": f"{rows:,} rows, {classes} classes, {code}", **found}
