"""What the download button gives: pages that read well without the book's MyST extensions."""

import ast
import copy
import re
from collections.abc import Mapping
from pathlib import Path
from textwrap import indent

from nbformat import NotebookNode
from pybtex.database import parse_file

from thesisbook.build import notebooks
from thesisbook.display.units import GLUE_PREFIX

_QUOTED = re.compile(r"\{glue:text\}`(?:([\w-]+)\.ipynb::)?(\w+):?`")
_PASTED = re.compile(r"```\{glue\} (\w+)\n(?::doc: ([\w-]+)\.ipynb\n)?```")
_CITED = re.compile(r"\{cite:([pt])\}`(\w+)`")
_BOX = re.compile(r":::\{(\w+)\} ?([^\n]*)\n(?::class: \w+\n)?(.*?)\n:::", re.DOTALL)


def _is_glue(output: NotebookNode) -> bool:
    return "scrapbook" in output.get("metadata", {})


def _glued(notebook: NotebookNode) -> dict[str, str]:
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return {
        output.metadata.scrapbook.name: (
            ast.literal_eval(content) if mime == f"{GLUE_PREFIX}text/plain" else content
        )
        for output in filter(_is_glue, outputs)
        for mime, content in output.data.items()
    }


def _authors_and_years(bibliography: Path) -> dict[str, tuple[str, str]]:
    works = {}
    for key, entry in parse_file(bibliography).entries.items():
        names = [
            " ".join(part.render_as("text") for part in person.rich_last_names)
            for person in entry.persons["author"]
        ]
        authors = f"{names[0]} et al." if len(names) > 2 else " and ".join(names)
        works[key] = authors, entry.fields["year"]
    return works


class PlainPages:
    """Fills in the numbers and citations of the book that these chapters make up."""

    def __init__(self, chapters: Mapping[str, NotebookNode], bibliography: Path) -> None:
        self._chapters = chapters
        self._glued = {name: _glued(notebook) for name, notebook in chapters.items()}
        self._works = _authors_and_years(bibliography)

    def text(self, markdown: str, page: str = "") -> str:
        def citation(found: re.Match[str]) -> str:
            form = "({}, {})" if found[1] == "p" else "{} ({})"
            return form.format(*self._works[found[2]])

        def box(found: re.Match[str]) -> str:
            if found[1] == "dropdown":
                return found[3]
            return indent(f"**{found[2] or found[1].capitalize()}.** {found[3]}", "> ", bool)

        markdown = _BOX.sub(box, _CITED.sub(citation, markdown))
        markdown = _QUOTED.sub(lambda found: self._glued[found[1] or page][found[2]], markdown)
        return _PASTED.sub(lambda found: self._glued[found[2] or page][found[1]], markdown)

    def notebook(self, name: str) -> bytes:
        notebook = copy.deepcopy(self._chapters[name])
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = self.text(cell.source, name)
            elif cell.cell_type == "code":
                cell.outputs = [output for output in cell.outputs if not _is_glue(output)]
        return notebooks.as_bytes(notebook)
