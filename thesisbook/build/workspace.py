"""The scratch folder in which a command prepares its output."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from thesislib._errors import UserError


@contextmanager
def workspace(out: Path) -> Iterator[Path]:
    """Yield an empty scratch folder inside ``out``, and keep other runs out meanwhile."""
    scratch = out / ".thesislib-scratch"
    lock = FileLock(out / ".thesislib-lock")
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        raise UserError(f"Another run is writing to {out}. Wait, or pass another --out.") from None
    except OSError as error:
        raise UserError(f"Cannot write to {out}: {error.strerror}.") from None
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        lock.release()
