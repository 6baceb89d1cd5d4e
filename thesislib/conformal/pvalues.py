"""From nonconformity scores to p-values (Algorithm 4, line 7), and on to probabilities.

A *nonconformity score* says how strange a row is under a label. Scores are on a logarithmic scale,
so that tiny ones stay apart, and may be infinite. *Reference* scores are those of the calibration
rows under their true labels. A query's p-value is the share of them that are at least as high as its
own. The *counts* behind it come as one array, whose first axis has two entries: the number of
references that are higher, and the number that tie.

A *class pool* is a group of classes that share their references. With one pool for all classes, the
guarantee is an average over the classes. With a pool for each, it holds within each class.
"""

import numpy as np
from scipy.stats import rankdata

from thesislib._internal.calibration import HeldOut, as_logits, calibration_factor

# Scores this close are tied. Equal scores from different fits differ by far less, the solver's error.
_TIE_TOLERANCE = 1e-7
# A query's scores under its classes are ranked to this many decimals, for the same reason.
_RANK_DECIMALS = 6
# break_ties raises a p-value by this share for each rank of its score. That is far below the step
# between two p-values, so the scores decide ties and nothing else.
TIE_WEIGHT = 1e-10
# A class needs about this many calibration rows to be ruled out at the significance 0.05.
_MIN_ROWS_FOR_OWN_POOL = 20
# A pool needs about this many to be ruled out even at 0.1.
_MIN_POOL_ROWS = 10


def calibration_pools(sizes: np.ndarray, class_conditional: bool | str) -> np.ndarray:
    """Return the number of each class's pool, given its number of calibration rows.

    Under "pooled" the rare classes share a pool, which the next smallest classes join until it is
    large enough to rule a class out.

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
        pooled = smallest_first[: max(n_rare, n_needed)]
        pools[pooled] = pooled[0]
    return pools


def sorted_references(scores: np.ndarray, y: np.ndarray, pools: np.ndarray) -> list[np.ndarray]:
    """Sort the reference scores by pool. Return one array for each class, or one for all."""
    by_pool = {pool: np.sort(scores[pools[y] == pool]) for pool in np.unique(pools)}
    if len(by_pool) == 1:
        return list(by_pool.values())
    return [by_pool[pool] for pool in pools]


def _count_in_sorted(reference: np.ndarray, scores: np.ndarray) -> np.ndarray:
    n_lower = np.searchsorted(reference, scores - _TIE_TOLERANCE, side="left")
    n_lower_or_tied = np.searchsorted(reference, scores + _TIE_TOLERANCE, side="right")
    return np.array([len(reference) - n_lower_or_tied, n_lower_or_tied - n_lower])


def count_in_references(references: list[np.ndarray], scores: np.ndarray) -> np.ndarray:
    """Count many queries against the same :func:`sorted_references`, by binary search.

    ``scores`` has the shape (n_samples, n_classes), and the counts (2, n_samples, n_classes).
    """
    if len(references) == 1:
        return _count_in_sorted(references[0], scores)
    by_class = list(map(_count_in_sorted, references, scores.T))
    return np.stack(by_class, axis=2)


def count_by_class(references: np.ndarray, scores: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """Count one query against references that serve only once, and so are not worth sorting.

    ``references`` has a row for each of the query's ``scores``, and ``eligible`` marks those that
    count. The counts have the shape (2, n_classes).
    """
    n_higher = (eligible & (references > scores[:, None] + _TIE_TOLERANCE)).sum(axis=1)
    n_higher_or_tied = (eligible & (references >= scores[:, None] - _TIE_TOLERANCE)).sum(axis=1)
    return np.array([n_higher, n_higher_or_tied - n_higher])


def p_values(
    counts: np.ndarray, n_references: np.ndarray | int, tie_share: np.ndarray | float = 1.0
) -> np.ndarray:
    """Return the share of rows at least as strange as the query, which counts among them.

    A ``tie_share`` drawn uniformly from [0, 1] gives smoothed p-values.

    >>> import numpy as np
    >>> from thesislib.conformal.pvalues import count_in_references, p_values
    >>> counts = count_in_references([np.array([1.0, 2.0, 2.0, 3.0])], np.array([[2.0, 9.0]]))
    >>> p_values(counts, n_references=4)
    array([[0.8, 0.2]])
    """
    n_higher, n_tied = counts
    return (n_higher + tie_share * (n_tied + 1)) / (n_references + 1)


def break_ties(p: np.ndarray, scores: np.ndarray, tie_weight: float) -> np.ndarray:
    """Raise each p-value a little, the more so the lower its class's nonconformity score is."""
    ranks = rankdata(-scores.round(_RANK_DECIMALS), axis=1)
    return p * (1 + tie_weight * ranks)


def learn_exponent(scores: np.ndarray, y: np.ndarray, pools: np.ndarray) -> float:
    """Return the power of the p-values which, scaled to sum to 1, gives calibrated probabilities.

    ``scores`` are those of calibration rows under every class. Each row is ranked among the others.
    """
    true_cells = (np.arange(len(y)), y)
    references = sorted_references(scores[true_cells], y, pools)
    n_higher, n_tied = count_in_references(references, scores)
    n_references = np.array([len(reference) for reference in references])
    # A row is no reference for itself. With one pool, the divisor cancels in the scaling.
    n_tied[true_cells] -= 1
    if len(references) > 1:
        n_references = n_references - (pools[y, None] == pools)
    p = p_values(np.array([n_higher, n_tied]), n_references)
    logits = as_logits(break_ties(p, scores, TIE_WEIGHT))
    return calibration_factor(HeldOut(logits, y, weights=np.ones(len(y))))
