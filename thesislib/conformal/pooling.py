"""The transductive machines: binary scores are pooled once per query, then shared by all classes."""

import warnings
from typing import Any

import numpy as np
from sklearn.utils.parallel import delayed

from thesislib._batches import batches
from thesislib._parallel import parallel
from thesislib._sharing import shared
from thesislib._unstable import take_rows
from thesislib.conformal.aggregators import Aggregator
from thesislib.conformal.folds import Folds
from thesislib.learners.base import Columns
from thesislib.learners.columns import count_rows
from thesislib.learners.refit import fit_precisely, has_warm_refit, refitted_log_odds

# Each is a few minutes of work.
_MANY_PLAIN_FITS = 50_000
_MANY_WARM_ROW_VISITS = 2e10


class PooledRefits:
    """Lines 1 to 9 of Algorithm 5, with inner folds in place of leaving one row out.

    A query joins one fold. That fold's model never sees it, and scores it with the fold's rows.
    Every other model is trained again with the query, on each side of each column.
    """

    def __init__(
        self,
        learner: Any,
        X: Any,
        y: np.ndarray,
        code: np.ndarray,
        folds: Folds,
        aggregator: Aggregator,
        n_jobs: int | None = None,
    ) -> None:
        self.learner, self.X, self.code = learner, X, code
        self.labels, self.folds, self.aggregator = y, folds, aggregator
        # Scores come fold by fold, so that each fold fills one block of a pool.
        self.y = y[np.concatenate(folds.held_out)]
        self.columns: list[Columns] = parallel(n_jobs)(
            delayed(fit_precisely)(learner, *self._training(fold), code)
            for fold in range(len(folds.held_out))
        )

    def _training(self, fold: int) -> tuple[Any, np.ndarray]:
        rows = self.folds.training(fold)
        return take_rows(self.X, rows), self.labels[rows]

    def held_out_scores(self, X: Any, fold: int) -> np.ndarray:
        return self.aggregator.of_queries(self.columns[fold].log_odds(X))

    def plan(self, n_queries: int) -> list[slice]:
        """Split the queries into chunks, and say so if the work will be long."""
        n_fits = n_queries * (len(self.columns) - 1) * 2 * self.code.shape[1]
        warm = has_warm_refit(self.learner, self.X)
        if n_fits > (_MANY_WARM_ROW_VISITS / len(self.y) if warm else _MANY_PLAIN_FITS):
            warnings.warn(
                f"These {n_queries:,} transductive queries take {n_fits:,} binary fits, which will "
                "be slow. method='cross' needs none.",
                stacklevel=3,
            )
        if not warm:
            return [slice(row, row + 1) for row in range(n_queries)]
        return list(batches(n_queries, 2 * self.code.shape[1] * len(self.y)))

    def pools(self, X: Any, query_folds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each query's pool of margins over the rows ``y``, and the queries' own log-odds."""
        pools = np.empty((count_rows(X), 2 * self.code.shape[1], len(self.y)))
        own = np.empty((len(pools), self.code.shape[1]))
        start = 0
        for fold, (rows, fitted) in enumerate(zip(self.folds.held_out, self.columns, strict=True)):
            inside, outside = (
                np.flatnonzero(query_folds == fold),
                np.flatnonzero(query_folds != fold),
            )
            if len(inside):
                own[inside] = fitted.log_odds(take_rows(X, inside))
            if not len(rows):
                continue
            block, start = slice(start, start + len(rows)), start + len(rows)
            held_out, signs = take_rows(self.X, rows), np.tile(self.code[self.y[block]], 2).T
            if len(inside):
                pools[inside, :, block] = signs * np.tile(fitted.log_odds(held_out), 2).T
            if len(outside):
                added = take_rows(X, outside)
                pools[outside, :, block] = signs * refitted_log_odds(
                    self.learner, *self._training(fold), self.code, fitted, added, held_out
                )
        return pools, own

    @shared
    def compare(self, X: Any, folds: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        pools, own = self.pools(X, folds)
        pairs = zip(pools, self.aggregator.of_queries(own), strict=True)
        return [(self.aggregator.of_pool(pool, self.y), scores) for pool, scores in pairs]
