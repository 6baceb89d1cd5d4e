"""Comparing a cell's outputs with its stored ones: words exactly, numbers within tolerance.

A table cell states its tolerance in a ``data-tolerance`` attribute, and a quoted number in its
output's metadata. Elsewhere a decimal may move by one unit of its last digit, and a whole number
not at all. Bold type and shading follow from the numbers, and are not compared. Nor are pixels.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from html.parser import HTMLParser
from typing import Any, NamedTuple

_NUMBER = re.compile(r"((?<![\w.])[-−]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?(?!\w|\.\d))")
_STRUCTURE = ("table", "tr", "th", "td")


class Piece(NamedTuple):
    text: str
    tolerance: float | None = None


class _HtmlPieces(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[Piece] = []
        self._tolerance = 0.0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._tolerance = float(dict(attrs).get("data-tolerance") or 0)
        if tag in _STRUCTURE:
            self.pieces.append(Piece(f"<{tag}>"))

    def handle_endtag(self, tag: str) -> None:
        self._tolerance = 0.0

    def handle_data(self, data: str) -> None:
        if data.strip():
            self.pieces.append(Piece(data, self._tolerance))


def _pieces(outputs: Sequence[Mapping[str, Any]]) -> Iterator[Piece]:
    for output in outputs:
        if output["output_type"] == "stream":
            yield from (Piece(f"<{output['name']}>"), Piece(output["text"]))
        elif output["output_type"] == "error":
            yield Piece(output["ename"])
        metadata = output.get("metadata", {})
        name = metadata.get("scrapbook", {}).get("name", metadata.get("figure", ""))
        for mime, content in sorted(output.get("data", {}).items()):
            yield Piece(f"<{mime} {name}>", 0)
            if mime.endswith("text/html"):
                parser = _HtmlPieces()
                parser.feed(content)
                parser.close()
                yield from parser.pieces
            elif "image/" not in mime:
                yield Piece(str(content), metadata.get("tolerance"))


def _close(stored: str, fresh: str, tolerance: float | None) -> bool:
    old, new = (Decimal(text.replace("−", "-").replace(",", "")) for text in (stored, fresh))
    if tolerance is not None:
        return abs(old - new) <= Decimal(str(tolerance))
    # Python drops trailing zeros, so the longer of the two shows the printed precision.
    last_digit = min(int(number.as_tuple().exponent) for number in (old, new))
    return abs(old - new) <= (Decimal(10) ** last_digit if last_digit < 0 else 0)


def _agree(stored: Piece, fresh: Piece) -> bool:
    old, new = _NUMBER.split(stored.text), _NUMBER.split(fresh.text)
    return (
        len(old) == len(new)
        and all(a.split() == b.split() for a, b in zip(old[::2], new[::2], strict=True))
        and all(_close(a, b, fresh.tolerance) for a, b in zip(old[1::2], new[1::2], strict=True))
    )


def differences(stored: Sequence[Mapping], fresh: Sequence[Mapping]) -> list[str]:
    """Describe where the fresh outputs leave the tolerance. An empty list means that they agree."""
    old, new = list(_pieces(stored)), list(_pieces(fresh))
    found = [
        f"stored {a.text!r}, now {b.text!r} (tolerance {b.tolerance}), after "
        + repr(" ".join(piece.text for piece in old[max(0, position - 4) : position]))
        for position, (a, b) in enumerate(zip(old, new, strict=False))
        if not _agree(a, b)
    ]
    if len(old) != len(new):
        return [f"{len(old)} pieces of output are stored, and now there are {len(new)}", *found[:1]]
    return found
