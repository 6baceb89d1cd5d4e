"""``thesislib render``: from notebooks that already have their outputs to the HTML book.

The book's sources are copied to a scratch folder, where each notebook gets its links and its closing
section. Jupyter Book then builds that copy, and runs no cell. A chapter's *stored* notebook is the one
in ``chapters/``, with its outputs. A page always shows that notebook. ``this_run`` adds any other run.
"""

import copy
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import groupby
from pathlib import Path

import yaml
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from thesisbook.build import exhibits, notebooks, this_run
from thesisbook.build.chapters import Chapter, chapter_number
from thesisbook.build.plain_pages import PlainPages
from thesisbook.build.record import record_file
from thesisbook.build.source_pages import write_source_pages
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
    shutil.copyfile(root / "_toc.yml", sources / "_toc.yml")
    config = yaml.safe_load((root / "_config.yml").read_bytes())
    if not config["repository"]["url"]:
        # The theme fails on buttons that have no address.
        del config["launch_buttons"]
    (sources / "_config.yml").write_text(yaml.safe_dump(config), encoding="utf-8")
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


def _folded(cells: Sequence[NotebookNode]) -> Iterator[NotebookNode]:
    """Put each run of cells that have the same label in one box, which a reader can open."""
    for label, group in groupby(cells, key=lambda cell: cell.metadata.get(notebooks.FOLDED)):
        if label:
            yield new_markdown_cell(f'<details class="folded"><summary>{escape(label)}</summary>')
        yield from group
        if label:
            yield new_markdown_cell("</details>")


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
    return (
        f"{text} `make lab` opens it [in JupyterLab](../docs/commands.md#in-a-notebook). "
        f'All of <a href="../code/{chapter.name}.html">its code</a> is on one page.'
    )


def _describe_run(chapter: str, content: bytes) -> str:
    record = json.loads(content)
    facts = ["the full protocol"]
    if record["seed"] is not None:
        facts.append(f"seed {record['seed']}")
    facts += [f"{name} {record['versions'][name.lower()]}" for name in ("Python", "scikit-learn")]
    if commit := record["source"].get("commit"):
        facts.append(f"commit {commit[:7]}")
        if record["source"].get("uncommitted_changes"):
            facts.append("with uncommitted changes")
    return (
        f'The stored <a href="../{record_file(chapter)}">run record</a> lists every parameter and '
        f"version behind the chapter's numbers. In short: {', '.join(facts)}."
    )


def _write_page(
    path: Path, stored: NotebookNode, record: bytes, executed: NotebookNode | None
) -> dict[str, bytes]:
    """Replace the copy of a stored notebook by its page. Return the files that the page links to."""
    chapter = Chapter.read(path)
    page = copy.deepcopy(stored)
    for cell in notebooks.code_cells(page):
        _set_cell_options(cell)
    files = exhibits.add_links(page, chapter.name)
    page.cells = list(_folded(page.cells))
    closing = _how_to_rerun(chapter)
    if record:
        files[record_file(chapter.name)] = record
        closing += "\n\n" + _describe_run(chapter.name, record)
    page.cells.append(new_markdown_cell(closing))
    if executed:
        files |= this_run.add_section(page, chapter, stored, executed)
    path.write_bytes(notebooks.as_bytes(page))
    return files


def _run_jupyter_book(sources: Path) -> dict[str, bytes]:
    """Return the files of the site. A warning, such as a broken link, is an error."""
    program = _JUPYTER_BOOK.format(pid=os.getpid())
    options = ["--all", "-q", "-W", "--keep-going"]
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
    plain = PlainPages(chapters, sources)
    files = {
        f"_sources/chapters/{name}.ipynb": notebooks.as_bytes(plain.notebook(name))
        for name in chapters
    }
    landing_page = (sources / _LANDING_PAGE).read_text(encoding="utf-8")
    files[f"_sources/{_LANDING_PAGE}"] = plain.text(landing_page).encode()
    return files


def build_html(
    root: Path, scratch: Path, executed: Mapping[str, NotebookNode], updated: Mapping[Path, bytes]
) -> Files:
    """Build the book in ``scratch``, and return its files by their paths in an output folder.

    ``executed`` has the notebooks that were run here. ``updated`` has the new content of any stored
    file that this run replaces.
    """

    def read_stored(path: Path) -> bytes:
        return updated.get(path) or (path.read_bytes() if path.is_file() else b"")

    print("Rendering the book", file=sys.stderr)
    sources = scratch / "sources"
    _copy_sources(root, sources, notice=this_run.landing_line(executed))
    chapters = {}
    linked_files: dict[str, bytes] = {}
    for path in sorted(sources.glob("chapters/*.ipynb")):
        name = path.stem
        chapters[name] = notebooks.from_bytes(read_stored(root / "chapters" / path.name))
        record = read_stored(root / "data" / record_file(name))
        linked_files |= _write_page(path, chapters[name], record, executed.get(name))
    write_source_pages(sources / "code", chapters)
    site = _run_jupyter_book(sources)
    site |= linked_files
    site |= _downloads(sources, chapters)
    return {f"html/{file}": content for file, content in site.items()}


def render(root: Path, out: Path) -> Path:
    """Render the stored results into ``out/html``, and return its first page."""
    with workspace(out) as scratch:
        # Refuse a site of the user's own before any work is done.
        OutputFolder(out).check(PAGES, [FIRST_PAGE])
        pages = build_html(root, scratch, {}, {})
        OutputFolder(out).publish({PAGES: pages})
    return out / FIRST_PAGE
