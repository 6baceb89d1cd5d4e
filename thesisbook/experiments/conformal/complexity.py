"""Section 5.3's orders of time and space, beside counts for one query that leaves one row out."""

from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from thesisbook.experiments.conformal.fit_counts import counted_fits
from thesisbook.experiments.results import Record, as_results
from thesislib.codes import ExhaustiveCode, OneVsAllCode, separation
from thesislib.evaluation.tasks import run_table

TABLE, COUNTED, STATED = "section 5.3", "main", "stated"
# The leading term of each stated order, for N rows, K classes and B columns.
ORDERS = {
    "fits without pooling": lambda N, K, B: K * B * N,
    "fits with pooling": lambda N, K, B: 2 * B * N,
    "stored scores": lambda N, K, B: 2 * B * N,
    "MCCD's additions": lambda N, K, B: B * N * K,
    "PCCD's steps": lambda N, K, B: B * B * N * K / 2,
}
CODES = {"one-vs-all": OneVsAllCode(), "exhaustive": ExhaustiveCode()}


def mean_score(scores: np.ndarray) -> tuple[float, int]:
    """Eq. 5.3, and the additions that it takes."""
    total, n_additions = 0.0, 0
    for score in scores:
        total, n_additions = total + score, n_additions + 1
    return total / len(scores), n_additions


def poisson_score(scores: np.ndarray, correctable: int) -> tuple[float, int]:
    """Eq. 5.5 by the thesis's recursion, which keeps each result. Also returns how many it kept."""

    @cache
    def mass(n_errors: int, n_columns: int) -> float:
        if not n_columns:
            return 1.0
        wrong = scores[n_columns - 1]
        stays = (1 - wrong) * mass(n_errors, n_columns - 1) if n_errors < n_columns else 0
        return stays + (wrong * mass(n_errors - 1, n_columns - 1) if n_errors else 0)

    tail = sum(mass(n_errors, len(scores)) for n_errors in range(correctable + 1, len(scores) + 1))
    return tail, mass.cache_info().currsize


def pooled_scores(machine: Any, query: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the binary scores by class, row and column, with the query last; and the pool's size."""
    refits = machine.transducer_
    (pool,), (log_odds,) = refits.pools(query, np.array([len(refits.y)]))
    margins = np.column_stack([pool, np.r_[-log_odds, log_odds]])
    return expit(-margins[refits.aggregator.choices]).transpose(0, 2, 1), pool.size


def _count(code_name: str, n_samples: int, n_classes: int, seed: int) -> list[Record]:
    y = np.arange(n_samples + 1) % n_classes
    X = np.random.default_rng(seed).normal(size=(len(y), n_classes)) + 2 * np.eye(n_classes)[y]
    code = CODES[code_name].matrix(n_classes)
    machine, fits = counted_fits(X[:-1], y[:-1], X[-1:], code, "loo", seed)
    scores, n_stored = pooled_scores(machine, X[-1:])
    rows, correctable = scores.reshape(-1, code.shape[1]), separation(code).correction_number
    counts = [
        fits["unpooled"],
        fits["pooled"],
        n_stored,
        sum(mean_score(row)[1] for row in rows),
        sum(poisson_score(row, correctable)[1] for row in rows),
    ]
    setting = f"{code_name}, K = {n_classes}, B = {code.shape[1]}, N = {n_samples}"
    return [
        {"setting": setting, "method": cost, "variant": variant, "value": number}
        for (cost, order), count in zip(ORDERS.items(), counts, strict=True)
        for variant, number in {COUNTED: count, STATED: order(n_samples, *code.shape)}.items()
    ]


def count_costs(n_samples: list[int], n_classes: list[int], seed: int) -> pd.DataFrame:
    """Count on made-up tables of each size, under both codes."""
    sizes = product(CODES, n_classes, n_samples)
    tasks = [partial(_count, code, N, K, seed) for code, K, N in sizes]
    return as_results(TABLE, run_table("Counting costs", tasks))
