"""Finished tasks on disk. The calling process keeps them, since a worker's disk may be elsewhere."""

import hashlib
import pickle
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from thesislib._files import write_whole
from thesislib.evaluation.fingerprint import Fingerprints

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class Cache:
    """An entry for each of ``tasks`` whose function and arguments all have a fingerprint."""

    def __init__(self, folder: Path | None, tasks: Sequence[partial[Any]]) -> None:
        self._files: dict[int, Path] = {}
        if folder is None:
            return
        fingerprints = Fingerprints()
        for number, task in enumerate(tasks):
            parts = list(map(fingerprints.of, (task.func, *task.args, task.keywords)))
            if all(parts):
                key = hashlib.sha256(repr([fingerprints.library, parts]).encode()).hexdigest()
                self._files[number] = folder / f"{key[:40]}.pickle"

    def load(self) -> dict[int, Any]:
        """Return the results at hand by task number, leaving out any that are damaged."""
        results = {}
        for number, file in self._files.items():
            with suppress(OSError):
                entry = file.read_bytes()
                checksum, content = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
                if hashlib.sha256(content).digest() == checksum:
                    results[number] = pickle.loads(content)
        return results

    def store(self, number: int, result: Any) -> None:
        if number in self._files:
            content = pickle.dumps(result)
            write_whole(self._files[number], hashlib.sha256(content).digest() + content)
