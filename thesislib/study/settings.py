"""The environment variables through which the command line steers a notebook's kernel."""

import os
from pathlib import Path

JOBS = "THESISLIB_JOBS"
CACHE = "THESISLIB_CACHE"
OUT = "THESISLIB_OUT"
PROGRESS = "THESISLIB_PROGRESS"
SCHEDULER = "THESISLIB_SCHEDULER"


class UserError(Exception):
    """A fault in what the user asked for. The command line prints it without a traceback."""


def path_setting(name: str) -> Path | None:
    value = os.environ.get(name)
    return Path(value) if value else None
