"""Re-running chapters, and publishing their outputs only when all has gone well."""

import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import joblib
import nbformat

from thesisbook.build import notebooks, notices
from thesisbook.build.chapters import Chapter, check_parameter_names, find_chapters
from thesisbook.build.kernels import Kernels
from thesisbook.build.outputs import MISMATCHES, PAGES, Files, OutputFolder
from thesisbook.build.record import read_outputs, results_to_store
from thesisbook.build.render import build_html, check_pages
from thesisbook.build.verification import (
    MISMATCHES_FILE,
    Verification,
    profile_folder,
    stored_folder,
)
from thesisbook.build.workspace import workspace
from thesislib._errors import UserError
from thesislib._files import write_whole
from thesislib._spreadsheets import csv_bytes
from thesislib.datasets import downloads
from thesislib.evaluation import settings
from thesislib.evaluation.cluster import connect

# The changed parameters of each chapter that is to run, by its name.
Plan = Mapping[str, dict[str, Any]]
# The closing message names so many values. The output folder has them all.
_MOST_MISMATCHES_LISTED = 20


@dataclass(frozen=True)
class Request:
    """The options of ``thesislib reproduce``."""

    chapters: Sequence[str] = ()
    quick: bool = False
    parameters: Mapping[str, str] = field(default_factory=dict)
    jobs: int | None = None
    scheduler: str | None = None
    offline: bool = False
    strict: bool = False
    update: bool = False

    def share_jobs(self, minutes: Sequence[float]) -> tuple[int, int]:
        """Return how many chapters of those lengths run at once, and the jobs of each.

        Start-up and drawing use one core, so chapters run side by side, unless the longest would
        outlast the rest. A quick chapter is little else.
        """
        jobs = self.jobs or joblib.cpu_count()
        if self.scheduler or len(minutes) <= 2:
            return 1, jobs
        if self.quick:
            return min(jobs, len(minutes)), 1
        most = int(sum(minutes) / max(minutes)) if any(minutes) else 1
        at_once = max(count for count in range(1, most + 1) if jobs % count == 0)
        return at_once, jobs // at_once

    def environment(self) -> dict[str, str]:
        variables = {
            settings.JOBS: self.jobs,
            settings.SCHEDULER: self.scheduler,
            downloads.OFFLINE: "1" if self.offline else None,
            # The kernel starts in another folder, where a relative path would lead elsewhere.
            downloads.FOLDER: downloads.given_folder(),
            settings.WORKDIR: Path.cwd(),
        }
        return {name: str(value) for name, value in variables.items() if value is not None}


def _without_data(chapters: Sequence[Chapter], strict: bool, offline: bool) -> set[str]:
    lacking = set()
    for chapter in chapters:
        # Without a section's data, the chapter still runs, and copies that section's results.
        needed = [*chapter.downloads, *chapter.section_downloads] if strict else chapter.downloads
        if reason := downloads.why_unavailable(needed, offline):
            if strict:
                raise UserError(f"{chapter.name} cannot be re-run. {reason}")
            print(
                f"{chapter.name}: not re-run, its stored outputs stand. {reason}", file=sys.stderr
            )
            lacking.add(chapter.name)
    return lacking


def _say(line: str) -> None:
    """In one write, since chapters run side by side."""
    print(f"{line}\n", end="", file=sys.stderr, flush=True)


def _rerun(
    kernels: Kernels,
    chapter: Chapter,
    parameters: dict[str, Any],
    quick: bool,
    scratch: Path,
    variables: dict[str, str],
) -> Any:
    _say(f"{chapter.name}: running")
    start, folder = time.monotonic(), scratch / chapter.name
    folder.mkdir()
    notebook = kernels.execute(chapter.path, parameters, folder, variables)
    _say(f"{chapter.name}: done in {time.monotonic() - start:.0f} s")
    notebooks.stamp_code(notebook)
    if parameters:
        notices.mark_changed(notebook, chapter, parameters, quick)
    return notebook


def _notebook_file(chapter: Chapter) -> str:
    return f"notebooks/{chapter.path.name}"


def _results_file(chapter: Chapter) -> str:
    return f"results/{chapter.name}.csv"


def _run_chapters(
    root: Path,
    chapters: Sequence[Chapter],
    plan: Plan,
    request: Request,
    scratch: Path,
    executed: dict[str, bytes],
) -> dict[str, Files]:
    """Return each chapter's outputs, and add its notebook to ``executed``.

    A chapter that is not in the ``plan`` lacks its data, and gets its stored outputs.
    """
    staged, kernels, outputs = scratch / "staged", Kernels(), dict[str, Files]()
    variables = request.environment() | {
        settings.OUT: str(staged),
        settings.CACHE: str(scratch.parent / "cache"),
    }
    for chapter in (chapter for chapter in chapters if chapter.name not in plan):
        notebook = nbformat.read(chapter.path, as_version=4)
        notices.mark_not_rerun(notebook)
        stored = read_outputs(chapter.name, root / "data")
        outputs[chapter.name] = notebooks.stored_figures(notebook) | stored
        executed[_notebook_file(chapter)] = notebooks.as_bytes(notebook)
    for last, group in groupby(chapters, lambda chapter: chapter.runs_last):
        ready = [chapter for chapter in group if chapter.name in plan]
        at_once, n_jobs = request.share_jobs([chapter.minutes for chapter in ready])
        own = variables
        if at_once > 1:
            ready.sort(key=lambda chapter: -chapter.minutes)
            own = variables | {settings.JOBS: str(n_jobs)}
        jobs = [
            partial(_rerun, kernels, chapter, plan[chapter.name], request.quick, scratch, own)
            for chapter in ready
        ]
        for chapter, notebook in zip(ready, kernels.run(jobs, at_once), strict=True):
            if last and (box := notices.summary_notice(executed)):
                notices.add_notice(notebook, box)
            outputs[chapter.name] = read_outputs(chapter.name, staged)
            executed[_notebook_file(chapter)] = notebooks.as_bytes(notebook)
    return outputs


def _inherit(folder: OutputFolder, left_out: Sequence[Chapter], staged: Path) -> dict[str, bytes]:
    """Stage an earlier run's results of those chapters, and return its notebooks."""
    executed: dict[str, bytes] = {}
    for chapter in left_out:
        for file, content in folder.earlier(chapter.path.name, _notebook_file(chapter)).items():
            notebook = nbformat.reads(content.decode(), as_version=4)
            notices.mark_if_outdated(notebook, chapter)
            executed[file] = notebooks.as_bytes(notebook)
        for result in (_results_file(chapter), f"results/{chapter.name}.json"):
            for file, content in folder.earlier(chapter.name, result).items():
                write_whole(staged / file, content)
    return executed


def _verify(
    root: Path, chapters: Sequence[Chapter], plan: Plan, outputs: Mapping[str, Files]
) -> Verification:
    verification = Verification()
    for chapter in chapters:
        if chapter.name in plan:
            stored = stored_folder(root, chapter, plan[chapter.name])
            verification.add(chapter.name, outputs[chapter.name], stored)
        else:
            verification.leave_out(chapter.name, "data are missing")
    return verification


def _files_to_store(
    root: Path, chapters: Sequence[Chapter], quick: bool, sets: Mapping[str, Files]
) -> dict[Path, bytes]:
    """What ``--update`` writes into the project. The quick profile stores no notebook."""
    folder = profile_folder(root, quick)
    files: dict[Path, bytes] = {}
    for chapter in chapters:
        if quick and not chapter.quick:
            continue
        notebook = sets[chapter.path.name][_notebook_file(chapter)]
        page_changed = notebook != chapter.path.read_bytes()
        results = results_to_store(chapter.name, sets[chapter.name], folder, page_changed)
        files |= {folder / path: content for path, content in results.items()}
        if not quick:
            files[chapter.path] = notebook
    return files


def _closing_message(out: Path, verification: Verification, is_update: bool) -> str:
    lines = [f"Open {out / 'html' / 'index.html'}", verification.summary(_MOST_MISMATCHES_LISTED)]
    if len(verification.mismatches):
        lines.append(f"{out / MISMATCHES_FILE} lists every value that does not.")
        if is_update:
            lines.append("This run's values are now the stored ones.")
        else:
            lines.append(
                "Another processor, or other versions of the packages, can move a few values."
            )
    return "\n".join(lines)


def reproduce(root: Path, out: Path, request: Request) -> str:
    """Re-run chapters into ``out``, compare their results with the stored ones, and render the book.

    Return the closing message.
    """
    chapters = find_chapters(root, request.chapters)
    check_parameter_names(chapters, request.parameters)
    # The scorecard sums up the other chapters, and must never lag behind them.
    chapters += [one for one in find_chapters(root) if one.runs_last and one not in chapters]
    plan = {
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
        check_pages(folder)
        for chapter in chapters:
            folder.check(chapter.path.name, [_notebook_file(chapter)])
            folder.check(chapter.name, [_results_file(chapter)])
        for name in _without_data(chapters, request.strict, request.offline):
            del plan[name]
        # Chapters left out of this run keep an earlier run's outputs, or else the stored ones.
        left_out = [one for one in find_chapters(root) if one not in chapters]
        executed = _inherit(folder, [] if request.update else left_out, scratch / "staged")
        sets = _run_chapters(root, chapters, plan, request, scratch, executed)
        verification = _verify(root, chapters, plan, sets)
        mismatches = verification.mismatches
        if len(mismatches) and request.strict and not request.update:
            raise UserError(
                "The results differ from the stored ones, so --strict renders no book.\n"
                + verification.summary()
            )

        for chapter in chapters:
            file = _notebook_file(chapter)
            sets[chapter.path.name] = {file: executed[file]}
        stored: dict[Path, bytes] = {}
        if request.update:
            were_run = [chapter for chapter in chapters if chapter.name in plan]
            stored = _files_to_store(root, were_run, request.quick, sets)
        sets[MISMATCHES] = {}
        if len(mismatches):
            sets[MISMATCHES] = {MISMATCHES_FILE: csv_bytes(mismatches, index=False)}
        summaries = {_notebook_file(chapter) for chapter in chapters if chapter.runs_last}
        box = notices.summary_notice({k: v for k, v in executed.items() if k not in summaries})
        sets[PAGES] = build_html(root, scratch, executed, box, scratch / "staged")
        OutputFolder(out).publish(sets, also=stored)
    return _closing_message(out, verification, request.update)
