"""Fetching the files that we may not redistribute, and checking them by hash."""

import csv
import os
import warnings
from collections.abc import Iterable
from pathlib import Path

from thesislib.datasets._location import DATA_FOLDER

FOLDER = "THESISLIB_DATA"
OFFLINE = "THESISLIB_OFFLINE"
MANIFEST = DATA_FOLDER / "downloads.csv"


class DataUnavailableError(OSError):
    """A data set is not on this machine, and could not be downloaded."""


def given_folder() -> Path | None:
    folder = os.environ.get(FOLDER)
    return Path(folder).expanduser().resolve() if folder else None


def _fetch_file(name: str, sha256: str, url: str, offline: bool) -> Path:
    try:
        with warnings.catch_warnings():
            # In a notebook, pooch's progress bar complains about widgets that we never ask for.
            warnings.filterwarnings("ignore", "IProgress not found")
            import pooch
    except ImportError as error:
        raise DataUnavailableError("Downloads need pooch, from thesislib's book extra.") from error

    cache = Path(pooch.os_cache("thesislib"))
    given = given_folder()
    places = [folder / name for folder in (given, cache) if folder]
    for path in places:
        if path.is_file() and pooch.file_hash(str(path)) == sha256:
            return path

    damaged = [path for path in places if path.exists()]
    fault = f"{damaged[0]} does not have the expected hash" if damaged else f"{name} is missing"
    remedy = f"Put the file from {url} in a folder, and name that folder in {FOLDER}."
    if offline or os.environ.get(OFFLINE, "").lower() not in ("", "0", "false", "no"):
        raise DataUnavailableError(f"{fault}, and downloads are switched off. {remedy}")
    store = pooch.create(cache, "", registry={name: sha256}, urls={name: url}, retry_if_failed=2)
    try:
        return Path(store.fetch(name, downloader=pooch.HTTPDownloader(timeout=20)))
    except OSError as error:  # first, since some of requests' errors are ValueErrors too
        cause = f"{type(error).__name__}: {error}"
        raise DataUnavailableError(
            f"{fault}, and its download failed ({cause}). {remedy}"
        ) from error
    except ValueError as error:
        cause = "has the wrong hash" if "hash" in str(error) else f"failed ({error})"
        raise DataUnavailableError(f"The download of {name} {cause}. {remedy}") from error


def fetch(dataset: str, offline: bool = False) -> dict[str, Path]:
    """Return a data set's files by name. The folder in ``THESISLIB_DATA`` is only ever read."""
    with MANIFEST.open(encoding="utf-8") as file:
        entries = [entry for entry in csv.DictReader(file) if entry["dataset"] == dataset]
    return {
        entry["file"]: _fetch_file(entry["file"], entry["sha256"], entry["url"], offline)
        for entry in entries
    }


def why_unavailable(datasets: Iterable[str], offline: bool = False) -> str | None:
    """Fetch the data sets, and return what went wrong, if anything."""
    try:
        for dataset in datasets:
            fetch(dataset, offline)
    except DataUnavailableError as error:
        return str(error)
    return None
