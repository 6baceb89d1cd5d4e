"""Whether a second table helps: on its own through Bunching.HDA, or with pairs by distillation."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from thesislib import BunchingClassifier
from thesislib._errors import UserError
from thesislib.adaptation.domains import Table
from thesislib.datasets import LabelledTable, PairedTables
from thesislib.datasets.tables.paired import spelt_as
from thesislib.evaluation import Result
from thesislib.prediction.paired import WithPairs
from thesislib.report import ranking
from thesislib.report.ranking import ACCURACY, Metric
from thesislib.report.sample import thinned

WITH, WITHOUT, SHUFFLED = "With the source", "No source", "Shuffled pairs"
USED = "folds that used the source"
# The report fits the source and the pairs dozens of times.
MOST_PAIRED_ROWS = 3000


class _WithSource(BaseEstimator):
    """Bunching.HDA with its source bound to it, so that ``fit`` takes the target alone."""

    def __init__(self, source: Table) -> None:
        self.source = source

    def fit(self, X: Any, y: Any) -> Self:
        self.model_ = BunchingClassifier(calibrate=False).fit(X, y, [self.source])
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.model_.predict(X)


def bunching_cases(source: LabelledTable, classes: pd.Index, seed: int) -> dict[str, Any]:
    sample = thinned(source, seed)
    y = classes.get_indexer(spelt_as(sample.y, classes))
    if (y < 0).all():
        raise UserError(
            f"The source shares no class with the table. Its first label is {sample.y.iloc[0]!r}, "
            f"and the table's is {classes[0]!r}."
        )
    X, y = source.encoder().fit_transform(sample.X[y >= 0]), y[y >= 0]
    noise = np.random.default_rng(seed).normal(size=X.shape)
    return {
        WITH: _WithSource((X, y)),
        WITHOUT: BunchingClassifier(calibrate=False),
        "Noise as the source": _WithSource((noise, y)),
    }


def distillation_cases(
    paired: PairedTables, estimator: Any, classes: pd.Index, seed: int
) -> dict[str, Any]:
    """The labels become positions in ``classes``, as those of the ranking are."""
    source, rng = thinned(paired.source, seed, MOST_PAIRED_ROWS), np.random.default_rng(seed)
    source = replace(source, y=pd.Series(classes.get_indexer(source.y), source.y.index))
    rows = rng.permutation(len(paired.pairs[0]))[:MOST_PAIRED_ROWS]
    (ours, theirs), (in_table, in_source, in_pairs) = paired.pairs, paired.subjects
    ours, theirs = ours.loc[np.sort(rows)], theirs.loc[np.sort(rows)]
    subjects = in_table, in_source[source.y.index], in_pairs[ours.index]
    sample = replace(paired, source=source, pairs=(ours, theirs), subjects=subjects)
    shuffled = replace(sample, pairs=(ours, theirs.loc[rows].set_axis(ours.index)))
    return {
        WITH: WithPairs(estimator, sample),
        WITHOUT: estimator,
        SHUFFLED: WithPairs(estimator, shuffled),
    }


def gain_table(result: Result, metric: Metric, sizes: np.ndarray) -> pd.DataFrame:
    """The source is judged by its predictions, so by accuracy if the metric is a loss."""
    metric = ACCURACY if metric.is_loss else metric
    accuracy, scores = (ranking.by_fold(result, one) for one in (ACCURACY, metric))
    parts = [
        ranking.means(accuracy, ACCURACY, sizes),
        ranking.leads(accuracy, WITHOUT, "lead over no source"),
    ]
    if metric != ACCURACY:
        parts += [
            ranking.means(scores, metric, sizes),
            ranking.leads(scores, WITHOUT, f"lead in {metric.title}"),
        ]
    if (used := ranking.by_fold(result, ACCURACY._replace(name=USED))).size:
        parts.insert(0, used.sum().astype(int).rename(USED).rename_axis("method"))
    return pd.concat(parts, axis=1)


def used_source(model: Any, X: Any, y: np.ndarray) -> float:
    """A metric: whether the pairs passed their test in this fold."""
    return float(getattr(model, "used_source_", False))
