"""Weka's ARFF, dense or sparse. No maintained reader takes all of dates, ranges and strings."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from thesislib.datasets.tables.grid import Declared, Grid, Row
from thesislib.datasets.tables.limits import TableError

# Spaces and commas both separate. A percent sign starts a comment.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}]|[^\s,{}%'"][^\s,{}%]*|['"]""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
# From Java's SimpleDateFormat to strptime.
_DATE_FIELDS = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "EEEE": "%A",
    "E": "%a", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "Z": "%z",
    "X": "%z", "z": "%z", "D": "%j", "k": "%H",
}  # fmt: skip
# The zones that Java writes by name, which strptime does not know.
_OFFSETS = {
    "GMT|UTC|WET": "+0000", "BST|CET|WEST": "+0100", "CEST|EET": "+0200", "JST": "+0900",
    "EDT": "-0400", "EST|CDT": "-0500", "CST|MDT": "-0600", "MST|PDT": "-0700", "PST": "-0800",
}  # fmt: skip


class Attribute(NamedTuple):
    """``read`` checks a value. A sparse row leaves out those that are the first of ``levels``."""

    name: str
    type: Declared
    read: Callable[[str], str]
    levels: list[str]


def _tokens(line: str) -> list[str]:
    tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
    if "'" in tokens or '"' in tokens:
        raise ValueError("a quote is not closed")
    return tokens


def _unescaped(found: re.Match[str]) -> str:
    code = found[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, code)


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(u[\da-fA-F]{4}|.)", _unescaped, token[1:-1])


def _number(text: str) -> str:
    float(text)
    return text


def _date_reader(pattern: str) -> Callable[[str], str]:
    def field(found: re.Match[str]) -> str:
        return found[1] or _DATE_FIELDS.get(found[0]) or _DATE_FIELDS.get(found[0][:1], found[0])

    form = re.sub(r"'([^']+)'|([A-Za-z])\2*", field, pattern)

    def read(text: str) -> str:
        text = re.sub(r"GMT(?=[+-])", "", text)
        for zones, offset in _OFFSETS.items() if "%z" in form else ():
            text = re.sub(rf"\b({zones})\b", offset, text)
        # Java's k counts the hours from 1 to 24.
        return datetime.strptime(re.sub(r"(?<![\d:])24:", "00:", text), form).isoformat()

    return read


def _attribute(name: str, kind: str, *rest: str) -> Attribute:
    name, values = _unquoted(name), [_unquoted(token) for token in rest if token != "}"]
    if kind == "{":
        declared = set(values)

        def nominal(text: str) -> str:
            if text not in declared:
                raise ValueError(f"{text!r} is not among the values declared for {name!r}")
            return text

        return Attribute(name, "text", nominal, values or [""])
    if re.match("(?i)numeric|real|integer", kind):
        return Attribute(name, "number", _number, ["0"])
    if kind.lower() == "date":
        read = _date_reader(values[0] if values else "yyyy-MM-dd'T'HH:mm:ss")
        return Attribute(name, "date", read, ["1970-01-01"])
    if kind.lower() == "string":
        return Attribute(name, "text", str, [""])
    raise ValueError(f"attributes of the type {kind!r} are not read")


def _row(tokens: list[str], attributes: list[Attribute]) -> Row:
    if len(tokens) > 3 and (tokens[-3], tokens[-1]) == ("{", "}"):
        del tokens[-3:]  # the row's weight
    given: Iterable[tuple[int, str]] = enumerate(tokens)
    if tokens[0] == "{":
        places, values = tokens[1:-1:2], tokens[2:-1:2]
        if len(places) != len(values) or not all(0 <= int(k) < len(attributes) for k in places):
            raise ValueError("a sparse row needs pairs of an attribute's number and its value")
        given = zip(map(int, places), values, strict=True)
    elif len(tokens) != len(attributes):
        raise ValueError(f"it has {len(tokens)} values for {len(attributes)} attributes")
    row = [attribute.levels[0] for attribute in attributes]
    for place, token in given:
        row[place] = "" if token == "?" else attributes[place].read(_unquoted(token))
    return row


def parse_arff(lines: Iterable[str]) -> tuple[list[Attribute], Iterator[Row]]:
    attributes: list[Attribute] = []

    def parse() -> Iterator[Row]:
        """Yields an empty row at the end of the header."""
        in_data, tokens = False, list[str]()
        for number, line in enumerate(lines, 1):
            try:
                tokens += _tokens(line)
                # A list of declared values may run over several lines.
                if not tokens or (not in_data and "{" in tokens and "}" not in tokens):
                    continue
                if in_data:
                    yield _row(tokens, attributes)
                elif tokens[0].lower() == "@attribute" and len(tokens) > 2:
                    attributes.append(_attribute(*tokens[1:]))
                elif in_data := tokens[0].lower() == "@data":
                    yield []
                elif tokens[0].lower() != "@relation":
                    raise ValueError("it is no @relation, whole @attribute or @data")
                tokens = []
            except ValueError as error:
                raise TableError(f"Line {number} is not valid ARFF: {error}.") from None

    rows = parse()
    if next(rows, None) is None or not attributes:
        raise TableError("It is ARFF with no @attribute or no @data line.")
    return attributes, rows


def read_arff(lines: Iterable[str]) -> Grid:
    attributes, rows = parse_arff(lines)
    names, types, *_ = zip(*attributes, strict=True)
    return Grid(rows, "ARFF (any weights of rows are not used)", names=names, types=types)
