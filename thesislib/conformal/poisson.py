"""The probability that more columns err than a code can correct (Eqs. 5.5 to 5.7).

Each column of a code is a binary classifier. If they err independently, their number of errors E has a
Poisson binomial distribution. Eq. 5.7 builds it up one column at a time. With p the new column's
probability of an error::

    P(E = e)  <-  (1 - p) * P(E = e)  +  p * P(E = e - 1)

Only the counts up to ``correctable`` are tracked. The *lower tail* is their sum, and the *upper
tail* is the mass that has moved past them. Both are summed directly, since one minus the other
would lose a tiny tail to rounding. ``scipy.stats.poisson_binom`` gives a wrong tail for long codes.
"""

import numpy as np
from scipy.special import log_expit

from thesislib._internal.arrays import batches
from thesislib._internal.jit import compiled, error_probability

# This many samples are worked on side by side. A fixed number lets the compiler vectorise the loops.
_BLOCK_SIZE = 64
# A smaller tail may have lost digits to underflow, and is computed again in logarithms.
_MIN_SAFE_TAIL = 1e-280


@compiled
def _tails(
    margins: np.ndarray, choices: np.ndarray, correctable: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and the upper tails. The arguments are those of :func:`tail_log_odds`."""
    n_margins, n_samples = margins.shape
    n_classes, n_columns = choices.shape
    lower = np.zeros((n_classes, n_samples))
    upper = np.zeros((n_classes, n_samples))
    wrong = np.zeros((n_margins, _BLOCK_SIZE))
    right = np.zeros((n_margins, _BLOCK_SIZE))
    mass = np.empty((correctable + 1, _BLOCK_SIZE))
    beyond = np.empty(_BLOCK_SIZE)
    for start in range(0, n_samples, _BLOCK_SIZE):
        size = min(_BLOCK_SIZE, n_samples - start)
        # All classes share the block's probabilities.
        for m in range(n_margins):
            block = margins[m, start : start + size]
            for n in range(size):
                wrong[m, n] = error_probability(block[n])
                right[m, n] = error_probability(-block[n])

        for k in range(n_classes):
            # Before the first column, there is certainly no error.
            mass[:] = 0.0
            mass[0] = 1.0
            beyond[:] = 0.0
            for column in range(n_columns):
                m = choices[k, column]
                # Eq. 5.7 in place. The highest count goes first, as it needs the old one below it.
                for n in range(_BLOCK_SIZE):
                    beyond[n] += mass[correctable, n] * wrong[m, n]
                for count in range(min(column + 1, correctable), 0, -1):
                    for n in range(_BLOCK_SIZE):
                        stays = mass[count, n] * right[m, n]
                        mass[count, n] = stays + mass[count - 1, n] * wrong[m, n]
                for n in range(_BLOCK_SIZE):
                    mass[0, n] *= right[m, n]

            for n in range(size):
                upper[k, start + n] = beyond[n]
                for count in range(correctable + 1):
                    lower[k, start + n] += mass[count, n]
    return lower, upper


def _log_odds_without_underflow(margins: np.ndarray, correctable: int) -> np.ndarray:
    """Return the log of the upper tail over the lower, by Eq. 5.7 in logarithms, which is slower.

    ``margins`` holds log-odds of being right, of shape (n_columns, n_samples).
    """
    log_mass = np.full((correctable + 1, margins.shape[1]), -np.inf)
    log_mass[0] = 0
    log_upper = np.full(margins.shape[1], -np.inf)
    for log_wrong, log_right in zip(log_expit(-margins), log_expit(margins), strict=True):
        moved = log_mass + log_wrong
        log_upper = np.logaddexp(log_upper, moved[-1])
        log_mass += log_right
        log_mass[1:] = np.logaddexp(log_mass[1:], moved[:-1])
    return log_upper - np.logaddexp.reduce(log_mass, axis=0)


def tail_log_odds(margins: np.ndarray, choices: np.ndarray, correctable: int) -> np.ndarray:
    """Return log(P(E > correctable) / P(E <= correctable)), of shape (n_classes, n_samples).

    ``margins`` holds log-odds of being right, of shape (n_margins, n_samples). ``choices`` has the
    shape (n_classes, n_columns), and names the rows of ``margins`` that each class combines.
    """
    lower, upper = _tails(np.ascontiguousarray(margins), choices, correctable)
    log_odds = np.log(np.maximum(upper, _MIN_SAFE_TAIL)) - np.log(np.maximum(lower, _MIN_SAFE_TAIL))

    classes, samples = np.nonzero(np.minimum(lower, upper) <= _MIN_SAFE_TAIL)
    # The recursion holds about four numbers for each column.
    for batch in batches(len(samples), cells_per_row=4 * choices.shape[1]):
        chosen = margins[choices[classes[batch]].T, samples[batch]]
        log_odds[classes[batch], samples[batch]] = _log_odds_without_underflow(chosen, correctable)
    return log_odds
