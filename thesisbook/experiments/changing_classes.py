"""Chapter 13: a stream in which the classes arrive one by one and then leave, and its learners."""

import pickle
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

from thesisbook.experiments.results import Record
from thesislib.adaptation.domains import Table
from thesislib.datasets import load_uci
from thesislib.evaluation.metrics import percent_correct
from thesislib.evaluation.splits import shuffled_folds

ARRIVING, LEAVING = "arriving", "leaving"
ALL_ARRIVED, HALF_LEFT = "All arrived", "Half left"
_MOST_CHECKS = 8


class Stream(NamedTuple):
    """The classes arrive in ``order``. Then the older half leaves, in that order too."""

    place: Record
    train: Table
    test: Table
    order: np.ndarray

    def rows(self, classes: Collection[int], test: bool = False) -> Table:
        X, y = self.test if test else self.train
        kept = np.isin(y, list(classes))
        return X[kept], y[kept]

    def events(self) -> Iterator[tuple[str, int, np.ndarray]]:
        """Yield whether a class arrives or leaves, which one, and the classes present then."""
        for k, label in enumerate(self.order):
            yield ARRIVING, label, self.order[: k + 1]
        for k, label in enumerate(self.order[: len(self.order) // 2]):
            yield LEAVING, label, self.order[k + 1 :]

    def milestone(self, present: np.ndarray, phase: str) -> str:
        n_classes = len(self.order)
        if phase == LEAVING and len(present) == n_classes - n_classes // 2:
            return HALF_LEFT
        return ALL_ARRIVED if len(present) == n_classes else ""


def make_stream(name: str, most_rows: int, seed: int, run: int) -> Stream:
    """A quarter of the rows is the test. Each run has its own split, and its own order."""
    data, rng = load_uci(name), np.random.default_rng([seed, run])
    rows = rng.permutation(len(data.y))[:most_rows]
    X, y = data.X[rows], data.y[rows]
    train, test = next(shuffled_folds(y, 4, seed, run))
    order = rng.permutation(np.unique(y[train]))
    return Stream({"dataset": name, "run": run}, (X[train], y[train]), (X[test], y[test]), order)


def z_scored(stream: Stream) -> Stream:
    """A favour to a peer: a real stream would not know the spread of its later rows."""
    scaler = StandardScaler().fit(stream.train[0])
    train, test = ((scaler.transform(X), y) for X, y in (stream.train, stream.test))
    return stream._replace(train=train, test=test)


def _check(stream: Stream, model: Any, phase: str, present: np.ndarray) -> Record:
    """A model that cannot drop a class is only asked to choose among those present."""
    (X, y), present = stream.rows(present, test=True), np.sort(present)
    columns, loss = np.searchsorted(model.classes_, present), np.nan
    if hasattr(model, "predict_proba"):
        scores = model.predict_proba(X)[:, columns] + 1e-15
        loss = log_loss(y, scores / scores.sum(axis=1, keepdims=True), labels=present)
    else:
        scores = model.decision_function(X)[:, columns]
    return stream.place | {
        "phase": phase,
        "classes": len(present),
        "milestone": stream.milestone(present, phase),
        "value": percent_correct(present[scores.argmax(axis=1)], y),
        "log_loss": loss,
    }


def _megabytes(*objects: Any) -> float:
    return len(pickle.dumps(objects)) / 1e6


def follow(stream: Stream, name: str, model: Any, every_step: bool = True) -> list[Record]:
    """Show an online model each class once, and test it as the classes come and go."""
    model, records, stride = clone(model), [], -(-len(stream.order) // _MOST_CHECKS)
    for phase, label, present in stream.events():
        if phase == ARRIVING:
            model.partial_fit(*stream.rows([label]), classes=np.sort(stream.order))
        elif hasattr(model, "remove_class"):
            model.remove_class(label)
        is_due = every_step and len(present) % stride == 0
        if len(present) > 1 and (is_due or stream.milestone(present, phase)):
            size = {"method": name, "megabytes": _megabytes(model)}
            # Naive Bayes takes the logarithm of the prior of a class that has not arrived.
            with np.errstate(divide="ignore", invalid="ignore"):
                records.append(_check(stream, model, phase, present) | size)
    return records


def refit(stream: Stream, name: str, model: Any) -> list[Record]:
    """Fit afresh at the two milestones. That needs the rows, so they count as memory."""
    records = []
    for phase, _, present in stream.events():
        if stream.milestone(present, phase):
            fitted = clone(model).fit(*(rows := stream.rows(present)))
            size = {"method": name, "megabytes": _megabytes(fitted, rows)}
            records.append(_check(stream, fitted, phase, present) | size)
    return records
