"""Rendering notebooks that already have their outputs into the HTML book."""

import copy
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from thesisbook.build import notebooks
from thesisbook.build.chapters import Chapter
from thesisbook.build.exhibit_links import add_links, add_missing_anchors
from thesisbook.build.listings import code_pages
from thesisbook.build.outputs import PAGES, Files, OutputFolder
from thesisbook.build.plain_pages import PlainPages
from thesisbook.build.rerun_section import add_rerun_section
from thesisbook.build.workspace import workspace
from thesislib._errors import UserError

_LANDING = "chapters/index.md"
_MATHJAX_PARTS = ("tex-chtml.js", "output/chtml/fonts/woff-v2")
_BUILD = (
    "from thesislib._lifetime import exit_with; exit_with({owner});"
    "from jupyter_book.cli.main import main; main()"
)


def check_pages(folder: OutputFolder) -> None:
    """Refuse a site of the user's own before any work is done."""
    folder.check(PAGES, ["html/index.html"])


def _copy_sources(root: Path, sources: Path, notice: str) -> None:
    leave_out = shutil.ignore_patterns(".*", "__pycache__", "*.py")
    for folder in ("chapters", "docs", "_static"):
        shutil.copytree(
            root / folder, sources / folder, ignore=leave_out, copy_function=shutil.copyfile
        )
        (sources / folder).chmod(0o755)
    for name in ("_config.yml", "_toc.yml"):
        shutil.copyfile(root / name, sources / name)
    title, _, rest = (sources / _LANDING).read_text(encoding="utf-8").partition("\n")
    (sources / _LANDING).write_text(f"{title}\n\n{notice}\n{rest}", encoding="utf-8")


def _set_cell_options(notebook: NotebookNode) -> None:
    for cell in notebook.cells:
        # MyST-NB reads alt text from the cell alone, so a cell shows at most one figure.
        for output in notebooks.figure_outputs(cell):
            cell.metadata["mystnb"] = {"image": {"alt": output.metadata["image/png"]["alt"]}}
        if "hide-input" in cell.metadata.get("tags", []) and not cell.get("outputs"):
            cell.metadata["mystnb"] = {"code_prompt_show": "Show the set-up"}
        if "parameters" in cell.metadata.get("tags", []):
            cell.metadata["mystnb"] = {"code_prompt_show": "Show the parameters"}
        if "injected-parameters" in cell.metadata.get("tags", []):
            cell.metadata.tags.append("remove-cell")


def _write_page(path: Path, shown: NotebookNode, runs: list[Path]) -> Files:
    """Put a page in place of the stored notebook, and return the files that it links to.

    Its record is the first that the folders of ``runs`` hold.
    """
    notebook, record = copy.deepcopy(shown), f"results/{path.stem}.json"
    content = next(((run / record).read_bytes() for run in runs if (run / record).is_file()), None)
    add_missing_anchors(notebook, nbformat.read(path, as_version=4))
    _set_cell_options(notebook)
    files = add_links(notebook, path.stem)
    add_rerun_section(notebook, Chapter.read(path), content)
    path.write_bytes(notebooks.as_bytes(notebook))
    return files | ({record: content} if content else {})


def _downloads(sources: Path, chapters: Mapping[str, NotebookNode]) -> Files:
    plain = PlainPages(chapters, sources / "chapters" / "references.bib")
    files = {f"_sources/chapters/{name}.ipynb": plain.notebook(name) for name in chapters}
    landing = plain.text((sources / _LANDING).read_text(encoding="utf-8"))
    return files | {f"_sources/{_LANDING}": landing.encode()}


def _slim_mathjax(folder: Path) -> None:
    """Keep the 2 MB of MathJax's 23 that the pages load."""
    kept = [folder / part for part in _MATHJAX_PARTS]
    for path in sorted(folder.rglob("*"), reverse=True):
        if not any(path.is_relative_to(part) or part.is_relative_to(path) for part in kept):
            path.rmdir() if path.is_dir() else path.unlink()


def _run_sphinx(sources: Path) -> None:
    command = [sys.executable, "-c", _BUILD.format(owner=os.getpid()), "build"]
    build = subprocess.run(
        [*command, str(sources), "-W", "--keep-going", "--all", "-q"],
        capture_output=True,
        text=True,
        start_new_session=True,  # Ctrl-C is ours to report
    )
    if build.returncode:
        if refusal := re.search(r"\[Errno \d+\] .*", build.stderr):
            raise UserError(f"The book did not render: {refusal[0]}")
        faults = build.stderr.partition("Traceback (most")[0].strip() or build.stderr
        raise UserError(f"The book did not render:\n{faults.replace(str(sources), '.')}")


def build_html(
    root: Path,
    scratch: Path,
    executed: Files | None = None,
    notice: str = "",
    run: Path | None = None,
) -> Files:
    """Build the book in ``scratch``, taking notebooks from ``executed`` where it has them.

    Their records are in the folder ``run``. A ``notice`` goes under the title of the landing page.
    """
    print("Rendering the book", file=sys.stderr)
    sources, chapters, beside = scratch / "sources", {}, dict[str, bytes]()
    _copy_sources(root, sources, notice)
    for path in sorted((sources / "chapters").glob("*.ipynb")):
        fresh = (executed or {}).get(f"notebooks/{path.name}")
        chapters[path.stem] = nbformat.reads((fresh or path.read_bytes()).decode(), as_version=4)
        runs = [run, root / "data"] if fresh and run else [root / "data"]
        beside |= _write_page(path, chapters[path.stem], runs)
    _run_sphinx(sources)
    beside |= code_pages(chapters) | dict(_downloads(sources, chapters))
    html = sources / "_build" / "html"
    _slim_mathjax(html / "_static" / "mathjax")
    # Without this file, GitHub Pages hides the folders that start with an underscore.
    (html / ".nojekyll").touch()
    paths = (path for path in sorted(html.rglob("*")) if path.is_file())
    built = {path.relative_to(html).as_posix(): path.read_bytes() for path in paths}
    return {f"html/{path}": content for path, content in (built | beside).items()}


def render(root: Path, out: Path) -> Path:
    """Render the stored results into ``out/html``, and return its first page."""
    with workspace(out) as scratch:
        check_pages(OutputFolder(out))
        pages = build_html(root, scratch)
        OutputFolder(out).publish({PAGES: pages})
    return out / "html" / "index.html"
