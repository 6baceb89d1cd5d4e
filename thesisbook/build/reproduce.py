"""``thesislib reproduce``: re-running chapters, checking their results, and rendering the book.

The chapters write to a staging folder. The output folder changes only when all has gone well, so a
failed or stopped run leaves the earlier output whole. The cache of finished tasks is the exception,
and lets such a run resume.

:mod:`thesisbook.build` defines the *stored* outputs, the *full protocol* and the *quick profile*.
"""

import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import joblib
from nbformat import NotebookNode

from thesisbook.build import notebooks, this_run
from thesisbook.build.chapters import Chapter, check_overrides, find_chapters
from thesisbook.build.kernels import Kernels
from thesisbook.build.parameters import Parameters
from thesisbook.build.record import read_outputs, record_file, results_file, results_to_store
from thesisbook.build.render import FIRST_PAGE, build_html
from thesisbook.build.variables import OUT, WORKDIR
from thesisbook.build.verification import Verification
from thesislib._internal.files import write_whole
from thesislib._internal.outputs import MISMATCHES, PAGES, Files, OutputFolder, workspace
from thesislib._internal.spreadsheets import csv_bytes
from thesislib.datasets import downloads
from thesislib.evaluation import settings
from thesislib.evaluation.cluster import connect
from thesislib.exceptions import UserError

_MISMATCHES_FILE = "results/mismatches.csv"
# The closing message names at most this many values. The file of mismatches has them all.
_MAX_MISMATCHES_LISTED = 20
# With fewer chapters than this, each gets all the jobs in turn.
_MIN_SIDE_BY_SIDE = 3
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@dataclass(frozen=True)
class Request:
    """The options of ``thesislib reproduce``, as its ``--help`` describes them."""

    chapters: Sequence[str] = ()
    quick: bool = False
    parameters: Mapping[str, str] = field(default_factory=dict)
    jobs: int | None = None
    scheduler: str | None = None
    offline: bool = False
    strict: bool = False
    update: bool = False

    def share_jobs(self, minutes: Sequence[float]) -> tuple[int, int]:
        """Return how many chapters run at once, and how many worker processes each gets.

        ``minutes`` has each chapter's running time. Start-up and drawing use one core, so chapters
        run side by side, unless the longest would outlast the rest. A quick chapter is little else
        than start-up and drawing.
        """
        n_jobs = self.jobs or joblib.cpu_count()
        if self.scheduler or len(minutes) < _MIN_SIDE_BY_SIDE:
            return 1, n_jobs
        if self.quick:
            return min(n_jobs, len(minutes)), 1
        # With more chapters at once, the longest would still be running when the rest are done.
        max_at_once = int(sum(minutes) / max(minutes)) if any(minutes) else 1
        at_once = max(count for count in range(1, max_at_once + 1) if n_jobs % count == 0)
        return at_once, n_jobs // at_once

    def environment(self) -> dict[str, str]:
        """The environment variables that pass these options on to a chapter's kernel."""
        variables = {
            settings.JOBS: self.jobs,
            settings.SCHEDULER: self.scheduler,
            downloads.OFFLINE_VARIABLE: "1" if self.offline else None,
            # The kernel starts in another folder, where a relative path would lead elsewhere.
            downloads.FOLDER_VARIABLE: downloads.given_folder(),
            WORKDIR: Path.cwd(),
        }
        return {name: str(value) for name, value in variables.items() if value is not None}


def _say(line: str) -> None:
    """Print a line of progress. It takes one write, so that chapters side by side do not mix lines."""
    print(f"{line}\n", end="", file=sys.stderr, flush=True)


def _notebook_file(chapter: Chapter) -> str:
    return f"notebooks/{chapter.path.name}"


def _has_data(chapter: Chapter, request: Request) -> bool:
    """Fetch the chapter's downloads, and return whether it can run.

    A download that only one section needs may be missing, except under ``--strict``. The chapter
    then copies that section's stored results.
    """
    needed = chapter.downloads
    if request.strict:
        needed = chapter.downloads + chapter.section_downloads
    reason = downloads.why_unavailable(needed, offline=request.offline)
    if reason and request.strict:
        raise UserError(f"{chapter.name} cannot be re-run. {reason}")
    if reason:
        _say(f"{chapter.name}: not re-run, its stored outputs stand. {reason}")
    return not reason


class _Reproduction:
    """Gathers the outputs of one run. ``changes`` has each chapter's changed parameters."""

    def __init__(
        self, root: Path, scratch: Path, request: Request, changes: Mapping[str, Parameters]
    ) -> None:
        self.root = root
        self.scratch = scratch
        # The output folder of the chapters, until the whole run has gone well.
        self.staged = scratch / "staged"
        self.request = request
        self.changes = changes
        self.kernels = Kernels()
        self.verification = Verification()
        # The notebook of each chapter that this run, or an earlier one, left in the folder.
        self.executed: dict[str, NotebookNode] = {}
        # The files to publish, in named sets. A chapter has two: its results and exhibits under its
        # name, and its notebook under the name of its file.
        self.sets: dict[str, Files] = {}

    def _add(self, chapter: Chapter, notebook: NotebookNode, files: Files) -> None:
        self.executed[chapter.name] = notebook
        self.sets[chapter.name] = files
        self.sets[chapter.path.name] = {_notebook_file(chapter): notebooks.as_bytes(notebook)}

    def keep_earlier(self, chapter: Chapter, folder: OutputFolder) -> None:
        """Keep an earlier run of a chapter on its page, and let the scorecard find its results."""
        if content := folder.read(_notebook_file(chapter)):
            self.executed[chapter.name] = notebooks.from_bytes(content)
        for file in (results_file(chapter.name), record_file(chapter.name)):
            if content := folder.read(file):
                write_whole(self.staged / file, content)

    def keep_stored(self, chapter: Chapter) -> None:
        """Let the stored outputs stand in for a chapter whose data are missing."""
        notebook = notebooks.read(chapter.path)
        notebooks.notes(notebook)[this_run.LACKED_DATA] = True
        files = notebooks.stored_figures(notebook)
        files |= read_outputs(chapter.name, self.root / "data")
        self._add(chapter, notebook, files)
        self.verification.leave_out(chapter.name, "data are missing")

    def _execute(self, chapter: Chapter, variables: Mapping[str, str]) -> NotebookNode:
        _say(f"{chapter.name}: running")
        start = time.monotonic()
        folder = self.scratch / chapter.name
        folder.mkdir()
        changes = self.changes[chapter.name]
        notebook = self.kernels.execute(chapter.path, changes, folder, variables)
        _say(f"{chapter.name}: done in {time.monotonic() - start:.0f} s")
        notebooks.stamp_code(notebook)
        return notebook

    def run(self, chapters: Sequence[Chapter]) -> None:
        """Run chapters, side by side if that is quicker."""
        variables = self.request.environment()
        variables[OUT] = str(self.staged)
        variables[settings.CACHE] = str(self.scratch.parent / "cache")
        at_once, n_jobs = self.request.share_jobs([chapter.minutes for chapter in chapters])
        if at_once > 1:
            chapters = sorted(chapters, key=lambda chapter: -chapter.minutes)
            # Surplus threads would spin while they wait, on the cores of the other chapters.
            variables |= dict.fromkeys([settings.JOBS, *_THREAD_LIMITS], str(n_jobs))
        jobs = [partial(self._execute, chapter, variables) for chapter in chapters]
        for chapter, notebook in zip(chapters, self.kernels.run(jobs, at_once), strict=True):
            self._add(chapter, notebook, read_outputs(chapter.name, self.staged))

    def may_change_verdicts(self, chapter: Chapter) -> bool:
        """Whether the scorecard must wait for a chapter. It reads only the results of full runs."""
        has_results = (self.root / "data" / results_file(chapter.name)).is_file()
        is_full = chapter.is_full(self.changes[chapter.name])
        return is_full and (has_results or self.request.update)

    def _stored_folder(self, chapter: Chapter) -> Path | None:
        """Where the results of a run with this chapter's parameters are stored, if anywhere."""
        changes = self.changes[chapter.name]
        if not changes:
            return self.root / "data"
        return self.root / "data" / "quick" if chapter.is_quick(changes) else None

    def verify(self, chapters: Sequence[Chapter]) -> None:
        """Compare the chapters' results with the stored ones, and list those that differ."""
        for chapter in chapters:
            files = self.sets[chapter.name]
            self.verification.add(chapter.name, files, self._stored_folder(chapter))
        # Publishing an empty set removes an earlier run's file of mismatches.
        self.sets[MISMATCHES] = {}
        mismatches = self.verification.mismatches
        if mismatches.empty:
            return
        if self.request.strict and not self.request.update:
            raise UserError(
                "The results differ from the stored ones, so --strict renders no book.\n"
                + self.verification.summary()
            )
        self.sets[MISMATCHES] = {_MISMATCHES_FILE: csv_bytes(mismatches, index=False)}

    def files_to_store(self, chapters: Sequence[Chapter]) -> dict[Path, bytes]:
        """What ``--update`` writes into the project. The quick profile stores no notebook."""
        quick = self.request.quick
        folder = self.root / ("data/quick" if quick else "data")
        files = {}
        for chapter in chapters:
            if quick and not chapter.quick:
                continue
            notebook = self.sets[chapter.path.name][_notebook_file(chapter)]
            page_changed = notebook != chapter.path.read_bytes()
            results = results_to_store(chapter.name, self.sets[chapter.name], folder, page_changed)
            for file, content in results.items():
                files[folder / file] = content
            if not quick:
                files[chapter.path] = notebook
        return files


def _check_folder(folder: OutputFolder, chapters: Sequence[Chapter]) -> None:
    """Raise an error if a file of the user's is in the way of the outputs, before any work is done."""
    folder.check(PAGES, [FIRST_PAGE])
    for chapter in chapters:
        folder.check(chapter.path.name, [_notebook_file(chapter)])
        folder.check(chapter.name, [results_file(chapter.name)])


def _closing_message(out: Path, verification: Verification, request: Request) -> str:
    lines = [f"Open {out / FIRST_PAGE}", verification.summary(_MAX_MISMATCHES_LISTED)]
    if not verification.mismatches.empty:
        lines.append(f"{out / _MISMATCHES_FILE} lists every value that does not.")
        if request.update:
            lines.append("This run's values are now the stored ones.")
        else:
            lines.append(
                "Another processor, or other versions of the packages, can move a few values."
            )
    return "\n".join(lines)


def reproduce(root: Path, out: Path, request: Request) -> str:
    """Re-run chapters of the book at ``root`` into ``out``, and return the closing message."""
    chapters = find_chapters(root, request.chapters)
    check_overrides(chapters, request.parameters)
    others = [chapter for chapter in find_chapters(root) if chapter not in chapters]
    # The scorecard sums up the other chapters, and must never lag behind them.
    chapters += [chapter for chapter in others if chapter.runs_last]
    changes = {
        chapter.name: chapter.parameters(request.quick, request.parameters) for chapter in chapters
    }
    if request.update and request.parameters:
        raise UserError(
            "--update stores the full protocol or the quick profile, so it takes no -p."
        )
    if request.scheduler:
        connect(request.scheduler).close()

    with workspace(out) as scratch:
        folder = OutputFolder(out)
        _check_folder(folder, chapters)
        reproduction = _Reproduction(root, scratch, request, changes)
        for chapter in others:
            # What --update stores must rest on the stored results of the other chapters.
            if not chapter.runs_last and not request.update:
                reproduction.keep_earlier(chapter, folder)
        runnable = []
        for chapter in chapters:
            if _has_data(chapter, request):
                runnable.append(chapter)
            else:
                reproduction.keep_stored(chapter)

        if any(map(reproduction.may_change_verdicts, runnable)):
            reproduction.run([chapter for chapter in runnable if not chapter.runs_last])
            reproduction.run([chapter for chapter in runnable if chapter.runs_last])
        else:
            reproduction.run(runnable)
        reproduction.verify(runnable)

        to_store = reproduction.files_to_store(runnable) if request.update else {}
        # The pages show the stored run, which --update is about to replace.
        reproduction.sets[PAGES] = build_html(root, scratch, reproduction.executed, to_store)
        # The folder may have changed during a long run, so it is opened anew.
        OutputFolder(out).publish(reproduction.sets, also=to_store)
    return _closing_message(out, reproduction.verification, request)
