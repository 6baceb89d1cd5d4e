"""A pytest hook that gives nbval a numeric tolerance. ``chapters/conftest.py`` imports it.

nbval runs each cell of a notebook as a test, and compares its outputs with those saved in the file.
"""

import os

import pytest
from nbformat import NotebookNode
from nbval.plugin import IPyNbCell

from thesisbook.build.tolerance import differences
from thesisbook.build.variables import OUT
from thesislib._internal.progress import PROGRESS
from thesislib.datasets import downloads
from thesislib.evaluation import settings

# The report of a failed cell lists at most this many differences.
_MAX_DIFFERENCES = 20


class TolerantCell(IPyNbCell):
    def runtest(self) -> None:
        if self.cell.execution_count is None:
            # nbval would run such a cell, compare nothing, and pass.
            self.raise_cell_error(
                "The cell has no stored outputs. Run thesislib reproduce --update."
            )
        super().runtest()

    def compare_outputs(
        self, test: list[NotebookNode], ref: list[NotebookNode], skip_compare: object = None
    ) -> bool:
        self.comparison_traceback = differences(stored=ref, fresh=test)[:_MAX_DIFFERENCES]
        return not self.comparison_traceback


def _set_environment() -> None:
    """Set the variables that the kernels inherit, so that they compute all anew and write nothing."""
    os.environ.pop(settings.CACHE, None)
    os.environ.pop(OUT, None)
    # A progress bar would be one more output.
    os.environ[PROGRESS] = "off"
    # A kernel starts in the notebook's folder, where a relative path would lead elsewhere.
    if folder := downloads.given_folder():
        os.environ[downloads.FOLDER_VARIABLE] = str(folder)


def _skip_without_downloads(node: pytest.Item | pytest.File, metadata: NotebookNode) -> None:
    if reason := downloads.why_unavailable(metadata.get("downloads", [])):
        node.add_marker(pytest.mark.skip(reason=reason))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    cells = [item for item in items if isinstance(item, IPyNbCell)]
    if not cells:
        return
    config.option.nbval_current_env = not config.option.nbval_kernel_name
    _set_environment()
    for cell in cells:
        # nbval has no hook for the comparison, or for the class of its items.
        cell.__class__ = TolerantCell
        _skip_without_downloads(cell, cell.cell.metadata)
    for file in {cell.parent for cell in cells}:
        _skip_without_downloads(file, file.nb.metadata.get("thesislib", {}))
