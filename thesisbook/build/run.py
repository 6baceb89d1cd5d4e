"""One run of a notebook, from the inside: its parameters, and the files that it leaves."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from thesisbook.build.additions import Additions
from thesisbook.build.chapters import Chapter
from thesisbook.build.outputs import OutputFolder
from thesisbook.build.parameters import read_parameters
from thesisbook.build.record import COPIED_ROWS, with_record
from thesisbook.display.export import page
from thesisbook.display.text import glue_headlines, show_list, show_text
from thesisbook.experiments import scorecard, verdicts
from thesislib._errors import UserError
from thesislib._spreadsheets import csv_bytes
from thesislib.datasets._location import PROJECT_ROOT
from thesislib.datasets.published import COLUMNS, KEY
from thesislib.evaluation import Result, settings
from thesislib.evaluation.provenance import software

# The kernel's own names, the output folder, and imported constants.
_NO_PARAMETER = re.compile(r"_.*|In|Out|out|[A-Z][A-Z_\d]+")
# These choose what is run, and leave each cell comparable with the published one.
_SCOPE = {"datasets", "sources", "blocks", "extra_methods", "base_learner", "seed"}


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

    def __init__(self, name: str, namespace: dict[str, Any]) -> None:
        self.name, self._namespace = name, namespace
        self._changes: dict[str, Any] = {}
        self._is_quick, self.is_full = False, True
        if (path := PROJECT_ROOT / "chapters" / f"{name}.ipynb").is_file():
            chapter = Chapter.read(path)
            namespace |= read_parameters(namespace, chapter.defaults)
            self._changes = chapter.changes(namespace)
            self._is_quick = self._changes == chapter.parameters(True, {})
            self.is_full = chapter.is_full(self._changes)
        out = namespace.get("out") or settings.path_setting(settings.OUT)
        self.out = Path(str(out)).expanduser().resolve() if out else None
        parameters = {
            key: value
            for key, value in namespace.items()
            if _is_plain(value) and not _NO_PARAMETER.fullmatch(key)
        }
        self.record: dict[str, Any] = {"chapter": name, "parameters": parameters}
        self.record |= {"seed": parameters.get("seed"), scorecard.FULL: self.is_full, **software()}
        self._additions: Additions | None = None
        page.files = {} if self.out else None
        page.tables, page.remark = f"tables/{name}", ""
        page.shading = True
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
            show_text(found.remark(), lead="The tables and figures include your own work.")
            for name in found.checksums:
                show_text(f"How {name} was read:")
                show_list(found.datasets[name].notes)
        return found

    def mark_exhibits(self) -> None:
        """From here on, captions say what was changed. Saving the results starts this too."""
        changes = {} if self.is_full else self._changes
        settings = {name: value for name, value in changes.items() if name not in _SCOPE}
        remarks = [self._additions.remark()] if self._additions else []
        if settings:
            listed = ", ".join(f"{name} = {value}" for name, value in settings.items())
            remarks.append(f"Run with {listed}, so a gap to a published value is no miss.")
        elif "blocks" in changes:
            remarks.append(
                f"All but {', '.join(changes['blocks'])} comes from the stored full run."
            )
        elif changes and not remarks:
            remarks.append("Run on a part of the data.")
        page.remark, page.shading = " ".join(remarks), not settings
        page.label = "quick run" if self._is_quick else "with your changes"

    def stored_results(self) -> pd.DataFrame:
        """The stored results, to stand in for a part that this run leaves out.

        The rows are marked, so that the record lists them, and they never count as verified.
        """
        return scorecard.chapter_results(self.name).assign(copied=True)

    def save(
        self, results: pd.DataFrame, main: Result | None = None, **folds: pd.DataFrame
    ) -> None:
        """Keep the chapter's results, the seeds of its ``main`` evaluation, and values by fold."""
        if results.duplicated([*KEY, "variant"]).any():
            raise ValueError(f"The results of {self.name} give some cell twice.")
        if "copied" in results:
            self.record[COPIED_ROWS] = np.flatnonzero(results["copied"].eq(True)).tolist()
        if self._additions:
            results = self._additions.label(results)
        self.mark_exhibits()
        if main is not None:
            self.record["seeds_by_repeat_and_fold"] = main.provenance["seeds"]
        tables = {f"folds/{self.name}-{name}": frame for name, frame in folds.items()}
        numbers = results[["value", "std"]].astype(float).round(4) + 0.0
        tables[f"results/{self.name}"] = self._results = results.assign(**numbers)[COLUMNS]
        if page.files is not None:
            for path, frame in tables.items():
                page.files[f"{path}.csv"] = csv_bytes(frame, index=False, mark=False)

    def show_verdicts(self) -> None:
        """Show what holds, and keep the headlines for ``{glue} headlines`` at the top of the page.

        A run that is short of the published protocol shows the stored verdicts, and says so.
        """
        is_stored = not self.is_full
        results = scorecard.chapter_results(self.name) if is_stored else self._results
        card = {self.name: scorecard.score(self.name, results)}
        glue_headlines("headlines", verdicts.headlines(card), verdicts.note(is_stored))
        verdicts.verdict_table("What holds", card, is_stored, is_own_page=True)
        verdicts.evidence_table(card[self.name], is_stored)

    def finish(self) -> None:
        """Write the files and their record, if the run has an output folder."""
        if self.out:
            files = with_record(self.name, self.record, page.files or {})
            OutputFolder(self.out).publish({self.name: files})
