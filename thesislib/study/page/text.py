"""Showing sentences that hold a user's words. They are escaped, and never read as Markdown."""

from collections.abc import Iterable
from html import escape

from IPython.display import display


def _show(html: str) -> None:
    display({"text/html": html}, raw=True)


def show_text(text: str = "", *, lead: str = "", tag: str = "p", tolerance: float = 0) -> None:
    """Show a paragraph, with its ``lead`` in bold."""
    opening = f"<strong>{escape(lead)}</strong> " if lead else ""
    _show(
        f'<{tag} class="said">{opening}<span data-tolerance="{tolerance:g}">{escape(text)}</span></{tag}>'
    )


def show_list(items: Iterable[str]) -> None:
    _show(f'<ul class="said">{"".join(f"<li>{escape(item)}</li>" for item in items)}</ul>')


def show_code(code: str) -> None:
    _show(f'<pre class="said"><code>{escape(code)}</code></pre>')
