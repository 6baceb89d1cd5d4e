"""Compiling numerical functions with numba, and the elementary functions that they share.

Mark a function with ``@compiled``. numba itself is imported when the first such function is called,
since that takes longer than a small fit.
"""

import hashlib
import math
import threading
from collections.abc import Callable
from functools import cache, partial, update_wrapper
from pathlib import Path
from typing import Any

import numpy as np

from thesislib._internal.progress import notify

NOTICE = "thesislib: compiling its numerical code, which can take a minute. Later runs reuse it."
_LOADING = threading.Lock()

_LOG2_E = math.log2(math.e)
_LN_2 = math.log(2)
# ln 2 in two parts. The first has so few bits that its product with a whole number is exact.
_LN_2_HIGH = 0.6931471803691238
_LN_2_LOW = 1.9082149292705877e-10
# Above this, log(1 + x) is nearer to ln 2 than to 0.
_SQRT_2_MINUS_1 = 0.41421356237309503


@cache
def _sources_checksum() -> str:
    """Return a checksum of this file, and of all that import from it.

    So a compiled function, and any constant that it reads, must be in such a file.
    """
    this_file = Path(__file__)
    checksum = hashlib.sha256()
    for path in sorted(this_file.parents[1].rglob("*.py")):
        source = path.read_bytes()
        if path == this_file or b"thesislib._internal.jit import" in source:
            checksum.update(source)
    return checksum.hexdigest()[:16]


@cache
def _announce_compilation() -> None:
    """Cached, so that a process says it once."""
    notify(NOTICE)


@cache
def _set_up_numba() -> None:
    from numba import typeof
    from numba.core import event
    from numba.extending import typeof_impl

    class Announcer(event.Listener):
        def on_start(self, started: event.Event) -> None:
            function = started.data["dispatcher"].py_func
            if function.__module__.startswith("thesislib."):
                _announce_compilation()

        def on_end(self, ended: event.Event) -> None:
            pass

    event.register("numba:compile", Announcer())
    # This lets one compiled function call another.
    typeof_impl.register(CompiledFunction, lambda called, _: typeof(called.dispatcher()))


def _compile_lazily(function: Callable, options: dict[str, Any]) -> Callable:
    from numba import njit

    _set_up_numba()
    # numba's cache on disk misses a change to a function that is called from another file. Its
    # entries are named after the function, so a new name for each version of the sources mends that.
    function.__qualname__ += f"_{_sources_checksum()}"
    try:
        return njit(function, cache=True, error_model="numpy", **options)
    except RuntimeError:  # no folder for the cache can be written to
        return njit(function, error_model="numpy", **options)


class CompiledFunction:
    """A function that numba compiles, with these ``options``, when it is first called."""

    __qualname__: str

    def __init__(self, function: Callable, **options: object) -> None:
        update_wrapper(self, function)
        self._function = function
        self._options = options
        self._dispatcher: Callable | None = None

    def dispatcher(self) -> Callable:
        """Return numba's version of the function."""
        with _LOADING:
            if self._dispatcher is None:
                self._dispatcher = _compile_lazily(self._function, self._options)
        return self._dispatcher

    def __call__(self, *args: object, **kwargs: object) -> Any:  # noqa: ANN401 (it may be any type)
        dispatcher = self._dispatcher or self.dispatcher()
        return dispatcher(*args, **kwargs)

    def __reduce__(self) -> str:
        """Pickle by name, like a plain function."""
        return self.__qualname__


# The decorator for a loop. Sums may be reordered, but infinities and NaN keep their meaning. Nothing
# calls these functions from C, so leaving out the wrapper for that saves compile time.
compiled = partial(
    CompiledFunction, nogil=True, fastmath={"contract", "reassoc", "nsz"}, no_cfunc_wrapper=True
)
# The C library's exp and log1p are opaque calls, which stop a loop from being vectorised. The
# polynomials below are inlined instead, and are accurate to a few units in the last place.
_inlined = partial(CompiledFunction, fastmath={"contract"}, forceinline=True, no_cfunc_wrapper=True)


@_inlined
def exp_minus_abs(z: float) -> float:
    """Return exp(-|z|), but at least exp(-700), near which floats underflow. NaN gives that too."""
    x = -abs(z)
    x = x if x > -700.0 else -700.0
    # With x = k ln 2 + r, exp(x) is 2**k times exp(r), and r is small enough for Taylor's series.
    k = np.floor(x * _LOG2_E + 0.5)
    r = x - k * _LN_2_HIGH - k * _LN_2_LOW
    r2 = r * r
    r4 = r2 * r2
    low = (1 + r) + r2 * (1 / 2 + r * (1 / 6))
    middle = (1 / 24 + r * (1 / 120)) + r2 * (1 / 720 + r * (1 / 5040))
    high = (1 / 40320 + r * (1 / 362880)) + r2 * (1 / 3628800 + r * (1 / 39916800))
    series = low + r4 * (middle + r4 * (high + r4 * (1 / 479001600)))
    # Build 2**k from its bits. Adding 2**52 leaves the biased exponent in the lowest ones.
    exponent = np.float64(k + (2.0**52 + 1023)).view(np.int64)
    return series * np.int64(exponent << 52).view(np.float64)


@_inlined
def exp_minus_abs_float32(z: np.float32) -> np.float32:
    """Return exp(-|z|) in single precision, but at least exp(-30), whose square does not underflow."""
    f32 = np.float32
    x = -abs(z)
    x = x if x > f32(-30) else f32(-30)
    k = np.floor(x * f32(_LOG2_E) + f32(0.5))
    r = x - k * f32(_LN_2)
    high = f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720))
    series = f32(1) + r * (f32(1) + r * (f32(1 / 2) + r * (f32(1 / 6) + r * high)))
    exponent = f32(k + f32(2**23 + 127)).view(np.int32)
    return series * np.int32(exponent << 23).view(np.float32)


@_inlined
def log1p_unit(x: float) -> float:
    """Return log(1 + x) for x in [0, 1], from the series of log(u) = 2 artanh((u - 1) / (u + 1))."""
    # The series is fastest near u = 1, so a large u is halved, and ln 2 is added back.
    is_halved = x > _SQRT_2_MINUS_1
    s = (x - 1 if is_halved else x) / (x + 3 if is_halved else x + 2)
    t = s * s
    t2 = t * t
    low = (1 + t * (1 / 3)) + t2 * (1 / 5 + t * (1 / 7))
    high = (1 / 9 + t * (1 / 11)) + t2 * (1 / 13 + t * (1 / 15) + t2 * (1 / 17 + t * (1 / 19)))
    return 2 * s * (low + t2 * t2 * high) + (_LN_2 if is_halved else 0.0)


@_inlined
def error_probability(margin: float) -> float:
    """Return the probability of the wrong side, given the log-odds of the right one.

    That is 1 / (1 + exp(margin)), to full relative precision down to exp(-700).
    """
    odds = exp_minus_abs(margin)
    return (1.0 if margin < 0 else odds) / (1 + odds)
