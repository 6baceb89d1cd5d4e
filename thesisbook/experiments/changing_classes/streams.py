"""A stream in which the classes arrive one by one and then leave, and the tests along the way.

The two *milestones* are the moments when all classes have arrived, and when half have left. A *peer*
is a method that ours is compared with.
"""

import math
import pickle
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

from thesisbook.results import Record
from thesislib._internal.typing import Classifier
from thesislib.datasets import load_uci
from thesislib.evaluation.data import LabelledRows, take
from thesislib.evaluation.metrics import percent_correct
from thesislib.evaluation.splits import shuffled_folds
from thesislib.evaluation.tasks import run_table

# The phases.
ARRIVING = "arriving"
LEAVING = "leaving"
# The milestones.
ALL_ARRIVED = "All arrived"
HALF_LEFT = "Half left"
# The rows are cut into this many folds, one of which is the test.
_N_FOLDS = 4
# Besides the milestones, a model is tested at most this many times while the classes arrive.
_MAX_TESTS = 8


class Event(NamedTuple):
    """One step of a stream: the class ``label`` arrives or leaves.

    ``present`` holds the classes after the step. ``milestone`` is "" if the step reaches none.
    """

    phase: str
    label: int
    present: np.ndarray
    milestone: str


class Stream(NamedTuple):
    """The rows of one run, and the order of its classes.

    The classes arrive in ``order``. Then the older half leaves, in that order too.
    """

    dataset: str
    run: int
    train: LabelledRows
    test: LabelledRows
    order: np.ndarray

    def rows(self, classes: ArrayLike) -> LabelledRows:
        """Return the training rows of the given ``classes``."""
        return take(self.train, np.isin(self.train.y, classes))

    def events(self) -> Iterator[Event]:
        n_classes = len(self.order)
        n_leaving = n_classes // 2
        for count, label in enumerate(self.order, start=1):
            milestone = ALL_ARRIVED if count == n_classes else ""
            yield Event(ARRIVING, label, self.order[:count], milestone)
        for count, label in enumerate(self.order[:n_leaving], start=1):
            milestone = HALF_LEFT if count == n_leaving else ""
            yield Event(LEAVING, label, self.order[count:], milestone)


def make_stream(name: str, max_rows: int, seed: int, run: int) -> Stream:
    """Take random rows of a bundled set. Each run has its own test rows, and its own order."""
    data = load_uci(name)
    rng = np.random.default_rng([seed, run])
    sample = take(data, rng.permutation(len(data.y))[:max_rows])
    train_rows, test_rows = next(shuffled_folds(sample.y, _N_FOLDS, seed, run))
    train = take(sample, train_rows)
    order = rng.permutation(np.unique(train.y))
    return Stream(name, run, train, take(sample, test_rows), order)


def z_scored(stream: Stream) -> Stream:
    """Return the stream with its features scaled to z-scores by all its training rows.

    That is a favour to a peer: a real stream would not know the mean and variance of its later rows.
    """
    scaler = StandardScaler().fit(stream.train.X)
    return stream._replace(
        train=LabelledRows(scaler.transform(stream.train.X), stream.train.y),
        test=LabelledRows(scaler.transform(stream.test.X), stream.test.y),
    )


def _score(stream: Stream, event: Event, model: Classifier) -> Record:
    """Return a record of the model's accuracy and log-loss on the test rows of the present classes.

    The model chooses among those classes only, even if it cannot drop one that has left. A model
    that gives no probabilities has a log-loss of NaN.
    """
    present = np.sort(event.present)
    X, y = take(stream.test, np.isin(stream.test.y, present))
    columns = np.searchsorted(model.classes_, present)
    if hasattr(model, "predict_proba"):
        # The 1e-15 avoids a division by zero where the model gives no present class any probability.
        scores = model.predict_proba(X)[:, columns] + 1e-15
        loss = log_loss(y, scores / scores.sum(axis=1, keepdims=True), labels=present)
    else:
        scores = model.decision_function(X)[:, columns]
        loss = np.nan
    return {
        "dataset": stream.dataset,
        "run": stream.run,
        "phase": event.phase,
        "classes": len(present),
        "milestone": event.milestone,
        "value": percent_correct(present[scores.argmax(axis=1)], y),
        "log_loss": loss,
    }


def _megabytes(*objects: object) -> float:
    return len(pickle.dumps(objects)) / 1e6


def _learn_online(
    stream: Stream, name: str, model: Classifier, *, milestones_only: bool
) -> list[Record]:
    """Show a model each class once, and test it as the classes come and go."""
    model = clone(model)
    step = math.ceil(len(stream.order) / _MAX_TESTS)
    records = []
    for event in stream.events():
        if event.phase == ARRIVING:
            model.partial_fit(*stream.rows([event.label]), classes=np.sort(stream.order))
        elif hasattr(model, "remove_class"):
            model.remove_class(event.label)
        n_present = len(event.present)
        is_due = event.milestone or (not milestones_only and n_present % step == 0)
        if is_due and n_present > 1:
            record = {"method": name, "megabytes": _megabytes(model)}
            # Naive Bayes takes the logarithm of the prior of a class that has not arrived.
            with np.errstate(divide="ignore", invalid="ignore"):
                records.append(record | _score(stream, event, model))
    return records


def _refit(stream: Stream, name: str, model: Classifier) -> list[Record]:
    """Fit afresh at the milestones. That needs the rows, so they count as memory."""
    records = []
    for event in stream.events():
        if event.milestone:
            X, y = stream.rows(event.present)
            fitted = clone(model).fit(X, y)
            record = {"method": name, "megabytes": _megabytes(fitted, (X, y))}
            records.append(record | _score(stream, event, fitted))
    return records


def _has_enough_words(model: Classifier, n_classes: int) -> bool:
    """Whether a model's longest binary code can give each class a code word of its own."""
    max_columns = getattr(model, "max_columns", None)
    return max_columns is None or 2**max_columns >= n_classes


def run_streams(
    label: str,
    streams: Sequence[Stream],
    online: Mapping[str, Classifier],
    *,
    refitted: Mapping[str, Classifier] | None = None,
    with_z_scores: Collection[str] = (),
    milestones_only: bool = False,
) -> pd.DataFrame:
    """Return a row per test of a model, with its accuracy (``value``), log-loss and size.

    The ``online`` models see each row once, and those named in ``with_z_scores`` get the stream of
    :func:`z_scored`. One whose code is too short for a stream's classes skips that stream. The
    ``refitted`` models start again at each milestone.
    """
    learn_online = partial(_learn_online, milestones_only=milestones_only)
    tasks = []
    for stream in streams:
        for name, model in online.items():
            if _has_enough_words(model, len(stream.order)):
                seen = z_scored(stream) if name in with_z_scores else stream
                tasks.append(partial(learn_online, seen, name, model))
        for name, model in (refitted or {}).items():
            tasks.append(partial(_refit, stream, name, model))
    return run_table(label, tasks)
