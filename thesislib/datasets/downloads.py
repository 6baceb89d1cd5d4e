"""Fetching the files that we may not redistribute, and checking them by hash.

``data/downloads.csv`` gives each file's data set, address and SHA-256. A file is looked for in the
folder that ``THESISLIB_DATA`` names, which is only ever read, and then in the user's cache folder.
If neither has it, it is downloaded into the cache, unless ``THESISLIB_OFFLINE`` is set.
"""

import csv
import os
import warnings
from collections.abc import Iterable
from pathlib import Path

from thesislib.datasets._location import DATA_FOLDER

# The names of the environment variables that are described above.
FOLDER_VARIABLE = "THESISLIB_DATA"
OFFLINE_VARIABLE = "THESISLIB_OFFLINE"
MANIFEST = DATA_FOLDER / "downloads.csv"
# A failed download is tried this many more times.
_N_RETRIES = 2
# A server that is silent for this long counts as a failure.
_TIMEOUT_SECONDS = 20


class DataUnavailableError(OSError):
    """A data set is not on this machine, and could not be downloaded.

    The message gives the missing file's address. Put that file in a folder, and name the folder in
    the environment variable ``THESISLIB_DATA``.
    """


def given_folder() -> Path | None:
    """The folder that ``THESISLIB_DATA`` names, if any."""
    folder = os.environ.get(FOLDER_VARIABLE)
    return Path(folder).expanduser().resolve() if folder else None


def _is_offline() -> bool:
    return os.environ.get(OFFLINE_VARIABLE, "").lower() not in ("", "0", "false", "no")


def _fetch_file(name: str, sha256: str, url: str, *, offline: bool) -> Path:
    try:
        with warnings.catch_warnings():
            # In a notebook, pooch's progress bar complains about widgets that we never ask for.
            warnings.filterwarnings("ignore", "IProgress not found")
            import pooch
    except ImportError as error:
        raise DataUnavailableError("Downloads need pooch, from thesislib's book extra.") from error

    cache = Path(pooch.os_cache("thesislib"))
    paths = [folder / name for folder in (given_folder(), cache) if folder]
    for path in paths:
        if path.is_file() and pooch.file_hash(str(path)) == sha256:
            return path

    damaged = [path for path in paths if path.exists()]
    fault = f"{damaged[0]} does not have the expected hash" if damaged else f"{name} is missing"
    remedy = f"Put the file from {url} in a folder, and name that folder in {FOLDER_VARIABLE}."
    if offline or _is_offline():
        raise DataUnavailableError(f"{fault}, and downloads are switched off. {remedy}")

    store = pooch.create(
        cache, base_url="", registry={name: sha256}, urls={name: url}, retry_if_failed=_N_RETRIES
    )
    try:
        return Path(store.fetch(name, downloader=pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)))
    except OSError as error:  # first, since some of requests' errors are ValueErrors too
        cause = f"{type(error).__name__}: {error}"
        raise DataUnavailableError(
            f"{fault}, and its download failed ({cause}). {remedy}"
        ) from error
    except ValueError as error:
        cause = "has the wrong hash" if "hash" in str(error) else f"failed ({error})"
        raise DataUnavailableError(f"The download of {name} {cause}. {remedy}") from error


def fetch(dataset: str, offline: bool = False) -> dict[str, Path]:
    """Return the paths of a data set's files, by name. With ``offline``, none is downloaded."""
    with MANIFEST.open(encoding="utf-8") as file:
        entries = [entry for entry in csv.DictReader(file) if entry["dataset"] == dataset]
    return {
        entry["file"]: _fetch_file(entry["file"], entry["sha256"], entry["url"], offline=offline)
        for entry in entries
    }


def why_unavailable(datasets: Iterable[str], offline: bool = False) -> str | None:
    """Fetch the data sets, and return what went wrong, if anything."""
    try:
        for dataset in datasets:
            fetch(dataset, offline=offline)
    except DataUnavailableError as error:
        return str(error)
    return None
