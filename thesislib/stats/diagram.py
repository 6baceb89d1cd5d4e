"""The critical-difference diagram, which shows the result of Nemenyi's test.

The *critical difference* is the least difference between two methods' mean ranks that the test
finds significant. A *group* is a run of methods whose mean ranks differ by no more than that.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from thesislib.stats.significance import nemenyi_test

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The height that a group's bar takes, where a method's row takes 1.
_BAR_SPACING = 0.5
# The space on either side of the possible ranks.
_RANK_PADDING = 0.3
# The space below the last method.
_BOTTOM_PADDING = 0.6
# The width of a new figure.
_WIDTH_INCHES = 6
# Its height is an inch for the axis, and this for each method.
_INCHES_PER_METHOD = 0.3


def indistinct_groups(ranks: np.ndarray, critical_difference: float) -> list[tuple[int, int]]:
    """Return the first and last position of each group, in the sorted ``ranks``.

    A group of one method, or one that lies inside another group, is left out.
    """
    groups = []
    last_covered = 0
    for first, rank in enumerate(ranks):
        last = int(np.searchsorted(ranks, rank + critical_difference, side="right")) - 1
        if last > max(first, last_covered):
            groups.append((first, last))
            last_covered = last
    return groups


def _new_axes(n_methods: int) -> "Axes":
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError("The diagram needs matplotlib, which the book extra has.") from error
    height = 1 + _INCHES_PER_METHOD * n_methods
    _, ax = plt.subplots(figsize=(_WIDTH_INCHES, height), layout="constrained")
    return ax


def critical_difference_diagram(
    scores: ArrayLike,
    names: Sequence[str],
    *,
    significance: float = 0.05,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw each method at its mean rank, and join those that Nemenyi's test cannot tell apart.

    The best method is at the top. Two methods differ significantly if no black bar spans them both.
    See :func:`nemenyi_test`.

    Parameters
    ----------
    scores : array of shape (n_datasets, n_methods)
        Each method's score on each data set. Higher is better.
    names : sequence of str
        A label for each method.
    significance : float, default=0.05
        The level of the test.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    ax : matplotlib Axes
        The axes that were drawn on.

    References
    ----------
    Demšar (2006), "Statistical comparisons of classifiers over multiple data sets", JMLR.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from thesislib.stats import critical_difference_diagram
    >>> scores = [[70, 90, 80], [60, 85, 75], [72, 88, 91], [55, 79, 64]]
    >>> ax = critical_difference_diagram(scores, ["a", "b", "c"], ax=Figure().subplots())
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['b', 'c', 'a']
    """
    result = nemenyi_test(scores, significance=significance)
    n_methods = len(result.mean_ranks)
    if len(names) != n_methods:
        raise ValueError(f"Got {len(names)} names for {n_methods} methods.")
    if ax is None:
        ax = _new_axes(n_methods)

    order = np.argsort(result.mean_ranks, kind="stable")
    ranks = result.mean_ranks[order]
    groups = indistinct_groups(ranks, result.critical_difference)

    # The vertical axis points down. The groups' bars come first, and then a row for each method.
    top = -_BAR_SPACING
    left = 1 - _RANK_PADDING
    rows = np.arange(n_methods) + _BAR_SPACING * (len(groups) + 1)
    ax.vlines(ranks, ymin=top, ymax=rows, color="0.6", linewidth=0.8)
    ax.hlines(rows, xmin=left, xmax=ranks, color="0.85", linewidth=0.8)
    ax.plot(ranks, rows, "o")
    for position, (first, last) in enumerate(groups):
        level = _BAR_SPACING * position
        ax.plot(ranks[[first, last]], [level, level], color="black", linewidth=3)

    ax.set_yticks(rows, labels=[names[method] for method in order], parse_math=False)
    ax.set_xlim(left, n_methods + _RANK_PADDING)
    ax.set_ylim(rows[-1] + _BOTTOM_PADDING, top)
    ax.set_xlabel(f"Mean rank (1 is best); critical difference {result.critical_difference:.2f}")
    ax.grid(visible=False)
    return ax
