"""How much each feature matters, and whether one alone gives the class away."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from thesislib.evaluation.tasks import run_tasks
from thesislib.multiclass import KernelECOCClassifier
from thesislib.prediction.metrics import BALANCED_ACCURACY
from thesislib.report.held_out import Trial

ALONE = "balanced accuracy alone"
# A feature that scores this much alone may be known only after the class is.
GIVES_AWAY = 97
_MAX_TRIED_ALONE = 100
_LEAVES_PER_CLASS = 3
_N_BATCHES = 4


def _score_alone(name: str, trial: Trial) -> float:
    """The held-out balanced accuracy of a small tree on that column."""
    is_text = not pd.api.types.is_numeric_dtype(trial.X[name])
    # Ranks, since a tree's single precision would merge large neighbouring numbers.
    values = pd.factorize(trial.X[name], sort=not is_text)[0][:, None]
    n_leaves = None if is_text else _LEAVES_PER_CLASS * len(trial.priors)
    tree = DecisionTreeClassifier(max_leaf_nodes=n_leaves, random_state=0)
    weights = 1 / trial.priors[trial.y]
    predicted = [
        tree.fit(values[train], trial.y[train], weights[train]).predict(values[test])
        for train, test in trial.folds.splits
    ]
    rows = pd.DataFrame({"true": trial.test_rows["class"], "predicted": np.concatenate(predicted)})
    return BALANCED_ACCURACY.score(rows)


def feature_table(trial: Trial, seed: int) -> pd.DataFrame:
    """A row per feature, the most important first. Only the leading ones are tried alone."""
    class_weight = "balanced" if trial.metric.counts_classes_alike else None
    model = KernelECOCClassifier(parts=["linear"], class_weight=class_weight, random_state=seed)
    importance = pd.Series(100 * model.fit(trial.X, trial.y).feature_importances_, trial.X.columns)
    table = importance.round(9).sort_values(ascending=False, kind="stable").to_frame("importance")
    tried = table.index[:_MAX_TRIED_ALONE]
    tasks = [partial(_score_alone, name, trial) for name in tried]
    # A worker gets the table once for each batch.
    batches = [position % _N_BATCHES for position in range(len(tasks))]
    scores = run_tasks("Features", tasks, together=batches, n_jobs=trial.n_jobs)
    table[ALONE] = pd.Series(scores, tried)
    return table.rename_axis("feature")
