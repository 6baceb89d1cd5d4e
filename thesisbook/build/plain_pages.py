"""What the download button and ``make lab`` give: pages that read well without the book's MyST extensions.

MyST-NB's *glue* keeps a named output of a cell, such as a number, and pastes it into the prose of
any page. Jupyter shows neither that, nor citations, nor boxes, so they become plain Markdown here.
"""

import ast
import copy
import re
from collections.abc import Mapping
from pathlib import Path
from textwrap import indent

import yaml
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell
from pybtex.database import parse_file

from thesisbook.build import notebooks
from thesisbook.display.figures import PLAYTHING
from thesisbook.display.text import GLUE_PREFIX

_GLUE_ROLE = re.compile(r"\{glue:text\}`(?:(?P<page>[\w-]+)\.ipynb::)?(?P<name>\w+):?`")
_GLUE_DIRECTIVE = re.compile(r"```\{glue\} (?P<name>\w+)\n(?::doc: (?P<page>[\w-]+)\.ipynb\n)?```")
_CITATION = re.compile(r"\{cite:(?P<style>[pt])\}`(?P<key>\w+)`")
_BOX = re.compile(
    r":::\{(?P<kind>\w+)\} ?(?P<title>[^\n]*)\n(?::class: \w+\n)?(?P<body>.*?)\n:::", re.DOTALL
)
_HIDING_TAGS = {"hide-input", "remove-input", "remove-cell"}
_INSTALL = """\
# Colab and other hosted services start without thesislib.
import importlib.util

if not importlib.util.find_spec("thesisbook"):
    %pip install --quiet "thesislib[book] @ git+{repository}\""""
_HOW_TO_INSTALL = (
    "*This notebook needs thesislib with its `book` extra. In a clone: `pip install '.[book]'`.*"
)


def _glued_texts(notebook: NotebookNode) -> dict[str, str]:
    """Return the text of each glued output, by its name. Glue has the metadata key "scrapbook"."""
    texts = {}
    for output in notebooks.outputs_with("scrapbook", notebooks.all_outputs(notebook)):
        for mime, content in output.data.items():
            # Plain text is stored as a Python literal.
            is_literal = mime == f"{GLUE_PREFIX}text/plain"
            texts[output.metadata.scrapbook.name] = (
                ast.literal_eval(content) if is_literal else content
            )
    return texts


def _plain_box(match: re.Match[str]) -> str:
    title = match["title"] or match["kind"].capitalize()
    return indent(f"**{title}.** {match['body']}", "> ", predicate=lambda line: True)


def folded(label: str, markdown: str) -> str:
    return f"<details><summary>{label}</summary>\n\n{markdown}\n\n</details>"


def _fold_in_jupyter(cell: NotebookNode) -> None:
    """Fold what the book's page folds, apart from the parameters."""
    tags = set(notebooks.tags(cell))
    if label := cell.metadata.get(notebooks.FOLDED):
        if cell.cell_type == "markdown":
            cell.source = folded(label, cell.source)
        else:
            cell.metadata["jupyter"] = {"source_hidden": True, "outputs_hidden": True}
    elif tags & _HIDING_TAGS and "parameters" not in tags:
        cell.metadata["jupyter"] = {"source_hidden": True}


class PlainPages:
    """Fills in the numbers and citations of the book at ``root``, which has these chapters."""

    def __init__(self, chapters: Mapping[str, NotebookNode], root: Path) -> None:
        self._chapters = chapters
        self._glued = {name: _glued_texts(notebook) for name, notebook in chapters.items()}
        self._references = parse_file(root / "chapters" / "references.bib").entries
        config = yaml.safe_load((root / "_config.yml").read_bytes())
        self._repository = config["repository"]["url"]

    def _plain_citation(self, match: re.Match[str]) -> str:
        entry = self._references[match["key"]]
        surnames = [
            " ".join(part.render_as("text") for part in person.rich_last_names)
            for person in entry.persons["author"]
        ]
        authors = f"{surnames[0]} et al." if len(surnames) > 2 else " and ".join(surnames)
        year = entry.fields["year"]
        return f"({authors}, {year})" if match["style"] == "p" else f"{authors} ({year})"

    def text(self, markdown: str, page: str = "") -> str:
        """Return plain Markdown. Glue that names no page is that of the chapter ``page``."""

        def glued(match: re.Match[str]) -> str:
            return self._glued[match["page"] or page][match["name"]]

        markdown = _CITATION.sub(self._plain_citation, markdown)
        markdown = _BOX.sub(_plain_box, markdown)
        markdown = _GLUE_ROLE.sub(glued, markdown)
        return _GLUE_DIRECTIVE.sub(glued, markdown)

    def _set_up_cell(self) -> NotebookNode:
        if self._repository:
            return new_code_cell(_INSTALL.format(repository=self._repository), id="install")
        return new_markdown_cell(_HOW_TO_INSTALL, id="install")

    def notebook(self, name: str) -> NotebookNode:
        """Return a chapter for a reader to run, with the outputs that Jupyter can show."""
        notebook = copy.deepcopy(self._chapters[name])
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = self.text(cell.source, page=name)
            elif cell.cell_type == "code":
                glue = notebooks.outputs_with("scrapbook", cell.outputs)
                cell.outputs = [output for output in cell.outputs if output not in glue]
            _fold_in_jupyter(cell)
        for output in notebooks.outputs_with("figure", notebooks.all_outputs(notebook)):
            output.data.pop(PLAYTHING, None)
        notebook.cells.insert(1, self._set_up_cell())
        return notebook
