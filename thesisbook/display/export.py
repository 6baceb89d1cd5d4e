"""The files that a page's exhibits become: CSV and LaTeX for a table, PNG and PDF for a figure."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Page:
    """What the running notebook has shown. ``files`` is None when nothing is to be written.

    A ``remark`` marks each exhibit from here on as not the source's, and ``label`` joins its name.
    Without ``shading``, no gap to a published value is marked as a miss.
    """

    files: dict[str, bytes] | None = None
    tables: str = "tables"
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


def title(caption: str) -> str:
    """The caption's first sentence names an exhibit."""
    return caption.partition(". ")[0].rstrip(".")


def file_name(caption: str) -> str:
    """The name of an exhibit's files, and of its anchor on the page."""
    return re.sub(r"[^a-z0-9.]+", "-", title(caption).lower()).strip("-.")[:80]


def full_caption(caption: str) -> str:
    if not page.remark:
        return caption
    name, _, rest = caption.partition(". ")
    return " ".join(filter(None, (f"{name.rstrip('.')}, {page.label}.", rest, page.remark)))
