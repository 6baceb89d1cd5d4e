"""Section 5.3's orders of time and space, beside what we count for one query.

As in that section, each of the N training rows is left out in turn. There are K classes and B
*columns*, binary problems that each put the classes on two *sides*. A *binary score* is the
probability that a column's classifier gives to a row's wrong side. The *pool* holds the binary scores
of all rows twice: once for each side on which the query may be supposed to lie.
"""

from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from thesisbook.experiments.conformal.fit_counts import query_cost
from thesisbook.results import Record, as_results
from thesislib import ConformalECOCClassifier
from thesislib.codes import ExhaustiveCode, OneVsAllCode, separation
from thesislib.conformal.pooling import PooledRefits
from thesislib.evaluation.tasks import run_table

TABLE = "section 5.3"
# The variants of that table.
COUNTED = "main"
STATED = "stated"
# The leading term of each stated order.
ORDERS = {
    "fits without pooling": lambda N, K, B: K * B * N,
    "fits with pooling": lambda N, K, B: 2 * B * N,
    "stored scores": lambda N, K, B: 2 * B * N,
    "MCCD's additions": lambda N, K, B: B * N * K,
    "PCCD's steps": lambda N, K, B: B * B * N * K / 2,
}
_CODES = {"one-vs-all": OneVsAllCode(), "exhaustive": ExhaustiveCode()}


def mean_score(scores: np.ndarray) -> tuple[float, int]:
    """Return Eq. 5.3 for a row's binary scores, and the additions that it takes."""
    total = 0.0
    n_additions = 0
    for score in scores:
        total += score
        n_additions += 1
    return total / len(scores), n_additions


def poisson_score(scores: np.ndarray, correctable: int) -> tuple[float, int]:
    """Return Eq. 5.5 by the thesis's recursion (Eq. 5.7), and the number of its distinct steps."""

    @cache
    def probability(n_errors: int, n_columns: int) -> float:
        """The probability of exactly ``n_errors`` errors in the first ``n_columns`` columns."""
        if n_columns == 0:
            return 1.0
        last_errs = scores[n_columns - 1]
        total = 0.0
        if n_errors < n_columns:
            total += (1 - last_errs) * probability(n_errors, n_columns - 1)
        if n_errors > 0:
            total += last_errs * probability(n_errors - 1, n_columns - 1)
        return total

    too_many = range(correctable + 1, len(scores) + 1)
    tail = sum(probability(n_errors, len(scores)) for n_errors in too_many)
    return tail, probability.cache_info().currsize


def pooled_scores(machine: ConformalECOCClassifier, query: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the binary scores that one query leads to, and the number of entries in its pool.

    The scores are indexed by the query's supposed class, the row and the column. The query is the
    last row.
    """
    refits = machine.transducer_
    assert isinstance(refits, PooledRefits)
    # The query has the last fold to itself.
    query_fold = len(refits.y)
    (pool,), (log_odds,) = refits.margin_pools(query, np.array([query_fold]))
    # A margin is the log-odds of a row's own side, so expit(-margin) is its binary score.
    query_margins = np.concatenate([-log_odds, log_odds])
    margins = np.column_stack([pool, query_margins])
    scores = expit(-margins[refits.aggregator.choices])
    return scores.swapaxes(1, 2), pool.size


def _count(code_name: str, n_samples: int, n_classes: int, seed: int) -> list[Record]:
    # Each class is shifted along a feature of its own. One more row is the query.
    y = np.arange(n_samples + 1) % n_classes
    X = np.random.default_rng(seed).normal(size=(len(y), n_classes)) + 2 * np.eye(n_classes)[y]
    query = X[-1:]
    code = _CODES[code_name].matrix(n_classes)
    n_columns = code.shape[1]

    cost = query_cost(X[:-1], y[:-1], query, code, cv="loo", seed=seed)
    scores, n_stored = pooled_scores(cost.machine, query)
    correctable = separation(code).correction_number
    rows = scores.reshape(-1, n_columns)
    poisson_scores = [poisson_score(row, correctable) for row in rows]
    counts = {
        "fits without pooling": cost.n_unpooled_fits,
        "fits with pooling": cost.n_pooled_fits,
        "stored scores": n_stored,
        "MCCD's additions": sum(n_additions for _, n_additions in map(mean_score, rows)),
        "PCCD's steps": sum(n_steps for _, n_steps in poisson_scores),
    }

    setting = f"{code_name}, K = {n_classes}, B = {n_columns}, N = {n_samples}"
    records = []
    for name, order in ORDERS.items():
        labels = {"setting": setting, "method": name}
        stated = order(n_samples, n_classes, n_columns)
        records.append({**labels, "variant": COUNTED, "value": counts[name]})
        records.append({**labels, "variant": STATED, "value": stated})
    return records


def count_costs(n_samples: list[int], n_classes: list[int], seed: int) -> pd.DataFrame:
    """Count on made-up tables of each size, under the one-vs-all and the exhaustive code."""
    sizes = product(_CODES, n_classes, n_samples)
    tasks = [partial(_count, code_name, N, K, seed) for code_name, K, N in sizes]
    return as_results(TABLE, run_table("Counting costs", tasks))
