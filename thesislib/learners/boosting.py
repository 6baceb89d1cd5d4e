"""The compiled core of AdaBoost on decision stumps.

Each feature is sorted once, into one bin per distinct value. A round then needs the signed weight
in every bin, which changes only through the rows that the last stump got wrong. Zeros are not
stored: their bin holds what the others leave of the total.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from thesislib._compiled import kernel

# Stumps whose errors differ by less are tied, and the first wins whatever the rounding.
_TIE = 1e-11


class Bins(NamedTuple):
    """The bins of each row's non-zero entries, and each feature's rising values with 0 among them."""

    row_starts: np.ndarray
    entries: np.ndarray
    feature_starts: np.ndarray
    values: np.ndarray


@kernel
def _distinct_values(ordered: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Drop the repeats from each feature's sorted values, and put 0 among them."""
    values, kept = np.empty(len(ordered) + len(starts)), np.zeros(len(starts), np.int64)
    size = 0
    for j in range(len(starts) - 1):
        last = -np.inf
        for value in ordered[starts[j] : starts[j + 1]]:
            if last < 0 < value:
                values[size], size = 0.0, size + 1
            values[size] = value
            size, last = size + (value > last), value
        if last < 0:
            values[size], size = 0.0, size + 1
        kept[j + 1] = size
    return kept, values[:size]


@kernel
def _find_bins(
    indptr: np.ndarray,
    features: np.ndarray,
    data: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
) -> Bins:
    row_starts, entries = np.zeros(len(indptr), np.int64), np.empty(len(data), np.uint32)
    count = 0
    for row in range(len(indptr) - 1):
        for k in range(indptr[row], indptr[row + 1]):
            if data[k] != 0:
                first, size = starts[features[k]], starts[features[k] + 1] - starts[features[k]]
                while size > 1:
                    half = size // 2
                    first += half * (values[first + half] <= data[k])
                    size -= half
                entries[count], count = first, count + 1
        row_starts[row + 1] = count
    return Bins(row_starts, entries[:count], starts, values)


def presort(X: Any) -> Bins:
    n_samples, width = X.shape
    if sparse.issparse(X):
        table = sparse.csr_array(X, copy=True)
        table.sum_duplicates()
        indptr, features, data = table.indptr.astype(np.int64), table.indices, table.data
        ordered, counts = data[np.lexsort((data, features))], np.bincount(features, minlength=width)
    else:
        indptr, data = np.arange(n_samples + 1) * width, X.flatten()
        features = np.tile(np.arange(width, dtype=np.int32), n_samples)
        ordered, counts = X.T.copy(), np.full(width, n_samples)
        ordered.sort()
    distinct = _distinct_values(ordered.ravel(), np.append(0, counts.cumsum()))
    return _find_bins(indptr, features, data, *distinct)


@kernel
def _restrict(bins: Bins, rows: np.ndarray) -> tuple[Bins, np.ndarray]:
    """Keep the bins that ``rows`` occupy. Also returns each feature's zero bin, or -1."""
    counts, row_starts = np.zeros(len(bins.values), np.int64), np.zeros(len(rows) + 1, np.int64)
    for i, row in enumerate(rows):
        row_starts[i + 1] = row_starts[i] + bins.row_starts[row + 1] - bins.row_starts[row]
        for entry in bins.entries[bins.row_starts[row] : bins.row_starts[row + 1]]:
            counts[entry] += 1
    starts, values = np.zeros_like(bins.feature_starts), np.empty_like(bins.values)
    zero_bins, kept = np.full(len(starts) - 1, -1), 0
    renumbered = np.empty(len(counts), np.uint32)
    for j in range(len(zero_bins)):
        has_zeros = counts[bins.feature_starts[j] : bins.feature_starts[j + 1]].sum() < len(rows)
        for old in range(bins.feature_starts[j], bins.feature_starts[j + 1]):
            if has_zeros and bins.values[old] == 0:
                zero_bins[j] = kept
            if counts[old] or zero_bins[j] == kept:
                renumbered[old], values[kept] = kept, bins.values[old]
                kept += 1
        starts[j + 1] = kept
    entries = np.empty(row_starts[-1], np.uint32)
    for i, row in enumerate(rows):
        for k in range(row_starts[i + 1] - row_starts[i]):
            entries[row_starts[i] + k] = renumbered[bins.entries[bins.row_starts[row] + k]]
    return Bins(row_starts, entries, starts, values[:kept]), zero_bins


@kernel
def _best_stump(
    sums: np.ndarray, total: float, starts: np.ndarray, zero_bins: np.ndarray
) -> tuple[int, int, float]:
    """Return a feature, its last bin below the cut, and the edge. Bin -1 is the constant stump."""
    feature, cut, edge = 0, -1, total
    bar = abs(edge) + _TIE
    for j in range(len(zero_bins)):
        own = sums[starts[j] : starts[j + 1]]
        if zero_bins[j] >= 0:
            rest = total
            for k in range(len(own)):
                rest -= own[k]
            sums[zero_bins[j]] += rest
        lead = total
        for k in range(len(own) - 1):
            lead -= 2 * own[k]
            if abs(lead) > bar:
                feature, cut, edge, bar = j, starts[j] + k, lead, abs(lead) + _TIE
    return feature, cut, edge


@kernel
def _bins_of_feature(bins: Bins, feature: int, zero_bin: int, found: np.ndarray) -> None:
    low, high = bins.feature_starts[feature], bins.feature_starts[feature + 1]
    n_features = len(bins.feature_starts) - 1
    for i in range(len(found)):
        begin, end = bins.row_starts[i], bins.row_starts[i + 1]
        # Features come in order, so the entry is no further than this from either end.
        first, last = max(begin, end - n_features + feature), min(end, begin + feature + 1)
        size = last - first
        while size > 1:
            half = size // 2
            first += half * (bins.entries[first + half] < high)
            size -= half
        found[i] = bins.entries[first] if size and low <= bins.entries[first] < high else zero_bin


@kernel
def boost(
    all_bins: Bins,
    rows: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Fill in one stump per round, which gives ``votes`` above its threshold and minus that below.

    Boosting ends early at a perfect stump, or at one no better than chance.
    """
    bins, zero_bins = _restrict(all_bins, rows)
    signed = signs * weights / weights.sum()
    sums, found = np.zeros(len(bins.values)), np.zeros(len(rows), np.int64)
    changed, gain, n_changed = np.arange(len(rows)), 1.0, len(rows)
    for number in range(len(votes)):
        for i in changed[:n_changed]:
            change = gain * signed[i]
            for entry in bins.entries[bins.row_starts[i] : bins.row_starts[i + 1]]:
                sums[entry] += change
        feature, cut, edge = _best_stump(sums, signed.sum(), bins.feature_starts, zero_bins)
        if abs(edge) < _TIE:
            return
        features[number], thresholds[number] = feature, -np.inf
        if cut >= 0:
            middle = bins.values[cut] / 2 + bins.values[cut + 1] / 2
            thresholds[number] = middle if middle < bins.values[cut + 1] else bins.values[cut]
            _bins_of_feature(bins, feature, zero_bins[feature], found)
        n_changed, error = 0, 0.0
        for i in range(len(rows)):
            wrong = ((found[i] > cut) == (edge > 0)) != (signs[i] > 0)
            changed[n_changed] = i
            n_changed += wrong
            error += wrong * abs(signed[i])
        votes[number] = np.sign(edge) * np.log((1 - error) / max(error, 1e-100)) / 2
        if error < 1e-100:
            return
        shrink = 0.5 / (1 - error)
        signed *= shrink
        sums *= shrink
        for i in changed[:n_changed]:
            signed[i] *= (1 - error) / error
        gain = 1 - error / (1 - error)


@kernel
def weighted_votes(
    columns: np.ndarray, features: np.ndarray, thresholds: np.ndarray, votes: np.ndarray
) -> np.ndarray:
    """Add up each ensemble's stumps. ``columns`` is the transposed table, and so is the result."""
    result = np.zeros((len(votes), columns.shape[1]))
    for b in range(len(votes)):
        total = result[b]
        for number in range(votes.shape[1]):
            values, threshold = columns[features[b, number]], thresholds[b, number]
            vote = votes[b, number]
            for i in range(len(values)):
                total[i] += vote if values[i] > threshold else -vote
    return result
