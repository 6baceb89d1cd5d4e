"""Research question 3: the binary fits that one query costs, with and without pooling."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from thesislib import ConformalECOCClassifier, RidgeLogistic
from thesislib.codes import OneVsAllCode
from thesislib.conformal.pvalues import count_by_class, p_values
from thesislib.conformal.row_draws import row_draws
from thesislib.datasets import load_uci
from thesislib.learners import fit_columns
from thesislib.study.experiments.protocol import Record, equidistant_code
from thesislib.study.results import as_results
from thesislib.study.tasks import run_table


def _unpooled(machine: Any, learner: Any, X: np.ndarray, y: np.ndarray, query: np.ndarray) -> Any:
    """Algorithm 4 as it stands: all columns and folds are trained anew for each class."""
    code, folds = machine.transducer_.code, machine.folds_
    own_fold = folds.of_queries(row_draws(query, machine.seed_, 2)[0])[0]
    rows = np.vstack([X, query])
    scores = np.empty((len(code), len(rows)))
    for label, (fold, held_out) in product(range(len(code)), enumerate(folds.held_out)):
        labels = np.append(y, label)
        test = np.append(held_out, len(y)) if fold == own_fold else held_out
        columns = fit_columns(learner, np.delete(rows, test, 0), np.delete(labels, test), code)
        if len(test):
            by_class = machine.transducer_.aggregator.of_queries(columns.log_odds(rows[test]))
            scores[label, test] = by_class[np.arange(len(test)), labels[test]]
    return p_values(count_by_class(scores[:, :-1], scores[:, -1], np.array(True)), len(y))


def _count(name: str, X: np.ndarray, y: np.ndarray, inner_folds: int, seed: int) -> list[Record]:
    fits = []

    class CountingRidge(RidgeLogistic):
        def fit_code(self, X: Any, y: Any, code: np.ndarray, *options: Any) -> Any:
            fits.append(code.shape[1])
            return super().fit_code(X, y, code, *options)

    n_classes, records = y.max() + 1, []
    codes = {"one-vs-all": OneVsAllCode().matrix(n_classes), "long": equidistant_code(n_classes)}
    for setting, code in codes.items():
        machine = ConformalECOCClassifier(
            CountingRidge(), code=code, method="transductive", cv=inner_folds, random_state=seed
        ).fit(X[1:], y[1:])
        fits.clear()
        pooled = machine.predict_p(X[:1])[0]
        counts: dict[str, Any] = {"pooled": sum(fits)}
        fits.clear()
        gap = np.abs(_unpooled(machine, CountingRidge(), X[1:], y[1:], X[:1]) - pooled).max()
        counts |= {"unpooled": sum(fits), "largest gap in p": gap}
        records += [
            {"dataset": name, "setting": f"code={setting}", "method": method, "value": value}
            for method, value in counts.items()
        ]
    return records


def run(datasets: Sequence[str], inner_folds: int, seed: int) -> pd.DataFrame:
    """Count the fits for each set's first row as the query, and compare the p-values."""
    tasks = [
        partial(_count, name, data.X, data.y, inner_folds, seed)
        for name, data in zip(datasets, map(load_uci, datasets), strict=True)
    ]
    return as_results("fits per query", run_table("Counting fits", tasks))
