"""Whether a *source*, a second table of the same classes with other features, helps.

One model is scored in three *cases*: with the source, without it, and under a *control*, which is the
source with its information destroyed.

- With no pairs, the model is Bunching.HDA (``BunchingClassifier``), and the control is noise in place
  of the source's features.
- With *pairs*, which are unlabelled items that both tables describe, it is Kernel ECOC as taught by
  distillation, and the control shuffles the pairs. In each fold, the subjects of the held-out rows are
  kept out of the source and the pairs.

Classes that only the source has are left out, although ``DistillationClassifier`` could learn them.
"""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from thesislib._internal.typing import Classifier
from thesislib.adaptation import BunchingClassifier
from thesislib.datasets import LabelledTable, PairedTables
from thesislib.datasets.tables.paired import Pairs, Subjects, align_labels
from thesislib.prediction.metrics import ACCURACY, Metric
from thesislib.prediction.paired import WithPairs
from thesislib.report.candidates import encoded
from thesislib.report.ranking import OutcomesByModel, lead_columns, score_columns
from thesislib.report.sample import stratified_sample

# The names of two cases, and of a column in the table of gains.
WITH = "With the source"
WITHOUT = "No source"
USED = "folds that used the source"
# The report fits the source and the pairs many times, so it takes about this many of each at most.
MAX_PAIRED_ROWS = 3000


class _WithSource(ClassifierMixin, BaseEstimator):
    """Bunching.HDA with its source bound to it, so that ``fit`` takes one table alone."""

    def __init__(self, X_source: np.ndarray, y_source: pd.Series) -> None:
        self.X_source = X_source
        self.y_source = y_source

    def fit(self, X: np.ndarray, y: pd.Series) -> Self:
        is_shared = self.y_source.isin(y)
        sources = [(self.X_source[is_shared], self.y_source[is_shared])]
        self.model_ = BunchingClassifier(calibrate=False).fit(X, y, sources=sources)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(X)


def bunching_cases(source: LabelledTable, classes: pd.Index, seed: int) -> dict[str, Classifier]:
    """Return the unfitted model of each case, by name, for a source with no pairs."""
    sample = stratified_sample(source, seed)
    y = align_labels(sample.y, classes)
    X = encoded().fit_transform(sample.X, y)
    noise = np.random.default_rng(seed).normal(size=X.shape)
    return {
        WITH: encoded(_WithSource(X, y)),
        WITHOUT: encoded(BunchingClassifier(calibrate=False)),
        "Noise as the source": encoded(_WithSource(noise, y)),
    }


def distillation_cases(
    paired: PairedTables, estimator: Classifier, seed: int
) -> dict[str, Classifier]:
    """Return the unfitted model of each case, by name, for a source with pairs."""
    source = stratified_sample(paired.source, seed, max_rows=MAX_PAIRED_ROWS)
    n_pairs = len(paired.pairs.table)
    shuffled_rows = np.random.default_rng(seed).permutation(n_pairs)[:MAX_PAIRED_ROWS]
    rows = np.sort(shuffled_rows)
    pairs = Pairs(table=paired.pairs.table.loc[rows], source=paired.pairs.source.loc[rows])
    subjects = Subjects(
        table=paired.subjects.table,
        source=paired.subjects.source[source.y.index],
        pairs=paired.subjects.pairs[rows],
    )
    sample = replace(paired, source=source, pairs=pairs, subjects=subjects)
    shuffled_pairs = Pairs(table=pairs.table, source=pairs.source.loc[shuffled_rows].set_axis(rows))
    return {
        WITH: WithPairs(estimator, sample),
        WITHOUT: estimator,
        "Shuffled pairs": WithPairs(estimator, replace(sample, pairs=shuffled_pairs)),
    }


def lead_title(metric: Metric) -> str:
    return "lead over no source" if metric == ACCURACY else f"lead in {metric.title}"


def gain_table(outcomes: OutcomesByModel, metric: Metric) -> pd.DataFrame:
    """Each case's score and its lead over no source: in accuracy, and then in any other metric."""
    parts = []
    for shown in dict.fromkeys([ACCURACY, metric]):
        parts.append(score_columns(outcomes, shown))
        parts.append(lead_columns(outcomes, shown, over=WITHOUT, title=lead_title(shown)))
    return pd.concat(parts, axis=1)
