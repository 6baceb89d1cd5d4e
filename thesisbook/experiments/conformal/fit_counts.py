"""The binary fits that one query costs a transductive machine, with and without pooling.

Each *column* of the code is a binary problem, which puts the classes on two *sides*. The thesis's
Algorithm 4 supposes each class for the query in turn, and trains every column for it. *Pooling*
(Algorithm 5) trains each column just twice, with the query on either side, and the classes share
those fits. Both must give the same p-values.
"""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from thesisbook.results import Record, as_results
from thesislib import ConformalECOCClassifier, RidgeLogistic
from thesislib._internal.copies import row_draws
from thesislib._internal.sharing import sharing
from thesislib._internal.typing import Table
from thesislib.codes import OneVsAllCode
from thesislib.conformal.pooling import PooledRefits
from thesislib.conformal.pvalues import count_by_class, p_values
from thesislib.evaluation.data import PreparedData
from thesislib.evaluation.methods import EquidistantCode
from thesislib.evaluation.tasks import run_table
from thesislib.learners import fit_columns
from thesislib.learners.logistic import LinearColumns

_CODES = {"code=one-vs-all": OneVsAllCode(), "code=long": EquidistantCode()}


class QueryCost(NamedTuple):
    """A fitted MCCD machine, one query's fits, and the most that pooling moved a p-value."""

    machine: ConformalECOCClassifier
    n_pooled_fits: int
    n_unpooled_fits: int
    largest_change_of_p: float


def _unpooled_p_values(
    machine: ConformalECOCClassifier, X: np.ndarray, y: np.ndarray, query: np.ndarray
) -> np.ndarray:
    """Return the query's p-values by Algorithm 4, with the machine's learner, code and inner folds."""
    refits = machine.transducer_
    assert isinstance(refits, PooledRefits)
    code = refits.code
    # The query joins the fold that the machine would draw for it.
    fold_draws, _ = row_draws(query, machine.seed_, 2)
    (query_fold,) = machine.folds_.of_queries(fold_draws)
    test_rows = list(machine.folds_.held_out)
    test_rows[query_fold] = np.append(test_rows[query_fold], len(y))

    rows = np.vstack([X, query])
    scores = np.empty((len(code), len(rows)))
    for supposed_class in range(len(code)):
        labels = np.append(y, supposed_class)
        for test in test_rows:
            train = np.delete(np.arange(len(rows)), test)
            columns = fit_columns(machine.estimator, rows[train], labels[train], code)
            if len(test):
                by_class = refits.aggregator.of_queries(columns.log_odds(rows[test]))
                scores[supposed_class, test] = by_class[np.arange(len(test)), labels[test]]
    # This broadcasts to a mask under which all training rows count.
    every_row = np.array(True)
    counts = count_by_class(scores[:, :-1], scores[:, -1], every_row)
    return p_values(counts, len(y))


def query_cost(
    X: np.ndarray, y: np.ndarray, query: np.ndarray, code: np.ndarray, *, cv: int | str, seed: int
) -> QueryCost:
    """Fit MCCD with the inner folds ``cv``, and count the fits that one ``query`` then takes."""
    n_fits = 0

    # The class is local so that all its clones add to one count.
    class CountingRidge(RidgeLogistic):
        def fit_code(  # type: ignore[override]
            self,
            X: Table,
            y: np.ndarray,
            code: np.ndarray,
            sample_weight: np.ndarray | None = None,
        ) -> LinearColumns:
            nonlocal n_fits
            n_fits += code.shape[1]
            return super().fit_code(X, y, code, sample_weight)

    machine = ConformalECOCClassifier(
        CountingRidge(),
        code=code,
        method="transductive",
        cv=cv,
        group_copies=False,
        random_state=seed,
    )
    machine.fit(X, y)
    # Every fit that an algorithm asks for counts, even one that was done before.
    with sharing(enabled=False):
        n_fits = 0
        (pooled,) = machine.predict_p(query)
        n_pooled_fits = n_fits
        n_fits = 0
        unpooled = _unpooled_p_values(machine, X, y, query)
    return QueryCost(machine, n_pooled_fits, n_fits, np.abs(unpooled - pooled).max())


def _count(dataset: str, data: PreparedData, inner_folds: int, seed: int) -> list[Record]:
    train = np.arange(1, len(data.y))
    (X, _), (query, _) = data.parts(train, np.array([0]))
    y = data.y[train]
    records = []
    for setting, code in _CODES.items():
        cost = query_cost(X, y, query, code.matrix(y.max() + 1), cv=inner_folds, seed=seed)
        labels = {"dataset": dataset, "setting": setting}
        records += [
            {**labels, "method": "pooled", "value": cost.n_pooled_fits},
            {**labels, "method": "unpooled", "value": cost.n_unpooled_fits},
            {**labels, "method": "largest gap in p", "value": cost.largest_change_of_p},
        ]
    return records


def count_fits(datasets: Mapping[str, PreparedData], inner_folds: int, seed: int) -> pd.DataFrame:
    """Count with each set's first row as the query, under one-vs-all and the chapter's long code."""
    tasks = [partial(_count, name, data, inner_folds, seed) for name, data in datasets.items()]
    return as_results("fits per query", run_table("Counting fits", tasks))
