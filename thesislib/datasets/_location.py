"""Where the bundled data and the book's sources are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries them inside the package; a checkout has them beside it.
PROJECT_ROOT = _PACKAGE / "_book" if (_PACKAGE / "_book").is_dir() else _PACKAGE.parent
DATA_FOLDER = PROJECT_ROOT / "data"
