"""Progress bars, and notices that explain a wait."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TextIO

from tqdm import tqdm

# An environment variable for a notebook's kernel, whose sys.stderr is stored in the notebook.
# "terminal" writes to the standard error of the kernel's process instead, and "off" shows nothing.
PROGRESS = "THESISLIB_PROGRESS"
# An estimator shows no bar for a job that is shorter than this.
SECONDS_BEFORE_BAR = 10
# In a log file every update of a bar is another line, so updates are rare there.
_SECONDS_BETWEEN_LOGGED_UPDATES = 15

_bars_are_hidden = ContextVar("bars_are_hidden", default=False)


def _stream() -> TextIO | None:
    """Return where progress is written, or None if it is switched off."""
    setting = os.environ.get(PROGRESS)
    if setting == "off":
        return None
    return sys.__stderr__ if setting == "terminal" else sys.stderr


def notify(message: str) -> None:
    if stream := _stream():
        print(message, file=stream, flush=True)


def progress_bar(
    label: str,
    items: Iterable | None = None,
    *,
    unit: str,
    total: int | None = None,
    initial: int = 0,
    delay: float | None = None,
    show: bool = True,
) -> tqdm:
    """Return a bar that appears after ``delay`` seconds, or else after ``SECONDS_BEFORE_BAR``."""
    stream = _stream()
    is_notebook = stream is sys.stderr and "ipykernel" in sys.modules
    is_live = is_notebook or (stream is not None and stream.isatty())
    return tqdm(
        items,
        desc=label,
        unit=unit,
        total=total,
        initial=initial,
        file=stream,
        delay=SECONDS_BEFORE_BAR if delay is None else delay,
        # The least and the most seconds between two updates of the bar.
        mininterval=0.1 if is_live else _SECONDS_BETWEEN_LOGGED_UPDATES,
        maxinterval=60,
        disable=stream is None or not show or _bars_are_hidden.get(),
    )


@contextmanager
def hiding_bars() -> Iterator[None]:
    """Hide the estimators' bars, while a larger job shows its own."""
    token = _bars_are_hidden.set(True)
    try:
        yield
    finally:
        _bars_are_hidden.reset(token)
