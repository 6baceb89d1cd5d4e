"""The compiled core of discrete AdaBoost on decision stumps.

A *stump* answers +1 where one feature is above a threshold, and -1 elsewhere. A row's *signed
weight* is its weight times its label, -1 or +1, and the weights add up to 1. A stump's *edge* is the
sum of its answers times the signed weights, which is 1 - 2 * error. Each round picks the stump with
the largest absolute edge; a negative edge gives it a negative vote.

Three things make a round fast:

1. Each feature is sorted once, into a *bin* for each distinct value. Given the signed weight in
   every bin, one running sum finds the edges of all the feature's stumps.
2. AdaBoost multiplies the weights of all the rows that a stump got right by one factor. So the
   bins' sums are scaled by it, and only the rows that it got wrong are visited.
3. Zeros are not stored. A feature's *zero bin* holds what its other bins leave of the total.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from thesislib._internal.jit import compiled
from thesislib._internal.typing import Matrix

# Stumps whose edges differ by less than this are tied, and the first wins whatever the rounding.
_TIE = 1e-11
# A stump with an error below this is perfect. It gets the vote for this error, which is finite.
_MIN_ERROR = 1e-100
# Stands for a bin that does not exist. It is below all the others.
_NO_BIN = -1


class Bins(NamedTuple):
    """A table whose non-zero cells are replaced by the numbers of their bins.

    As in a CSR matrix, row n has the bins ``entries[row_starts[n] : row_starts[n + 1]]``, which
    rise. Feature j has the bins from ``feature_starts[j]`` up to ``feature_starts[j + 1]``.
    ``values`` has the value of each bin. They rise within a feature.
    """

    row_starts: np.ndarray
    entries: np.ndarray
    feature_starts: np.ndarray
    values: np.ndarray


@compiled
def _distinct_values(ordered: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Drop the repeats from each feature's sorted values, and put 0 among them.

    Feature j has ``ordered[starts[j] : starts[j + 1]]``. Returns the new starts and values.
    """
    feature_starts = np.zeros(len(starts), np.int64)
    values = np.empty(len(ordered) + len(starts))
    n_bins = 0
    for j in range(len(starts) - 1):
        previous = -np.inf
        for value in ordered[starts[j] : starts[j + 1]]:
            if previous < 0 < value:
                values[n_bins] = 0.0
                n_bins += 1
            # A repeat is written too, and then overwritten, which saves a branch.
            values[n_bins] = value
            n_bins += value > previous
            previous = value
        if previous < 0:
            values[n_bins] = 0.0
            n_bins += 1
        feature_starts[j + 1] = n_bins
    return feature_starts, values[:n_bins]


@compiled
def _find_bins(
    indptr: np.ndarray,
    features: np.ndarray,
    cells: np.ndarray,
    feature_starts: np.ndarray,
    values: np.ndarray,
) -> Bins:
    """Look up the bin of each non-zero cell. The first three arguments are those of a CSR matrix."""
    row_starts = np.zeros(len(indptr), np.int64)
    entries = np.empty(len(cells), np.uint32)
    n_entries = 0
    for row in range(len(indptr) - 1):
        for k in range(indptr[row], indptr[row + 1]):
            if cells[k] == 0:
                continue
            # A binary search with no branch for the processor to mispredict.
            first = feature_starts[features[k]]
            size = feature_starts[features[k] + 1] - first
            while size > 1:
                half = size // 2
                first += half * (values[first + half] <= cells[k])
                size -= half
            entries[n_entries] = first
            n_entries += 1
        row_starts[row + 1] = n_entries
    return Bins(row_starts, entries[:n_entries], feature_starts, values)


def presort(X: Matrix) -> Bins:
    """Sort every feature into bins. All the binary problems on this table share the result."""
    n_samples, n_features = X.shape
    if sparse.issparse(X):
        table = sparse.csr_array(X, copy=True)
        table.sum_duplicates()
        indptr = table.indptr.astype(np.int64)
        features = table.indices
        cells = table.data
        ordered = cells[np.lexsort((cells, features))]
        cells_per_feature = np.bincount(features, minlength=n_features)
    else:
        indptr = np.arange(n_samples + 1) * n_features
        features = np.tile(np.arange(n_features, dtype=np.int32), n_samples)
        cells = X.flatten()
        ordered = X.T.copy()
        ordered.sort()
        cells_per_feature = np.full(n_features, n_samples)
    starts = np.append(0, cells_per_feature.cumsum())
    feature_starts, values = _distinct_values(ordered.ravel(), starts)
    return _find_bins(indptr, features, cells, feature_starts=feature_starts, values=values)


@compiled
def _restrict(bins: Bins, rows: np.ndarray) -> tuple[Bins, np.ndarray]:
    """Keep only ``rows``, and the bins that they occupy. Also return each feature's zero bin."""
    counts = np.zeros(len(bins.values), np.int64)
    row_starts = np.zeros(len(rows) + 1, np.int64)
    for n, row in enumerate(rows):
        row_entries = bins.entries[bins.row_starts[row] : bins.row_starts[row + 1]]
        row_starts[n + 1] = row_starts[n] + len(row_entries)
        for entry in row_entries:
            counts[entry] += 1

    n_features = len(bins.feature_starts) - 1
    feature_starts = np.zeros_like(bins.feature_starts)
    values = np.empty_like(bins.values)
    zero_bins = np.full(n_features, _NO_BIN)
    renumbered = np.empty(len(counts), np.uint32)
    n_kept = 0
    for j in range(n_features):
        start = bins.feature_starts[j]
        stop = bins.feature_starts[j + 1]
        has_zeros = counts[start:stop].sum() < len(rows)
        for old_bin in range(start, stop):
            is_zero_bin = has_zeros and bins.values[old_bin] == 0
            if is_zero_bin:
                zero_bins[j] = n_kept
            if is_zero_bin or counts[old_bin] > 0:
                renumbered[old_bin] = n_kept
                values[n_kept] = bins.values[old_bin]
                n_kept += 1
        feature_starts[j + 1] = n_kept

    entries = np.empty(row_starts[-1], np.uint32)
    for n, row in enumerate(rows):
        for k in range(row_starts[n + 1] - row_starts[n]):
            entries[row_starts[n] + k] = renumbered[bins.entries[bins.row_starts[row] + k]]
    return Bins(row_starts, entries, feature_starts, values[:n_kept]), zero_bins


@compiled
def _best_stump(
    bin_sums: np.ndarray, total: float, feature_starts: np.ndarray, zero_bins: np.ndarray
) -> tuple[int, int, float]:
    """Return the best stump's feature, its last bin below the threshold, and its edge.

    ``total`` is the sum of the signed weights, which is the edge of the stump that always answers
    +1. That stump has no bin below its threshold. The sums of the zero bins are filled in here.
    """
    best_feature = 0
    best_bin = _NO_BIN
    best_edge = total
    edge_to_beat = abs(total) + _TIE
    for j in range(len(zero_bins)):
        sums = bin_sums[feature_starts[j] : feature_starts[j + 1]]
        if zero_bins[j] != _NO_BIN:
            rest = total
            for k in range(len(sums)):
                rest -= sums[k]
            bin_sums[zero_bins[j]] += rest

        # As the threshold passes a bin, the answer for its rows turns from +1 to -1.
        edge = total
        for k in range(len(sums) - 1):
            edge -= 2 * sums[k]
            if abs(edge) > edge_to_beat:
                best_feature = j
                best_bin = feature_starts[j] + k
                best_edge = edge
                edge_to_beat = abs(edge) + _TIE
    return best_feature, best_bin, best_edge


@compiled
def _look_up_feature(bins: Bins, feature: int, zero_bin: int, row_bins: np.ndarray) -> None:
    """Write each row's bin for one feature into ``row_bins``."""
    low = bins.feature_starts[feature]
    high = bins.feature_starts[feature + 1]
    n_features = len(bins.feature_starts) - 1
    for n in range(len(row_bins)):
        start = bins.row_starts[n]
        stop = bins.row_starts[n + 1]
        # A feature has one entry at most, which bounds its distance from either end of the row.
        # In a row with no zeros, that leaves nothing to search.
        first = max(start, stop - n_features + feature)
        size = min(stop, start + feature + 1) - first
        while size > 1:
            half = size // 2
            first += half * (bins.entries[first + half] < high)
            size -= half
        is_stored = size > 0 and low <= bins.entries[first] < high
        row_bins[n] = bins.entries[first] if is_stored else zero_bin


@compiled
def _threshold_between(below: float, above: float) -> float:
    """Return the midpoint, or the lower value if rounding would make it the upper one."""
    middle = below / 2 + above / 2
    return middle if middle < above else below


@compiled
def boost(
    all_bins: Bins,
    rows: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Boost on ``rows``, and write each round's stump into the last three arrays.

    ``signs`` and ``weights`` have one entry for each of ``rows``. Boosting ends early at a perfect
    stump, or at one that is no better than chance. The later rounds keep what the arrays held.
    """
    bins, zero_bins = _restrict(all_bins, rows)
    signed_weights = signs * weights / weights.sum()
    bin_sums = np.zeros(len(bins.values))
    row_bins = np.zeros(len(rows), np.int64)
    # A row is pending if its weight has grown since it was added to the bins' sums. They then lack
    # missing_share of that weight. At first every row is pending, and they lack all of it.
    pending = np.arange(len(rows))
    n_pending = len(rows)
    missing_share = 1.0

    for round_number in range(len(votes)):
        for n in pending[:n_pending]:
            missing = missing_share * signed_weights[n]
            for entry in bins.entries[bins.row_starts[n] : bins.row_starts[n + 1]]:
                bin_sums[entry] += missing

        total = signed_weights.sum()
        feature, last_bin, edge = _best_stump(bin_sums, total, bins.feature_starts, zero_bins)
        if abs(edge) < _TIE:
            return
        features[round_number] = feature
        # This threshold stands for the stump that always answers +1. That stump needs no look-up,
        # since whatever row_bins holds is above _NO_BIN.
        thresholds[round_number] = -np.inf
        if last_bin != _NO_BIN:
            below = bins.values[last_bin]
            thresholds[round_number] = _threshold_between(below, bins.values[last_bin + 1])
            _look_up_feature(bins, feature, zero_bins[feature], row_bins)

        # List the misclassified rows. Every row is written, and only those are kept: no branch.
        n_pending = 0
        error = 0.0
        for n in range(len(rows)):
            predicts_positive = (row_bins[n] > last_bin) == (edge > 0)
            is_wrong = predicts_positive != (signs[n] > 0)
            pending[n_pending] = n
            n_pending += is_wrong
            error += is_wrong * abs(signed_weights[n])
        votes[round_number] = np.sign(edge) * np.log((1 - error) / max(error, _MIN_ERROR)) / 2
        if error < _MIN_ERROR:
            return

        # Reweight, so that the right rows and the wrong rows each have half of the weight.
        right_row_factor = 0.5 / (1 - error)
        signed_weights *= right_row_factor
        bin_sums *= right_row_factor
        for n in pending[:n_pending]:
            signed_weights[n] *= (1 - error) / error
        # The bins' sums hold a wrong row's weight from before that last factor, (1 - error) / error.
        missing_share = 1 - error / (1 - error)


@compiled
def weighted_votes(
    by_feature: np.ndarray, features: np.ndarray, thresholds: np.ndarray, votes: np.ndarray
) -> np.ndarray:
    """Add up the votes of each ensemble. ``by_feature`` is the transposed table.

    The other arrays have the shape (n_ensembles, n_rounds), and the result (n_ensembles, n_samples).
    """
    n_ensembles, n_rounds = votes.shape
    result = np.zeros((n_ensembles, by_feature.shape[1]))
    for ensemble in range(n_ensembles):
        totals = result[ensemble]
        for round_number in range(n_rounds):
            values = by_feature[features[ensemble, round_number]]
            threshold = thresholds[ensemble, round_number]
            vote = votes[ensemble, round_number]
            for n in range(len(values)):
                totals[n] += vote if values[n] > threshold else -vote
    return result
