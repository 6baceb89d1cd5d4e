"""Comparing a cell's outputs with its stored ones: words exactly, numbers within tolerance.

A table cell states its tolerance in a ``data-tolerance`` attribute, and a quoted number in its
output's metadata. Any other number in HTML must stay as it is. In plain text, a decimal may move by
one unit of its last digit, and a whole number not at all. Bold type and shading follow from the
numbers, and are not compared. Nor are pixels.

The *stored* outputs are those saved in the notebook's file, and the *fresh* ones come from a re-run.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from html.parser import HTMLParser
from typing import NamedTuple

# A number such as −1,234.5e-3, but not the digits in a name such as f1 or in a version such as 1.2.3.
_NUMBER = re.compile(r"(?<![\w.])[-−]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?(?!\w|\.\d)")
# These tags are compared too, so that a value cannot move to another cell.
_TABLE_TAGS = ("table", "tr", "th", "td")
# A message shows this many pieces before a difference, to say where it is.
_CONTEXT_PIECES = 4


class Piece(NamedTuple):
    """A stretch of output, and how far each number in it may move.

    A ``tolerance`` of None lets a decimal move by one unit of its last digit.
    """

    text: str
    tolerance: float | None = None


class _HtmlSplitter(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[Piece] = []
        self._tolerance = 0.0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._tolerance = float(dict(attrs).get("data-tolerance") or 0)
        if tag in _TABLE_TAGS:
            self.pieces.append(Piece(f"<{tag}>"))

    def handle_endtag(self, tag: str) -> None:
        self._tolerance = 0.0

    def handle_data(self, data: str) -> None:
        if data.strip():
            self.pieces.append(Piece(data, self._tolerance))


def _pieces(outputs: Sequence[Mapping]) -> Iterator[Piece]:
    for output in outputs:
        if output["output_type"] == "stream":
            yield Piece(f"<{output['name']}>")
            yield Piece(output["text"])
        elif output["output_type"] == "error":
            yield Piece(output["ename"])
        metadata = output.get("metadata", {})
        name = metadata.get("scrapbook", {}).get("name", metadata.get("figure", ""))
        for mime, content in sorted(output.get("data", {}).items()):
            yield Piece(f"<{mime} {name}>", tolerance=0)
            if mime.endswith("text/html"):
                splitter = _HtmlSplitter()
                splitter.feed(content)
                splitter.close()
                yield from splitter.pieces
            elif "image/" not in mime:
                yield Piece(str(content), metadata.get("tolerance"))


def _words(text: str) -> list[list[str]]:
    """The words before, between and after the numbers."""
    return [part.split() for part in _NUMBER.split(text)]


def _numbers(text: str) -> list[Decimal]:
    """Return the numbers in a text as ``Decimal``, which is exact and keeps the printed precision."""
    return [Decimal(number.replace("−", "-").replace(",", "")) for number in _NUMBER.findall(text)]


def _is_close(stored: Decimal, fresh: Decimal, tolerance: float | None) -> bool:
    if tolerance is not None:
        return abs(stored - fresh) <= Decimal(str(tolerance))
    # Python drops trailing zeros, so the longer of the two shows the printed precision.
    exponent = min(int(number.as_tuple().exponent) for number in (stored, fresh))
    last_digit = Decimal(10) ** exponent if exponent < 0 else 0
    return abs(stored - fresh) <= last_digit


def _agree(stored: Piece, fresh: Piece) -> bool:
    if _words(stored.text) != _words(fresh.text):
        return False
    pairs = zip(_numbers(stored.text), _numbers(fresh.text), strict=True)
    return all(_is_close(old, new, fresh.tolerance) for old, new in pairs)


def differences(stored: Sequence[Mapping], fresh: Sequence[Mapping]) -> list[str]:
    """Describe where the fresh outputs leave the tolerance. An empty list means that they agree."""
    stored_pieces = list(_pieces(stored))
    fresh_pieces = list(_pieces(fresh))
    messages = []
    for position, (old, new) in enumerate(zip(stored_pieces, fresh_pieces, strict=False)):
        if not _agree(old, new):
            before = stored_pieces[:position][-_CONTEXT_PIECES:]
            context = " ".join(piece.text for piece in before)
            messages.append(
                f"stored {old.text!r}, now {new.text!r} (tolerance {new.tolerance}), "
                f"after {context!r}"
            )
    if len(stored_pieces) == len(fresh_pieces):
        return messages
    # After a lost or added piece, all the rest are out of step, so only the first difference helps.
    counts = (
        f"{len(stored_pieces)} pieces of output are stored, and now there are {len(fresh_pieces)}"
    )
    return [counts, *messages[:1]]
