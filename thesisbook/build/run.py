"""One run of a notebook, from the inside: its parameters, and the files that it leaves.

:mod:`thesisbook.build` defines the *stored* results and the *full protocol*.
"""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd

from thesisbook import verdicts
from thesisbook.build.additions import Additions
from thesisbook.build.chapters import Chapter, chapter_number
from thesisbook.build.parameters import Parameters, as_text, read_parameters
from thesisbook.build.record import COPIED_ROWS, results_file
from thesisbook.build.variables import OUT
from thesisbook.display.export import page
from thesisbook.display.text import glue_headlines, show_note, show_text
from thesisbook.experiments import scorecard
from thesislib._internal.outputs import OutputFolder, with_record
from thesislib._internal.spreadsheets import csv_bytes
from thesislib.datasets import LabelledTable, downloads
from thesislib.datasets._location import PROJECT_ROOT
from thesislib.datasets.published_values import COLUMNS, KEY
from thesislib.evaluation import Result, settings
from thesislib.evaluation.provenance import software
from thesislib.exceptions import UserError

# Globals that the record leaves out: IPython's own names, the output folder, and imported constants.
_NOT_A_PARAMETER = re.compile(r"_.*|In|Out|out|[A-Z][A-Z_\d]+")
# The decimals of a results file. LAST_DIGIT in result_tolerances.py and _CSV_DECIMALS in
# display/tables.py must change with it.
_DECIMALS = 4


def _is_literal(value: object) -> bool:
    if isinstance(value, list):
        return all(map(_is_literal, value))
    return isinstance(value, str | int | float)


def _prepare_folder(out: Path, chapter: str) -> None:
    """Do for a notebook under plain papermill what the command line does before a run."""
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot write to {out}: {error.strerror}.") from None
    OutputFolder(out).check(chapter, [results_file(chapter)])
    os.environ.setdefault(settings.CACHE, str(out / "cache"))


class MissingDownloadError(UserError):
    """A chapter's data are not at hand."""

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows these lines in place of a traceback."""
        return [str(self)]


class Run:
    """A chapter's run. Make it right after the parameters cell.

    It checks the parameters, and gives each the type of its default. With an output folder, it
    gathers the results, tables and figures. None is written before :meth:`finish`, so a failed run
    changes nothing.

    Parameters
    ----------
    name : str
        The name of the notebook's file, without its suffix.
    namespace : dict
        The notebook's ``globals()``. The checked parameters are written back to it.

    Attributes
    ----------
    out : Path or None
        The output folder, which the parameter ``out`` or the command line gives.
    is_full : bool
        Whether the run follows the whole published protocol, and so can judge a claim.
    record : dict
        The parameters, seeds and versions, for ``results/<name>.json``.
    """

    def __init__(self, name: str, namespace: Parameters) -> None:
        self.name = name
        self.is_full = True
        self._namespace = namespace
        self._changes: Parameters = {}
        self._additions: Additions | None = None
        # A notebook that is not in the book has no defaults to compare with.
        path = PROJECT_ROOT / "chapters" / f"{name}.ipynb"
        if path.is_file():
            chapter = Chapter.read(path)
            namespace |= read_parameters(namespace, chapter.defaults)
            self._changes = chapter.changes(namespace)
            self.is_full = chapter.is_full(self._changes)
            if reason := downloads.why_unavailable(chapter.downloads):
                raise MissingDownloadError(f"This chapter cannot run without its data. {reason}")
        if self._changes:
            show_text(
                f"This run sets {as_text(self._changes)}. The notebook's text is about the stored "
                "full run, and need not fit the outputs below."
            )

        parameters = {
            key: value
            for key, value in namespace.items()
            if _is_literal(value) and not _NOT_A_PARAMETER.fullmatch(key)
        }
        self.record = {
            "chapter": name,
            "parameters": parameters,
            "seed": parameters.get("seed"),
            scorecard.FULL: self.is_full,
            **software(),
        }

        out = namespace.get("out") or settings.path_setting(OUT)
        self.out = Path(str(out)).expanduser().resolve() if out else None
        if self.out and namespace.get("out"):
            _prepare_folder(self.out, name)
        # -1 asks for a worker process on every core.
        os.environ.setdefault(settings.JOBS, "-1")
        # None tells the exhibits that no files are to be written.
        page.files = {} if self.out else None
        page.tables = f"tables/{name}"

    def additions(self) -> Additions:
        """Load what the parameters ``datasets``, ``extra_methods`` and ``base_learner`` name."""
        additions = Additions.read(
            chapter_number(self.name),
            datasets=self._namespace.get("datasets", []),
            extra_methods=self._namespace["extra_methods"],
            base_learner=self._namespace.get("base_learner"),
        )
        self._additions = additions
        if additions:
            self.record["additions"] = additions.record()
            show_note(additions.remark())
            for name, data in additions.datasets.items():
                if isinstance(data, LabelledTable):
                    show_note(f"How {name} was read:", data.notes)
        return additions

    def stored_results(self) -> pd.DataFrame:
        """The stored results, to stand in for a part that this run leaves out.

        The rows are marked, so that the record lists them, and they never count as verified.
        """
        return scorecard.chapter_results(self.name).assign(copied=True)

    def save(
        self, results: pd.DataFrame, main: Result | None = None, **folds: pd.DataFrame
    ) -> None:
        """Keep the chapter's results, and the seeds of its ``main`` evaluation.

        Each further keyword is a table of values by fold, for ``folds/<chapter>-<keyword>.csv``.
        """
        if results.duplicated([*KEY, "variant"]).any():
            raise ValueError(f"The results of {self.name} give some cell twice.")
        if "copied" in results:
            self.record[COPIED_ROWS] = np.flatnonzero(results["copied"].eq(True)).tolist()
        if main is not None:
            self.record["seeds_by_repeat_and_fold"] = main.provenance["seeds"]
        if self._additions:
            results = self._additions.label(results)
        # Adding 0 turns -0 into 0.
        rounded = results[["value", "std"]].astype(float).round(_DECIMALS) + 0.0
        self._results = results.assign(**rounded)[COLUMNS]
        tables = {f"folds/{self.name}-{name}.csv": table for name, table in folds.items()}
        tables[results_file(self.name)] = self._results
        if page.files is not None:
            for file, table in tables.items():
                page.files[file] = csv_bytes(table, index=False, mark=False)

    def show_verdicts(self) -> None:
        """Show what holds, and keep the headlines for ``{glue} headlines`` at the top of the page.

        A run that is short of the published protocol has no verdicts.
        """
        if not self.is_full:
            show_text("Only the whole published protocol can judge a claim, so this run does not.")
            return
        card = {self.name: scorecard.score(self.name, self._results)}
        glue_headlines("headlines", verdicts.headlines(card), verdicts.NOTE)
        verdicts.verdict_table("What holds", card, is_own_page=True)
        verdicts.evidence_table(card[self.name])

    def finish(self) -> None:
        """Write the files and their record, if the run has an output folder."""
        if not self.out:
            return
        files = dict(page.files or {})
        if self._changes:
            # A table that is copied into a paper leaves the record behind.
            comment = f"% From a run with {as_text(self._changes)}.\n".encode()
            files |= {file: comment + files[file] for file in files if file.endswith(".tex")}
        OutputFolder(self.out).publish({self.name: with_record(self.name, self.record, files)})
