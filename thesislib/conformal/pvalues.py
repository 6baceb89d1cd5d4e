"""From nonconformity scores to p-values (Algorithm 4, line 7).

Scores are on a logarithmic scale, so that tiny ones stay apart, and may be infinite. Counts come
as one array: the reference rows that are stranger than a query, and those that tie with it.
"""

import numpy as np

# Equal scores that were reached by different fits differ by the solver's error, far below this.
TIE = 1e-7
# With fewer calibration rows than this, a class cannot be ruled out at the significance 0.05.
_MIN_ROWS_FOR_OWN_POOL = 20
# With fewer than this, a pool cannot be ruled out even at 0.1.
_MIN_POOL_ROWS = 10


def calibration_pools(sizes: np.ndarray, class_conditional: bool | str) -> np.ndarray:
    """Number each class by its *pool*: the classes whose calibration rows it is compared with.

    ``sizes`` has the calibration rows of each class. Under "pooled" the rare classes share a pool,
    which the next smallest classes join until it is large enough to rule a class out.

    >>> import numpy as np
    >>> from thesislib.conformal.pvalues import calibration_pools
    >>> calibration_pools(np.array([90, 6, 40, 8]), "pooled").tolist()
    [0, 1, 2, 1]
    """
    if not class_conditional:
        return np.zeros(len(sizes), dtype=int)
    pools = np.arange(len(sizes))
    n_rare = np.count_nonzero(sizes < _MIN_ROWS_FOR_OWN_POOL)
    if class_conditional == "pooled" and n_rare:
        smallest_first = np.argsort(sizes, kind="stable")
        n_needed = np.searchsorted(np.cumsum(sizes[smallest_first]), _MIN_POOL_ROWS) + 1
        pools[smallest_first[: max(n_rare, n_needed)]] = smallest_first[0]
    return pools


def count_in_sorted(reference: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Count against one sorted set of reference scores. The result has shape (2, *scores.shape)."""
    low = np.searchsorted(reference, scores - TIE, side="left")
    high = np.searchsorted(reference, scores + TIE, side="right")
    return np.array([len(reference) - high, high - low])


def sorted_references(scores: np.ndarray, y: np.ndarray, pools: np.ndarray) -> list[np.ndarray]:
    """The held-out rows' scores under their own classes: one set for all, or one for each class."""
    by_pool = {pool: np.sort(scores[pools[y] == pool]) for pool in np.unique(pools)}
    if len(by_pool) == 1:
        return list(by_pool.values())
    return [by_pool[pool] for pool in pools]


def count_in_references(references: list[np.ndarray], scores: np.ndarray) -> np.ndarray:
    """Count scores of shape (n_samples, n_classes) against :func:`sorted_references`."""
    if len(references) == 1:
        return count_in_sorted(references[0], scores)
    return np.stack(list(map(count_in_sorted, references, scores.T)), axis=2)


def count_by_class(reference: np.ndarray, scores: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """Count one query's score for each class against that class's row of ``reference``."""
    stranger = (eligible & (reference > scores[:, None] + TIE)).sum(axis=1)
    at_least = (eligible & (reference >= scores[:, None] - TIE)).sum(axis=1)
    return np.array([stranger, at_least - stranger])


def p_values(
    counts: np.ndarray, n_reference: np.ndarray | int, tie_share: np.ndarray | float = 1.0
) -> np.ndarray:
    """Return the share of rows at least as strange as the query, which counts among them.

    A ``tie_share`` drawn uniformly from [0, 1] gives smoothed p-values.

    >>> import numpy as np
    >>> from thesislib.conformal.pvalues import count_in_sorted, p_values
    >>> p_values(count_in_sorted(np.array([1.0, 2.0, 2.0, 3.0]), np.array([2.0, 9.0])), 4)
    array([0.8, 0.2])
    """
    stranger, tied = counts
    return (stranger + tie_share * (tied + 1)) / (n_reference + 1)
