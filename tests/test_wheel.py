import subprocess
import sys
import zipfile

from hatchling.builders.wheel import WheelBuilder

from thesislib.datasets._location import PROJECT_ROOT


def test_the_wheel_holds_what_the_commands_need(tmp_path):
    (wheel,) = WheelBuilder(str(PROJECT_ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    program = (
        "from pathlib import Path\n"
        "from thesislib.datasets import load_uci\n"
        "from thesislib.datasets._location import PROJECT_ROOT\n"
        "from thesislib.book.render import _copy_sources\n"
        "from thesislib.report.command import NOTEBOOK\n"
        "_copy_sources(PROJECT_ROOT, Path('sources'), '')\n"
        "print(PROJECT_ROOT.name, NOTEBOOK.exists(), len(load_uci('iris').y))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path / "site", text=True
    )
    assert printed.split() == ["_book", "True", "150"]
