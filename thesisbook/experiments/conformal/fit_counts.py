"""Research question 3: the binary fits that one query costs, with and without pooling."""

from collections.abc import Mapping
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from thesisbook.experiments.results import Record, as_results
from thesislib import ConformalECOCClassifier, RidgeLogistic
from thesislib._row_keys import row_draws
from thesislib._sharing import sharing
from thesislib.codes import OneVsAllCode
from thesislib.conformal.pvalues import count_by_class, p_values
from thesislib.evaluation.data import Problem
from thesislib.evaluation.methods import EquidistantCode
from thesislib.evaluation.tasks import run_table
from thesislib.learners import fit_columns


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


def counted_fits(
    X: np.ndarray, y: np.ndarray, query: np.ndarray, code: np.ndarray, cv: int | str, seed: int
) -> tuple[Any, dict[str, Any]]:
    """Return a fitted MCCD machine, and what one query costs it with and without pooling."""
    fits = []

    class CountingRidge(RidgeLogistic):
        def fit_code(self, X: Any, y: Any, code: np.ndarray, *options: Any, **jobs: Any) -> Any:
            fits.append(code.shape[1])
            return super().fit_code(X, y, code, *options, **jobs)

    machine = ConformalECOCClassifier(
        CountingRidge(),
        code=code,
        method="transductive",
        cv=cv,
        group_copies=False,
        random_state=seed,
    ).fit(X, y)
    # Every fit that an algorithm asks for counts, even one that was done before.
    with sharing(False):
        fits.clear()
        pooled = machine.predict_p(query)[0]
        n_pooled = sum(fits)
        fits.clear()
        gap = np.abs(_unpooled(machine, CountingRidge(), X, y, query) - pooled).max()
    return machine, {"pooled": n_pooled, "unpooled": sum(fits), "largest gap in p": gap}


def _count(name: str, data: Problem, inner_folds: int, seed: int) -> list[Record]:
    (X, _), (query, _) = data.parts(np.arange(1, len(data.y)), np.arange(1))
    y = data.y[1:]
    codes = {"one-vs-all": OneVsAllCode(), "long": EquidistantCode()}
    return [
        {"dataset": name, "setting": f"code={setting}", "method": method, "value": value}
        for setting, code in codes.items()
        for method, value in counted_fits(X, y, query, code.matrix(y.max() + 1), inner_folds, seed)[
            1
        ].items()
    ]


def count_fits(datasets: Mapping[str, Problem], inner_folds: int, seed: int) -> pd.DataFrame:
    """Count the fits for each set's first row as the query, and compare the p-values."""
    tasks = [partial(_count, name, data, inner_folds, seed) for name, data in datasets.items()]
    return as_results("fits per query", run_table("Counting fits", tasks))
