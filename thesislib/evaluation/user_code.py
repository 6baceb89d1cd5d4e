"""Telling a user's own modules from installed ones, and sending them to workers."""

import pickle
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import invalidate_caches
from pathlib import Path
from typing import Any

import cloudpickle

Stamps = dict[str, tuple[int, int] | None]
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
# In a worker: the state of the user's files when it last ran a task.
_stamps_seen: Stamps = {}


@cache
def _is_installed(location: str) -> bool:
    path = Path(location)
    in_packages = {"site-packages", "dist-packages"} & set(path.parts)
    return bool(in_packages) or path.is_relative_to(_STANDARD_LIBRARY)


def _attribute(module: Any, name: str) -> Any:
    """A lazy module would import something to answer getattr."""
    return getattr(module, "__dict__", {}).get(name)


def is_users(name: str) -> bool:
    """Whether a module is a notebook, a script, or Python source outside the installed packages."""
    if name.partition(".")[0] == "thesislib":
        return False
    module = sys.modules.get(name)
    if name == "__main__" or module is None:
        return True
    if isinstance(file := _attribute(module, "__file__"), str):
        return file.endswith(".py") and not _is_installed(file)
    # A folder with no __init__.py has no file.
    return not all(map(_is_installed, _attribute(module, "__path__") or ()))


def file_stamp(module: Any) -> tuple[int, int] | None:
    try:
        status = Path(_attribute(module, "__file__")).stat()
    except (TypeError, OSError):
        return None
    return status.st_size, status.st_mtime_ns


def forget_edited(stamps: Stamps) -> None:
    """Make a worker import the user's modules anew, if any has changed since its last task."""
    if stamps != _stamps_seen:
        for name in stamps.keys() - {"__main__", "__mp_main__"}:
            sys.modules.pop(name, None)
        invalidate_caches()
        _stamps_seen.clear()
        _stamps_seen.update(stamps)


@contextmanager
def _by_value(modules: list[Any]) -> Iterator[None]:
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def users_modules() -> list[Any]:
    registered = cloudpickle.list_registry_pickle_by_value()
    return [
        module
        for name, module in list(sys.modules.items())
        if is_users(name) and _attribute(module, "__name__") == name and name not in registered
    ]


def pack(value: Any, modules: list[Any]) -> bytes:
    """Pickle with the code of ``modules``. A worker may lack them, or hold an older version."""
    try:
        with _by_value(modules):
            return cloudpickle.dumps(value)
    except (TypeError, pickle.PicklingError):
        # The code uses a lock, an open file or the like, so the worker must import it.
        return cloudpickle.dumps(value)
