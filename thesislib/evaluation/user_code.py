"""Telling a user's own modules from installed ones, and sending their code to workers.

Users edit their own modules between runs. So the cache of results is keyed on those modules' files,
and a worker process must not go on with a version that it imported earlier.
"""

import pickle
import sys
import sysconfig
from functools import cache
from importlib import invalidate_caches
from pathlib import Path
from types import ModuleType

import cloudpickle

from thesislib.evaluation.provenance import OUR_PACKAGES

# The path, size and modification time of each of the user's files.
FileStates = list[tuple[Path, int, int]]

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
# Source files and compiled extensions.
_CODE_SUFFIXES = (".py", ".so", ".pyd")

# The name of the running script or notebook, here and in a worker process.
_SCRIPT_NAMES = ("__main__", "__mp_main__")

# In a worker: the state of the user's files when it last ran a task.
_last_states: FileStates = []


def _file_of(module: object) -> Path | None:
    # A lazy module would import something to answer getattr.
    file = getattr(module, "__dict__", {}).get("__file__")
    return Path(file) if isinstance(file, str) else None


def _folders_of(module: object) -> list[Path]:
    """The folders of a package. A plain module has none."""
    return [Path(folder) for folder in getattr(module, "__dict__", {}).get("__path__") or ()]


@cache
def _is_installed(path: Path) -> bool:
    is_in_packages = "site-packages" in path.parts or "dist-packages" in path.parts
    return is_in_packages or path.is_relative_to(_STANDARD_LIBRARY)


def is_user_module(name: str) -> bool:
    """Whether a module is a notebook, a script, or Python source outside the installed packages."""
    if name.partition(".")[0] in OUR_PACKAGES:
        return False
    module = sys.modules.get(name)
    # A module that is not imported has no file to show that it is installed.
    if name == "__main__" or module is None:
        return True
    if file := _file_of(module):
        return file.suffix == ".py" and not _is_installed(file)
    # A package with no __init__.py has no file.
    return not all(map(_is_installed, _folders_of(module)))


def users_modules() -> list[ModuleType]:
    """The user's modules that have been imported, but for the running script or notebook.

    A module that is listed under a second name as well is returned once.
    """
    return [
        module
        for name, module in list(sys.modules.items())
        if name not in _SCRIPT_NAMES
        and is_user_module(name)
        and getattr(module, "__name__", None) == name
    ]


def module_files(module: ModuleType) -> list[Path]:
    """The file of a module, or all the code in a package."""
    files = {_file_of(module)}
    for folder in _folders_of(module):
        files.update(folder.rglob("*"))
    return sorted(file for file in files if file and file.suffix in _CODE_SUFFIXES)


def users_files() -> list[Path]:
    """The files of the user's modules, and those beside them, which a function may import later.

    The running script is left out, since what it defines is never cached.
    """
    script = _file_of(sys.modules["__main__"])
    files: set[Path] = set()
    folders: set[Path] = set()
    for module in users_modules():
        files.update(module_files(module))
        if file := _file_of(module):
            folders.add(file.parent)
    for folder in folders:
        files.update(folder.glob("*.py"))
        for package in {file.parent for file in folder.glob("*/*.py")}:
            files.update(package.rglob("*.py"))
    return sorted(file for file in files if file != script and file.is_file())


def file_states() -> FileStates:
    return [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in users_files()]


def forget_edited(states: FileStates) -> None:
    """Make a worker import the user's modules anew, if any has changed since its last task."""
    if states == _last_states:
        return
    for module in users_modules():
        del sys.modules[module.__name__]
    invalidate_caches()
    _last_states[:] = states


def pickle_with_code(value: object, modules: list[ModuleType]) -> bytes:
    """Pickle with the code of ``modules``. A worker may lack them, or hold an older version."""
    registered = cloudpickle.list_registry_pickle_by_value()
    added = [module for module in modules if module.__name__ not in registered]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(value)
    except (TypeError, pickle.PicklingError):
        pass
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)
    # The code uses a lock, an open file or the like, so the worker must import it.
    return cloudpickle.dumps(value)
