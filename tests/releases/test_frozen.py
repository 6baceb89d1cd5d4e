"""The frozen files stand for what users have stored. Writing one again would hide a break."""

import hashlib
from pathlib import Path

HERE = Path(__file__).parent


def test_no_frozen_file_has_changed():
    lines = (HERE / "SHA256SUMS").read_text(encoding="utf-8").splitlines()
    listed = {name: checksum for checksum, name in map(str.split, lines)}
    found = {
        path.relative_to(HERE).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in HERE.glob("*/*.*")
        if path.suffix in (".xz", ".joblib", ".csv")
    }
    assert found == listed
