"""Holding BLAS and OpenMP to one thread."""

from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

# Finding the libraries takes milliseconds, so it is done once.
_controller = cache(ThreadpoolController)


def one_thread() -> Any:
    """Return a context in which sums come out the same on any number of cores."""
    return _controller().limit(limits=1)
