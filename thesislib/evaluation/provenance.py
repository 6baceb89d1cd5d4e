"""Which source code, and which versions of other packages, a number came from."""

import hashlib
import json
import platform
import subprocess
from collections.abc import Collection
from functools import cache
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any

NUMERICAL_PACKAGES = ("numpy", "scipy", "scikit-learn", "numba", "pandas")
# The layers above this one. What a task uses of them is followed function by function.
UPPER_LAYERS = ("cli", "report", "book", "study", "display")
_PACKAGE = Path(__file__).resolve().parents[1]


def source_fingerprint(without: Collection[str] = ()) -> str:
    """Hash the package's Python files, but for some of its parts."""
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(_PACKAGE).as_posix() for path in _PACKAGE.rglob("*.py")):
        if name.partition("/")[0].removesuffix(".py") not in without:
            digest.update(f"{name}\n{(_PACKAGE / name).read_text(encoding='utf-8')}".encode())
    return digest.hexdigest()


@cache
def package_versions() -> dict[str, str]:
    return {name: version(name) for name in NUMERICAL_PACKAGES}


@cache
def installation() -> str:
    """What two machines must have in common to share the tasks of one run."""
    return repr([source_fingerprint(), platform.python_version_tuple()[:2], package_versions()])


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(_PACKAGE.parent), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def _commit() -> dict[str, Any]:
    if (_PACKAGE.parent / ".git").exists():
        try:
            edits = _git("status", "--porcelain", "thesislib", "chapters")
            return {"commit": _git("rev-parse", "HEAD"), "uncommitted_changes": bool(edits)}
        except (OSError, subprocess.CalledProcessError):
            return {"commit": None}
    origin = json.loads(distribution("thesislib").read_text("direct_url.json") or "{}")
    return {"commit": origin.get("vcs_info", {}).get("commit_id")}


def software() -> dict[str, Any]:
    """Describe this installation. The commit is None if it came from neither a clone nor git."""
    return {
        "source": {**_commit(), "fingerprint": source_fingerprint()},
        "versions": {
            "python": platform.python_version(),
            "thesislib": version("thesislib"),
            **package_versions(),
        },
        "platform": f"{platform.system()} {platform.machine()}",
    }
