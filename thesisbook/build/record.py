"""A chapter's results file, and its *record*: the parameters, versions and files of a run.

The *stored* results and records are those that are kept with the book, under ``data/``.
"""

import json
from pathlib import Path
from typing import Any

from thesislib._internal.outputs import Files, checksum, with_record

# The key of a record that lists the rows of its results which came from the stored run.
COPIED_ROWS = "copied_rows"


def results_file(chapter: str) -> str:
    return f"results/{chapter}.csv"


def record_file(chapter: str) -> str:
    return f"results/{chapter}.json"


def _read_record(chapter: str, folder: Path) -> dict[str, Any]:
    """Return a chapter's record in ``folder``, or an empty dict if it is missing or damaged."""
    try:
        record = json.loads((folder / record_file(chapter)).read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}


def read_outputs(chapter: str, folder: Path) -> Files:
    """Return a run's record and the files that it lists, by their paths under ``folder``."""
    record = _read_record(chapter, folder)
    files = [*record["files"], record_file(chapter)] if record else []
    return {file: (folder / file).read_bytes() for file in files}


def results_to_store(chapter: str, files: Files, folder: Path, page_changed: bool = True) -> Files:
    """Pick from a run's ``files`` what ``--update`` writes into ``folder``.

    A stored record stays for as long as its results do, and so names the run that first gave them.
    A chapter with no results keeps its record until its page changes.
    """
    if record_file(chapter) not in files:
        return {}
    record = json.loads(files[record_file(chapter)])
    stored = _read_record(chapter, folder)
    table = results_file(chapter)
    if table not in files:
        return with_record(chapter, record, {}) if page_changed or not stored else {}
    results = {table: files[table]}
    is_unchanged = stored.get("files") == {table: checksum(files[table])}
    if is_unchanged and stored["parameters"] == record["parameters"]:
        return results
    return with_record(chapter, record, results)
