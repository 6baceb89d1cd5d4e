"""The transductive machines on a code: MCCD (Algorithm 5) and PCCD (Algorithm 6).

Algorithm 4 would train every column again for each class that the query might have. But a column
sees only which of its two sides the query is on. So each column is trained for both sides, and the
results go into a *margin pool*, from which every class picks its own. A *margin* is the log-odds that
a column gives to a row's right side.

:mod:`thesislib.conformal.aggregators` gives the layout of a pool. :mod:`thesislib.conformal.base`
explains queries and the transductive method.
"""

import warnings

import numpy as np
from sklearn.utils.parallel import delayed

from thesislib._internal.arrays import batches, count_rows, take_rows
from thesislib._internal.parallel import parallel
from thesislib._internal.sharing import shared
from thesislib._internal.typing import Classifier, Table
from thesislib.conformal.aggregators import Aggregator
from thesislib.conformal.base import Comparison
from thesislib.conformal.folds import Folds
from thesislib.learners.base import Columns
from thesislib.learners.refit import fit_precisely, has_warm_refit, refitted_log_odds

# A call with more binary fits than this takes minutes, and gets a warning.
_MANY_PLAIN_FITS = 50_000
# Warm refits start from the fit without the query, and are faster. They get the warning once their
# number, times the number of rows, exceeds this.
_MANY_WARM_ROW_VISITS = 2e10


class PooledRefits:
    """Algorithms 5 and 6, with inner folds in place of leaving one row out.

    A query joins one fold. That fold's model never sees it, and scores it with the fold's rows.
    Every other model is trained again with the query, on each side of each column.

    ``labels`` has the classes in the order of ``X``. ``y`` has them fold by fold, which is the order
    of a pool. ``columns`` has each fold's classifiers, trained with no query.
    """

    def __init__(
        self,
        learner: Classifier,
        X: Table,
        y: np.ndarray,
        code: np.ndarray,
        folds: Folds,
        aggregator: Aggregator,
        n_jobs: int | None = None,
    ) -> None:
        self.learner = learner
        self.X = X
        self.code = code
        self.labels = y
        self.folds = folds
        self.aggregator = aggregator
        self.y = y[np.concatenate(folds.held_out)]
        training_sets = map(self._training_set, range(len(folds.held_out)))
        self.columns: list[Columns] = parallel(n_jobs)(
            delayed(fit_precisely)(learner, X_train, y_train, code)
            for X_train, y_train in training_sets
        )

    def _training_set(self, fold: int) -> tuple[Table, np.ndarray]:
        rows = self.folds.training(fold)
        return take_rows(self.X, rows), self.labels[rows]

    def held_out_scores(self, X: Table, fold: int) -> np.ndarray:
        return self.aggregator.of_queries(self.columns[fold].log_odds(X))

    def plan(self, n_queries: int) -> list[slice]:
        """Split the queries into chunks, and warn if the work will be long."""
        n_sides = 2 * self.code.shape[1]
        n_fits = n_queries * (len(self.columns) - 1) * n_sides
        is_warm = has_warm_refit(self.learner, self.X)
        many_fits = _MANY_WARM_ROW_VISITS / len(self.y) if is_warm else _MANY_PLAIN_FITS
        if n_fits > many_fits:
            warnings.warn(
                f"These {n_queries:,} transductive queries take {n_fits:,} binary fits, which will "
                "be slow. method='cross' needs none.",
                stacklevel=5,
            )
        # Only warm refits share any work between the queries of a chunk.
        if is_warm:
            return list(batches(n_queries, cells_per_row=n_sides * len(self.y)))
        return [slice(row, row + 1) for row in range(n_queries)]

    def margin_pools(self, X: Table, query_folds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Build each query's margin pool: lines 1 to 9 of Algorithm 5, or 1 to 10 of Algorithm 6.

        Return the pools, of shape (n_queries, 2 * n_columns, n_samples), and the queries' own
        log-odds, of shape (n_queries, n_columns).
        """
        n_queries = count_rows(X)
        n_columns = self.code.shape[1]
        pools = np.empty((n_queries, 2 * n_columns, len(self.y)))
        query_log_odds = np.empty((n_queries, n_columns))
        start = 0
        for fold, rows in enumerate(self.folds.held_out):
            columns = self.columns[fold]
            inside = np.flatnonzero(query_folds == fold)
            outside = np.flatnonzero(query_folds != fold)
            if len(inside):
                query_log_odds[inside] = columns.log_odds(take_rows(X, inside))
            if not len(rows):
                continue

            block = slice(start, start + len(rows))
            start = block.stop
            held_out = take_rows(self.X, rows)
            signs = np.tile(self.code[self.y[block]], 2).T
            # A query inside the fold is not trained on, so both of its sides give the same margins.
            if len(inside):
                pools[inside, :, block] = signs * np.tile(columns.log_odds(held_out), 2).T
            if len(outside):
                X_train, y_train = self._training_set(fold)
                added = take_rows(X, outside)
                pools[outside, :, block] = signs * refitted_log_odds(
                    self.learner, X_train, y_train, self.code, columns, added, held_out
                )
        return pools, query_log_odds

    @shared
    def compare(self, X: Table, query_folds: np.ndarray) -> list[Comparison]:
        """Score the training rows and each query, under every class that the query might have.

        These are lines 11 to 15 of Algorithm 5, or 12 to 16 of Algorithm 6.
        """
        pools, query_log_odds = self.margin_pools(X, query_folds)
        query_scores = self.aggregator.of_queries(query_log_odds)
        return [
            (self.aggregator.of_pool(pool, self.y), scores)
            for pool, scores in zip(pools, query_scores, strict=True)
        ]
