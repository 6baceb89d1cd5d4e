"""A chapter uses the library as any reader could, and takes all else from one import."""

import ast
from importlib import import_module

import nbformat
import pytest

from thesislib.datasets._location import PROJECT_ROOT

CHAPTERS = sorted(PROJECT_ROOT.glob("chapters/*.ipynb"))


def imports(path, package):
    """The module and names of each statement that imports from that package."""
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    found = []
    for node in ast.walk(ast.parse("\n".join(cell.source for cell in cells))):
        if isinstance(node, ast.ImportFrom):
            found.append((node.module, [alias.name for alias in node.names]))
        elif isinstance(node, ast.Import):
            found += [(alias.name, []) for alias in node.names]
    return [(module, names) for module, names in found if module.split(".")[0] == package]


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_a_chapter_has_one_import_from_thesisbook_and_only_public_names(path):
    assert [module for module, _ in imports(path, "thesisbook")] == ["thesisbook"]
    for module, names in imports(path, "thesislib"):
        assert module.count(".") <= 1 and "._" not in module, module
        assert set(names) <= set(import_module(module).__all__), module
