"""Captions and sentences. A user's words in them are escaped, and never read as Markdown."""

import re
from collections.abc import Iterable
from html import escape
from typing import Any, NamedTuple

from IPython.display import display

from thesisbook.display.units import Unit, glue


class Headline(NamedTuple):
    link: str
    claim: str
    verdicts: str
    qualifier: str


def capital(text: Any) -> str:
    return str(text)[:1].upper() + str(text)[1:]


def dataset_title(name: str) -> str:
    """A bundled set's name gets a capital, and the name of a user's file stays as it is."""
    return name if "." in name or ":" in name else capital(name)


def caption_html(caption: str) -> str:
    """Set the caption's first sentence, which names the exhibit, in bold."""
    name, stop, rest = caption.partition(". ")
    return f'<p class="exhibit"><strong>{escape(name + stop)}</strong>{escape(rest)}</p>'


def _show(html: str) -> None:
    display({"text/html": html}, raw=True)


def show_text(text: str, *, lead: str = "") -> None:
    """Show a paragraph, with its ``lead`` in bold."""
    opening = f"<strong>{escape(lead)}</strong> " if lead else ""
    _show(f'<p class="said">{opening}<span data-tolerance="0">{escape(text)}</span></p>')


def show_list(items: Iterable[str]) -> None:
    _show(f'<ul class="said">{"".join(f"<li>{escape(item)}</li>" for item in items)}</ul>')


def _tolerant(text: str) -> str:
    """Escape a sentence, and let each decimal in it move by up to three of its last digit."""

    def span(found: re.Match[str]) -> str:
        decimals = len(found[1])
        leeway = Unit(decimals, round(3 * 10.0**-decimals, 9)).leeway(float(found[0].lstrip("−")))
        return f'<span data-tolerance="{leeway:g}">{found[0]}</span>'

    return re.sub(r"−?\d+\.(\d+)", span, escape(text))


def glue_headlines(name: str, items: Iterable[Headline], note: str = "") -> None:
    """Keep a list of findings for the directive ``{glue} name``."""
    lines = []
    for item in items:
        claim = f'<a href="{item.link}">{escape(item.claim)}</a>'
        verdicts = f"<strong>{escape(item.verdicts)}</strong>"
        lines.append(f"<li>{claim} <br>{verdicts} {_tolerant(item.qualifier)}</li>")
    remark = f'<p class="stored">{escape(note)}</p>' if note else ""
    glue(name, "text/html", f'{remark}<ul class="headlines">{"".join(lines)}</ul>')
