"""``OnlineECOCClassifier``: against other online learners, against a refit, and on a long stream."""

import pickle
import time
from collections.abc import Iterator
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import GaussianNB

from benchmarks.scale import apart
from benchmarks.timing import Record, best_times, peak_mebibytes
from thesisbook.experiments.changing_classes import (
    ClassGaussians,
    NearestRow,
    SharedGram,
    Stream,
    make_stream,
    z_scored,
)
from thesislib import OnlineECOCClassifier
from thesislib.datasets import load_uci


def _in_batches(model: Any, stream: Stream) -> np.ndarray:
    model = clone(model)
    for label in stream.order:
        model.partial_fit(*stream.rows([label]), classes=np.sort(stream.order))
    return model.predict(stream.test[0])


def _row_by_row(model: Any, stream: Stream) -> np.ndarray:
    model = model.clone()
    for label in stream.order.tolist():
        for row in stream.rows([label])[0].tolist():
            model.learn_one(dict(enumerate(row)), label)
    return np.array([model.predict_one(dict(enumerate(row))) for row in stream.test[0].tolist()])


def stream_peers() -> Iterator[Record]:
    from river import linear_model, multiclass, tree

    code = multiclass.OutputCodeClassifier(linear_model.LogisticRegression(), 30, "random", seed=0)
    for name in ("letter", "pendigits", "satimage"):
        raw = make_stream(name, 20_000, 0, 0)
        cases = {
            "Online ECOC": partial(_in_batches, OnlineECOCClassifier(), raw),
            "1-NN": partial(_in_batches, NearestRow(), raw),
            "Shared Gram matrix": partial(_in_batches, SharedGram(), z_scored(raw)),
            "QDA": partial(_in_batches, ClassGaussians(), raw),
            "SGD": partial(_in_batches, SGDClassifier(random_state=0), z_scored(raw)),
            "Naive Bayes": partial(_in_batches, GaussianNB(), raw),
            "river's output code": partial(_row_by_row, code, z_scored(raw)),
            "river's Hoeffding tree": partial(_row_by_row, tree.HoeffdingTreeClassifier(), raw),
        }
        for case, work in cases.items():
            start, predicted = time.perf_counter(), work()
            found = {"seconds": time.perf_counter() - start}
            accuracy = 100 * float(np.mean(predicted == raw.test[1]))
            yield {"case": case, "dataset": name, "accuracy": accuracy, **found}


def _change_times(blank: Any, X: np.ndarray, y: np.ndarray) -> Record:
    last = y == y.max()
    before, after = clone(blank).fit(X[~last], y[~last]), clone(blank).fit(X, y)
    # A shallow copy will do, since a change never writes into the old sums.
    work = {
        "add": lambda: copy(before).partial_fit(X[last], y[last]).predict(X[:1]),
        "remove": lambda: copy(after).remove_class(y.max()).predict(X[:1]),
        "refit": lambda: clone(blank).fit(X, y).predict(X[:1]),
    }
    return best_times(work, 1.5)


def class_changes() -> Iterator[Record]:
    letter = load_uci("letter")
    for case, bound in {"One-vs-all": None, "12 columns": 12, "5 columns": 5}.items():
        for n_classes in (4, 8, 14, 20, 26):
            rows, blank = letter.y < n_classes, OnlineECOCClassifier(max_columns=bound)
            times = _change_times(blank, letter.X[rows], letter.y[rows])
            yield {"case": case, "classes": n_classes, **times}


def _long_stream() -> list[Record]:
    centres = np.random.default_rng(0).normal(size=(10, 20))
    batch = partial(make_blobs, 10_000, centers=centres, cluster_std=1.2)
    model, test, records, taken = OnlineECOCClassifier(), batch(random_state=0), [], 0.0
    for number in range(1, 101):
        rows, start = batch(random_state=number), time.perf_counter()
        model.partial_fit(*rows)
        taken += time.perf_counter() - start
        if number in (10, 30, 100):
            found = {"accuracy": model.score(*test), "pickle": len(pickle.dumps(model)) / 1e6}
            size = {"seconds": taken, "mebibytes": peak_mebibytes()}
            records.append({"case": 10_000 * number, **found, **size})
    return records


def long_stream() -> Iterator[Record]:
    yield from apart(_long_stream, "spawn")
