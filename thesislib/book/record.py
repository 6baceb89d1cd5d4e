"""The record of a run, ``results/<chapter>.json``, and the files that it lists."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from thesislib._files import write_whole

Files = Mapping[str, bytes]


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}


def with_record(name: str, record: Mapping[str, Any], files: Files) -> dict[str, bytes]:
    """Return ``files`` with the record, which lists them, at the end."""
    listed = {path: _checksum(content) for path, content in sorted(files.items())}
    text = json.dumps({**record, "files": listed}, indent=1) + "\n"
    return {**files, f"results/{name}.json": text.encode()}


def read_outputs(name: str, folder: Path) -> dict[str, bytes]:
    """Return a run's record and the files that it lists, by their paths under ``folder``."""
    record = _read(folder / f"results/{name}.json")
    paths = [*record["files"], f"results/{name}.json"] if record else []
    return {path: (folder / path).read_bytes() for path in paths}


def write_outputs(name: str, files: Files, out: Path) -> None:
    """Write a run's files. Those of the run before go, unless someone has changed them since."""
    earlier = _read(out / f"results/{name}.json").get("files", {})
    for path, content in files.items():
        write_whole(out / path, content)
    for path in earlier.keys() - files.keys():
        file = out / path
        inside = file.resolve().is_relative_to(out.resolve())
        if inside and file.is_file() and _checksum(file.read_bytes()) == earlier[path]:
            file.unlink()


def store_results(name: str, run: Path, data: Path) -> None:
    """Store a chapter's results. While they stay the same, so does the record of their first run."""
    table = f"results/{name}.csv"
    if not (run / table).exists():
        return
    fresh, kept = (_read(folder / f"results/{name}.json") for folder in (run, data))
    content = (run / table).read_bytes()
    same = kept.get("files") == {table: _checksum(content)}
    files = {table: content}
    if not (same and kept["parameters"] == fresh["parameters"]):
        files = with_record(name, fresh, files)
    for path, content in files.items():
        write_whole(data / path, content)
