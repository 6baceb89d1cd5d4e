"""Ending a helper process when the process that it works for has been killed."""

import os
import threading
import time
from contextlib import suppress


def _watch(owner: int, parent: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        while os.getppid() == parent:
            os.kill(owner, 0)  # only asks if it exists: it may have died before we began
            time.sleep(0.5)
    os._exit(1)


def exit_with(owner: int) -> None:
    """Exit within a second of the process ``owner``. Windows has no signal 0, and goes without."""
    if os.name == "posix":
        threading.Thread(target=_watch, args=(owner, os.getppid()), daemon=True).start()
