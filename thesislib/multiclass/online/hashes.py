"""The hashes of a class's rows, by which copies and rows that were never learnt are recognised.

A row's *key* is a 64-bit hash of its contents. A *run* is a sorted array of keys.
"""

from dataclasses import dataclass

import numpy as np


def _earlier_copies(run: np.ndarray) -> np.ndarray:
    """For each key of a run, how many equal ones come before it."""
    return np.arange(len(run)) - np.searchsorted(run, run)


def _occurrences(run: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """How often each of ``keys`` occurs in the run."""
    return np.searchsorted(run, keys, side="right") - np.searchsorted(run, keys)


@dataclass(frozen=True, eq=False)
class RowHashes:
    """An immutable multiset of keys, held as several runs.

    A new run absorbs those before it until it is under half as long as the last one left. So a stream
    copies each key a logarithmic number of times, and not at every call.
    """

    runs: tuple[np.ndarray, ...] = ()

    def __len__(self) -> int:
        return sum(len(run) for run in self.runs)

    def keys(self) -> np.ndarray:
        # The empty array gives the type if there is no run.
        return np.concatenate([np.empty(0, dtype=np.uint64), *self.runs])

    def multiplicities(self, share: float) -> np.ndarray:
        """How often each distinct key occurs, for a sample of about ``share`` of the distinct keys."""
        # Keys are uniform, so the lowest are a fair sample, which has all copies of its members.
        # The limit is share * 2**64 - 1, with the product taken in the 53 bits of a float.
        limit = np.uint64(int(share * 2**53) * 2**11 - 1)
        lowest = tuple(run[: np.searchsorted(run, limit, side="right")] for run in self.runs)
        _, counts = np.unique(RowHashes(lowest).keys(), return_counts=True)
        return counts

    def count_absent(self, keys: np.ndarray) -> int:
        """The number of distinct keys among these that the multiset lacks."""
        absent = np.unique(keys)
        for run in self.runs:
            absent = absent[_occurrences(run, absent) == 0]
        return len(absent)

    def added(self, keys: np.ndarray) -> "RowHashes":
        """Return the multiset with these keys as a new run, which takes in the short runs before it."""
        runs = list(self.runs)
        while runs and len(runs[-1]) <= 2 * len(keys):
            keys = np.concatenate([runs.pop(), keys])
        return RowHashes((*runs, np.sort(keys)))

    def removed(self, keys: np.ndarray) -> tuple["RowHashes", np.ndarray]:
        """Return what remains, and a mask of the keys that were there to remove.

        Each of ``keys`` removes one copy. If the multiset has too few copies of a key, the mask marks
        its first occurrences in ``keys``.
        """
        is_removed = np.zeros(len(keys), dtype=bool)
        # The positions of the keys that no run has matched yet, in the order of the keys.
        unmatched = np.argsort(keys, kind="stable")
        remaining_runs = []
        for run in self.runs:
            sorted_keys = keys[unmatched]
            # The n-th copy of a key matches its n-th occurrence in the run.
            copy_numbers = _earlier_copies(sorted_keys)
            is_in_run = copy_numbers < _occurrences(run, sorted_keys)
            if is_in_run.any():
                positions = np.searchsorted(run, sorted_keys) + copy_numbers
                run = np.delete(run, positions[is_in_run])
            if len(run) > 0:
                remaining_runs.append(run)
            is_removed[unmatched[is_in_run]] = True
            unmatched = unmatched[~is_in_run]
        return RowHashes(tuple(remaining_runs)), is_removed
