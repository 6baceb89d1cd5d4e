"""The files that a page's exhibits become: CSV and LaTeX for a table, PNG and PDF for a figure."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass
class Page:
    """What the running notebook has shown. ``files`` is None when nothing is to be written.

    A ``remark`` marks each exhibit from here on as not the source's, and ``label`` joins its name.
    Without ``shading``, no gap to a published value is marked as a miss.
    """

    files: dict[str, bytes] | None = None
    tables: str = "tables"
    figures: str = "figures"
    remark: str = ""
    label: str = ""
    shading: bool = True


page = Page()


@contextmanager
def unmarked() -> Iterator[None]:
    """Show exhibits that owe nothing to this run's changes."""
    marks, page.remark, page.shading = (page.remark, page.shading), "", True
    try:
        yield
    finally:
        page.remark, page.shading = marks


def without_shading(caption: str) -> str:
    return re.sub(r" Shaded cells .*? value\.", "", caption)


def file_name(caption: str) -> str:
    """The caption's first sentence names an exhibit, and so its files."""
    return re.sub(r"[^a-z0-9.]+", "-", caption.partition(". ")[0].lower()).strip("-.")[:80]


def full_caption(caption: str) -> str:
    caption = caption if page.shading else without_shading(caption)
    if not page.remark:
        return caption
    name, _, rest = caption.partition(". ")
    return " ".join(filter(None, (f"{name.rstrip('.')}, {page.label}.", rest, page.remark)))


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula. An apostrophe prevents that."""
    is_formula = isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell)
    return f"'{cell}" if is_formula and not re.fullmatch(r"[+-]?[\d.]+", cell) else cell


def csv_bytes(table: pd.DataFrame, *, index: bool = True, mark: bool = True) -> bytes:
    """Write a table in which a user's names stay text."""
    table = table.rename(index=_as_text, columns=_as_text)
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            table.isetitem(position, table.iloc[:, position].map(_as_text))
    text = table.to_csv(index=index, lineterminator="\n")
    # Without a byte-order mark, Excel misreads every letter outside ASCII.
    return text.encode("utf-8-sig" if mark and not text.isascii() else "utf-8", errors="replace")
