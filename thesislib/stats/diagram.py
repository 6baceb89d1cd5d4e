"""The critical-difference diagram."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thesislib.stats.significance import nemenyi_test


def indistinct_groups(ranks: np.ndarray, critical_difference: float) -> list[tuple[int, int]]:
    """Return the first and last position of each longest run of sorted ranks that is too close."""
    groups: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = int(np.searchsorted(ranks, rank + critical_difference, side="right")) - 1
        if last > first and (not groups or last > groups[-1][1]):
            groups.append((first, last))
    return groups


def critical_difference_diagram(
    scores: ArrayLike, names: Sequence[str], *, significance: float = 0.05, ax: Any = None
) -> Any:
    """Draw each method at its mean rank, and join those that Nemenyi's test cannot tell apart.

    Parameters
    ----------
    scores : array of shape (n_datasets, n_methods)
        Higher is better.
    names : sequence of n_methods strings
    significance : float, default=0.05
    ax : matplotlib Axes, optional

    Returns
    -------
    ax : matplotlib Axes

    References
    ----------
    Demšar (2006), "Statistical comparisons of classifiers over multiple data sets", JMLR.
    """
    result = nemenyi_test(scores, significance=significance)
    if len(names) != len(result.mean_ranks):
        raise ValueError(f"Got {len(names)} names for {len(result.mean_ranks)} methods.")
    if ax is None:
        try:
            import matplotlib.pyplot as plt
        except ImportError as error:
            raise ImportError("The diagram needs matplotlib, which the book extra has.") from error
        ax = plt.subplots(figsize=(6, 1 + 0.3 * len(names)), layout="constrained")[1]
    order = np.argsort(result.mean_ranks, kind="stable")
    ranks = result.mean_ranks[order]
    groups = indistinct_groups(ranks, result.critical_difference)
    rows = np.arange(len(order)) + 0.5 * len(groups) + 0.5
    ax.vlines(ranks, -0.5, rows, color="0.6", linewidth=0.8)
    ax.hlines(rows, 0.7, ranks, color="0.85", linewidth=0.8)
    ax.plot(ranks, rows, "o")
    for level, (first, last) in enumerate(groups):
        ax.plot(ranks[[first, last]], [0.5 * level] * 2, color="black", linewidth=3)
    ax.set_yticks(rows, [names[method] for method in order], parse_math=False)
    ax.set(xlim=(0.7, len(order) + 0.3), ylim=(rows[-1] + 0.6, -0.5))
    ax.set_xlabel(f"Mean rank (1 is best); critical difference {result.critical_difference:.2f}")
    ax.grid(False)
    return ax
