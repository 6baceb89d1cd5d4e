"""The cache of compiled kernels, on a small package that holds the real module."""

import os
import shutil
import subprocess
import sys

import pytest

from thesislib._internal import jit, progress

HEAD = "from thesislib._internal.jit import compiled\n"
PROGRAM = """
from thesislib.outer import outer
print(outer(1), len(outer.dispatcher().stats.cache_hits))
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "thesislib"
    (folder / "_internal").mkdir(parents=True)
    for module in (jit, progress):
        shutil.copy(module.__file__, folder / "_internal")
    (folder / "__init__.py").touch()
    (folder / "inner.py").write_text(f"{HEAD}@compiled\ndef inner(x): return x + 1\n")
    (folder / "outer.py").write_text(
        f"{HEAD}from thesislib.inner import inner\n@compiled\ndef outer(x): return inner(x)\n"
    )
    return folder


def run(package, **variables):
    """Return the kernel's answer, and whether it came from the cache."""
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
    command = [sys.executable, "-B", "-c", PROGRAM]
    answer, hits = subprocess.check_output(command, cwd=package.parent, env=environment).split()
    return int(answer), bool(int(hits))


def test_a_changed_helper_is_compiled_again(package):
    assert [run(package), run(package)] == [(2, False), (2, True)]
    inner = package / "inner.py"
    inner.write_text(inner.read_text().replace("+ 1", "+ 2"))
    assert run(package) == (3, False)


def test_no_folder_needs_to_be_writable(package):
    # Root may write anywhere, except below a file.
    blocked = package / "__pycache__"
    blocked.touch()
    assert run(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (2, False)
