"""The state of the page that a notebook is writing, and the names of its exhibits' files.

An *exhibit* is a table or a figure. A table becomes a CSV and a LaTeX file, and a figure a PNG and a
PDF file. The files are gathered here, and written when the run finishes.
"""

import re
from dataclasses import dataclass

# A file's name is cut to this many characters, however long its caption's first sentence is.
_MAX_NAME_LENGTH = 80


@dataclass
class Page:
    """The files of the exhibits that the running notebook has shown.

    Attributes
    ----------
    files : dict or None
        The contents of each file by its path, or None if nothing is to be written.
    tables : str
        The folder of the tables' files.
    """

    files: dict[str, bytes] | None = None
    tables: str = "tables"


page = Page()


def title(caption: str) -> str:
    """The caption's first sentence, which names the exhibit."""
    first_sentence, _, _ = caption.partition(". ")
    return first_sentence.rstrip(".")


def file_name(caption: str) -> str:
    """The name of an exhibit's files, and of its anchor on the page."""
    name = re.sub(r"[^a-z0-9.]+", "-", title(caption).lower())
    return name.strip("-.")[:_MAX_NAME_LENGTH]
