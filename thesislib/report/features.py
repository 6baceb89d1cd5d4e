"""How much each feature matters, and whether one alone gives the class away.

The importance is that of ``KernelECOCClassifier``, whichever model is recommended. A feature that
predicts the class almost perfectly by itself may be a *leak*: something that is only known once the
class is.
"""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from thesislib.evaluation.tasks import run_tasks
from thesislib.multiclass import KernelECOCClassifier
from thesislib.prediction.metrics import BALANCED_ACCURACY, TIE_DECIMALS
from thesislib.report.held_out import CrossValidation

ALONE = "balanced accuracy alone"
# A feature that scores this percentage alone is named as a possible leak. Honest ones seldom do.
MIN_LEAK_SCORE = 97
# Only this many of the most important features are tried alone.
_MAX_TRIED_ALONE = 100
# A tree on a numeric column has this many leaves per class, so it finds thresholds but cannot memorise.
_LEAVES_PER_CLASS = 3
# The features are tried in this many batches, since a worker gets the table once for each.
_N_BATCHES = 4


def _score_alone(name: str, validation: CrossValidation) -> float:
    """The held-out balanced accuracy of a small tree on that column."""
    column = validation.X[name]
    is_numeric = pd.api.types.is_numeric_dtype(column)
    # Each value gets a code, and a missing one -1. For numbers the codes are ranks, since a tree's
    # single precision would merge large neighbouring values.
    codes, _ = pd.factorize(column, sort=is_numeric)
    X = codes[:, None]
    # Categories have no order, so each may need a leaf.
    max_leaves = _LEAVES_PER_CLASS * len(validation.priors) if is_numeric else None
    tree = DecisionTreeClassifier(max_leaf_nodes=max_leaves, random_state=0)
    weights = 1 / validation.priors[validation.y]
    predicted = []
    for train, test in validation.folds.splits:
        tree.fit(X[train], validation.y[train], sample_weight=weights[train])
        predicted.append(tree.predict(X[test]))
    outcomes = pd.DataFrame({"true": validation.y_test, "predicted": np.concatenate(predicted)})
    return BALANCED_ACCURACY.score(outcomes)


def feature_table(validation: CrossValidation, seed: int) -> pd.DataFrame:
    """A row per feature, the most important first. The importances sum to 100.

    A second column has the feature's score alone, or NaN if it was not among those tried.
    """
    class_weight = "balanced" if validation.metric.counts_classes_alike else None
    # The importances come from the learnt metric, so the slow kernel parts need not be fitted.
    model = KernelECOCClassifier(parts=["linear"], class_weight=class_weight, random_state=seed)
    model.fit(validation.X, validation.y)
    importance = pd.Series(100 * model.feature_importances_, index=validation.X.columns)
    importance = importance.round(TIE_DECIMALS).sort_values(ascending=False, kind="stable")
    table = importance.to_frame("importance")

    tried = table.index[:_MAX_TRIED_ALONE]
    tasks = [partial(_score_alone, name, validation) for name in tried]
    batches = [position % _N_BATCHES for position in range(len(tasks))]
    scores = run_tasks("Features", tasks, together=batches, n_jobs=validation.n_jobs)
    table[ALONE] = pd.Series(scores, index=tried)
    return table.rename_axis("feature")
