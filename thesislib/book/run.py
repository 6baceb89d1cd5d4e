"""One run of a notebook, from the inside: its parameters, and the files that it leaves."""

import os
import re
from pathlib import Path
from typing import Any

import pandas as pd

from thesislib._errors import UserError
from thesislib.book.additions import Additions
from thesislib.book.chapters import Chapter
from thesislib.book.outputs import OutputFolder
from thesislib.book.parameters import read_parameters
from thesislib.book.record import with_record
from thesislib.datasets._location import PROJECT_ROOT
from thesislib.datasets.published import COLUMNS, KEY
from thesislib.display.export import csv_bytes, page
from thesislib.display.text import show_list, show_text
from thesislib.evaluation import Result, settings
from thesislib.evaluation.provenance import software

# The kernel's own names, the output folder, and imported constants.
_NO_PARAMETER = re.compile(r"_.*|In|Out|out|[A-Z][A-Z_\d]+")


def _is_plain(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float)


class Run:
    """Made right after the parameters cell, from the notebook's ``globals()``.

    It checks a chapter's parameters, and gives each the type of its default there.
    With an output folder, which the parameter ``out`` or the command line gives, it gathers the
    results and exhibits. None is written before :meth:`finish`, so a failed run changes nothing.
    """

    def __init__(self, name: str, namespace: dict[str, Any], figures: str = "figures") -> None:
        self.name, self._namespace = name, namespace
        if (path := PROJECT_ROOT / "chapters" / f"{name}.ipynb").is_file():
            namespace |= read_parameters(namespace, Chapter.read(path).defaults)
        out = namespace.get("out") or settings.path_setting(settings.OUT)
        self.out = Path(str(out)).expanduser().resolve() if out else None
        parameters = {
            key: value
            for key, value in namespace.items()
            if _is_plain(value) and not _NO_PARAMETER.fullmatch(key)
        }
        self.record: dict[str, Any] = {"chapter": name, "parameters": parameters}
        self.record |= {"seed": parameters.get("seed"), **software()}
        self._additions: Additions | None = None
        page.files = {} if self.out else None
        page.tables, page.figures, page.remark = f"tables/{name}", figures, ""
        os.environ.setdefault(settings.JOBS, "-1")
        if self.out and namespace.get("out"):
            try:
                self.out.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise UserError(f"Cannot write to {self.out}: {error.strerror}.") from None
            OutputFolder(self.out).check(name, [f"results/{name}.csv"])
            os.environ.setdefault(settings.CACHE, str(self.out / "cache"))

    def additions(self) -> Additions:
        """Load what the parameters ``datasets``, ``extra_methods`` and ``base_learner`` name."""
        given = (self._namespace[key] for key in ("datasets", "extra_methods", "base_learner"))
        self._additions = found = Additions.read(self.name.partition("-")[0].lstrip("0"), *given)
        if found:
            self.record["additions"] = found.record()
            show_text(
                f"{found.remark()} The numbers in the text follow this run, but its sentences were "
                "written for the source's experiment.",
                lead="This page includes your own work.",
            )
            for name in found.checksums:
                show_text(f"How {name} was read:")
                show_list(found.datasets[name].notes)
        return found

    def mark_exhibits(self) -> None:
        """From here on, captions name what is the user's. Saving the results starts this too."""
        page.remark = self._additions.remark() if self._additions else ""

    def add_file(self, path: str, content: bytes) -> None:
        if page.files is not None:
            page.files[path] = content

    def save(
        self, results: pd.DataFrame, main: Result | None = None, **folds: pd.DataFrame
    ) -> None:
        """Keep the chapter's results, the seeds of its ``main`` evaluation, and values by fold."""
        if results.duplicated([*KEY, "variant"]).any():
            raise ValueError(f"The results of {self.name} give some cell twice.")
        if self._additions:
            results = self._additions.label(results)
        self.mark_exhibits()
        if main is not None:
            self.record["seeds_by_repeat_and_fold"] = main.provenance["seeds"]
        tables = {f"folds/{self.name}-{name}": frame for name, frame in folds.items()}
        numbers = results[["value", "std"]].astype(float).round(4) + 0.0
        tables[f"results/{self.name}"] = results.assign(**numbers)[COLUMNS]
        for path, frame in tables.items() if self.out else ():
            self.add_file(f"{path}.csv", csv_bytes(frame, index=False, mark=False))

    def finish(self) -> None:
        """Write the files and their record, if the run has an output folder."""
        if self.out:
            files = with_record(self.name, self.record, page.files or {})
            OutputFolder(self.out).publish({self.name: files})
