"""Whether a second table helps: on its own through Bunching.HDA, or with pairs by distillation."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from thesislib._errors import UserError
from thesislib.adaptation import BunchingClassifier
from thesislib.datasets import LabelledTable, PairedTables
from thesislib.datasets.tables.categories import spelt_as
from thesislib.prediction.metrics import ACCURACY, Metric
from thesislib.prediction.paired import WithPairs
from thesislib.report import ranking
from thesislib.report.candidates import encoded
from thesislib.report.sample import thinned

WITH = "With the source"
WITHOUT = "No source"
USED = "folds that used the source"
# The report fits the source and the pairs many times.
MAX_PAIRED_ROWS = 3000


class _WithSource(ClassifierMixin, BaseEstimator):
    """Bunching.HDA with its sources bound to it, so that ``fit`` takes the target alone."""

    def __init__(self, sources: list[tuple[np.ndarray, pd.Series]]) -> None:
        self.sources = sources

    def fit(self, X: np.ndarray, y: pd.Series) -> Self:
        known = [(rows[labels.isin(y)], labels[labels.isin(y)]) for rows, labels in self.sources]
        self.model_ = BunchingClassifier(calibrate=False).fit(X, y, known)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(X)


def bunching_cases(source: LabelledTable, classes: pd.Index, seed: int) -> dict[str, BaseEstimator]:
    sample = thinned(source, seed)
    y = spelt_as(sample.y, classes)
    if not y.isin(classes).any():
        raise UserError(
            f"The source shares no class with the table. Its first label is {y.iloc[0]!r}, "
            f"and the table's is {classes[0]!r}."
        )
    X = encoded().fit_transform(sample.X, y)
    noise = np.random.default_rng(seed).normal(size=X.shape)
    return {
        WITH: encoded(_WithSource([(X, y)])),
        WITHOUT: encoded(BunchingClassifier(calibrate=False)),
        "Noise as the source": encoded(_WithSource([(noise, y)])),
    }


def distillation_cases(
    paired: PairedTables, estimator: BaseEstimator, seed: int
) -> dict[str, BaseEstimator]:
    source = thinned(paired.source, seed, MAX_PAIRED_ROWS)
    ours, theirs = paired.pairs
    shuffled_rows = np.random.default_rng(seed).permutation(len(ours))[:MAX_PAIRED_ROWS]
    rows = np.sort(shuffled_rows)
    in_table, in_source, in_pairs = paired.subjects
    subjects = in_table, in_source[source.y.index], in_pairs[rows]
    sample = replace(paired, source=source, subjects=subjects)
    true_pairs = ours.loc[rows], theirs.loc[rows]
    false_pairs = ours.loc[rows], theirs.loc[shuffled_rows].set_axis(rows)
    return {
        WITH: WithPairs(estimator, replace(sample, pairs=true_pairs)),
        WITHOUT: estimator,
        "Shuffled pairs": WithPairs(estimator, replace(sample, pairs=false_pairs)),
    }


def gain_table(outcomes: ranking.Outcomes, metric: Metric) -> pd.DataFrame:
    """The last six columns are the score in ``metric`` and the lead in it, with their intervals."""
    parts = [
        ranking.scores(outcomes, ACCURACY),
        ranking.leads(outcomes, WITHOUT, ACCURACY, lead_title(ACCURACY)),
    ]
    if metric != ACCURACY:
        parts.append(ranking.scores(outcomes, metric))
        parts.append(ranking.leads(outcomes, WITHOUT, metric, lead_title(metric)))
    return pd.concat(parts, axis=1)


def lead_title(metric: Metric) -> str:
    return "lead over no source" if metric == ACCURACY else f"lead in {metric.title}"
