"""``thesislib render``: from notebooks that already have their outputs to the HTML book.

The book's sources are copied to a scratch folder, where each notebook gets its links and its closing
section. Jupyter Book then builds that copy, and runs no cell. A chapter's *stored* notebook is the one
in ``chapters/``, with its outputs.
"""

import copy
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from thesisbook.build import exhibits, notebooks, notices
from thesisbook.build.chapters import Chapter, chapter_number
from thesisbook.build.plain_pages import PlainPages
from thesisbook.build.record import record_file
from thesisbook.build.source_pages import write_source_pages
from thesisbook.experiments.scorecard import FULL
from thesislib._internal.outputs import PAGES, Files, OutputFolder, workspace
from thesislib.exceptions import UserError

FIRST_PAGE = "html/index.html"
_LANDING_PAGE = "chapters/index.md"
# The files of MathJax that are left out of the site. Of its 23 MB, the pages load only 2 MB.
_UNUSED_MATHJAX = re.compile(r"_static/mathjax/(?!tex-chtml\.js$|output/chtml/fonts/woff-v2/)")
# Jupyter Book's command, in a process that ends with ours.
_JUPYTER_BOOK = (
    "from thesislib._internal.parallel import exit_with; exit_with({pid});"
    "from jupyter_book.cli.main import main; main()"
)


def _copy_sources(root: Path, sources: Path, notice: str) -> None:
    """Copy the book's files into ``sources``, and put the ``notice`` on the landing page.

    An installation may be read-only, so the copies do not keep its permissions.
    """
    ignore = shutil.ignore_patterns(".*", "__pycache__", "*.py")
    for name in ("chapters", "docs", "_static"):
        shutil.copytree(root / name, sources / name, ignore=ignore, copy_function=shutil.copyfile)
        (sources / name).chmod(0o755)
    for name in ("_config.yml", "_toc.yml"):
        shutil.copyfile(root / name, sources / name)
    landing_page = sources / _LANDING_PAGE
    title, _, body = landing_page.read_text(encoding="utf-8").partition("\n")
    landing_page.write_text(f"{title}\n\n{notice}\n{body}", encoding="utf-8")


def _set_cell_options(cell: NotebookNode) -> None:
    # MyST-NB reads alt text from the cell alone, so a cell shows at most one figure.
    for output in notebooks.outputs_with("figure", cell.outputs):
        cell.metadata["mystnb"] = {"image": {"alt": output.metadata["image/png"]["alt"]}}
    tags = notebooks.tags(cell)
    if "hide-input" in tags and not cell.outputs:
        cell.metadata["mystnb"] = {"code_prompt_show": "Show the set-up"}
    if "parameters" in tags:
        cell.metadata["mystnb"] = {"code_prompt_show": "Show the parameters"}
    if notebooks.INJECTED in tags:
        tags.append("remove-cell")


def _how_to_rerun(chapter: Chapter) -> str:
    duration = f"{chapter.minutes:g} minutes" if chapter.minutes > 1 else "a minute"
    text = (
        f"## Re-run this page\n\n```sh\nthesislib reproduce {chapter_number(chapter.name)}\n```\n\n"
        f"That takes about {duration} on one core."
    )
    if chapter.quick:
        text += " With `--quick` it runs a shortened protocol."
    if chapter.downloads:
        text += " It downloads its data on first use."
    return f'{text} All of <a href="../code/{chapter.name}.html">its code</a> is on one page.'


def _describe_run(chapter: str, content: bytes) -> str:
    record = json.loads(content)
    facts = ["the full protocol" if record.get(FULL, True) else "changed parameters"]
    if record["seed"] is not None:
        facts.append(f"seed {record['seed']}")
    facts += [f"{name} {record['versions'][name.lower()]}" for name in ("Python", "scikit-learn")]
    if commit := record["source"].get("commit"):
        facts.append(f"commit {commit[:7]}")
        if record["source"].get("uncommitted_changes"):
            facts.append("with uncommitted changes")
    return (
        f'This page\'s <a href="../{record_file(chapter)}">run record</a> lists every parameter and '
        f"version behind its numbers. In short: {', '.join(facts)}."
    )


def _write_page(path: Path, notebook: NotebookNode, stored: NotebookNode, record: Path) -> Files:
    """Replace the copy of a stored notebook by its page. Return the files that the page links to."""
    page = copy.deepcopy(notebook)
    exhibits.add_missing_anchors(page, stored)
    for cell in notebooks.code_cells(page):
        _set_cell_options(cell)
    files = exhibits.add_links(page, path.stem)
    closing = _how_to_rerun(Chapter.read(path))
    if record.is_file():
        content = record.read_bytes()
        files[record_file(path.stem)] = content
        closing += "\n\n" + _describe_run(path.stem, content)
    page.cells.append(new_markdown_cell(closing))
    path.write_bytes(notebooks.as_bytes(page))
    return files


def _run_jupyter_book(sources: Path, *, strict: bool) -> dict[str, bytes]:
    """Return the files of the site. If ``strict``, a warning such as a broken link is an error."""
    program = _JUPYTER_BOOK.format(pid=os.getpid())
    options = ["--all", "-q"]
    if strict:
        options += ["-W", "--keep-going"]
    process = subprocess.run(
        [sys.executable, "-c", program, "build", sources, *options],
        capture_output=True,
        text=True,
        start_new_session=True,  # Ctrl-C is ours to report
    )
    if process.returncode:
        if system_error := re.search(r"\[Errno \d+\] .*", process.stderr):
            raise UserError(f"The book did not render: {system_error[0]}")
        warnings = process.stderr.partition("Traceback (most")[0].strip() or process.stderr
        raise UserError(f"The book did not render:\n{warnings.replace(str(sources), '.')}")
    site = sources / "_build" / "html"
    files = (path.relative_to(site).as_posix() for path in site.rglob("*") if path.is_file())
    return {file: (site / file).read_bytes() for file in files if not _UNUSED_MATHJAX.match(file)}


def _downloads(sources: Path, chapters: Mapping[str, NotebookNode]) -> Files:
    """What the download buttons give, in place of the sources that Sphinx copies."""
    plain = PlainPages(chapters, sources / "chapters" / "references.bib")
    files = {f"_sources/chapters/{name}.ipynb": plain.notebook(name) for name in chapters}
    landing_page = (sources / _LANDING_PAGE).read_text(encoding="utf-8")
    files[f"_sources/{_LANDING_PAGE}"] = plain.text(landing_page).encode()
    return files


def staging_folder(scratch: Path) -> Path:
    """The output folder of a run's chapters, until the whole run has gone well."""
    return scratch / "staged"


def build_html(
    root: Path, scratch: Path, executed: Mapping[str, NotebookNode], notice: str = ""
) -> Files:
    """Build the book in ``scratch``, and return its files by their paths in an output folder.

    A chapter shows its notebook in ``executed``, with its record from the staging folder, or else
    the stored ones. The ``notice`` goes under the title of the landing page.
    """
    print("Rendering the book", file=sys.stderr)
    sources = scratch / "sources"
    _copy_sources(root, sources, notice)
    chapters = {}
    linked_files: dict[str, bytes] = {}
    has_old_text = False
    for path in sorted(sources.glob("chapters/*.ipynb")):
        name = path.stem
        stored = notebooks.read(path)
        notebook = executed.get(name, stored)
        notices.mark_if_outdated(notebook, stored, name)
        has_old_text |= notices.has_other_text(notebook, stored)
        record = staging_folder(scratch) / record_file(name)
        if name not in executed or not record.is_file():
            record = root / "data" / record_file(name)
        linked_files |= _write_page(path, notebook, stored, record)
        chapters[name] = notebook
    write_source_pages(sources / "code", chapters)
    # A page that another version wrote may link to a heading that has gone since.
    site = _run_jupyter_book(sources, strict=not has_old_text)
    site |= linked_files
    site |= _downloads(sources, chapters)
    return {f"html/{file}": content for file, content in site.items()}


def render(root: Path, out: Path) -> Path:
    """Render the stored results into ``out/html``, and return its first page."""
    with workspace(out) as scratch:
        # Refuse a site of the user's own before any work is done.
        OutputFolder(out).check(PAGES, [FIRST_PAGE])
        pages = build_html(root, scratch, {})
        OutputFolder(out).publish({PAGES: pages})
    return out / FIRST_PAGE
