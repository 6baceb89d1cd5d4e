"""Writing into a folder that may also hold the user's own files.

Files are written in *sets*: the book's pages, a chapter's results, its notebook, a report,
or the values that did not match the stored ones.
``thesislib-files/<set>.json`` lists each file of a set with its checksum. A file is ours, to replace or
remove, only while it matches that list. A file listed with no checksum was there before the list
was: it is copied aside before it is replaced, and is never removed.
"""

import hashlib
import json
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from thesislib._errors import UserError
from thesislib._files import replace_together, write_whole

Files = Mapping[str, bytes]
Ledger = dict[str, list[str]]
LEDGERS = "thesislib-files"
PAGES = "html"
REPORT = "report"
MISMATCHES = "mismatches"


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _ledger_path(out: Path, name: str) -> Path:
    return out / LEDGERS / f"{name}.json"


def _ledger_bytes(ledger: Ledger) -> bytes:
    return json.dumps({"version": 1, "files": ledger}, indent=1, sort_keys=True).encode()


def _read_ledger(path: Path) -> Ledger | None:
    try:
        listed = json.loads(path.read_bytes())["files"].items()
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
    return {
        file: sums
        for file, sums in listed
        if not Path(file).anchor and ".." not in Path(file).parts
    }


class OutputFolder:
    def __init__(self, out: Path) -> None:
        self.out = out
        found = {path.stem: _read_ledger(path) for path in (out / LEDGERS).glob("*.json")}
        self._ledgers = {name: ledger for name, ledger in found.items() if ledger is not None}

    def _holds(self, file: str, checksums: Iterable[str]) -> bool:
        path = self.out / file
        return path.is_file() and checksum(path.read_bytes()) in checksums

    def _is_ours(self, file: str) -> bool:
        listed = [one for ledger in self._ledgers.values() for one in ledger.get(file, ())]
        return self._holds(file, listed) and not (self.out / file).is_symlink()

    def _is_unlisted(self, name: str) -> bool:
        """Whether the set is here without a list, as the first release left it."""
        if name in self._ledgers:
            return False
        chapter = name.removesuffix(".ipynb")
        marks = {
            PAGES: {"html/_static/book.css": b""},
            REPORT: {"report.html": b": thesislib report</title>"},
        }.get(name) or {
            f"notebooks/{chapter}.ipynb": b"from thesislib",
            f"results/{chapter}.csv": b"source,table,dataset,setting,method,value,std,variant",
        }
        paths = {self.out / file: mark for file, mark in marks.items()}
        return any(path.is_file() and mark in path.read_bytes() for path, mark in paths.items())

    def earlier(self, name: str, file: str) -> dict[str, bytes]:
        """Return that file of the set, if an earlier run wrote it and it is still there."""
        written = file in self._ledgers.get(name, ()) or self._is_unlisted(name)
        path = self.out / file
        return {file: path.read_bytes()} if written and path.is_file() else {}

    def _predating(self, name: str, files: Files) -> list[str]:
        """What lay beside the set's files when it got its list. A later run may need those names."""
        if not self._is_unlisted(name):
            return [file for file, sums in self._ledgers.get(name, {}).items() if not sums]
        folders = {(self.out / file).parent for file in files}
        paths = (path for folder in folders for path in folder.glob("*") if path.is_file())
        return [path.relative_to(self.out).as_posix() for path in paths]

    def _in_the_way(self, file: str) -> bool:
        path = self.out / file
        return (path.exists() or path.is_symlink()) and not self._is_ours(file)

    def check(self, name: str, files: Iterable[str]) -> None:
        """Refuse to go on, if writing these files of a set would replace one of the user's."""
        unlisted = self._is_unlisted(name)
        for file in filter(self._in_the_way, files):
            predates_list = unlisted or self._ledgers.get(name, {}).get(file) == []
            if not (predates_list and (self.out / file).is_file()):
                changed = any(ledger.get(file) for ledger in self._ledgers.values())
                why = "has been changed since we wrote it" if changed else "is not ours to replace"
                raise UserError(f"{self.out / file} {why}. Move it, or pass another --out.")

    def publish(self, sets: Mapping[str, Files], also: Mapping[Path, bytes] | None = None) -> None:
        """Replace whole sets, and write the files in ``also``: all of it, or nothing."""
        names = ("replaced" if n == 1 else f"replaced-{n}" for n in count(1))
        keep = next(self.out / name for name in names if not (self.out / name).exists())
        wanted = {file for files in sets.values() for file in files}
        changes: dict[Path, bytes | None] = {}
        ledgers: dict[str, Ledger] = {}
        for name, files in sets.items():
            sums = {file: [checksum(content)] for file, content in files.items()}
            fresh = [file for file in files if not self._holds(file, sums[file])]
            self.check(name, fresh)
            for file in fresh:
                if self._in_the_way(file):
                    changes[keep / file] = (self.out / file).read_bytes()
                changes[self.out / file] = files[file]
            stale = self._ledgers.get(name, {}).keys() - wanted
            changes |= {self.out / file: None for file in stale if self._is_ours(file)}
            ledgers[name] = {file: [] for file in self._predating(name, files)} | sums
        self._commit({**changes, **(also or {})}, ledgers)
        if keep.exists():
            print(
                f"The earlier output had no list of its files. The replaced ones are in {keep}.",
                file=sys.stderr,
            )

    def _commit(self, changes: dict[Path, bytes | None], ledgers: dict[str, Ledger]) -> None:
        """The lists change first, and allow both versions, in case the process is killed midway."""
        journal: dict[Path, bytes | None] = {}
        for name, new in ledgers.items():
            if self._is_unlisted(name):
                continue
            old = self._ledgers.get(name, {})
            both = {file: sorted({*old.get(file, ()), *new.get(file, ())}) for file in old | new}
            journal[_ledger_path(self.out, name)] = _ledger_bytes(both)
        replace_together(journal | changes)
        self._ledgers |= ledgers
        for name, ledger in ledgers.items():
            with suppress(OSError):  # the outputs are in place, and the longer list serves too
                write_whole(_ledger_path(self.out, name), _ledger_bytes(ledger))

    def clean(self) -> None:
        """Remove our files and the cache, and the folders that this empties."""
        listed = {file for ledger in self._ledgers.values() for file in ledger}
        paths = [self.out / file for file in listed if self._is_ours(file)]
        paths += [_ledger_path(self.out, name) for name in self._ledgers]
        paths += self.out.glob(f"cache/{'[0-9a-f]' * 40}.pickle")
        for path in [*paths, self.out / ".thesislib-lock"]:
            path.unlink(missing_ok=True)
        folders = {one for path in paths for one in path.parents if one.is_relative_to(self.out)}
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):
                folder.rmdir()
