"""The chance that more columns err than a code can correct (Eqs. 5.5 to 5.7)."""

import numpy as np
from scipy.special import log_expit

from thesislib._batches import batches
from thesislib._compiled import error_probability, kernel

_BLOCK_ROWS = 64
_SMALLEST_SAFE_TAIL = 1e-280


@kernel
def _tails(margins: np.ndarray, choices: np.ndarray, correctable: int) -> np.ndarray:
    """Run Eq. 5.7 for the counts up to ``correctable``, and collect the mass that passes them."""
    n_samples = margins.shape[1]
    tails = np.zeros((2, len(choices), n_samples))
    wrong, right = np.zeros((len(margins), _BLOCK_ROWS)), np.zeros((len(margins), _BLOCK_ROWS))
    mass, beyond = np.empty((correctable + 1, _BLOCK_ROWS)), np.empty(_BLOCK_ROWS)
    for start in range(0, n_samples, _BLOCK_ROWS):
        size = min(_BLOCK_ROWS, n_samples - start)
        for source in range(len(margins)):
            block = margins[source, start : start + size]
            for n in range(size):
                wrong[source, n] = error_probability(block[n])
                right[source, n] = error_probability(-block[n])
        for choice in range(len(choices)):
            mass[:] = 0.0
            mass[0] = 1.0
            beyond[:] = 0.0
            for seen in range(choices.shape[1]):
                source = choices[choice, seen]
                for n in range(_BLOCK_ROWS):
                    beyond[n] += mass[correctable, n] * wrong[source, n]
                for count in range(min(seen + 1, correctable), 0, -1):
                    for n in range(_BLOCK_ROWS):
                        stays = mass[count, n] * right[source, n]
                        mass[count, n] = stays + mass[count - 1, n] * wrong[source, n]
                for n in range(_BLOCK_ROWS):
                    mass[0, n] *= right[source, n]
            for n in range(size):
                tails[1, choice, start + n] = beyond[n]
                for count in range(correctable + 1):
                    tails[0, choice, start + n] += mass[count, n]
    return tails


def _in_logarithms(margins: np.ndarray, correctable: int) -> np.ndarray:
    """The same recursion, slower but free of underflow. ``margins`` is columns by rows."""
    mass = np.full((correctable + 1, margins.shape[1]), -np.inf)
    beyond = mass[0].copy()
    mass[0] = 0
    for wrong, right in zip(log_expit(-margins), log_expit(margins), strict=True):
        moved = mass + wrong
        beyond = np.logaddexp(beyond, moved[-1])
        mass += right
        mass[1:] = np.logaddexp(mass[1:], moved[:-1])
    return beyond - np.logaddexp.reduce(mass, axis=0)


def tail_log_odds(margins: np.ndarray, choices: np.ndarray, correctable: int) -> np.ndarray:
    """Return log(P(E > correctable) / P(E <= correctable)), for the number E of columns that err.

    ``margins`` holds log-odds of being right, by source and row. Each row of ``choices`` names the
    sources to combine, and gives one row of the result. Both tails are summed directly, because
    one minus the other would cancel.
    """
    tails = _tails(np.ascontiguousarray(margins), choices, correctable)
    result = np.subtract(*np.log(np.maximum(tails[::-1], _SMALLEST_SAFE_TAIL)))
    choice, row = np.nonzero(tails.min(axis=0) <= _SMALLEST_SAFE_TAIL)
    for batch in batches(len(row), 4 * choices.shape[1]):
        chosen = margins[choices[choice[batch]].T, row[batch]]
        result[choice[batch], row[batch]] = _in_logarithms(chosen, correctable)
    return result
