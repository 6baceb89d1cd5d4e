"""Cross-validation: every model's answers for rows that it was not trained on."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning

from thesislib.evaluation.tasks import run_tasks
from thesislib.prediction.calibration import Answers, Calibration
from thesislib.prediction.metrics import Metric, outcomes
from thesislib.report.folds import Folds, Rows, Split


class HeldOut(NamedTuple):
    """A model's raw ``probabilities`` for the test rows of all folds, one fold after another."""

    probabilities: np.ndarray
    n_folds_with_source: int = 0


def fit_quietly(model: BaseEstimator, X: pd.DataFrame, y: pd.Series) -> BaseEstimator:
    """A baseline that stops early is ranked as it is, and rare classes are no sign of a mistake."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", "The number of unique classes is greater")
        return clone(model).fit(X, y)


def _run_fold(model: BaseEstimator, X: pd.DataFrame, y: pd.Series, split: Split) -> HeldOut:
    train, test = split
    has_one_class = y.iloc[train].nunique() == 1
    model = fit_quietly(DummyClassifier() if has_one_class else model, X.iloc[train], y.iloc[train])
    probabilities = pd.DataFrame(model.predict_proba(X.iloc[test]), columns=model.classes_)
    probabilities = probabilities.reindex(columns=np.unique(y), fill_value=0.0)
    return HeldOut(probabilities.to_numpy(float), int(getattr(model, "used_source_", False)))


@dataclass(frozen=True)
class Trial:
    """A table, its folds, and the way in which every model is calibrated and scored on them.

    ``by_class`` is as for :class:`Calibration`.
    """

    X: pd.DataFrame
    labels: pd.Series
    rows: Rows
    folds: Folds
    metric: Metric
    by_class: bool
    n_jobs: int | None

    def on(self, folds: Folds) -> "Trial":
        return replace(self, folds=folds)

    @property
    def y(self) -> np.ndarray:
        """Positions among the sorted ``labels``."""
        return self.rows.y

    @property
    def priors(self) -> np.ndarray:
        return np.bincount(self.y) / len(self.y)

    @cached_property
    def test_rows(self) -> pd.DataFrame:
        """A row is *learnable* if the training rows of its fold have its class."""
        parts = [
            pd.DataFrame(
                {
                    "fold": fold,
                    "class": self.y[test],
                    "cluster": self.folds.clusters[test],
                    "is_learnable": np.isin(self.y[test], self.y[train]),
                }
            )
            for fold, (train, test) in enumerate(self.folds.splits, 1)
        ]
        return pd.concat(parts, ignore_index=True)

    def run(self, models: Mapping[str, BaseEstimator], progress: str) -> dict[str, HeldOut]:
        tasks = [
            partial(_run_fold, model, self.X, self.labels, split)
            for model in models.values()
            for split in self.folds.splits
        ]
        results = iter(run_tasks(progress, tasks, n_jobs=self.n_jobs))
        held_out = {}
        for name in models:
            probabilities, used = zip(*(next(results) for _ in self.folds.splits), strict=True)
            held_out[name] = HeldOut(np.vstack(probabilities), sum(used))
        return held_out

    def calibration(self, raw: np.ndarray, without_fold: int | None = None) -> Calibration:
        """A row that was not learnable says nothing about a model that knows every class."""
        rows = self.test_rows
        is_used = (rows["is_learnable"] & (rows["fold"] != without_fold)).to_numpy()
        y = rows["class"].to_numpy()
        return Calibration.learn(raw[is_used], y[is_used], self.priors, self.metric, self.by_class)

    def answers(self, raw: np.ndarray) -> Answers:
        """Each fold is calibrated on the others, so that no row's own label shapes its answer."""
        folds = self.test_rows["fold"].to_numpy()
        parts = [
            self.calibration(raw, fold).answers(raw[folds == fold]) for fold in np.unique(folds)
        ]
        return Answers(*map(np.concatenate, zip(*parts, strict=True)))

    def outcomes(self, probabilities: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
        rows = self.test_rows
        return rows.join(outcomes(rows["class"].to_numpy(), probabilities, predicted))

    def calibrated_outcomes(self, held_out: HeldOut) -> pd.DataFrame:
        answers = self.answers(held_out.probabilities)
        return self.outcomes(answers.probabilities, answers.predicted)

    def baseline_outcomes(self) -> pd.DataFrame:
        """The largest class of the whole table. That of a fold's training rows is rare in its test."""
        n_rows = len(self.test_rows)
        return self.outcomes(
            np.tile(self.priors, (n_rows, 1)), np.full(n_rows, self.priors.argmax())
        )
