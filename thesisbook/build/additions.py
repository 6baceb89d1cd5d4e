"""A user's own methods, base learner and data, as a chapter's parameters name them."""

import hashlib
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from importlib import import_module, reload
from pathlib import Path
from typing import Any

import pandas as pd

from thesisbook.experiments.results import USER, VARIANT_MARK
from thesislib._errors import UserError
from thesislib.datasets import read_table, uci_names
from thesislib.datasets.published import published
from thesislib.evaluation import get_protocol, settings
from thesislib.evaluation.fingerprint import Fingerprints
from thesislib.evaluation.user_code import is_users

# The chapters' controls, and the short headings of their tables.
_TAKEN = (
    *("p-value", "multinomial", "Multinomial", "Vovk", "MCCD, default code", "Eq. 3", "Spectral"),
    *("LC-ECOC", "FP", "Perf", "Sep", "BGP Cent", "BGP Sing", "BGP Comp", "BGP Aver"),
)


def _user_path(text: str) -> Path:
    """The command line starts a kernel in another folder than the user's."""
    return (settings.path_setting(settings.WORKDIR) or Path.cwd()) / Path(text).expanduser()


def _import(parameter: str, text: str) -> Any:
    """Return what ``module:NAME`` or ``path/to/module.py:NAME`` stands for."""
    module, _, attribute = text.strip().rpartition(":")
    if not module or not attribute:
        raise UserError(f"The parameter {parameter} takes MODULE:NAME, as in mine:X; got {text!r}.")
    folder = _user_path(".")
    if module.endswith(".py"):
        folder, module = _user_path(module).parent, Path(module).stem
    sys.path.insert(0, str(folder))
    try:
        # A kernel that runs the chapter again should see the edits since.
        known = module in sys.modules and module != "__main__" and is_users(module)
        loaded = reload(sys.modules[module]) if known else import_module(module)
        return reduce(getattr, attribute.split("."), loaded)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise UserError(f"Cannot load {parameter} from {text}. {cause}") from error
    finally:
        # From here on, the folder must not hide an installed package.
        sys.path.remove(str(folder))
        sys.path.append(str(folder))


def _methods(given: Any, taken: list[str]) -> dict[str, Any]:
    methods = _import("extra_methods", given) if isinstance(given, str) and given else given or {}
    if not isinstance(methods, Mapping) or not all(isinstance(name, str) for name in methods):
        raise UserError(f"extra_methods must be a dict from names to methods; got {methods!r}.")
    for name, method in methods.items():
        if name in taken or VARIANT_MARK in name:
            raise UserError(f"The chapter keeps the name {name!r} for itself. Rename your method.")
        if isinstance(method, type) or not hasattr(method, "fit"):
            raise UserError(f"The method {name!r} is no classifier or decoder object: {method!r}.")
    return dict(methods)


def _learner(given: Any) -> Any:
    if isinstance(given, str):
        given = _import("base_learner", given) if given else None
    learner = given() if isinstance(given, type) else given
    if learner is not None and not hasattr(learner, "fit"):
        raise UserError(f"base_learner must be a binary classifier; got {learner!r}.")
    return learner


def _file_and_target(text: str) -> tuple[Path, str]:
    """Both a path and a column's name may hold colons."""
    for position in (position for position, character in enumerate(text) if character == ":"):
        if (path := _user_path(text[:position])).is_file():
            return path, text[position + 1 :]
    if ":" in text:
        raise UserError(f"There is no file {text.rpartition(':')[0]!r}, which datasets names.")
    raise UserError(
        f"Unknown data set {text!r}. Name a file of your own as FILE:COLUMN, with its column of "
        f"labels, or choose from {', '.join(uci_names())}."
    )


@dataclass(frozen=True)
class Additions:
    """``datasets`` holds all of the run's sets by name, and ``own_datasets`` those the source lacks."""

    methods: dict[str, Any]
    base_learner: Any
    datasets: dict[str, Any]
    own_datasets: list[str]
    checksums: dict[str, str]
    has_all_sets: bool = True

    @classmethod
    def read(
        cls, chapter: str, datasets: Any, extra_methods: Any, base_learner: Any
    ) -> "Additions":
        protocol = get_protocol(chapter)
        loaded: dict[str, Any] = {}
        checksums = {}
        items = datasets.split(",") if isinstance(datasets, str) else datasets
        for item in dict.fromkeys(text.strip() for text in items):
            if item in uci_names():
                loaded[item] = item
                continue
            path, target = _file_and_target(item)
            name = path.name if "." in path.name and path.name not in loaded else item
            loaded[name] = read_table(path, target)
            checksums[name] = hashlib.sha256(path.read_bytes()).hexdigest()
        methods = _methods(extra_methods, [*protocol.methods, *_TAKEN])
        own = [name for name in loaded if name not in protocol.datasets]
        has_all = set(protocol.datasets) <= set(loaded)
        return cls(methods, _learner(base_learner), loaded, own, checksums, has_all)

    def __bool__(self) -> bool:
        return bool(self.methods or self.own_datasets or self.base_learner is not None)

    def remark(self) -> str:
        """The sentence that ends each caption."""
        learner = " ".join(repr(self.base_learner).split())
        parts = [*self.methods, *self.own_datasets]
        parts += (
            [] if self.base_learner is None else [f"every result of the base learner {learner}"]
        )
        return f"Yours, and no part of the source: {'; '.join(parts)}."

    def record(self) -> dict[str, Any]:
        fingerprint = Fingerprints().of
        learner = {} if self.base_learner is None else {"base_learner": self.base_learner}
        code = {name: fingerprint(part) for name, part in (self.methods | learner).items()}
        return {"fingerprints": code, "sha256": self.checksums}

    def _affect(self, cells: pd.DataFrame) -> pd.Series:
        # A rank or a test over data sets depends on all the methods and data in the run.
        summaries = (cells["dataset"] == "") & bool(self)
        rivals = [f"IDS against your {name}" for name in self.methods]
        own = cells["method"].isin(list(self.methods)) | cells["dataset"].isin(self.own_datasets)
        variants = cells.get("variant", pd.Series("main", cells.index))
        affected = own | variants.isin(rivals) | summaries | (self.base_learner is not None)
        return affected & ~variants.str.startswith("from the published")

    def label(self, results: pd.DataFrame) -> pd.DataFrame:
        """Take the source's name off the rows that are not its experiment."""
        return results.assign(source=results["source"].mask(self._affect(results), USER))

    def published(self) -> pd.DataFrame:
        """Return the published cells, with no value where this run is not comparable."""
        cells = published()
        over_other_sets = (cells["dataset"] == "") & (not self.has_all_sets)
        return cells.assign(value=cells["value"].mask(self._affect(cells) | over_other_sets))
