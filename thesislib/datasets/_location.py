"""Where the bundled data and the book's sources are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_BOOK_IN_WHEEL = _PACKAGE / "_book"
# A wheel carries the data and the book inside the package, and a checkout has them beside it.
PROJECT_ROOT = _BOOK_IN_WHEEL if _BOOK_IN_WHEEL.is_dir() else _PACKAGE.parent
DATA_FOLDER = PROJECT_ROOT / "data"
