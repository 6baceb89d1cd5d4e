"""Keeping an estimator's progress bar off while a larger job shows its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

bars_hidden = ContextVar("bars_hidden", default=False)


@contextmanager
def hiding_bars() -> Iterator[None]:
    token = bars_hidden.set(True)
    try:
        yield
    finally:
        bars_hidden.reset(token)
