"""Fitting the parts, and judging each on rows that it was not trained on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from thesislib._calibration import HeldOut, as_logits
from thesislib._folds import class_balanced_folds
from thesislib._sharing import shared
from thesislib.learners.least_squares.encoding import Rows
from thesislib.learners.least_squares.features import ZScores
from thesislib.learners.least_squares.metric import Metric, learn_metric, may_overfit
from thesislib.learners.least_squares.regression import RIDGES, KernelRegression, Trainer
from thesislib.multiclass.kernel_ecoc.calibration import (
    SOFTNESS,
    Link,
    learn_link,
    likeliest_shares,
)
from thesislib.multiclass.kernel_ecoc.linear import Discriminant, LinearScores, multinomial_scores

LINEAR = "linear"
PARTS = ("matern", "manhattan", LINEAR)
_LEAST_SHARE = 0.03
# Past twice this many rows times classes, a kernel must first earn its share on a sample.
_MOST_UNTRIED_OUTPUTS = 20_000_000
_HELD_OUT_ROWS, _FOLDS, _MOST_ROWS_IN_DOUBLE = 3000, 3, 600


@dataclass
class _KernelScores:
    metric: Metric
    regression: KernelRegression

    def outputs(self, table: Any, z: np.ndarray) -> np.ndarray:
        return self.regression.outputs(self.metric.transform(z))


class Part(NamedTuple):
    scores: _KernelScores | LinearScores
    link: Link
    share: float

    def probabilities(self, table: Any, z: np.ndarray) -> np.ndarray:
        return self.link.probabilities(self.scores.outputs(table, z))


class Problem:
    """The training rows, their z-scores, and the rows on which the parts are judged."""

    def __init__(self, rows: Rows, n_classes: int) -> None:
        self.rows, self.n_classes, self.scaling = rows, n_classes, ZScores(rows)
        n_samples = len(rows.y)
        dtype = np.float32 if n_samples > _MOST_ROWS_IN_DOUBLE else float
        self.z = self.scaling.transform(rows.table, dtype)
        # The metric learns from the first rows, so the last are the least flattered by it.
        self.judged = np.arange(n_samples)[-_HELD_OUT_ROWS:]
        self.on_counts = self.scaling.components is not None
        sizes = np.bincount(rows.y, rows.weights, n_classes)
        self.log_priors = np.log(np.maximum(sizes / sizes.sum(), 1e-30))

    def trainer(
        self, kernel: str, metric: Metric, ridges: Sequence[float], n_jobs: int | None
    ) -> Trainer:
        one_vs_all = 2 * np.eye(self.n_classes, dtype=np.int8) - 1
        points = self.rows._replace(table=metric.transform(self.z))
        return Trainer(kernel, points, one_vs_all, ridges, n_jobs=n_jobs)

    def folds(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield training rows, and the positions among the judged rows of those that they lack."""
        n_samples, y = len(self.rows.y), self.rows.y[self.judged]
        n_folds = 1 if n_samples > _FOLDS * len(y) else _FOLDS
        for _, test in class_balanced_folds(y, n_folds):
            yield np.delete(np.arange(n_samples), self.judged[test]), test

    @cached_property
    def rehearsals(self) -> list[tuple["Problem", np.ndarray]]:
        """The folds, with all that is learnt from the features learnt anew."""
        folds = ((train, test) for train, test in self.folds() if len(train))
        return [(Problem(self.rows.take(train), self.n_classes), test) for train, test in folds]


def _fit_kernel(
    problem: Problem, kernel: str, kind: str, n_jobs: int | None, judge: bool
) -> tuple[_KernelScores, np.ndarray]:
    (_, y, weights, shares), z, judged = problem.rows, problem.z, problem.judged
    metric = learn_metric(kernel, kind, z, y, weights)
    trainer = problem.trainer(kernel, metric, RIDGES, n_jobs)
    outputs = np.empty((len(judged), problem.n_classes))
    if judge and may_overfit(kind, metric, *z.shape):
        for train, test in problem.folds():
            blind = learn_metric(kernel, kind, z[train], y[train], weights[train])
            inner = problem.trainer(kernel, blind, [trainer.ridge], n_jobs)
            outputs[test] = inner.left_out(judged[test], shares[judged[test]])
    elif judge:
        outputs = trainer.left_out(judged, shares[judged])
    return _KernelScores(metric, trainer.finish()), outputs


def _fit_to_counts(problem: Problem, name: str, kind: str, n_jobs: int | None) -> Any:
    if name == LINEAR:
        return multinomial_scores(problem.rows, problem.n_classes)
    return _fit_kernel(problem, name, kind, n_jobs, judge=False)[0]


def _held_out(problem: Problem, name: str, kind: str, n_jobs: int | None) -> np.ndarray:
    """Multinomial regression has no leave-one-out formula, so all parts are judged on folds."""
    outputs = np.zeros((len(problem.judged), problem.n_classes))
    for inner, test in problem.rehearsals:
        table = problem.rows.table[problem.judged[test]]
        scores = _fit_to_counts(inner, name, kind, n_jobs)
        outputs[test] = scores.outputs(table, inner.scaling.transform(table))
    return outputs


class Candidate(NamedTuple):
    """``probabilities`` are those of the judged rows. ``scores`` may be still to fit."""

    link: Link
    probabilities: np.ndarray
    scores: Any


@shared
def try_part(problem: Problem, name: str, kind: str, *, n_jobs: int | None = None) -> Candidate:
    _, y, weights, _ = problem.rows.take(problem.judged)
    scores: Any = None
    offset: Any = 0.0
    if problem.on_counts:
        outputs = _held_out(problem, name, kind, n_jobs)
    elif name == LINEAR:
        model = Discriminant(problem.rows._replace(table=problem.z), problem.n_classes)
        offset = problem.log_priors
        shrinkage = model.choose_shrinkage(problem.judged, offset)
        scores, outputs = model.scores(shrinkage), model.left_out(problem.judged, shrinkage)
    else:
        scores, outputs = _fit_kernel(problem, name, kind, n_jobs, judge=True)
    link = learn_link(outputs, y, weights, (None,) if name == LINEAR else SOFTNESS, offset)
    return Candidate(link, link.probabilities(outputs), scores)


def _shares(problem: Problem, tried: Mapping[str, Candidate]) -> dict[str, float]:
    y = problem.rows.y[problem.judged]
    chances = np.column_stack([one.probabilities[np.arange(len(y)), y] for one in tried.values()])
    # With few rows per feature, a line is the better bet, and there is little evidence to go by.
    n_samples, n_features = problem.rows.table.shape
    lean = min(10 * n_features / n_samples, 15)
    prior = np.array([1 + lean if name == LINEAR else 2.0 for name in tried])
    shares = likeliest_shares(chances, problem.rows.weights[problem.judged], prior)
    # A kernel is slow to ask, and large to store.
    shares[(shares < _LEAST_SHARE) & (np.array(list(tried)) != LINEAR)] = 0
    return {name: float(s) for name, s in zip(tried, shares / shares.sum(), strict=True) if s}


def fit_parts(
    problem: Problem, names: Sequence[str], kind: str, n_jobs: int | None
) -> tuple[dict[str, Part], HeldOut]:
    """Return the parts that earn a share, and their mixture's view of the judged rows.

    ``kind`` names the metric.
    """
    n_affordable = _MOST_UNTRIED_OUTPUTS // problem.n_classes
    if len(problem.rows.y) > 2 * n_affordable:
        sample = Problem(problem.rows.take(slice(n_affordable)), problem.n_classes)
        names = list(fit_parts(sample, names, kind, n_jobs)[0])
    tried = {name: try_part(problem, name, kind, n_jobs=n_jobs) for name in names}
    shares = _shares(problem, tried)
    parts = {}
    for name, share in shares.items():
        scores = tried[name].scores or _fit_to_counts(problem, name, kind, n_jobs)
        parts[name] = Part(scores, tried[name].link, share)
    mixture = np.sum([share * tried[name].probabilities for name, share in shares.items()], axis=0)
    _, y, weights, _ = problem.rows.take(problem.judged)
    return parts, HeldOut(as_logits(mixture), y, weights)
