"""Doing an expensive fit once, when several estimators ask for the same one."""

import hashlib
import pickle
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from types import FunctionType
from typing import Any, TypeVar, cast

MOST_BYTES = 2**28
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass
class _Memo:
    results: dict[bytes, Any] = field(default_factory=dict)
    # Keys name classes and functions by address, so those must stay alive.
    code: dict[int, Any] = field(default_factory=dict)
    n_bytes: int = 0


_memo: ContextVar[_Memo | None] = ContextVar("memo", default=None)


class _Size:
    """The size of a pickle that is never stored."""

    def __init__(self) -> None:
        self.n_bytes = 0

    def write(self, chunk: Any) -> None:
        self.n_bytes += pickle.PickleBuffer(chunk).raw().nbytes


class _Digest:
    """The hash of such a pickle."""

    def __init__(self) -> None:
        self.hash = hashlib.sha1(usedforsecurity=False)

    def write(self, chunk: Any) -> None:
        self.hash.update(pickle.PickleBuffer(chunk).raw())


class _AddressPickler(pickle.Pickler):
    code: dict[int, Any]

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type | FunctionType) and obj is not int:
            self.code[id(obj)] = obj
            return int, (id(obj),)
        return NotImplemented


def _pickle_into(sink: _Size | _Digest, value: Any, memo: _Memo) -> bool:
    pickler = _AddressPickler(sink, protocol=5)
    # Without pickle's own memo, equal values give equal bytes.
    pickler.fast = isinstance(sink, _Digest)
    pickler.code = memo.code
    try:
        pickler.dump(value)
    except Exception:  # even a KeyError, which CPython raises in that mode past 50 frozensets
        return False
    return True


@contextmanager
def sharing(enabled: bool = True) -> Iterator[None]:
    """Inside this block, a :func:`shared` function runs once for equal arguments."""
    token = _memo.set(_Memo() if enabled else None)
    try:
        yield
    finally:
        _memo.reset(token)


def sharing_at_least() -> AbstractContextManager[None]:
    """Like :func:`sharing`, but join a block that is open already."""
    return sharing() if _memo.get() is None else nullcontext()


def shared(function: Function) -> Function:
    """Mark a function whose result depends on its arguments alone, and is never modified.

    Results are kept up to ``MOST_BYTES`` in all. What cannot be pickled is not shared.
    """

    @wraps(function)
    def call(*args: Any, n_jobs: Any = None, **options: Any) -> Any:
        jobs = {} if n_jobs is None else {"n_jobs": n_jobs}
        memo, arguments, kept = _memo.get(), _Digest(), _Size()
        if memo is None or not _pickle_into(arguments, (function, args, options), memo):
            return function(*args, **options, **jobs)
        key = arguments.hash.digest()
        if key in memo.results:
            return memo.results[key]
        result = function(*args, **options, **jobs)
        if _pickle_into(kept, result, memo) and memo.n_bytes + kept.n_bytes <= MOST_BYTES:
            memo.results[key] = result
            memo.n_bytes += kept.n_bytes
        return result

    return cast(Function, call)
