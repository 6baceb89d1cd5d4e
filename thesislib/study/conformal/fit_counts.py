"""Research question 3: the binary fits that one query costs, with and without pooling."""

from collections.abc import Mapping
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from thesislib import ConformalECOCClassifier, RidgeLogistic
from thesislib._sharing import sharing
from thesislib.codes import OneVsAllCode
from thesislib.conformal.pvalues import count_by_class, p_values
from thesislib.conformal.row_draws import row_draws
from thesislib.evaluation.data import Problem
from thesislib.evaluation.methods import EquidistantCode
from thesislib.evaluation.tasks import run_table
from thesislib.learners import fit_columns
from thesislib.study.results import Record, as_results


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


def _count(name: str, data: Problem, inner_folds: int, seed: int) -> list[Record]:
    fits = []
    (X, _), (query, _) = data.parts(np.arange(1, len(data.y)), np.arange(1))
    y = data.y[1:]

    class CountingRidge(RidgeLogistic):
        def fit_code(self, X: Any, y: Any, code: np.ndarray, *options: Any) -> Any:
            fits.append(code.shape[1])
            return super().fit_code(X, y, code, *options)

    n_classes, records = y.max() + 1, []
    codes = {
        "one-vs-all": OneVsAllCode().matrix(n_classes),
        "long": EquidistantCode().matrix(n_classes),
    }
    for setting, code in codes.items():
        machine = ConformalECOCClassifier(
            CountingRidge(), code=code, method="transductive", cv=inner_folds, random_state=seed
        ).fit(X, y)
        # Every fit that an algorithm asks for counts, even one that was done before.
        with sharing(False):
            fits.clear()
            pooled = machine.predict_p(query)[0]
            counts: dict[str, Any] = {"pooled": sum(fits)}
            fits.clear()
            gap = np.abs(_unpooled(machine, CountingRidge(), X, y, query) - pooled).max()
        counts |= {"unpooled": sum(fits), "largest gap in p": gap}
        records += [
            {"dataset": name, "setting": f"code={setting}", "method": method, "value": value}
            for method, value in counts.items()
        ]
    return records


def count_fits(datasets: Mapping[str, Problem], inner_folds: int, seed: int) -> pd.DataFrame:
    """Count the fits for each set's first row as the query, and compare the p-values."""
    tasks = [partial(_count, name, data, inner_folds, seed) for name, data in datasets.items()]
    return as_results("fits per query", run_table("Counting fits", tasks))
