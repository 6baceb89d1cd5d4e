"""The pages behind an exhibit's link "Source", written as MyST for Sphinx to render.

A chapter's page has its code cells, and then its module of ``thesisbook.experiments``, which has the
chapter's name less the number. One more page has the modules that the chapters share.
"""

from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path

from nbformat import NotebookNode

from thesisbook.build.exhibits import exhibits_of
from thesisbook.build.notebooks import code_cells
from thesislib._internal.files import write_whole

_PACKAGE = Path(__file__).parent.parent
# The pages are in neither the contents nor the search, where they would crowd out the chapters.
_FRONT_MATTER = "---\norphan: true\nnosearch: true\n---"


def _cell_sections(chapter: str, notebook: NotebookNode) -> Iterable[str]:
    for number, cell in enumerate(code_cells(notebook), start=1):
        yield f"### Cell {number}"
        links = [
            f'<a href="../chapters/{chapter}.html#{exhibit.name}">{escape(exhibit.title)}</a>'
            for exhibit in exhibits_of(cell.outputs)
        ]
        if links:
            yield (
                f"<p>It draws {', '.join(links)}, from the cells above and "
                '<a href="#modules">the modules behind them</a>.</p>'
            )
        # A fence must be longer than any run of backticks inside it.
        fence = "```" + "`" * cell.source.count("`")
        yield f"{fence}ipython3\n{cell.source}\n{fence}"


def _write_page(path: Path, paragraphs: Iterable[str], modules: Iterable[Path]) -> None:
    """End the page with the modules. Sphinx includes a copy of each, from beside the page."""
    parts = [_FRONT_MATTER, *paragraphs]
    for module in sorted(modules):
        name = ".".join(module.relative_to(_PACKAGE.parent).parts)
        write_whole(path.with_name(name), module.read_bytes())
        parts.append(f"### `{name.removesuffix('.py')}`")
        parts.append(f"```{{literalinclude}} {name}\n:language: python\n```")
    write_whole(path, "\n\n".join(parts).encode())


def write_source_pages(folder: Path, chapters: Mapping[str, NotebookNode]) -> None:
    """Write ``<chapter>.md`` for each notebook, and ``shared.md``."""
    # The subpackage build is left out: it runs any chapter, and computes none of its numbers.
    shared = set(_PACKAGE.rglob("*.py")) - set(_PACKAGE.glob("build/*.py"))
    for name, notebook in chapters.items():
        module = "experiments/" + name.partition("-")[2].replace("-", "_")
        modules = {*_PACKAGE.glob(f"{module}.py"), *_PACKAGE.glob(f"{module}/*.py")}
        shared -= modules
        title = notebook.cells[0].source.partition("\n")[0].lstrip("# ")
        paragraphs = [
            f"# Source: {title}",
            f"The code of [the chapter](../chapters/{name}.ipynb), in the order in which it runs.",
            "## Cells",
            *_cell_sections(name, notebook),
            "## Modules",
            "Any module of the chapter's own follows here. The rest of `thesisbook` is among "
            "[the shared modules](shared.md).",
        ]
        _write_page(folder / f"{name}.md", paragraphs, modules)
    paragraphs = [
        "# Source: the shared modules",
        "The code that several chapters call. A chapter's own modules are on its page:",
        "\n".join(f"- []({name}.md)" for name in chapters),
        "## Modules",
    ]
    _write_page(folder / "shared.md", paragraphs, shared)
