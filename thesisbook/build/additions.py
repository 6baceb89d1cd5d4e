"""A user's own methods, base learner and data in a chapter.

Chapters 3, 4, 5 and 9 take them through three parameters, and chapters 6, 6b and 7 the first:

``extra_methods``
    ``MODULE:NAME`` of a dict from names to classifiers, decoders or codes.
``base_learner``
    ``MODULE:NAME`` of a binary classifier or of its class, to replace that of the publication.
``datasets``
    The names of bundled sets, and ``FILE:COLUMN`` for a file and its column of labels.

``MODULE`` is found from the user's folder, or is a path such as ``lab/mine.py``. In a notebook that
the user edits, the first two parameters may be the objects themselves.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module, reload
from operator import attrgetter
from pathlib import Path

import pandas as pd

from thesisbook.build.variables import WORKDIR
from thesisbook.results import USER, VARIANT_MARK
from thesislib._internal.outputs import checksum
from thesislib._internal.typing import Classifier
from thesislib.datasets import LabelledTable, published, read_table, uci_names
from thesislib.evaluation import Protocol, get_protocol, settings
from thesislib.evaluation.cross_validation import as_estimator
from thesislib.evaluation.fingerprint import Fingerprints
from thesislib.evaluation.user_code import is_user_module
from thesislib.exceptions import UserError

# The names of the chapters' own extra methods, and the short headings of their tables. A user's
# method needs another name. The names are repeated here by hand, so keep them in step.
_RESERVED_NAMES = {
    "p-value",
    "multinomial",
    "Multinomial",
    "Vovk",
    "MCCD, default code",
    "Eq. 3",
    "Spectral",
    "LC-ECOC",
    "FP",
    "Perf",
    "Sep",
    "BGP Cent",
    "BGP Sing",
    "BGP Comp",
    "BGP Aver",
    "NN",
    "Pr",
    "HDA.NN",
    "HDA.Pr",
    "HDA.RF",
    "HDA.NB",
}


def _user_path(text: str) -> Path:
    """Resolve a path from the folder in which the user gave the command.

    The command line starts a Jupyter kernel in another folder, so the working folder may not do.
    """
    folder = settings.path_setting(WORKDIR) or Path.cwd()
    return folder / Path(text).expanduser()


def _import(parameter: str, text: str) -> object:
    """Return what ``module:NAME`` or ``path/to/module.py:NAME`` stands for."""
    module_name, _, attribute = text.strip().rpartition(":")
    if not module_name or not attribute:
        raise UserError(f"The parameter {parameter} takes MODULE:NAME, as in mine:X; got {text!r}.")
    folder = _user_path(".")
    if module_name.endswith(".py"):
        folder = _user_path(module_name).parent
        module_name = Path(module_name).stem
    sys.path.insert(0, str(folder))
    try:
        # A kernel that runs the chapter again should see the edits since.
        if module_name in sys.modules and module_name != "__main__" and is_user_module(module_name):
            reload(sys.modules[module_name])
        return attrgetter(attribute)(import_module(module_name))
    except Exception as error:  # importing runs the user's code, which may raise anything
        cause = f"{type(error).__name__}: {error}"
        raise UserError(f"Cannot load {parameter} from {text}. {cause}") from error
    finally:
        # From here on, the folder must not hide an installed package.
        sys.path.remove(str(folder))
        sys.path.append(str(folder))


def _load_methods(given: object, protocol: Protocol) -> dict[str, Classifier]:
    if not given:
        return {}
    methods = _import("extra_methods", given) if isinstance(given, str) else given
    if not isinstance(methods, Mapping) or not all(isinstance(name, str) for name in methods):
        raise UserError(f"extra_methods must be a dict from names to methods; got {methods!r}.")
    for name, method in methods.items():
        if name in _RESERVED_NAMES or name in protocol.methods or VARIANT_MARK in name:
            raise UserError(f"The chapter keeps the name {name!r} for itself. Rename your method.")
        try:
            as_estimator(name, method, protocol)
        except TypeError as error:
            raise UserError(str(error)) from None
    return dict(methods)


def _load_learner(given: object) -> Classifier | None:
    if isinstance(given, str):
        given = _import("base_learner", given) if given else None
    learner = given() if isinstance(given, type) else given
    if learner is not None and not hasattr(learner, "fit"):
        raise UserError(f"base_learner must be a binary classifier; got {learner!r}.")
    return learner


def _file_and_target(text: str) -> tuple[Path, str]:
    """Split ``FILE:COLUMN`` into the file's path and the name of its column of labels.

    Both may hold colons, so the split is at the first colon that follows the name of a file.
    """
    for position, character in enumerate(text):
        if character == ":" and (path := _user_path(text[:position])).is_file():
            return path, text[position + 1 :]
    if ":" in text:
        raise UserError(f"There is no file {text.rpartition(':')[0]!r}, which datasets names.")
    raise UserError(
        f"Unknown data set {text!r}. Name a file of your own as FILE:COLUMN, with its column of "
        f"labels, or choose from {', '.join(uci_names())}."
    )


@dataclass(frozen=True)
class Additions:
    """What a user has added to a chapter's experiment. It is false if that is nothing."""

    methods: dict[str, Classifier]
    base_learner: Classifier | None
    datasets: dict[str, str | LabelledTable]  # all sets of the run: a bundled name, or a table
    own_datasets: list[str]  # the names of the sets that the publication does not have
    checksums: dict[str, str]  # of the sets that come from files, by name
    has_all_sets: bool  # whether the run has every set of the publication

    @classmethod
    def read(
        cls,
        chapter: str,
        datasets: str | Sequence[str],
        extra_methods: object,
        base_learner: object,
    ) -> "Additions":
        """Load what the three parameters name, for the chapter whose number is ``chapter``."""
        # Chapter 6b has the protocol of chapter 6.
        protocol = get_protocol(chapter.removesuffix("b"))
        loaded: dict[str, str | LabelledTable] = {}
        checksums = {}
        items = datasets.split(",") if isinstance(datasets, str) else datasets
        for item in dict.fromkeys(map(str.strip, items)):
            if item in uci_names():
                loaded[item] = item
                continue
            path, target = _file_and_target(item)
            # A file goes by its bare name, unless that could be the name of another set.
            name = path.name if "." in path.name and path.name not in loaded else item
            loaded[name] = read_table(path, target)
            checksums[name] = checksum(path.read_bytes())
        return cls(
            methods=_load_methods(extra_methods, protocol),
            base_learner=_load_learner(base_learner),
            datasets=loaded,
            own_datasets=[name for name in loaded if name not in protocol.datasets],
            checksums=checksums,
            has_all_sets=set(protocol.datasets) <= set(loaded),
        )

    def __bool__(self) -> bool:
        return bool(self.methods or self.own_datasets or self.base_learner is not None)

    def remark(self) -> str:
        """A sentence that names the additions."""
        parts = [*self.methods, *self.own_datasets]
        if self.base_learner is not None:
            learner = " ".join(repr(self.base_learner).split())
            parts.append(f"every result of the base learner {learner}")
        return f"Yours, and no part of the publication: {'; '.join(parts)}."

    def record(self) -> dict[str, object]:
        """Hashes of the user's code and files, for the record of the run."""
        estimators = dict(self.methods)
        if self.base_learner is not None:
            estimators["base_learner"] = self.base_learner
        fingerprints = Fingerprints()
        return {
            "fingerprints": {name: fingerprints.of(value) for name, value in estimators.items()},
            "sha256": self.checksums,
        }

    def _is_affected(self, results: pd.DataFrame) -> pd.Series:
        """Whether the additions have a part in each row, of our results or of the published ones."""
        variants = results.get("variant", pd.Series("main", index=results.index))
        is_affected = results["method"].isin(list(self.methods))
        is_affected |= results["dataset"].isin(self.own_datasets)
        # These must match the names that experiments/instance_decompositions.py gives its t-tests.
        is_affected |= variants.isin([f"IDS against your {name}" for name in self.methods])
        is_affected |= self.base_learner is not None
        if self and self.datasets:
            # A rank or a test over data sets depends on all the methods and data in the run.
            # Such a row has "" as its data set.
            is_affected |= results["dataset"] == ""
        # These variants are recomputed from a published table, so no addition has a part in them.
        return is_affected & ~variants.str.startswith("from the published")

    def label(self, results: pd.DataFrame) -> pd.DataFrame:
        """Set the ``source``, which names the publication, to ``USER`` where additions had a part."""
        return results.assign(source=results["source"].mask(self._is_affected(results), USER))

    def published(self) -> pd.DataFrame:
        """Return the published results, with no value where this run is not comparable."""
        results = published()
        is_incomparable = self._is_affected(results)
        if not self.has_all_sets:
            is_incomparable |= results["dataset"] == ""
        return results.assign(value=results["value"].mask(is_incomparable))
