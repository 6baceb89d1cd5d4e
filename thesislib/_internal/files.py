"""Replacing files so that a failed or killed run leaves the earlier ones whole."""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

# The mode of a file that only its owner may read and write.
_OWNER_ONLY = 0o600


class PrivateBytes(bytes):
    """The content of a file that only its owner may read."""


def _beside(path: Path, role: str) -> Path:
    """A hidden name beside ``path``, for its "partial" successor or its "old" content."""
    return path.with_name(f".{path.name}.{os.getpid()}.{role}")


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Name ``path`` in any OSError from the block.

    Otherwise a full disk would name no file, and a failed rename would name our temporary one.
    """
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def _create_beside(path: Path, *, is_private: bool = False) -> Path:
    """Return the path of the temporary file that is to replace ``path``.

    If that file needs a particular mode, it is created now, so it has the mode before any content.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _beside(path, "partial")
    if is_private or path.is_file():
        mode = _OWNER_ONLY if is_private else stat.S_IMODE(path.stat().st_mode) | stat.S_IWUSR
        partial.touch(_OWNER_ONLY)
        partial.chmod(mode)
    return partial


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a file to write, which takes the place of ``path`` if the block ends well."""
    try:
        with _naming(path):
            yield _create_beside(path)
            _beside(path, "partial").replace(path)
    finally:
        _discard(_beside(path, "partial"))


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def replace_together(files: Mapping[Path, bytes | None]) -> None:
    """Write all of the files or none. None as the content removes a file.

    All that needs room on the disk comes first. The renames that follow are undone if one fails.
    """
    # Each path whose renames have started, and whether it existed before.
    begun = []
    try:
        for path, content in files.items():
            if content is not None:
                with _naming(path):
                    partial = _create_beside(path, is_private=isinstance(content, PrivateBytes))
                    partial.write_bytes(content)
        for path, content in files.items():
            existed = path.exists()
            begun.append((path, existed))
            with _naming(path):
                if existed:
                    path.replace(_beside(path, "old"))
                if content is not None:
                    _beside(path, "partial").replace(path)
    except BaseException:
        for path, existed in reversed(begun):
            if not existed:
                _discard(path)
            elif _beside(path, "old").exists():
                _beside(path, "old").replace(path)
        raise
    finally:
        for path in files:
            _discard(_beside(path, "partial"))
    for path in files:
        _discard(_beside(path, "old"))
