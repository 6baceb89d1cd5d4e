import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PASSES = "def test_passes(): assert True"
SKIPS = {
    "in a test": "import pytest\ndef test_skips(): pytest.skip('no browser')",
    "in a module": "import pytest\npytest.importorskip('absent_package')",
}


@pytest.mark.parametrize("where", SKIPS)
def test_a_skip_fails_the_run_only_when_skips_are_forbidden(tmp_path, where):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    (tmp_path / "test_passes.py").write_text(PASSES)
    (tmp_path / "test_skips.py").write_text(SKIPS[where])
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def status(*options):
        command = [sys.executable, "-m", "pytest", *options]
        return subprocess.run(command, cwd=tmp_path, env=environment).returncode

    assert [status(), status("--no-skips")] == [0, 1]
