"""Which source code, and which versions of other packages, a number came from."""

import hashlib
import json
import platform
import subprocess
from functools import cache
from importlib.metadata import distribution, version
from pathlib import Path

# The packages of our wheel.
OUR_PACKAGES = ("thesislib", "thesisbook")
# The packages whose version can change a result: their names for import, and for pip.
NUMERICAL_PACKAGES = {
    "numpy": "numpy",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "numba": "numba",
    "pandas": "pandas",
}
# The checkout, or the folder of installed packages.
_ROOT = Path(__file__).resolve().parents[2]


def source_checksum() -> str:
    """Hash our Python files, to the same value on every operating system."""
    paths = [path for package in OUR_PACKAGES for path in (_ROOT / package).rglob("*.py")]
    names = sorted(path.relative_to(_ROOT).as_posix() for path in paths)
    digest = hashlib.sha256()
    for name in names:
        source = (_ROOT / name).read_text(encoding="utf-8")
        digest.update(f"{name}\n{source}".encode())
    return digest.hexdigest()


@cache
def package_versions() -> dict[str, str]:
    return {name: version(name) for name in NUMERICAL_PACKAGES.values()}


@cache
def installation() -> str:
    """What two machines must have in common to share the tasks of one run."""
    python = platform.python_version_tuple()[:2]
    return repr([source_checksum(), python, package_versions()])


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(_ROOT), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def _commit() -> dict[str, object]:
    if not (_ROOT / ".git").exists():
        # pip records the commit of a package that it installed from a git URL.
        origin = json.loads(distribution("thesislib").read_text("direct_url.json") or "{}")
        return {"commit": origin.get("vcs_info", {}).get("commit_id")}
    try:
        edits = _git("status", "--porcelain", *OUR_PACKAGES, "chapters")
        return {"commit": _git("rev-parse", "HEAD"), "uncommitted_changes": bool(edits)}
    except (OSError, subprocess.CalledProcessError):
        return {"commit": None}


def software() -> dict[str, object]:
    """Describe this installation. The commit is None if it came from neither a clone nor git."""
    return {
        "source": {**_commit(), "fingerprint": source_checksum()},
        "versions": {
            "python": platform.python_version(),
            "thesislib": version("thesislib"),
            **package_versions(),
        },
        "platform": f"{platform.system()} {platform.machine()}",
    }
