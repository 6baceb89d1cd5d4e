"""Weka's ARFF, dense or sparse. No maintained reader takes all of dates, ranges and strings.

A file declares its columns, or *attributes*, and then has a line for each row. A sparse row, such as
``{0 1.5, 3 yes}``, lists positions and values. Row weights are not used, and relational attributes
are refused.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from thesislib.datasets.tables.grid import DeclaredType, Grid, Row
from thesislib.datasets.tables.limits import TableError

# Spaces and commas both separate.
_TOKEN = re.compile(
    r"""'(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*"  # a quoted value
      | %.*                                    # a comment
      | [{}]
      | [^\s,{}%'"] [^\s,{}%]*                 # a bare value
      | ['"]                                   # a quote that is not closed
    """,
    flags=re.VERBOSE,
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_DEFAULT_DATE_PATTERN = "yyyy-MM-dd'T'HH:mm:ss"
# From Java's SimpleDateFormat to strptime. A single letter also stands for any other run of it.
_DATE_FIELDS = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "EEEE": "%A",
    "E": "%a", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "Z": "%z",
    "X": "%z", "z": "%z", "D": "%j", "k": "%H",
}  # fmt: skip
# The zones that Java writes by name, which strptime does not know.
_ZONE_OFFSETS = {
    "GMT|UTC|WET": "+0000", "BST|CET|WEST": "+0100", "CEST|EET": "+0200", "JST": "+0900",
    "EDT": "-0400", "EST|CDT": "-0500", "CST|MDT": "-0600", "MST|PDT": "-0700", "PST": "-0800",
}  # fmt: skip


class Attribute(NamedTuple):
    """A column. ``read`` checks a value, and returns it as a cell.

    ``levels[0]`` is the value of a cell that a sparse row leaves out. A nominal attribute has all its
    declared values in ``levels``, and any other type has only that one.
    """

    name: str
    type: DeclaredType
    read: Callable[[str], str]
    levels: list[str]


def _tokenise(line: str) -> list[str]:
    tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
    if "'" in tokens or '"' in tokens:
        raise ValueError("a quote is not closed")
    return tokens


def _unescape(match: re.Match[str]) -> str:
    if match["code_point"]:
        return chr(int(match["code_point"], base=16))
    return _ESCAPES.get(match["character"], match["character"])


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(?:u(?P<code_point>[\da-fA-F]{4})|(?P<character>.))", _unescape, token[1:-1])


def _read_number(text: str) -> str:
    float(text)  # raises if it is none
    return text


def _translate_date_field(match: re.Match[str]) -> str:
    if match["literal"]:
        return match["literal"]
    field = match.group()
    return _DATE_FIELDS.get(field) or _DATE_FIELDS.get(match["letter"], field)


def _date_reader(java_pattern: str) -> Callable[[str], str]:
    """Return a function that rewrites dates of this pattern in ISO 8601."""
    literal_or_field = r"'(?P<literal>[^']+)'|(?P<letter>[A-Za-z])(?P=letter)*"
    pattern = re.sub(literal_or_field, _translate_date_field, java_pattern)
    # Java's field k counts the hours from 1 to 24.
    has_hour_24 = any(
        field["letter"] == "k" for field in re.finditer(literal_or_field, java_pattern)
    )

    def read_date(text: str) -> str:
        text = re.sub(r"GMT(?=[+-])", "", text)
        if "%z" in pattern:
            for zones, offset in _ZONE_OFFSETS.items():
                text = re.sub(rf"\b({zones})\b", offset, text)
        if has_hour_24:
            text = re.sub(r"(?<![\d:])24:", "00:", text)
        return datetime.strptime(text, pattern).isoformat()

    return read_date


def _parse_attribute(tokens: list[str]) -> Attribute:
    _, quoted_name, type_name, *arguments = tokens
    name = _unquote(quoted_name)
    values = [_unquote(token) for token in arguments if token != "}"]
    if type_name == "{":
        declared = set(values)

        def read_nominal(text: str) -> str:
            if text not in declared:
                raise ValueError(f"{text!r} is not among the values declared for {name!r}")
            return text

        return Attribute(name, "text", read_nominal, levels=values or [""])
    # A range may follow with no space, as in integer[0,9].
    if type_name.lower().startswith(("numeric", "real", "integer")):
        return Attribute(name, "number", _read_number, levels=["0"])
    if type_name.lower() == "date":
        read_date = _date_reader(values[0] if values else _DEFAULT_DATE_PATTERN)
        return Attribute(name, "date", read_date, levels=["1970-01-01"])
    if type_name.lower() == "string":
        return Attribute(name, "text", str, levels=[""])
    raise ValueError(f"attributes of the type {type_name!r} are not read")


def _sparse_entries(tokens: list[str], n_attributes: int) -> Iterable[tuple[int, str]]:
    """Pair the positions and the values between a sparse row's braces."""
    entries = tokens[1:-1]
    positions = entries[::2]
    values = entries[1::2]
    if len(entries) % 2 or not all(0 <= int(position) < n_attributes for position in positions):
        raise ValueError("a sparse row needs pairs of an attribute's number and its value")
    return zip(map(int, positions), values, strict=True)


def _parse_row(tokens: list[str], attributes: list[Attribute]) -> Row:
    # A row's weight is three tokens at its end, as in {2.5}.
    ends_with_weight = len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}"
    if ends_with_weight:
        tokens = tokens[:-3]
    if tokens[0] == "{":
        entries = _sparse_entries(tokens, len(attributes))
    elif len(tokens) == len(attributes):
        entries = enumerate(tokens)
    else:
        raise ValueError(f"it has {len(tokens)} values for {len(attributes)} attributes")
    row = [attribute.levels[0] for attribute in attributes]
    for position, token in entries:
        row[position] = "" if token == "?" else attributes[position].read(_unquote(token))
    return row


def _invalid_line(number: int, error: ValueError) -> TableError:
    return TableError(f"Line {number} is not valid ARFF: {error}.")


def _parse_header(numbered_lines: Iterator[tuple[int, str]]) -> list[Attribute]:
    """Take the lines up to @data. The result is empty if that never comes."""
    attributes: list[Attribute] = []
    tokens: list[str] = []
    for number, line in numbered_lines:
        try:
            tokens += _tokenise(line)
            # A list of declared values may run over several lines.
            if not tokens or ("{" in tokens and "}" not in tokens):
                continue
            keyword = tokens[0].lower()
            if keyword == "@data":
                return attributes
            if keyword == "@attribute" and len(tokens) > 2:
                attributes.append(_parse_attribute(tokens))
            elif keyword != "@relation":
                raise ValueError("it is no @relation, whole @attribute or @data")
            tokens = []
        except ValueError as error:
            raise _invalid_line(number, error) from None
    return []


def parse_arff(lines: Iterable[str]) -> tuple[list[Attribute], Iterator[Row]]:
    """Return the attributes, and the rows as they are asked for. A missing value is an empty cell."""
    numbered_lines = enumerate(lines, start=1)
    attributes = _parse_header(numbered_lines)
    if not attributes:
        raise TableError("It is ARFF with no @attribute or no @data line.")

    def rows() -> Iterator[Row]:
        for number, line in numbered_lines:
            try:
                if tokens := _tokenise(line):
                    yield _parse_row(tokens, attributes)
            except ValueError as error:
                raise _invalid_line(number, error) from None

    return attributes, rows()


def read_arff(lines: Iterable[str]) -> Grid:
    attributes, rows = parse_arff(lines)
    return Grid(
        rows,
        "ARFF (any weights of rows are not used)",
        names=[attribute.name for attribute in attributes],
        types=[attribute.type for attribute in attributes],
    )
