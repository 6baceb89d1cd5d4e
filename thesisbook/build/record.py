"""The record of a run, ``results/<chapter>.json``, and the files that it lists."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from thesisbook.build.outputs import Files, checksum

# The key of a record that lists the rows of its results which came from the stored run.
COPIED_ROWS = "copied_rows"


def _read(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}


def with_record(name: str, record: Mapping[str, Any], files: Files) -> dict[str, bytes]:
    """Return ``files`` with the record, which lists them, at the end."""
    listed = {path: checksum(content) for path, content in sorted(files.items())}
    text = json.dumps({**record, "files": listed}, indent=1) + "\n"
    return {**files, f"results/{name}.json": text.encode()}


def read_outputs(name: str, folder: Path) -> dict[str, bytes]:
    """Return a run's record and the files that it lists, by their paths under ``folder``."""
    record = _read(folder / f"results/{name}.json")
    paths = [*record["files"], f"results/{name}.json"] if record else []
    return {path: (folder / path).read_bytes() for path in paths}


def results_to_store(name: str, files: Files, data: Path, page_changed: bool = True) -> Files:
    """A chapter's results for ``data``. While they stay the same, so does their first run's record.

    A chapter with no results keeps its record until its page changes.
    """
    table, record = f"results/{name}.csv", f"results/{name}.json"
    if record not in files:
        return {}
    fresh, kept = json.loads(files[record]), _read(data / record)
    if table not in files:
        return with_record(name, fresh, {}) if page_changed or not kept else {}
    same = kept.get("files") == {table: checksum(files[table])}
    if same and kept["parameters"] == fresh["parameters"]:
        return {table: files[table]}
    return with_record(name, fresh, {table: files[table]})
