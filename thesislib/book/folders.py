"""Replacing folders so that a failed or killed run leaves the earlier ones whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from thesislib._errors import UserError
from thesislib._files import write_whole


def copy_files(source: Path, target: Path, pattern: str = "*") -> None:
    """Copy the matching files of a folder, each as a whole, and leave other files alone."""
    for path in sorted(source.glob(pattern)):
        write_whole(target / path.name, path.read_bytes())


def swap_folder(new: Path, target: Path) -> None:
    """Put ``new`` in the place of ``target``, and the old folder beside where ``new`` was."""
    if target.exists():
        target.rename(new.with_name(f"{new.name}.replaced"))
    new.rename(target)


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
