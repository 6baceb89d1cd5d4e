"""The pages behind an exhibit's link "Source": a chapter's code, and the modules that it uses."""

import ast
import inspect
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import jinja2
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from thesisbook.build.exhibit_links import name_and_title

# These run and draw any chapter, and compute none of its numbers.
_PLUMBING = ("thesisbook.build", "thesisbook.display")
_STYLES = {"light": "default", "dark": "github-dark"}


def _home(module: str, name: str) -> str:
    """Return the module that defines a name, or that is imported under it."""
    for path in (f"{module}:{name}", f"{module}.{name}"):
        # An earlier run's notebook may name what is gone.
        with suppress(ImportError, AttributeError):
            found = getattr(inspect.getmodule(resolve_name(path)), "__name__", "")
            return found if found.startswith("thesislib") else module
    return ""


def _imports(tree: ast.AST) -> dict[str, str]:
    """Map each name that the code imports from the library to its module."""
    return {
        alias.asname or alias.name: _home(node.module, alias.name)
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("thesislib")
        for alias in node.names
    }


def _computing(modules: Iterable[str]) -> list[str]:
    shown = {one for one in modules if one and not one.startswith(_PLUMBING)}
    return sorted(shown | {one for one in modules if one == "thesisbook.display.adaptation"})


def _listing(code: str) -> str:
    return highlight(code, PythonLexer(), HtmlFormatter())


@cache
def _module(name: str) -> dict[str, Any]:
    code = Path(inspect.getfile(resolve_name(name))).read_text(encoding="utf-8")
    uses = _computing([*_imports(ast.parse(code)).values()])
    return {"id": name, "heading": name, "code": _listing(code), "uses": uses}


def _cells(notebook: NotebookNode) -> list[dict[str, Any]]:
    sections: list[dict[str, Any]] = []
    imported: dict[str, str] = {}
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        tree = ast.Module([], [])
        with suppress(SyntaxError):  # such as IPython's magics
            tree = ast.parse(cell.source)
        imported |= _imports(tree)
        names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        number = len(sections) + 1
        sections.append(
            {
                "id": f"cell-{number}",
                "heading": f"Cell {number}",
                "code": _listing(cell.source),
                "uses": _computing([imported[name] for name in names & imported.keys()]),
                "exhibits": list(filter(None, map(name_and_title, cell.outputs))),
                "is_open": not cell.metadata.get("tags"),
                "after": [one for one in sections if one["is_open"]],
            }
        )
    return sections


def code_pages(notebooks: Mapping[str, NotebookNode]) -> dict[str, bytes]:
    """Return a page for each chapter, and for each module that its code reaches."""
    template = jinja2.Template(
        Path(__file__).with_name("listing.html").read_text(encoding="utf-8"), autoescape=True
    )
    pages: dict[str, dict[str, Any]] = {}
    waiting: list[str] = []
    for name, notebook in notebooks.items():
        cells = _cells(notebook)
        used = sorted({module for cell in cells for module in cell["uses"]})
        own = [_module(module) for module in used if module.startswith("thesisbook.experiments")]
        title = notebook.cells[0].source.partition("\n")[0].lstrip("# ")
        pages[name] = {"title": title, "chapter": name, "sections": cells + own}
        waiting += used
    while waiting:
        if (name := waiting.pop()) not in pages:
            pages[name] = {"title": name, "sections": [_module(name)]}
            waiting += _module(name)["uses"]
    style = "".join(
        f"@media (prefers-color-scheme: {scheme}) {{\n"
        f"{HtmlFormatter(style=name).get_style_defs('.highlight')}\n}}\n"
        for scheme, name in _STYLES.items()
    )
    files = {f"code/{name}.html": template.render(page).encode() for name, page in pages.items()}
    return files | {"code/highlight.css": style.encode()}
