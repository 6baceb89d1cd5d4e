"""Cross-validation: every model's answers for rows that it was not trained on.

A model's own probabilities are *raw*. They are calibrated afterwards, each fold's on the other folds.
Arrays over the *test rows* have those of all folds, one fold after another. A test row is *learnable*
if the training rows of its fold have its class.

A *source* is defined in :mod:`.source`, a *cluster* in :mod:`.folds`, and *outcomes* in
:mod:`thesislib.prediction.metrics`.
"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning

from thesislib._internal.typing import Classifier, Split
from thesislib.evaluation.tasks import run_tasks
from thesislib.prediction.calibration import Answers, Calibration, concatenate_answers
from thesislib.prediction.metrics import Metric, row_outcomes
from thesislib.report.folds import FoldScheme, RowStructure


class OutOfFold(NamedTuple):
    """A model's raw probabilities for test rows, and the number of folds in which it used a source."""

    probabilities: np.ndarray
    n_folds_with_source: int = 0


def fit_quietly(model: Classifier, X: pd.DataFrame, y: pd.Series) -> Classifier:
    """Return a fitted copy of the model, without warnings about convergence or many classes.

    A model that stops early is ranked as it is, and rare classes are no sign of a mistake.
    """
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", "The number of unique classes is greater")
        return clone(model).fit(X, y)


def _run_fold(model: Classifier, X: pd.DataFrame, y: pd.Series, split: Split) -> OutOfFold:
    train, test = split
    if y.iloc[train].nunique() == 1:
        model = DummyClassifier()
    model = fit_quietly(model, X.iloc[train], y.iloc[train])
    probabilities = pd.DataFrame(model.predict_proba(X.iloc[test]), columns=model.classes_)
    # The training rows may lack some classes.
    probabilities = probabilities.reindex(columns=np.unique(y), fill_value=0.0)
    used_source = getattr(model, "used_source_", False)
    return OutOfFold(probabilities.to_numpy(float), n_folds_with_source=int(used_source))


@dataclass(frozen=True)
class CrossValidation:
    """A table, its folds, and the way in which every model is calibrated and scored on them.

    With ``by_class``, prediction sets aim to cover each class, and not only all rows together.
    """

    X: pd.DataFrame
    labels: pd.Series
    structure: RowStructure
    folds: FoldScheme
    metric: Metric
    by_class: bool
    n_jobs: int | None

    @cached_property
    def classes(self) -> pd.Index:
        return pd.Index(np.unique(self.labels))

    @property
    def y(self) -> np.ndarray:
        """Each row's position among the ``classes``."""
        return self.structure.y

    @property
    def priors(self) -> np.ndarray:
        """Each class's share of the rows."""
        return np.bincount(self.y) / len(self.y)

    @cached_property
    def test_rows(self) -> pd.DataFrame:
        """Each test row's fold, class and cluster, and whether it is learnable."""
        parts = []
        for fold, (train, test) in enumerate(self.folds.splits, start=1):
            columns = {
                "fold": fold,
                "class": self.y[test],
                "cluster": self.folds.clusters[test],
                "is_learnable": np.isin(self.y[test], self.y[train]),
            }
            parts.append(pd.DataFrame(columns))
        return pd.concat(parts, ignore_index=True)

    @property
    def y_test(self) -> np.ndarray:
        return self.test_rows["class"].to_numpy()

    def run(self, models: Mapping[str, Classifier], progress: str) -> dict[str, OutOfFold]:
        """Fit each model on each fold, under a progress bar with that label."""
        tasks = [
            partial(_run_fold, model, self.X, self.labels, split)
            for model in models.values()
            for split in self.folds.splits
        ]
        results = iter(run_tasks(progress, tasks, n_jobs=self.n_jobs))
        held_out = {}
        for name in models:
            folds = list(islice(results, len(self.folds.splits)))
            held_out[name] = OutOfFold(
                probabilities=np.vstack([fold.probabilities for fold in folds]),
                n_folds_with_source=sum(fold.n_folds_with_source for fold in folds),
            )
        return held_out

    def run_one(self, model: Classifier, progress: str) -> OutOfFold:
        return self.run({"model": model}, progress)["model"]

    def calibration(self, raw: np.ndarray, without_fold: int | None = None) -> Calibration:
        """Learn a calibration from the learnable test rows, but for those in ``without_fold``.

        Rows that are not learnable say nothing about a model that knows every class.
        """
        rows = self.test_rows
        is_used = (rows["is_learnable"] & (rows["fold"] != without_fold)).to_numpy()
        return Calibration.learn(
            raw[is_used], self.y_test[is_used], self.priors, self.metric, by_class=self.by_class
        )

    def answers(self, raw: np.ndarray) -> Answers:
        """Calibrate each fold on the others, so that no row's own label shapes its answer."""
        fold_of_row = self.test_rows["fold"].to_numpy()
        parts = []
        for fold in np.unique(fold_of_row):
            calibration = self.calibration(raw, without_fold=fold)
            parts.append(calibration.answers(raw[fold_of_row == fold]))
        return concatenate_answers(parts)

    def _outcomes(self, probabilities: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
        return self.test_rows.join(row_outcomes(self.y_test, probabilities, predicted))

    def calibrated_outcomes(self, held_out: OutOfFold) -> pd.DataFrame:
        """The test rows, with what the metrics need to know of a model's calibrated answers."""
        answers = self.answers(held_out.probabilities)
        return self._outcomes(answers.probabilities, answers.predicted)

    def baseline_outcomes(self) -> pd.DataFrame:
        """The outcomes of always answering the largest class of the whole table.

        The largest class of a fold's training rows would do worse, as it tends to be rare in the test.
        """
        n_rows = len(self.test_rows)
        probabilities = np.tile(self.priors, (n_rows, 1))
        predicted = np.full(n_rows, self.priors.argmax())
        return self._outcomes(probabilities, predicted)
