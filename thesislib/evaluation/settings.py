"""The environment variables that give the runner its defaults. The command line sets them too."""

import os
from pathlib import Path

JOBS = "THESISLIB_JOBS"  # the number of worker processes
CACHE = "THESISLIB_CACHE"  # the folder of finished tasks
SCHEDULER = "THESISLIB_SCHEDULER"  # the address of a Dask scheduler


def path_setting(name: str) -> Path | None:
    value = os.environ.get(name)
    return Path(value) if value else None
