"""Re-running chapters, and publishing their outputs only when all has gone well."""

import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import joblib
import nbformat

from thesislib._errors import UserError
from thesislib.book import notebooks
from thesislib.book.chapters import Chapter, check_parameter_names, find_chapters
from thesislib.book.folders import copy_files, swap_folder, workspace
from thesislib.book.record import read_outputs, store_results, write_outputs
from thesislib.book.render import build_html, check_replaceable
from thesislib.datasets import downloads
from thesislib.evaluation import settings
from thesislib.evaluation.cluster import connect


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

    def chapters_at_once(self, n_chapters: int) -> int:
        """A quick chapter is mostly start-up and drawing, so each job takes whole chapters."""
        jobs = self.jobs or joblib.cpu_count()
        return min(jobs, n_chapters) if self.quick and not self.scheduler and n_chapters > 2 else 1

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


def _without_data(chapters: Sequence[Chapter], strict: bool) -> set[str]:
    lacking = set()
    for chapter in chapters:
        if reason := downloads.why_unavailable(chapter.downloads):
            if strict:
                raise UserError(f"{chapter.name} cannot be re-run. {reason}")
            print(
                f"{chapter.name}: not re-run, its stored outputs stand. {reason}", file=sys.stderr
            )
            lacking.add(chapter.name)
    return lacking


def _as_code(text: str) -> str:
    """A Markdown code span, whatever backticks a user's text holds."""
    fence = "`" * (text.count("`") + 1)
    return f"{fence}{text}{fence}"


def _rerun(
    chapter: Chapter,
    parameters: dict[str, Any],
    quick: bool,
    scratch: Path,
    variables: dict[str, str],
) -> Any:
    print(f"{chapter.name}: running", file=sys.stderr, flush=True)
    start, folder = time.monotonic(), scratch / chapter.name
    folder.mkdir()
    with notebooks.environment(variables):
        notebook = notebooks.execute(chapter.path, parameters, folder)
    print(f"{chapter.name}: done in {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)
    if parameters:
        changes = ", ".join(_as_code(f"{name} = {value!r}") for name, value in parameters.items())
        notebooks.add_notice(
            notebook,
            "Quick profile" if quick else "Changed parameters",
            f"This page was run on the real data with {changes}, which is not the published "
            "protocol. Its numbers come from this run. Its conclusions and captions were written "
            "for the full protocol, which `thesislib render` shows.",
        )
    return notebook


def _mark_inherited_changes(notebook: Any, staged: Path) -> None:
    """The last chapter runs no experiment, but reads the results of those that do."""
    changed = [
        path.stem
        for path in sorted(staged.glob("*.ipynb"))
        if any(
            "injected-parameters" in cell.metadata.get("tags", [])
            for cell in nbformat.read(path, as_version=4).cells
        )
    ]
    if changed:
        notebooks.add_notice(
            notebook,
            "Not the published protocol",
            f"The tables and numbers here follow a quick or changed run of {', '.join(changed)}. "
            "A chapter that was run with your own methods or data is scored on its stored results. "
            "The prose was written for the full protocol, which `thesislib render` shows.",
        )


def _kept(chapter: Chapter) -> Any:
    notebook = nbformat.read(chapter.path, as_version=4)
    notebooks.add_notice(
        notebook,
        "Not re-run here",
        "The data of this chapter were not at hand, so the page shows the stored results of the "
        "full protocol. [The commands page](../docs/commands.md) says how to get the data.",
    )
    return notebook


def _stage(chapter: Chapter, notebook: Any, staged: Path) -> None:
    if chapter.runs_last:
        _mark_inherited_changes(notebook, staged / "notebooks")
    notebooks.write(notebook, staged / "notebooks" / chapter.path.name)


def reproduce(root: Path, out: Path, request: Request) -> Path:
    """Re-run chapters into ``out``, render the book there, and return its first page."""
    chapters = find_chapters(root, request.chapters)
    check_parameter_names(chapters, request.parameters)
    plan = {
        chapter.name: chapter.parameters(request.quick, request.parameters) for chapter in chapters
    }
    if request.update and (request.quick or request.parameters):
        raise UserError("--update stores the published protocol, so it takes no --quick or -p.")
    check_replaceable(out)
    if request.scheduler:
        connect(request.scheduler).close()

    with workspace(out) as scratch, notebooks.environment(request.environment()):
        lacking = _without_data(chapters, request.strict)
        staged = scratch / "staged"
        # Chapters left out of this run keep an earlier run's outputs, or else the stored ones.
        if not request.update:
            copy_files(out / "notebooks", staged / "notebooks", "*.ipynb")
            copy_files(out / "results", staged / "results", "[0-9]*.csv")
        variables = request.environment() | {
            settings.OUT: str(staged),
            settings.CACHE: str(out / "cache"),
        }
        outputs = {}
        for chapter in chapters:
            if chapter.name in lacking:
                notebook = _kept(chapter)
                outputs[chapter.name] = notebooks.stored_figures(notebook)
                outputs[chapter.name] |= read_outputs(chapter.name, root / "data")
                write_outputs(chapter.name, outputs[chapter.name], staged)
                _stage(chapter, notebook, staged)
        for _, group in groupby(chapters, lambda chapter: chapter.runs_last):
            ready = [chapter for chapter in group if chapter.name not in lacking]
            at_once = request.chapters_at_once(len(ready))
            own = variables | ({settings.JOBS: "1"} if at_once > 1 else {})
            executed = joblib.Parallel(at_once, batch_size=1)(
                joblib.delayed(_rerun)(chapter, plan[chapter.name], request.quick, scratch, own)
                for chapter in ready
            )
            for chapter, notebook in zip(ready, executed, strict=True):
                outputs[chapter.name] = read_outputs(chapter.name, staged)
                _stage(chapter, notebook, staged)

        swap_folder(build_html(root, scratch, staged / "notebooks"), out / "html")
        copy_files(staged / "notebooks", out / "notebooks")
        for name, files in outputs.items():
            write_outputs(name, files, out)
        if request.update:
            for name in plan.keys() - lacking:
                copy_files(staged / "notebooks", root / "chapters", f"{name}.ipynb")
                store_results(name, staged, root / "data")
    return out / "html" / "index.html"
