"""A Sphinx extension, which ``_config.yml`` loads.

It makes each exhibit (a table, figure or algorithm with an anchor) a target of links and searches.
In the chapters' prose, it links glossary terms and numbered exhibits where they are mentioned.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from bs4 import BeautifulSoup, Tag
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

from thesisbook.build.exhibits import anchors_in

# The thesis's numbers, such as "Table 3.2". A bare "Table 2" could be that of any publication.
_NUMBERED_EXHIBIT = re.compile(r"(Table|Figure) \d\.\d")
# Text inside these nodes gets no link.
_NOT_PROSE = (
    nodes.reference,
    nodes.literal,
    nodes.math,
    nodes.raw,
    nodes.citation,
    addnodes.pending_xref,
)


class Target(NamedTuple):
    """Where a link leads. A term's link also shows its ``definition`` under the pointer."""

    page: str
    anchor: str
    definition: str = ""


class SearchTitle(nodes.General, nodes.Element):
    """A node that holds an exhibit's title for the search, and is not drawn on the page.

    The search matches a title as a whole, so it finds one with a number, such as "Table 3.2".
    """


def _write_nothing(translator: nodes.NodeVisitor, node: SearchTitle) -> None:
    raise nodes.SkipNode


def _register_exhibits(app: Sphinx, doctree: nodes.document) -> None:
    # MyST looks here for the fragment of a link such as (page.ipynb#table-3.2).
    slugs = app.env.metadata[app.env.docname].setdefault("myst_slugs", {})
    for raw in list(doctree.findall(nodes.raw)):
        for name, title in anchors_in(raw.astext()):
            slugs[name] = (raw.line, name, title)
            doctree += SearchTitle("", nodes.title(text=title), ids=[name])


def _register_definitions(app: Sphinx, doctree: nodes.document) -> None:
    definitions = app.env.metadata[app.env.docname].setdefault("definitions", {})
    for term in doctree.findall(nodes.term):
        definition = " ".join(term.parent[-1].astext().split())
        # A last sentence that only points to a chapter is of no use without its link.
        definitions |= dict.fromkeys(term["ids"], definition.partition(" See ")[0])


def _targets(app: Sphinx) -> dict[str, Target]:
    """Where each glossary term and each numbered exhibit is."""
    targets = {}
    for (object_type, term), (page, anchor) in app.env.domaindata["std"]["objects"].items():
        if object_type == "term":
            targets[term] = Target(page, anchor, app.env.metadata[page]["definitions"][anchor])
    # A term in lower case may start a sentence.
    targets |= {term[0].upper() + term[1:]: target for term, target in targets.items()}
    for page, metadata in app.env.metadata.items():
        for _, anchor, title in metadata.get("myst_slugs", {}).values():
            if _NUMBERED_EXHIBIT.fullmatch(title):
                targets[title] = Target(page, anchor)
    return targets


def _section_of(node: nodes.Node) -> nodes.Element:
    """The section or the glossary definition that holds a node."""
    return next(
        one for one in _ancestors(node) if isinstance(one, nodes.definition | nodes.section)
    )


def _ancestors(node: nodes.Node) -> Iterator[nodes.Element]:
    while (node := node.parent) is not None:
        yield node


def _is_prose(text: nodes.Text) -> bool:
    ancestors = list(_ancestors(text))
    in_paragraph = any(isinstance(node, nodes.paragraph) for node in ancestors)
    return in_paragraph and not any(isinstance(node, _NOT_PROSE) for node in ancestors)


class _Linker:
    """Links the first mention of a target in each section of a page, since readers arrive by search."""

    def __init__(self, app: Sphinx, page: str, targets: Mapping[str, Target]) -> None:
        self._builder = app.builder
        self._page = page
        self._targets = targets
        self._linked: set[tuple[nodes.Element, Target]] = set()
        # Longer names are tried first. A mention may be a plural, but no part of a longer word or
        # number.
        names = "|".join(map(re.escape, sorted(targets, key=len, reverse=True)))
        self._mention = re.compile(rf"(?<![\w.-])(?P<name>{names})s?(?![\w-]|\.\w)")

    def _pieces(self, text: str, section: nodes.Element) -> Iterator[nodes.Text | nodes.reference]:
        # A definition does not link to the term that it defines.
        anchors_here = [anchor for node in section.parent for anchor in node.get("ids", [])]
        end = 0
        for match in self._mention.finditer(text):
            target = self._targets[match["name"]]
            if (section, target) in self._linked or target.anchor in anchors_here:
                continue
            self._linked.add((section, target))
            words = nodes.Text(match[0])
            link = make_refnode(self._builder, self._page, target.page, target.anchor, words)
            if target.definition:
                link["classes"].append("term")
                link["reftitle"] = target.definition
            yield nodes.Text(text[end : match.start()])
            yield link
            end = match.end()
        yield nodes.Text(text[end:])

    def link_prose(self, text: nodes.Text) -> None:
        text.parent.replace(text, list(self._pieces(text, _section_of(text))))

    def link_headlines(self, raw: nodes.raw) -> None:
        """A chapter's headlines are a cell's HTML, and are the first to use many of its terms."""
        html = BeautifulSoup(raw.astext(), "html.parser")
        for element in html.select("p, li, strong"):
            for text in element.find_all(string=True, recursive=False):
                pieces = self._pieces(text, _section_of(raw))
                text.replace_with(*(_as_html(piece, html) for piece in pieces))
        raw.children = [nodes.Text(str(html))]


def _as_html(piece: nodes.Text | nodes.reference, html: BeautifulSoup) -> Tag | str:
    if isinstance(piece, nodes.Text):
        return str(piece)
    attributes = {
        "class": " ".join(["reference", *piece["classes"]]),
        "href": piece.get("refuri") or f"#{piece['refid']}",
        "title": piece.get("reftitle", ""),
    }
    link = html.new_tag("a", attrs=attributes)
    link.string = piece.astext()
    return link


def _link_mentions(app: Sphinx, doctree: nodes.document, page: str) -> None:
    targets = _targets(app)
    if not page.startswith("chapters/") or not targets:
        return
    linker = _Linker(app, page, targets)
    for text in list(doctree.findall(nodes.Text)):
        if _is_prose(text):
            linker.link_prose(text)
        elif isinstance(text.parent, nodes.raw) and '<ul class="headlines">' in text:
            linker.link_headlines(text.parent)


def setup(app: Sphinx) -> dict[str, bool]:
    app.config.html_search_scorer = str(Path(__file__).with_name("search.js"))
    app.add_node(SearchTitle, html=(_write_nothing, None))
    app.connect("doctree-read", _register_exhibits)
    app.connect("doctree-read", _register_definitions)
    app.connect("doctree-resolved", _link_mentions)
    return {"parallel_read_safe": True}
