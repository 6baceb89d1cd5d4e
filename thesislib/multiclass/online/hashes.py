"""The hashes of a class's rows, by which a row that was never learnt is recognised."""

from dataclasses import dataclass

import numpy as np


def _earlier_copies(ordered: np.ndarray) -> np.ndarray:
    """How many equal keys come before each of these sorted keys."""
    return np.arange(len(ordered)) - np.searchsorted(ordered, ordered)


def _occurrences(run: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return np.searchsorted(run, keys, side="right") - np.searchsorted(run, keys)


def is_among(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Match each of ``others`` to at most one equal key, and mark the keys that were matched."""
    order = np.argsort(keys, kind="stable")
    matched = np.empty(len(keys), dtype=bool)
    matched[order] = _earlier_copies(keys[order]) < _occurrences(np.sort(others), keys[order])
    return matched


@dataclass(frozen=True, eq=False)
class RowHashes:
    """An immutable multiset, as sorted runs of which each is under half as long as the last.

    So a stream copies each hash a logarithmic number of times, and not at every call.
    """

    runs: tuple[np.ndarray, ...] = ()

    def __len__(self) -> int:
        return sum(map(len, self.runs))

    def keys(self) -> np.ndarray:
        return np.concatenate([np.empty(0, dtype=np.uint64), *self.runs])

    def multiplicities(self, share: float) -> np.ndarray:
        """How often each distinct key occurs, for about that share of them."""
        limit = np.uint64(int(share * 2**53) * 2**11 - 1)
        lowest = [run[: np.searchsorted(run, limit, side="right")] for run in self.runs]
        return np.unique(RowHashes(tuple(lowest)).keys(), return_counts=True)[1]

    def count_absent(self, keys: np.ndarray) -> int:
        """The number of distinct keys among these that the multiset lacks."""
        absent = np.unique(keys)
        for run in self.runs:
            absent = absent[_occurrences(run, absent) == 0]
        return len(absent)

    def added(self, keys: np.ndarray) -> "RowHashes":
        runs = list(self.runs)
        while runs and len(runs[-1]) <= 2 * len(keys):
            keys = np.concatenate([runs.pop(), keys])
        return RowHashes((*runs, np.sort(keys)))

    def removed(self, keys: np.ndarray) -> tuple["RowHashes", np.ndarray]:
        """Return what remains, and the keys that were not there to remove."""
        keys = np.sort(keys)
        runs = []
        for run in self.runs:
            copies = _earlier_copies(keys)
            found = copies < _occurrences(run, keys)
            positions = (np.searchsorted(run, keys) + copies)[found]
            runs.append(np.delete(run, positions) if found.any() else run)
            keys = keys[~found]
        return RowHashes(tuple(run for run in runs if len(run))), keys
