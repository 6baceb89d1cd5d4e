"""A safer form of numba's cache of compiled kernels.

numba's own fails at import where no folder is writable, and raises at a damaged entry. It also
stamps a kernel with that kernel's file alone, so it misses a change to a helper in another.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile


def _kernel_sources() -> str:
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]
    marks = b"thesislib._compiled import", b"thesislib._kernel_cache import"
    kernels = [source for source in sources if any(mark in source for mark in marks)]
    return hashlib.sha256(b"".join(kernels)).hexdigest()[:16]


_SOURCES = _kernel_sources()


class _CheckedFiles(IndexDataCacheFile):
    """Damaged machine code would still unpickle, so each entry carries a checksum."""

    def save(self, key: Any, data: Any) -> None:
        content = self._dump((key, data))
        super().save(key, (hashlib.sha256(content).digest(), content))

    def load(self, key: Any) -> Any:
        checksum, content = super().load(key) or (None, b"")
        if hashlib.sha256(content).digest() != checksum:
            return None
        # Two processes that compile at once can give one file name to two signatures.
        stored_key, data = pickle.loads(content)
        return data if stored_key == key else None


class _KernelCache(FunctionCache):
    def __init__(self, function: Callable) -> None:
        super().__init__(function)
        name = f"{self._impl.filename_base}.{_SOURCES}"
        self._cache_file = _CheckedFiles(self.cache_path, name, _SOURCES)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        # The kernel is compiled by now, and a full disk must not fail the fit.
        with suppress(Exception):
            super().save_overload(sig, data)


def cached_njit(**options: Any) -> Callable[[Any], Any]:
    """Return ``njit(**options)``, with a cache on disk if there is a folder to write to."""

    def compile_lazily(function: Callable) -> Any:
        dispatcher: Any = njit(**options)(function)
        with suppress(RuntimeError):
            dispatcher._cache = _KernelCache(function)  # noqa: SLF001 - numba has no hook for it
        return dispatcher

    return compile_lazily
