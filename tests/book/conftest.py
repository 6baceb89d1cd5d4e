import shutil

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import thesisbook.build.reproduce  # noqa: F401 - loaded before the root is moved
from thesislib.datasets._location import PROJECT_ROOT


@pytest.fixture
def miniature(tmp_path, monkeypatch):
    """A book with our configuration and no chapters. Call the result to add a chapter."""
    root = tmp_path / "book"
    for folder in ("chapters", "docs", "data/results"):
        (root / folder).mkdir(parents=True)
    shutil.copytree(PROJECT_ROOT / "_static", root / "_static")
    for name in ("_config.yml", "chapters/references.bib"):
        shutil.copy(PROJECT_ROOT / name, root / name)
    (root / "chapters/index.md").write_text("# Miniature\n")
    (root / "docs/commands.md").write_text("# Commands\n## In a notebook\n## Downloaded data\n")
    (root / "_toc.yml").write_text(
        "format: jb-book\nroot: chapters/index\n"
        "chapters:\n- file: chapters/01-tiny\n- file: docs/commands\n"
    )
    monkeypatch.setattr("thesislib.datasets._location.PROJECT_ROOT", root)

    def add_chapter(source, name="01-tiny", **notes):
        cells = [
            new_markdown_cell("# Tiny"),
            new_code_cell("repeats = 3\nnames = ['a']", metadata={"tags": ["parameters"]}),
            new_code_cell(source),
        ]
        kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
        notebook = new_notebook(cells=cells, metadata={"kernelspec": kernel, "thesislib": notes})
        nbformat.write(notebook, root / f"chapters/{name}.ipynb")
        return root / f"chapters/{name}.ipynb"

    return add_chapter
