"""Captions, sentences, and numbers for the prose.

To *glue* an output is to keep it under a name, so that MyST-NB can paste it into the prose of any
page. A user's words are always escaped, and never read as Markdown. The attribute
``data-tolerance`` tells the check of a re-run how far a number may move.
"""

import re
from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from IPython.display import display

from thesisbook.units import Unit

# With this before its MIME type, an output is not shown where it was made.
GLUE_PREFIX = "application/papermill.record/"
# A decimal in a headline has no unit. A re-run may move it by this many units of its last digit.
_HEADLINE_TOLERANCE = 3


class Headline(NamedTuple):
    """A main claim, the address of its evidence, and sentences with its verdicts and figures."""

    link: str
    claim: str
    verdicts: str
    qualifier: str


def capital(text: str) -> str:
    """Capitalise the first letter. Unlike ``str.capitalize``, leave the others as they are."""
    return text[:1].upper() + text[1:]


def dataset_title(name: str) -> str:
    """Return a data set's name for display: with a capital, unless it is that of a user's file."""
    is_file = "." in name or ":" in name
    return name if is_file else capital(name)


def caption_html(caption: str) -> str:
    """Set the caption's first sentence, which names the exhibit, in bold."""
    name, stop, description = caption.partition(". ")
    return f'<p class="exhibit"><strong>{escape(name + stop)}</strong>{escape(description)}</p>'


def link_html(text: str, address: str) -> str:
    return f'<a href="{escape(address)}">{escape(text)}</a>'


def show_html(html: str) -> None:
    display({"text/html": html}, raw=True)


def show_text(text: str) -> None:
    """Show a paragraph."""
    show_html(f'<p class="said">{escape(text)}</p>')


def show_note(text: str, items: Iterable[str] = ()) -> None:
    """Say something about this very run, with a bullet for each item. Its page repeats the note."""
    html = f'<p class="said">{escape(text)}</p>'
    if bullets := "".join(f"<li>{escape(item)}</li>" for item in items):
        html += f'<ul class="said">{bullets}</ul>'
    display({"text/html": html}, raw=True, metadata={"note": True})


def _glue(name: str, mime_type: str, content: str, **metadata: float) -> None:
    scrapbook = {"name": name, "mime_prefix": GLUE_PREFIX}
    output = {GLUE_PREFIX + mime_type: content}
    display(output, raw=True, metadata={"scrapbook": scrapbook, **metadata})


def _with_tolerance(match: re.Match[str]) -> str:
    number = match.group()
    decimals = len(match["decimals"])
    unit = Unit(decimals, tolerance=_HEADLINE_TOLERANCE / 10**decimals)
    leeway = unit.leeway(float(number.removeprefix("−")))
    return f'<span data-tolerance="{leeway:g}">{number}</span>'


def glue_headlines(name: str, headlines: Iterable[Headline], note: str) -> None:
    """Keep a list of headlines, under a ``note``, for the directive ``{glue} name``."""
    bullets = ""
    for headline in headlines:
        claim = link_html(headline.claim, headline.link)
        verdicts = f"<strong>{escape(headline.verdicts)}</strong>"
        qualifier = re.sub(r"−?\d+\.(?P<decimals>\d+)", _with_tolerance, escape(headline.qualifier))
        bullets += f"<li>{claim} <br>{verdicts} {qualifier}</li>"
    opening = f'<p class="aside">{escape(note)}</p>'
    _glue(name, "text/html", f'{opening}<ul class="headlines">{bullets}</ul>')


def quote(unit: Unit, **numbers: float | str) -> None:
    """Make each number, or piece of text, available to the prose as ``{glue:text}`name```."""
    for name, number in numbers.items():
        # MyST-NB evaluates the text, and would make a tuple of 1,383 if it had no quotes.
        _glue(name, "text/plain", repr(unit.format(number)), tolerance=unit.leeway(number))
