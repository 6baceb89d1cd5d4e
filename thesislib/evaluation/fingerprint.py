"""Hashing a value together with the code behind it, for the keys of the cache.

A pickle names a class or function, and so hides an edit to it. Here a user's code is described by
its bytecode and by all that it refers to. An installed package is described by its version or
its files.
"""

import dis
import hashlib
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, reduce
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MappingProxyType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from thesislib.evaluation.provenance import UPPER_LAYERS, package_versions, source_fingerprint
from thesislib.evaluation.user_code import file_stamp, is_users

_PLAIN = {str, int, float, bool, bytes, tuple, list, dict, type(None)}
_VERSIONED = {"numpy", "scipy", "sklearn", "numba", "pandas", "thesislib", *sys.stdlib_module_names}
_BOOKKEEPING = {
    *("__doc__", "__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "__annotations__"),
    *("__dataclass_fields__", "__dataclass_params__", "_abc_impl", "__warningregistry__"),
    *("__builtins__", "__cached__", "__file__", "__loader__", "__path__", "__spec__"),
}
_LIBRARY_AT_IMPORT = source_fingerprint(UPPER_LAYERS)


def _is_followed(module: str) -> bool:
    package, _, rest = module.partition(".")
    return is_users(module) or (package == "thesislib" and rest.partition(".")[0] in UPPER_LAYERS)


def _is_importable(function: Any) -> bool:
    module = sys.modules.get(function.__module__)
    path = function.__qualname__.split(".")
    return reduce(lambda owner, name: getattr(owner, name, None), path, module) is function


def _on_disk(module: str) -> bytes:
    """A worker gets some code by importing it, and so runs the file and not what we hold."""
    loaded: Any = sys.modules.get(module)
    followed = module != "__main__" and is_users(module) and file_stamp(loaded)
    return Path(loaded.__file__).read_bytes() if followed else b""


def _wraps_a_function(obj: Any) -> bool:
    """Find what functools.cache or numba.njit makes, whose pickle does not describe the code."""
    if not callable(obj) or "__wrapped__" not in getattr(obj, "__dict__", ()):
        return False
    return type(obj).__module__.startswith("numba") or isinstance(obj.__reduce_ex__(4), str)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _references(function: FunctionType) -> dict[str, Any]:
    """The globals that a function reads, and the modules that it imports when it runs."""
    found, steps = {}, list(_instructions(function.__code__))
    for position, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in function.__globals__:
            found[step.argval] = function.__globals__[step.argval]
        elif step.opname == "IMPORT_NAME":
            level, members = (earlier.argval for earlier in steps[position - 2 : position])
            name = resolve_name("." * level + step.argval, function.__globals__.get("__package__"))
            for target in (name, *(f"{name}.{member}" for member in members or ())):
                with suppress(ImportError):
                    found[f"import {target}"] = import_module(target), _on_disk(target)
    return found


def _members(owner: Any) -> list[tuple[str, Any]]:
    return [item for item in sorted(vars(owner).items()) if item[0] not in _BOOKKEEPING]


def _file_stamps(package: str) -> list[tuple[str, int, int]]:
    """Reinstalling an edited package need not change its version, but it rewrites the files."""
    attributes = vars(sys.modules[package])
    files = [Path(attributes["__file__"])] if attributes.get("__file__") else []
    for folder in attributes.get("__path__", []):
        files += [path for path in Path(folder).rglob("*") if path.suffix in (".py", ".so", ".pyd")]
    return sorted((path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files)


class _Describer(pickle.Pickler):
    def __init__(self, digest: Any, stamps: dict[str, str]) -> None:
        super().__init__(SimpleNamespace(write=digest.update), protocol=4)
        # Without pickle's own memo, equal values give equal bytes.
        self.fast = True
        self.stamps = stamps
        self.seen: dict[int, tuple[int, Any]] = {}

    def _by_name(self, module: str, name: str) -> tuple:
        package = module.partition(".")[0]
        if package not in self.stamps:
            self.stamps[package] = "" if package in _VERSIONED else repr(_file_stamps(package))
        return module, name, self.stamps[package]

    def _by_content(self, obj: Any) -> tuple:
        if id(obj) in self.seen:
            return "seen", self.seen[id(obj)][0]
        self.seen[id(obj)] = len(self.seen), obj
        if isinstance(obj, ModuleType):
            return "module", _members(obj)
        if isinstance(obj, type):
            return "class", obj.__qualname__, obj.__bases__, _members(obj)
        cells = [cell.cell_contents for cell in obj.__closure__ or ()]
        defaults = obj.__defaults__, obj.__kwdefaults__
        return "function", obj.__code__, defaults, cells, _references(obj), _members(obj)

    def persistent_id(self, obj: Any) -> tuple | None:
        if type(obj) in _PLAIN:
            return None
        if isinstance(obj, ModuleType):
            followed = _is_followed(obj.__name__)
            return self._by_content(obj) if followed else self._by_name(obj.__name__, "")
        if isinstance(obj, type | FunctionType):
            module = obj.__module__ or "__main__"
            if _is_followed(module) or not (isinstance(obj, type) or _is_importable(obj)):
                return self._by_content(obj)
            return self._by_name(module, obj.__qualname__)
        if isinstance(obj, BuiltinFunctionType) and obj.__module__:
            return self._by_name(obj.__module__, obj.__qualname__)
        if isinstance(obj, CodeType):
            names = obj.co_names, obj.co_varnames, obj.co_argcount, obj.co_kwonlyargcount
            return obj.co_code, obj.co_consts, obj.co_exceptiontable, names
        if isinstance(obj, set | frozenset):
            return "set", sorted(obj, key=repr)
        if isinstance(obj, MappingProxyType):
            return "mapping", dict(obj)
        if isinstance(obj, property):
            return "property", obj.fget, obj.fset
        if isinstance(obj, cached_property):
            return "property", obj.func
        if isinstance(obj, staticmethod | classmethod):
            return type(obj), obj.__func__
        if _wraps_a_function(obj):
            return type(obj), obj.__wrapped__, _on_disk(obj.__module__)
        return None


class Fingerprints:
    """Hashes values, each only once. None stands for a value that cannot be described."""

    def __init__(self) -> None:
        # The files can have changed since their import, and may or may not have been reloaded.
        sources = _LIBRARY_AT_IMPORT, source_fingerprint(UPPER_LAYERS)
        self.library = repr([sources, sys.version_info[:2], package_versions()])
        self._known: dict[int, tuple[Any, str | None]] = {}
        self._stamps: dict[str, str] = {}

    def of(self, value: Any) -> str | None:
        if id(value) not in self._known:
            digest = hashlib.sha256()
            try:
                _Describer(digest, self._stamps).dump(value)
                self._known[id(value)] = value, digest.hexdigest()
            except Exception:  # pickling runs the value's own code, which may raise anything
                self._known[id(value)] = value, None
        return self._known[id(value)][1]
