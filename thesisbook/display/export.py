"""The state of the page that a notebook is writing, and the names of its exhibits' files.

An *exhibit* is a table or a figure. A table becomes a CSV and a LaTeX file, and a figure a PNG and a
PDF file. The files are gathered here, and written when the run finishes.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

# A file's name is cut to this many characters, however long its caption's first sentence is.
_MAX_NAME_LENGTH = 80


@dataclass
class Page:
    """What the running notebook has shown, and how its further exhibits are to be marked.

    Attributes
    ----------
    files : dict or None
        The contents of each file by its path, or None if nothing is to be written.
    tables : str
        The folder of the tables' files.
    remark : str
        If not empty, it ends each caption, and says how this run differs from the published one.
    label : str
        The words after the name of each exhibit that has a remark, as in "Table 4.1, quick run".
    shading : bool
        Whether a large difference from a published value is shaded as a miss.
    """

    files: dict[str, bytes] | None = None
    tables: str = "tables"
    remark: str = ""
    label: str = ""
    shading: bool = True


page = Page()


@contextmanager
def unmarked() -> Iterator[None]:
    """Within this context, show exhibits with no remark and with their usual shading.

    It is meant for exhibits that owe nothing to this run's changes.
    """
    remark = page.remark
    shading = page.shading
    page.remark = ""
    page.shading = True
    try:
        yield
    finally:
        page.remark = remark
        page.shading = shading


def title(caption: str) -> str:
    """The caption's first sentence, which names the exhibit."""
    first_sentence, _, _ = caption.partition(". ")
    return first_sentence.rstrip(".")


def file_name(caption: str) -> str:
    """The name of an exhibit's files, and of its anchor on the page."""
    name = re.sub(r"[^a-z0-9.]+", "-", title(caption).lower())
    return name.strip("-.")[:_MAX_NAME_LENGTH]


def full_caption(caption: str) -> str:
    """Add the page's label and remark to a caption, if it has a remark."""
    if not page.remark:
        return caption
    _, _, description = caption.partition(". ")
    sentences = [f"{title(caption)}, {page.label}.", description, page.remark]
    return " ".join(filter(None, sentences))
