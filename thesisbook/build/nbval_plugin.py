"""pytest hooks that give nbval a numeric tolerance. ``chapters/conftest.py`` imports them."""

import os
from typing import Any

import pytest
from nbval.plugin import IPyNbCell

from thesisbook.build.tolerance import differences
from thesislib.datasets import downloads
from thesislib.evaluation import settings


class TolerantCell(IPyNbCell):
    def runtest(self) -> None:
        if self.cell.execution_count is None:
            # nbval would run such a cell, compare nothing, and pass.
            self.raise_cell_error(
                "The cell has no stored outputs. Run thesislib reproduce --update."
            )
        super().runtest()

    def compare_outputs(self, test: Any, ref: Any, skip_compare: Any = None) -> bool:
        self.comparison_traceback = differences(ref, test)[:20]
        return not self.comparison_traceback


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    cells = [item for item in items if isinstance(item, IPyNbCell)]
    if not cells:
        return
    config.option.nbval_current_env = not config.option.nbval_kernel_name
    for name in (settings.CACHE, settings.OUT):
        os.environ.pop(name, None)
    # A bar would be one more output.
    os.environ[settings.PROGRESS] = os.devnull
    if folder := downloads.given_folder():
        os.environ[downloads.FOLDER] = str(folder)
    for cell in cells:
        cell.__class__ = TolerantCell
    for notebook in {cell.parent for cell in cells}:
        needed = notebook.nb.metadata.get("thesislib", {}).get("downloads", [])
        if reason := downloads.why_unavailable(needed):
            notebook.add_marker(pytest.mark.skip(reason=reason))
    for cell in cells:
        if reason := downloads.why_unavailable(cell.cell.metadata.get("downloads", [])):
            cell.add_marker(pytest.mark.skip(reason=reason))
