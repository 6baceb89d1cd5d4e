"""``KernelECOCClassifier`` and its strongest peers, on 16 tables that it was not designed on.

Accuracy, log-loss and time all come from the same fits. Chapter 11 shows them.
"""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import loguniform, uniform
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.peers import CatBoost, lightgbm
from benchmarks.timing import Record
from thesisbook.experiments.learned_metrics import OURS
from thesisbook.experiments.learned_metrics.calibration import Calibrated, raw_log_loss
from thesislib import KernelECOCClassifier
from thesislib._internal.parallel import one_thread
from thesislib.datasets import LabelledTable, confirmation, read_table
from thesislib.datasets.downloads import fetch
from thesislib.datasets.tables.arff import parse_arff
from thesislib.evaluation.metrics import percent_correct

FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
# As in the confirmation sets. A smaller class could not be in every inner fold.
MIN_CLASS_ROWS = 5


def _tables() -> dict[str, LabelledTable]:
    tables = {}
    for path in [*fetch("weka-benchmarks").values(), fetch("weka")["hypothyroid.arff"]]:
        attributes, _ = parse_arff(path.read_text(encoding="utf-8").splitlines())
        table = read_table(path, attributes[-1].name)
        is_kept = table.y.map(table.y.value_counts()) >= MIN_CLASS_ROWS
        tables[path.stem] = LabelledTable(table.X[is_kept], table.y[is_kept], table.notes)
    return tables | {name: confirmation.load_confirmation(name) for name in confirmation.NAMES}


def _models(table: LabelledTable) -> dict[str, Any]:
    def encoded(*steps: Any) -> Any:
        return make_pipeline(table.encoder(), *steps)

    n_features = table.encoder().fit_transform(table.X).shape[1]
    svm_grid = {"C": [1, 10, 100, 1000], "gamma": np.array([0.1, 0.3, 1, 3]) / n_features}
    tree_settings = {
        "lgbmclassifier__learning_rate": loguniform(0.03, 0.3),
        "lgbmclassifier__num_leaves": [4, 8, 16, 31],
        "lgbmclassifier__min_child_samples": [2, 5, 10, 20],
        "lgbmclassifier__colsample_bytree": uniform(0.2, 0.8),
        "lgbmclassifier__extra_trees": [False, True],
    }
    with_probabilities = {
        "CatBoost": CatBoost(),
        "CatBoost, 300 rounds": CatBoost(n_rounds=300),
        "LightGBM": encoded(lightgbm()),
        "LightGBM, tuned": RandomizedSearchCV(
            encoded(lightgbm()), tree_settings, n_iter=8, cv=FOLDS, random_state=0
        ),
        "Forest": encoded(RandomForestClassifier(random_state=0)),
        "Extra trees": encoded(ExtraTreesClassifier(random_state=0)),
        "Multinomial": encoded(StandardScaler(), LogisticRegression(max_iter=1000)),
    }
    return {
        OURS: KernelECOCClassifier(),
        **{name: Calibrated(model) for name, model in with_probabilities.items()},
        "SVM, tuned": encoded(StandardScaler(), GridSearchCV(SVC(), svm_grid, cv=FOLDS)),
    }


def _trial(model: Any, table: LabelledTable, train: np.ndarray, test: np.ndarray) -> Record:
    """Score one fold. The time is that of the fit and the predictions, less a peer's calibration."""
    _, y = np.unique(table.y, return_inverse=True)
    X_test = table.X.iloc[test]
    with one_thread():
        # The first fit of a process may load compiled code.
        KernelECOCClassifier().fit(table.X.iloc[train[::10]], train[::10] % 3)
        start = time.process_time()
        model = clone(model).fit(table.X.iloc[train], y[train])
        fitted = time.process_time()
        predicted = model.predict(X_test)
        predict_seconds = time.process_time() - fitted
        scores = {
            "accuracy": percent_correct(predicted, y[test]),
            "seconds": getattr(model, "seconds_", fitted - start) + predict_seconds,
        }
        if hasattr(model, "predict_proba"):
            scores["log_loss"] = log_loss(y[test], model.predict_proba(X_test))
        return scores | raw_log_loss(model, X_test, y[test])


def unseen_tables() -> Iterator[Record]:
    for name, table in _tables().items():
        models = _models(table)
        trials = [(method, fold) for method in models for fold in FOLDS.split(table.X, table.y)]
        scores = Parallel(n_jobs=-1, batch_size=1)(
            delayed(_trial)(models[method], table, *fold) for method, fold in trials
        )
        by_fold = pd.DataFrame(scores, index=[method for method, _ in trials])
        facts = {
            "dataset": name,
            "rows": len(table.y),
            "largest_class": 100 * float(table.y.value_counts(normalize=True).max()),
        }
        for method, means in by_fold.groupby(level=0, sort=False).mean().iterrows():
            yield {"case": method, **facts, **means.dropna().to_dict()}
