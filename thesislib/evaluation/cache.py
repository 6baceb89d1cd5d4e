"""Finished tasks on disk. The calling process keeps them, since a worker's disk may be elsewhere."""

import hashlib
import pickle
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from thesislib._internal.files import write_whole
from thesislib.evaluation.fingerprint import Fingerprints

# An entry is a checksum of this length, and then the pickle of a result.
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class Cache:
    """A file for each of ``tasks`` whose function and arguments all have a fingerprint.

    Tasks are known by their positions in that list. With no ``folder``, nothing is kept.
    """

    def __init__(self, folder: Path | None, tasks: Sequence[partial]) -> None:
        self._files: dict[int, Path] = {}
        if folder is None:
            return
        fingerprints = Fingerprints()
        installation = fingerprints.of_installation()
        for position, task in enumerate(tasks):
            parts = [task.func, *task.args, task.keywords]
            keys = [installation, *map(fingerprints.of, parts)]
            if all(keys):
                # _CACHED_TASKS in thesislib._internal.outputs finds these files by their 40 digits.
                name = hashlib.sha256(repr(keys).encode()).hexdigest()[:40]
                self._files[position] = folder / f"{name}.pickle"

    def load(self) -> dict[int, object]:
        """Return the stored results by position, leaving out any that are damaged."""
        results = {}
        for position, file in self._files.items():
            with suppress(OSError):
                entry = file.read_bytes()
                checksum = entry[:_CHECKSUM_BYTES]
                pickled = entry[_CHECKSUM_BYTES:]
                if hashlib.sha256(pickled).digest() == checksum:
                    results[position] = pickle.loads(pickled)
        return results

    def store(self, position: int, result: object) -> None:
        if position in self._files:
            pickled = pickle.dumps(result)
            write_whole(self._files[position], hashlib.sha256(pickled).digest() + pickled)
