"""Rendering notebooks that already have their outputs into the HTML book."""

import shutil
import subprocess
import sys
from pathlib import Path

import nbformat

from thesislib._errors import UserError
from thesislib.book import notebooks
from thesislib.book.folders import swap_folder, workspace

_MATHJAX_PARTS = ("tex-chtml.js", "output/chtml/fonts/woff-v2")


def check_replaceable(out: Path) -> None:
    """The book replaces ``html/`` as a whole, so that must not be a folder of the user's own."""
    html = out / "html"
    if html.is_file() or (any(html.glob("*")) and not (html / "_static/book.css").exists()):
        raise UserError(f"{html} exists and is no book of ours. Move it, or pass another --out.")


def _gather_sources(root: Path, executed: Path | None, sources: Path) -> None:
    leave_out = shutil.ignore_patterns(".*", "__pycache__", "*.py")
    for folder in ("chapters", "docs", "_static"):
        shutil.copytree(
            root / folder, sources / folder, ignore=leave_out, copy_function=shutil.copyfile
        )
        (sources / folder).chmod(0o755)
    for name in ("_config.yml", "_toc.yml"):
        shutil.copyfile(root / name, sources / name)
    for path in (sources / "chapters").glob("*.ipynb"):
        rerun = executed / path.name if executed else path
        notebook = nbformat.read(rerun if rerun.exists() else path, as_version=4)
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
        notebooks.write(notebook, path)


def _slim_mathjax(folder: Path) -> None:
    """Keep the 2 MB of MathJax's 23 that the pages load."""
    kept = [folder / part for part in _MATHJAX_PARTS]
    for path in sorted(folder.rglob("*"), reverse=True):
        if not any(path.is_relative_to(part) or part.is_relative_to(path) for part in kept):
            path.rmdir() if path.is_dir() else path.unlink()


def build_html(root: Path, scratch: Path, executed: Path | None = None) -> Path:
    """Build the book in ``scratch``, taking notebooks from ``executed`` where it has them."""
    print("Rendering the book", file=sys.stderr)
    sources = scratch / "sources"
    _gather_sources(root, executed, sources)
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    build = subprocess.run(
        [*command, str(sources), "-W", "--keep-going", "--all", "-q"],
        capture_output=True,
        text=True,
    )
    if build.returncode:
        faults = build.stderr.partition("Traceback (most")[0].strip() or build.stderr
        raise UserError(f"The book did not render:\n{faults.replace(str(sources), '.')}")
    html = sources / "_build" / "html"
    _slim_mathjax(html / "_static" / "mathjax")
    # Without this file, GitHub Pages hides the folders that start with an underscore.
    (html / ".nojekyll").touch()
    return html


def render(root: Path, out: Path) -> Path:
    """Render the stored results into ``out/html``, and return its first page."""
    check_replaceable(out)
    with workspace(out) as scratch:
        swap_folder(build_html(root, scratch), out / "html")
    return out / "html" / "index.html"
