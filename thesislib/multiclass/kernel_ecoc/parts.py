"""Fitting the parts of the mixture, and learning how far to trust each.

A *part* is a kernel model or the linear one. Its *link* turns its outputs into probabilities, and
its *share* is their weight in the mixture. Both are learnt from the *held-out* outputs of the
*validation rows*: those that each row gets from a fit without it. They come from one of these:

- A leave-one-out formula, which needs no further fit. That is the usual case.
- The same formula under a metric that is learnt again without the row's fold, if it may overfit.
- A whole new fit without the row's fold, if the table has very many counts. The linear part is then
  multinomial regression, which has no such formula, and all parts must be compared alike.

A *count* is a feature that is mostly zero. A kernel part's *metric* maps z-scores to the *points*
that its kernel compares.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from thesislib._internal.arrays import class_balanced_folds
from thesislib._internal.calibration import HeldOut, as_logits, fit_mixture
from thesislib._internal.sharing import shared
from thesislib._internal.typing import Matrix, Split
from thesislib.learners.least_squares.distinct import DistinctRows
from thesislib.learners.least_squares.features import ZScores
from thesislib.learners.least_squares.metric import Metric, learn_metric, may_overfit
from thesislib.learners.least_squares.regression import RIDGES, KernelRegression, Trainer
from thesislib.multiclass.kernel_ecoc.calibration import KERNEL_SOFTNESSES, Link, learn_link
from thesislib.multiclass.kernel_ecoc.linear import (
    LinearScores,
    discriminant_scores,
    multinomial_scores,
)

LINEAR = "linear"
PARTS = ("matern", "manhattan", LINEAR)

# The links and the shares are learnt from at most this many rows.
_MAX_VALIDATION_ROWS = 3000
# Where the validation rows need further fits, they are held out in this many folds.
_N_FOLDS = 3
# A larger table is fitted in single precision, which is faster.
_MAX_ROWS_IN_DOUBLE = 600
# A table has an output for each row and class. If it has over twice this many, a kernel must first
# earn a share on a sample that has this many.
_MAX_UNTRIED_OUTPUTS = 20_000_000
# A kernel with a lower share is dropped, since it is slow to predict with and large to store.
_MIN_KERNEL_SHARE = 0.03
# The learnt shares are drawn towards prior ones, which count for as much as this many validation rows.
_PRIOR_ROWS = 30
# In the prior, a kernel has this weight, and the linear part has 1 plus a bonus.
_KERNEL_PRIOR = 2.0
# With few rows per feature, a line is the better bet. So the bonus is this times features per row ...
_LINEAR_BONUS = 10
# ... up to this.
_MAX_LINEAR_BONUS = 15


@dataclass
class _KernelScores:
    """One-vs-all kernel columns. They read only the z-scores, but a linear part may read the table."""

    metric: Metric
    regression: KernelRegression

    def outputs(self, table: Matrix, z_scores: np.ndarray) -> np.ndarray:
        return self.regression.outputs(self.metric.transform(z_scores))


class Part(NamedTuple):
    """A fitted part of the mixture. ``scores`` is the model that gives its outputs."""

    scores: _KernelScores | LinearScores
    link: Link
    share: float

    def probabilities(self, table: Matrix, z_scores: np.ndarray) -> np.ndarray:
        return self.link.probabilities(self.scores.outputs(table, z_scores))


class TrainingSet:
    """What all parts start from: the distinct rows, their z-scores, and the validation rows."""

    def __init__(self, rows: DistinctRows, n_classes: int) -> None:
        n_samples = len(rows.y)
        self.rows = rows
        self.n_classes = n_classes
        self.scaling = ZScores(rows)
        dtype = np.float32 if n_samples > _MAX_ROWS_IN_DOUBLE else float
        self.z_scores = self.scaling.transform(rows.table, dtype)
        self.has_many_counts = self.scaling.components is not None
        # A metric learns from the first rows, so it is least likely to have seen the last.
        last_rows = slice(-_MAX_VALIDATION_ROWS, None)
        self.validation_rows = np.arange(n_samples)[last_rows]
        self.validation = rows.take(last_rows)

    def subset(self, rows: np.ndarray | slice) -> "TrainingSet":
        """Take some of the rows, with z-scores that are learnt from them alone."""
        return TrainingSet(self.rows.take(rows), self.n_classes)

    def log_priors(self) -> np.ndarray:
        sizes = np.bincount(self.rows.y, weights=self.rows.weights, minlength=self.n_classes)
        # The floor keeps the logarithm finite for a class that a subset lacks.
        return np.log(np.maximum(sizes / sizes.sum(), 1e-30))

    def metric(
        self, kernel: str, metric_name: str, train: np.ndarray | slice = slice(None)
    ) -> Metric:
        """Learn a metric from the ``train`` rows."""
        return learn_metric(
            kernel, metric_name, self.z_scores[train], self.rows.y[train], self.rows.weights[train]
        )

    def trainer(
        self, kernel: str, metric: Metric, ridges: Sequence[float], n_jobs: int | None
    ) -> Trainer:
        """Begin to fit one-vs-all columns to all the rows, under ``metric``."""
        one_vs_all = 2 * np.eye(self.n_classes, dtype=np.int8) - 1
        points = self.rows._replace(table=metric.transform(self.z_scores))
        return Trainer(kernel, points, one_vs_all, ridges, n_jobs=n_jobs)

    def folds(self) -> Iterator[Split]:
        """Yield each fold's training rows, and the rows that it holds out.

        The former are positions among all rows, and the latter among the validation rows.
        """
        n_samples = len(self.rows.y)
        y = self.validation.y
        # In a large table, all the validation rows together are less than one fold.
        n_folds = 1 if n_samples > _N_FOLDS * len(y) else _N_FOLDS
        for _, test in class_balanced_folds(y, n_folds):
            yield np.delete(np.arange(n_samples), self.validation_rows[test]), test

    @cached_property
    def inner_folds(self) -> list[tuple["TrainingSet", np.ndarray]]:
        """The folds with their training rows as sets. All parts use them, so they are kept."""
        return [(self.subset(train), test) for train, test in self.folds() if len(train)]


def _fit_kernel(
    training: TrainingSet, kernel: str, metric_name: str, n_jobs: int | None
) -> tuple[_KernelScores, np.ndarray]:
    """Return a kernel part's model, and the leave-one-out outputs of the validation rows."""
    metric = training.metric(kernel, metric_name)
    trainer = training.trainer(kernel, metric, RIDGES, n_jobs)
    rows = training.validation_rows
    # These are no shares of the mixture, but how much of each row's weight leaves with it.
    shares = training.validation.left_out_shares
    if may_overfit(metric_name, metric, training.z_scores):
        outputs = np.empty((len(rows), training.n_classes))
        for train, test in training.folds():
            fold_metric = training.metric(kernel, metric_name, train)
            fold_trainer = training.trainer(kernel, fold_metric, [trainer.ridge], n_jobs)
            outputs[test] = fold_trainer.left_out(rows[test], shares[test])
    else:
        outputs = trainer.left_out(rows, shares)
    return _KernelScores(metric, trainer.finish()), outputs


def _fit_to_counts(
    training: TrainingSet, name: str, metric_name: str, n_jobs: int | None
) -> _KernelScores | LinearScores:
    """Fit the model of the part ``name`` to a table with very many counts."""
    if name == LINEAR:
        return multinomial_scores(training.rows, training.n_classes)
    metric = training.metric(name, metric_name)
    return _KernelScores(metric, training.trainer(name, metric, RIDGES, n_jobs).finish())


def _cross_validate_on_counts(
    training: TrainingSet, name: str, metric_name: str, n_jobs: int | None
) -> np.ndarray:
    """Return the outputs of the validation rows, each from a whole fit without its fold."""
    outputs = np.zeros((len(training.validation_rows), training.n_classes))
    for fold, test in training.inner_folds:
        scores = _fit_to_counts(fold, name, metric_name, n_jobs)
        table = training.validation.table[test]
        outputs[test] = scores.outputs(table, fold.scaling.transform(table))
    return outputs


class _Candidate(NamedTuple):
    """A part whose share is not yet known."""

    # None if the table has very many counts. The fit to all rows then waits until a share is earned.
    scores: _KernelScores | LinearScores | None
    link: Link
    # The held-out probabilities of the validation rows.
    probabilities: np.ndarray


@shared
def _try_part(
    training: TrainingSet, name: str, metric_name: str, *, n_jobs: int | None
) -> _Candidate:
    """Find the held-out outputs of the part ``name``, and fit its link to them."""
    scores: _KernelScores | LinearScores | None = None
    offset: np.ndarray | float = 0.0
    if training.has_many_counts:
        outputs = _cross_validate_on_counts(training, name, metric_name, n_jobs)
    elif name == LINEAR:
        # Unlike the other outputs, the discriminant's leave out the sizes of the classes.
        offset = training.log_priors()
        rows = training.rows._replace(table=training.z_scores)
        scores, outputs = discriminant_scores(rows, training.validation_rows, offset)
    else:
        scores, outputs = _fit_kernel(training, name, metric_name, n_jobs)

    validation = training.validation
    softnesses = [None] if name == LINEAR else KERNEL_SOFTNESSES
    link = learn_link(
        outputs, validation.y, validation.weights, softnesses=softnesses, offset=offset
    )
    return _Candidate(scores, link, link.probabilities(outputs))


def _learn_shares(training: TrainingSet, candidates: Mapping[str, _Candidate]) -> dict[str, float]:
    """Return the shares that best predict the validation rows, for the parts that earn one."""
    validation = training.validation
    true_classes = (np.arange(len(validation.y)), validation.y)
    likelihoods = np.column_stack(
        [candidate.probabilities[true_classes] for candidate in candidates.values()]
    )

    n_samples, n_features = training.rows.table.shape
    is_kernel = np.array([name != LINEAR for name in candidates])
    bonus = min(_LINEAR_BONUS * n_features / n_samples, _MAX_LINEAR_BONUS)
    prior = np.where(is_kernel, _KERNEL_PRIOR, 1 + bonus)

    shares = fit_mixture(likelihoods, validation.weights, _PRIOR_ROWS * prior / prior.sum())
    shares[is_kernel & (shares < _MIN_KERNEL_SHARE)] = 0
    shares /= shares.sum()
    return {name: float(share) for name, share in zip(candidates, shares, strict=True) if share > 0}


def fit_parts(
    training: TrainingSet, names: Sequence[str], metric_name: str, n_jobs: int | None
) -> tuple[dict[str, Part], HeldOut]:
    """Return the parts that earn a share, and their mixture's logits for the validation rows."""
    n_affordable_rows = _MAX_UNTRIED_OUTPUTS // training.n_classes
    if len(training.rows.y) > 2 * n_affordable_rows:
        sample = training.subset(slice(n_affordable_rows))
        # Only the names are kept, so that the sample's models are freed.
        names = list(fit_parts(sample, names, metric_name, n_jobs)[0])
    candidates = {name: _try_part(training, name, metric_name, n_jobs=n_jobs) for name in names}

    parts = {}
    mixture = np.zeros((len(training.validation_rows), training.n_classes))
    for name, share in _learn_shares(training, candidates).items():
        scores, link, probabilities = candidates[name]
        if scores is None:
            scores = _fit_to_counts(training, name, metric_name, n_jobs)
        parts[name] = Part(scores, link, share)
        mixture += share * probabilities
    return parts, HeldOut(as_logits(mixture), training.validation.y, training.validation.weights)
