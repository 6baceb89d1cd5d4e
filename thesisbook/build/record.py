"""A chapter's results file, and its *record*: the parameters, versions and files of a run.

The *stored* results and records are those that are kept with the book, under ``data/``.
"""

import json
from pathlib import Path
from typing import Any

from thesislib._internal.outputs import Files, checksum, with_record

# A chapter that lacks a download copies that section's results from the stored run. Its record lists
# those rows under this key.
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

    That is the results file, and a new record only if the results or the parameters have changed.
    So a stored record names the run that first gave its results. A chapter with no results keeps its
    record until its page changes.
    """
    if record_file(chapter) not in files:
        return {}
    record = json.loads(files[record_file(chapter)])
    stored = _read_record(chapter, folder)
    results_path = results_file(chapter)
    if results_path in files:
        results = {results_path: files[results_path]}
        has_same_results = stored.get("files") == {results_path: checksum(files[results_path])}
        keeps_record = has_same_results and stored.get("parameters") == record["parameters"]
    else:
        results = {}
        keeps_record = bool(stored) and not page_changed
    if keeps_record:
        return results
    return with_record(chapter, record, results)
