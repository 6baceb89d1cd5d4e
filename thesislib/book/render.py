"""Rendering notebooks that already have their outputs into the HTML book."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat

from thesislib._errors import UserError
from thesislib.book import notebooks
from thesislib.book.outputs import PAGES, Files, OutputFolder
from thesislib.book.workspace import workspace

_MATHJAX_PARTS = ("tex-chtml.js", "output/chtml/fonts/woff-v2")
_BUILD = (
    "from thesislib._lifetime import exit_with; exit_with({owner});"
    "from jupyter_book.cli.main import main; main()"
)


def check_pages(folder: OutputFolder) -> None:
    """Refuse a site of the user's own before any work is done."""
    folder.check(PAGES, ["html/index.html"])


def _gather_sources(root: Path, executed: Files | None, sources: Path) -> None:
    leave_out = shutil.ignore_patterns(".*", "__pycache__", "*.py")
    for folder in ("chapters", "docs", "_static"):
        shutil.copytree(
            root / folder, sources / folder, ignore=leave_out, copy_function=shutil.copyfile
        )
        (sources / folder).chmod(0o755)
    for name in ("_config.yml", "_toc.yml"):
        shutil.copyfile(root / name, sources / name)
    for path in (sources / "chapters").glob("*.ipynb"):
        content = (executed or {}).get(f"notebooks/{path.name}") or path.read_bytes()
        notebook = nbformat.reads(content.decode(), as_version=4)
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
        path.write_bytes(notebooks.as_bytes(notebook))


def _slim_mathjax(folder: Path) -> None:
    """Keep the 2 MB of MathJax's 23 that the pages load."""
    kept = [folder / part for part in _MATHJAX_PARTS]
    for path in sorted(folder.rglob("*"), reverse=True):
        if not any(path.is_relative_to(part) or part.is_relative_to(path) for part in kept):
            path.rmdir() if path.is_dir() else path.unlink()


def build_html(root: Path, scratch: Path, executed: Files | None = None, notice: str = "") -> Files:
    """Build the book in ``scratch``, taking notebooks from ``executed`` where it has them.

    A ``notice`` goes under the title of the landing page.
    """
    print("Rendering the book", file=sys.stderr)
    sources = scratch / "sources"
    _gather_sources(root, executed, sources)
    landing = sources / "chapters" / "index.md"
    title, _, rest = landing.read_text(encoding="utf-8").partition("\n")
    landing.write_text(f"{title}\n\n{notice}\n{rest}", encoding="utf-8")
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
    html = sources / "_build" / "html"
    _slim_mathjax(html / "_static" / "mathjax")
    # Without this file, GitHub Pages hides the folders that start with an underscore.
    (html / ".nojekyll").touch()
    paths = (path for path in sorted(html.rglob("*")) if path.is_file())
    return {path.relative_to(html.parent).as_posix(): path.read_bytes() for path in paths}


def render(root: Path, out: Path) -> Path:
    """Render the stored results into ``out/html``, and return its first page."""
    with workspace(out) as scratch:
        check_pages(OutputFolder(out))
        pages = build_html(root, scratch)
        OutputFolder(out).publish({PAGES: pages})
    return out / "html" / "index.html"
