"""Hashing a value together with the source code behind it, for the keys of the cache.

A pickle only names a class or a function, and so hides an edit to it. A *fingerprint* is a hash of
the pickle and of the files that define what it names. Code that has no such file gets none: what a
notebook or a script defines, a lambda, or a file that has changed since this process began.
"""

import hashlib
import pickle
import sys
from functools import cached_property
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, SimpleNamespace

import psutil

from thesislib.evaluation.provenance import NUMERICAL_PACKAGES, package_versions
from thesislib.evaluation.user_code import is_user_module, module_files, users_files, users_modules

# A version number describes these packages well enough, and reading their files would be slow.
_KNOWN_BY_VERSION = {*NUMERICAL_PACKAGES, *sys.stdlib_module_names}


class _ModuleRecorder(pickle.Pickler):
    """Pickles into a hash, and records the modules of the classes and functions that it meets."""

    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        self.modules: set[str] = set()
        super().__init__(SimpleNamespace(write=self.digest.update), protocol=4)
        # Without pickle's own memo, equal values give equal bytes.
        self.fast = True

    def persistent_id(self, value: object) -> list | None:
        """Record the module of a class or function, and return a set's items in a fixed order.

        pickle calls this for every object, and writes what it returns in that object's place, unless
        that is None.
        """
        if isinstance(value, set | frozenset):
            # The order of a set differs from one process to the next.
            return ["set", *sorted(value, key=repr)]
        is_named = isinstance(value, type | FunctionType | BuiltinFunctionType)
        if is_named or (callable(value) and hasattr(value, "__wrapped__")):
            self.modules.add(value.__module__ or "builtins")
        return None


def _files_checksum(paths: list[Path]) -> str | None:
    """Return a checksum of the files, or None if the code in memory may be older than one of them."""
    process_start = psutil.Process().create_time()
    digest = hashlib.sha256()
    for path in paths:
        status = path.stat()
        if status.st_mtime > process_start:
            return None
        # A compiled extension can be too large to read.
        content = path.read_bytes() if path.suffix == ".py" else str(status.st_mtime_ns).encode()
        digest.update(path.name.encode() + content)
    return digest.hexdigest()


class Fingerprints:
    """Works out fingerprints. It remembers them, so make a new one for each run."""

    def __init__(self) -> None:
        self._by_id: dict[int, tuple[object, str | None]] = {}
        self._by_package: dict[str, str | None] = {}

    @cached_property
    def _users_code(self) -> str | None:
        """One checksum for all the user's files and their modules' options, or None if there is none.

        One covers them all because any of those files may import any other.
        """
        checksum = _files_checksum(users_files())
        if checksum is None:
            return None
        # A script may set a module's option, as in mine.DEPTH = 3.
        options = [
            (module.__name__, name, value)
            for module in users_modules()
            for name, value in vars(module).items()
            if isinstance(value, int | float | str) and not name.startswith("__")
        ]
        return repr((checksum, sorted(options)))

    def _code_checksum(self, module: str) -> str | None:
        """Return text that changes when a module's code does, or None if that cannot be known."""
        if module == "__main__":
            return None
        package = module.partition(".")[0]
        if is_user_module(module):
            return self._users_code
        if package in _KNOWN_BY_VERSION:
            return "versioned"
        if package not in self._by_package:
            self._by_package[package] = _files_checksum(module_files(sys.modules[package]))
        return self._by_package[package]

    def _compute(self, value: object) -> str | None:
        recorder = _ModuleRecorder()
        try:
            recorder.dump(value)
        except Exception:  # pickling runs the value's own code, which may raise anything
            return None
        checksums = [self._code_checksum(module) for module in sorted(recorder.modules)]
        if None in checksums:
            return None
        recorder.digest.update(repr(checksums).encode())
        return recorder.digest.hexdigest()

    def of(self, value: object) -> str | None:
        """Return the fingerprint of a value, or None if it can have none."""
        if id(value) not in self._by_id:
            # The value is kept too, so that no other can take over its id.
            self._by_id[id(value)] = value, self._compute(value)
        return self._by_id[id(value)][1]

    def of_installation(self) -> str | None:
        """Return the fingerprint of what every task depends on: this library, and its versions."""
        library = self._code_checksum("thesislib")
        if library is None:
            return None
        return self.of((library, sys.version_info[:2], package_versions()))
