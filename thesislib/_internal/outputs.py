"""The output folder of the commands: its files, its lock, and the record of a run.

The folder may also hold the user's own files, which must never be lost. So we write in *sets*, such
as the book's pages, a chapter's results or a report, and each set has a *manifest*,
``thesislib-files/<set>.json``, with the checksums of its files. A file is *ours*, to replace or to
remove, only while it has a checksum from a manifest.

The first release wrote no manifests, so nobody can tell whether the user has edited its files. They
are listed with no checksum. Such an *unverified* file is copied aside before it is replaced, and is
never removed.
"""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from thesislib._internal.files import replace_together, write_whole
from thesislib.exceptions import UserError

# The content of each file, by its path under the output folder.
Files = Mapping[str, bytes]
# The checksums that each file of a set may have. It has two while it is being replaced, and none
# if it is unverified.
Manifest = dict[str, list[str]]

# The names of the sets, apart from those of the chapters.
PAGES = "html"
REPORT = "report"
MISMATCHES = "mismatches"

_MANIFEST_FOLDER = "thesislib-files"
_LOCK_FILE = ".thesislib-lock"
# The runner names a finished task by 40 hexadecimal digits.
_CACHED_TASKS = f"cache/{'[0-9a-f]' * 40}.pickle"


class _OldOutput(NamedTuple):
    """Output of the first release. If a ``marker`` file holds the ``text``, ``files`` are its files."""

    marker: str
    text: bytes
    files: list[str]


_CHAPTER_FILES = ["notebooks/*", "results/*", "folds/*", "figures/*"]
_FIRST_RELEASE_OUTPUTS = [
    # The name of our style sheet is enough, whatever it holds.
    _OldOutput(marker="html/_static/book.css", text=b"", files=["html/**/*"]),
    _OldOutput(
        marker="report.html", text=b": thesislib report</title>", files=["report.html", "results/*"]
    ),
    _OldOutput(marker="notebooks/*.ipynb", text=b"from thesislib", files=_CHAPTER_FILES),
    _OldOutput(
        marker="results/*.csv",
        text=b"source,table,dataset,setting,method,value,std,variant",
        files=_CHAPTER_FILES,
    ),
]


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _manifest_bytes(manifest: Manifest) -> bytes:
    return json.dumps({"version": 1, "files": manifest}, indent=1, sort_keys=True).encode()


def _read_manifests(out: Path) -> dict[str, Manifest]:
    """Return each set's manifest, but for damaged ones and entries that lead outside the folder."""
    manifests = {}
    for path in (out / _MANIFEST_FOLDER).glob("*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            manifests[path.stem] = {
                file: list(checksums)
                for file, checksums in json.loads(path.read_bytes())["files"].items()
                if not Path(file).anchor and ".." not in Path(file).parts
            }
    return manifests


def _first_release_manifest(out: Path, listed: Container[str]) -> Manifest:
    """List the files that the first release may have written, apart from those ``listed`` already.

    A later release may have taken over only a part of the folder, so each output is sought apart.
    """

    def unlisted(patterns: list[str]) -> list[str]:
        paths = (path for pattern in patterns for path in out.glob(pattern))
        files = (path.relative_to(out).as_posix() for path in paths if path.is_file())
        return [file for file in files if file not in listed]

    manifest: Manifest = {}
    for marker, text, patterns in _FIRST_RELEASE_OUTPUTS:
        if any(text in (out / file).read_bytes() for file in unlisted([marker])):
            manifest |= {file: [] for file in unlisted(patterns)}
    return manifest


class OutputFolder:
    """An output folder, with its manifests as they are when it is opened. Opening writes nothing."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self._manifests = _read_manifests(out)
        self._checksums: Manifest = {}
        for manifest in self._manifests.values():
            for file, checksums in manifest.items():
                self._checksums.setdefault(file, []).extend(checksums)
        self._checksums |= _first_release_manifest(out, listed=self._checksums)
        self._unverified: Manifest = {
            file: [] for file, checksums in self._checksums.items() if not checksums
        }

    def _manifest_path(self, set_name: str) -> Path:
        return self.out / _MANIFEST_FOLDER / f"{set_name}.json"

    def _holds(self, file: str, checksums: Iterable[str]) -> bool:
        path = self.out / file
        return path.is_file() and checksum(path.read_bytes()) in checksums

    def _is_ours(self, file: str) -> bool:
        is_unchanged = self._holds(file, self._checksums.get(file, []))
        return is_unchanged and not (self.out / file).is_symlink()

    def _is_in_the_way(self, file: str) -> bool:
        return os.path.lexists(self.out / file) and not self._is_ours(file)

    def read(self, file: str) -> bytes | None:
        """Return a file that an earlier run wrote, if it is still there."""
        path = self.out / file
        return path.read_bytes() if file in self._checksums and path.is_file() else None

    def check(self, set_name: str, files: Iterable[str]) -> None:
        """Refuse to go on, if writing these files of a set would replace one of the user's."""
        for file in filter(self._is_in_the_way, files):
            path = self.out / file
            if file in self._unverified and path.is_file():
                continue
            if self._manifests.get(set_name, {}).get(file):
                reason = "has been changed since we wrote it"
            else:
                reason = "is not ours to replace"
            raise UserError(f"{path} {reason}. Move it, or pass another --out.")

    def publish(self, sets: Mapping[str, Files], also: Mapping[Path, bytes] | None = None) -> None:
        """Replace whole sets, and write the files in ``also``: all of it, or nothing.

        A file of ours that its set no longer has is removed. The paths in ``also`` are not
        checked or backed up: they are the stored results that ``reproduce --update`` is asked to
        replace. Open the folder anew afterwards.
        """
        backup = self._new_backup_folder()
        wanted = {file for files in sets.values() for file in files}
        changes: dict[Path, bytes | None] = {}
        manifests: dict[str, Manifest] = {}
        for set_name, files in sets.items():
            manifest = {file: [checksum(content)] for file, content in files.items()}
            # A later run may need the name of an unverified file, so those stay listed.
            manifests[set_name] = self._unverified | manifest
            changed = [file for file in files if not self._holds(file, manifest[file])]
            self.check(set_name, changed)
            for file in changed:
                if self._is_in_the_way(file):
                    changes[backup / file] = (self.out / file).read_bytes()
                changes[self.out / file] = files[file]
            for file, checksums in self._manifests.get(set_name, {}).items():
                if checksums and file not in wanted and self._is_ours(file):
                    changes[self.out / file] = None
        changes.update(also or {})
        self._commit(changes, manifests)
        if backup.exists():
            message = "The earlier output had no list of its files. The replaced ones are in"
            print(f"{message} {backup}.", file=sys.stderr)

    def _new_backup_folder(self) -> Path:
        folder = self.out / "replaced"
        number = 1
        while folder.exists():
            number += 1
            folder = self.out / f"replaced-{number}"
        return folder

    def _commit(self, changes: dict[Path, bytes | None], manifests: dict[str, Manifest]) -> None:
        """Apply the changes. The manifests go first, and allow both versions, in case of a kill."""
        interim: dict[Path, bytes | None] = {}
        for set_name, new in manifests.items():
            old = self._manifests.get(set_name, {})
            both = {file: old.get(file, []) + new.get(file, []) for file in old | new}
            # Until the changes are in place, an unverified file is still unverified.
            interim[self._manifest_path(set_name)] = _manifest_bytes(both | self._unverified)
        replace_together(interim | changes)
        for set_name, manifest in manifests.items():
            with suppress(OSError):  # the outputs are in place, and the interim manifest serves too
                write_whole(self._manifest_path(set_name), _manifest_bytes(manifest))

    def clean(self) -> None:
        """Remove our files and the cache, and the folders that this empties. No run may be active."""
        paths = [self.out / file for file in self._checksums if self._is_ours(file)]
        paths += map(self._manifest_path, self._manifests)
        paths += self.out.glob(_CACHED_TASKS)
        for path in [*paths, self.out / _LOCK_FILE]:
            path.unlink(missing_ok=True)
        # In reverse order, a folder comes after those inside it.
        for folder in sorted({parent for path in paths for parent in path.parents}, reverse=True):
            if folder.is_relative_to(self.out):
                with suppress(OSError):
                    folder.rmdir()


def with_record(name: str, record: Mapping[str, object], files: Files) -> dict[str, bytes]:
    """Return ``files`` and then the run's *record*: what was run, and the checksum of each file."""
    checksums = {file: checksum(content) for file, content in sorted(files.items())}
    text = json.dumps({**record, "files": checksums}, indent=1) + "\n"
    return {**files, f"results/{name}.json": text.encode()}


@contextmanager
def workspace(out: Path) -> Iterator[Path]:
    """Yield an empty scratch folder inside ``out``, and keep other runs out meanwhile."""
    scratch = out / ".thesislib-scratch"
    lock = FileLock(out / _LOCK_FILE)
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
